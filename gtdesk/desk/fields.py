"""What an administrator does with fields, their values and a model's proposals."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from gtdesk.desk import field_owners, gateway
from gtdesk.desk.desk import Desk
from gtdesk.desk.gateway import Seen
from gtdesk.desk.overview import acting_user_in
from gtdesk.errors import DeskError
from gtdesk.fields import cells, definitions, general, keys, proposals, scope
from gtdesk.fields.cells import Cell, FillRecord
from gtdesk.fields.codes import FillSource, FillState
from gtdesk.fields.definitions import Definition, UserField
from gtdesk.fields.proposals import Proposal
from gtdesk.fields.scope import SecurityFacts
from gtdesk.fields.settings import MOST_PER_RUN
from gtdesk.i18n import N_, _
from gtdesk.queue import Cause, Priority, State, rows
from gtdesk.queue.entities import CLIENT, FIELD
from gtdesk.tasks import consequences
from gtdesk.tasks.fields import FILL_FIELDS, PROPOSE_VALUES
from gtdesk.users import profiles


@dataclass(frozen=True)
class FieldRow:
    field: UserField
    open_proposals: int


@dataclass(frozen=True)
class ValueRow:
    security: SecurityFacts
    cell: Cell


@dataclass(frozen=True)
class ProposalStatus:
    """A language-model field's open proposals, its latest run, and what the next would ask."""

    proposals: list[Proposal]
    next_run_asks: int
    to_ask_again: int
    run_state: State | None  # of its latest run
    run_summary: str
    why_not_ask: str | None = None


def listed(desk: Desk) -> list[FieldRow]:
    """The users' fields, then the general ones."""
    with desk.store.read() as db:
        counts = proposals.open_counts(db)
        shown = [f for f in definitions.fields(db) if f.general_kind in (None, *general.KEPT)]
    shown.sort(key=lambda field: field.general_kind is not None)
    return [FieldRow(field, counts[field.id, field.rule_version]) for field in shown]


def owners(desk: Desk) -> dict[int, str]:
    """The users who can own a field, with their clients; the acting user first."""
    with desk.store.read() as db:
        people, clients = profiles.all_profiles(db), CLIENT.names(db)
        acting_id = acting_user_in(desk, db).id
    return {
        id_: f"{each.nickname} ({clients[each.client_id]})"
        for id_, each in sorted(people.items(), key=lambda item: item[0] != acting_id)
        if each.client_id in clients
    }


def save(
    desk: Desk,
    wanted: Definition,
    field_id: int | None = None,
    *,
    seen: Seen[Definition] | None = None,
) -> int:
    """Save the field, and queue its filling if a template or lookup may give other values now."""
    with gateway.change(desk, N_("New field") if field_id is None else N_("Edit field")) as db:
        if seen and field_id:
            seen.check(definitions.existing(db, field_id).definition)
        if field_id is None:
            field_id, needs_filling = definitions.add(db, wanted), True
        else:
            before = definitions.existing(db, field_id)
            definitions.change(db, before, wanted)
            needs_filling = not wanted.fills_like(before.definition)
        if needs_filling:
            queue_filling(db, field_id, _("Field {name} was saved"))
    return field_id


def delete(desk: Desk, field_ids: Collection[int]) -> None:
    with gateway.change(desk, N_("Delete field")) as db:
        for field_id in field_ids:
            cells.delete_field(db, _editable(db, field_id))
            consequences.deleted(db, FIELD, field_id)


def values(desk: Desk, field_id: int) -> list[ValueRow]:
    """Every security in the field's scope."""
    with desk.store.read() as db:
        if (field := definitions.find(db, field_id)) is None:
            return []
        known = cells.read(db, field)
        securities = scope.securities(db, field.definition)
    if field.general_kind is not None:  # nobody types these, so they need no record to be automatic
        for security_id, cell in known.items():
            if cell.value is not None and cell.fill is None:
                known[security_id] = Cell(
                    cell.value, FillRecord.of(field, FillState.APPLIED, value=cell.value)
                )
    return [ValueRow(each, known[each.id]) for each in securities]


