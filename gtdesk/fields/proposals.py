"""Which securities a model is asked about, and the owner's decisions on what it proposed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

from sqlalchemy import Connection, delete, func, select

from gtdesk import clock
from gtdesk.fields import cells
from gtdesk.fields.cells import Cell, FieldCells
from gtdesk.fields.codes import FillSource, FillState
from gtdesk.fields.definitions import UserField
from gtdesk.fields.scope import SecurityFacts
from gtdesk.store.records import records
from gtdesk.store.schema.fields import fill
from gtdesk.store.schema.market import security

_FRUITLESS = (FillState.NOT_FOUND, FillState.DISCARDED)
TO_ASK_AGAIN = (*_FRUITLESS, FillState.REJECTED)


@dataclass(frozen=True)
class Proposal:
    """A proposed value as the user saw it. A decision applies only if it is unchanged."""

    security_id: int
    security: str
    rule_version: int
    value: str
    source_url: str | None
    excerpt: str | None
    as_of: date | None


def may_be_sent(candidate: SecurityFacts) -> bool:
    return not candidate.is_private and candidate.active_until >= clock.today()


def due(
    field: UserField, securities: Sequence[SecurityFacts], known: FieldCells
) -> list[SecurityFacts]:
    """Empty cells by id, then those to refresh or postponed, the oldest first."""
    expired_before = field.expired_before(clock.now())
    empty: list[SecurityFacts] = []
    stale: dict[SecurityFacts, datetime] = {}
    for each in filter(may_be_sent, securities):
        cell = known[each.id]
        record = cell.fill
        is_expired = bool(record and expired_before and record.checked_at < expired_before)
        if record is not None and cell.is_automatic and is_expired:
            if record.source is FillSource.MODEL:  # only what was once accepted is replaced unasked
                stale[each] = record.checked_at
        elif record is not None and cell.value is None and cell.state is FillState.POSTPONED:
            stale[each] = record.checked_at
        elif cell.value is None and not cell.is_locked:
            is_unasked = record is None or record.rule_version != field.rule_version
            if is_unasked or (is_expired and cell.state in _FRUITLESS):
                empty.append(each)
    return empty + sorted(stale, key=stale.__getitem__)


def open_counts(db: Connection) -> Counter[tuple[int, ...]]:
    """How many proposals await a decision, by field id and rule version."""
    proposed = select(fill.c.field_id, fill.c.rule_version)
    return Counter(map(tuple, db.execute(proposed.filter_by(state=FillState.PROPOSED.value))))


def listed(db: Connection, field: UserField) -> list[Proposal]:
    query = (
        select(
            security.c.id.label("security_id"),
            security.c.name.label("security"),
            fill.c.rule_version,
            func.coalesce(fill.c.value, "").label("value"),
            fill.c.source_url,
            fill.c.excerpt,
            fill.c.as_of,
        )
        .join_from(fill, security)
        .where(
            fill.c.field_id == field.id,
            fill.c.state == FillState.PROPOSED.value,
            fill.c.rule_version == field.rule_version,
        )
    )
    found = [Proposal(**row) for row in records(db, query)]
    return sorted(found, key=lambda proposal: proposal.security.casefold())


def decide(db: Connection, field: UserField, seen: Iterable[Proposal], *, accept: bool) -> int:
    """Returns how many took effect. One that has changed since it was seen is passed over."""
    still_open = set(listed(db, field))
    decided = 0
    for proposal in still_open.intersection(seen):
        before = cells.current(db, field, proposal.security_id)
        assert before.fill is not None
        fits = field.definition.type.valid(proposal.value) is not None  # the size may have changed
        if not accept:
            after = Cell(before.value, replace(before.fill, state=FillState.REJECTED))
        elif before.value is None and fits:
            after = Cell(proposal.value, replace(before.fill, state=FillState.APPLIED))
        else:
            after = Cell(before.value)
        cells.write(db, field, proposal.security_id, before, after)
        decided += after.fill is not None
    return decided


def ask_again(db: Connection, field: UserField) -> None:
    states = [state.value for state in TO_ASK_AGAIN]
    db.execute(delete(fill).where(fill.c.field_id == field.id, fill.c.state.in_(states)))