def enter(
    desk: Desk,
    field_id: int,
    security_id: int,
    text: str | None,
    *,
    seen: Seen[str | None] | None = None,
) -> None:
    """Store a value by hand, or remove it."""
    with gateway.change(desk, N_("Edit value")) as db:
        if seen:
            seen.check(cells.current(db, _editable(db, field_id), security_id).value)
        field = _editable(db, field_id)
        value = None if text is None else field.definition.type.checked(text)
        _change(db, field, [security_id], lambda cell: cell.entered(value))


def lock(desk: Desk, field_id: int, security_ids: Collection[int]) -> None:
    with gateway.change(desk, N_("Lock field values")) as db:
        field = _editable(db, field_id)
        _change(db, field, security_ids, lambda cell: cell.locked(field))


def free(desk: Desk, field_id: int, security_ids: Collection[int]) -> None:
    """Leave these cells to the fill source again. Values typed by hand are removed."""
    with gateway.change(desk, N_("Free field values")) as db:
        field = _editable(db, field_id)
        if field.source is FillSource.MANUAL:
            raise DeskError(_("This field has no fill source."))
        _change(db, field, security_ids, Cell.freed)
        queue_filling(db, field_id, _("Values of {name} were freed"))


def proposal_status(desk: Desk, field_id: int) -> ProposalStatus:
    with desk.store.read() as db:
        if (field := definitions.find(db, field_id)) is None:
            return ProposalStatus([], 0, 0, None, "")
        known = cells.read(db, field)
        due = proposals.due(field, scope.securities(db, field.definition), known)
        state, summary = rows.latest_run(db, PROPOSE_VALUES, FIELD, field_id)
        return ProposalStatus(
            proposals.listed(db, field),
            min(len(due), MOST_PER_RUN.read(db)),
            sum(cell.state in proposals.TO_ASK_AGAIN for cell in known.values()),
            state,
            summary,
            field_owners.why_not_ask(desk, db, field.definition.owner_id),
        )


def ask_model(desk: Desk, field_id: int, *, again: bool = False) -> int:
    """Queue a run that proposes values. `again` includes what was rejected or not found."""
    with gateway.change(desk, N_("Queue task"), PROPOSE_VALUES.label, is_final=True) as db:
        field = definitions.existing(db, field_id)
        if field.source is not FillSource.MODEL:
            raise DeskError(_("This field is not filled by a language model."))
        field_owners.require_owner(desk, db, field.definition.owner_id)
        # The secret itself is not looked for, since the engine may run on another computer.
        if not any(key.is_set_up for key in keys.switched_on(db, field.client_id)):
            raise keys.none_usable([])
        if again:
            proposals.ask_again(db, field)
        return rows.enqueue(
            db, PROPOSE_VALUES, FIELD, field_id, cause=Cause.PERSON, priority=Priority.NORMAL
        )


def decide(desk: Desk, field_id: int, seen: Sequence[Proposal], *, accept: bool) -> int:
    """Accept or reject. Returns how many took effect: the others have changed meanwhile."""
    with gateway.change(desk, N_("Accept proposals") if accept else N_("Reject proposals")) as db:
        return proposals.decide(db, definitions.existing(db, field_id), seen, accept=accept)


def _editable(db: Connection, field_id: int) -> UserField:
    field = definitions.existing(db, field_id)
    definitions.check_editable(field)
    return field


def _change(
    db: Connection, field: UserField, security_ids: Collection[int], change: Callable[[Cell], Cell]
) -> None:
    known = cells.read(db, field, security_ids)
    for security_id in security_ids:
        cells.write(db, field, security_id, known[security_id], change(known[security_id]))


def queue_filling(db: Connection, field_id: int, note: str) -> None:
    field = definitions.existing(db, field_id)
    if field.source in (FillSource.TEMPLATE, FillSource.LOOKUP):
        rows.enqueue(
            db,
            FILL_FIELDS,
            FIELD,
            field.id,
            cause=Cause.CHANGE,
            note=note.format(name=field.name),
            priority=Priority.LOW,
        )
