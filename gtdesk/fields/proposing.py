"""One run of a language model over the securities of one field that are due."""

from collections import Counter
from contextlib import closing
from dataclasses import asdict, replace

from gtdesk import clock, web
from gtdesk.fields import cells, definitions, keys, proposals, scope
from gtdesk.fields.asking import ModelRequester, Unanswered
from gtdesk.fields.cells import Cell, FillRecord
from gtdesk.fields.codes import FillSource, FillState, Purpose
from gtdesk.fields.definitions import UserField
from gtdesk.fields.research import Researcher, ResearchResult
from gtdesk.fields.scope import SecurityFacts
from gtdesk.fields.settings import MOST_PER_RUN
from gtdesk.i18n import N_, _, grouped
from gtdesk.queue import Run

MOST_UNANSWERED = 3  # each is paid for, so the run ends after so many in a row

# What became of a security: its word in the result, and its line in the log.
_PROPOSED = N_("{n} proposed"), N_("{security}: proposed {value}")
_REFRESHED = N_("{n} refreshed"), N_("{security}: refreshed to {value}")
_KEPT = N_("{n} kept"), N_("{security}: the value is kept. {reason}")
_NOT_FOUND = N_("{n} not found"), N_("{security}: not found")
_DISCARDED = N_("{n} not verified"), N_("{security}: not verified. {reason}")
_UNCHECKED = N_("{n} to be asked again"), N_("{security}: the source cannot be checked. {reason}")
_UNANSWERED = N_("{n} unanswered"), N_("{security}: to be asked again. {reason}")
_OVERTAKEN = N_("{n} changed meanwhile"), N_("{security}: changed meanwhile")

_Result = tuple[str, str]


def propose(run: Run, field_id: int | None) -> str:
    """Raises `DeskError` when a limit or the providers stop it. Finished cells stay."""
    with run.read() as db:
        field = definitions.find(db, field_id)
        if field is None or field.source is not FillSource.MODEL:
            return _("The field is no longer filled by a language model")
        securities, before = scope.securities(db, field.definition), cells.read(db, field)
        switched_on, most = keys.switched_on(db, field.client_id), MOST_PER_RUN.read(db)
    asker = ModelRequester(
        accesses=keys.required(switched_on, run.store_name),
        user_id=field.definition.owner_id,
        purpose=Purpose.VALUE,
        write=run.write,
        check_stop=run.check_stop,
        log=run.log,
        task_id=run.task.id,
    )
    usable = [access.key for access in asker.accesses]
    for key in switched_on:
        if key.is_set_up and key not in usable:
            lacking = _("This computer lacks the key for {provider}: enter it, or set {variable}.")
            run.log(lacking.format(provider=key.title, variable=key.secret.variable))
    due = proposals.due(field, securities, before)
    if not due:
        return _("No security is due")
    known = {id_: cell.value for id_, cell in before.items() if cell.value is not None}
    researcher = Researcher(asker, field.definition, securities, known)
    tally: Counter[_Result] = Counter()
    unanswered_in_a_row = 0
    with closing(asker):
        for done, security in enumerate(due[:most]):
            run.progress(done, min(len(due), most), security.name)
            with run.read() as db:  # a request for what nobody wants any more would cost money
                if not definitions.is_current(db, field):
                    return _("The field was changed meanwhile")
                is_untouched = cells.current(db, field, security.id) == before[security.id]
            if not is_untouched:
                tally[_OVERTAKEN] += 1
                continue
            try:
                tally[_settle(run, field, security, before[security.id], researcher)] += 1
                unanswered_in_a_row = 0
            except Unanswered as error:
                _postpone(run, field, security, before[security.id], str(error))
                unanswered_in_a_row += 1
                if unanswered_in_a_row == min(MOST_UNANSWERED, len(due)):
                    raise
                tally[_UNANSWERED] += 1
                run.log(_(_UNANSWERED[1]).format(security=security.name, reason=error))
    if tally[_UNCHECKED] or tally[_UNANSWERED]:
        run.mark_partial()
    parts = [_(word).format(n=grouped(count)) for (word, _line), count in tally.items()]
    if len(due) > most:
        parts.append(_("{n} left for the next run").format(n=grouped(len(due) - most)))
    return ", ".join(parts)


def _settle(
    run: Run, field: UserField, security: SecurityFacts, before: Cell, researcher: Researcher
) -> _Result:
    try:
        finding = researcher.find(security)
    except web.WebError as error:
        finding, result = ResearchResult(objection=str(error)), _UNCHECKED
    else:
        after, result = _decided(field, before, finding)
        if not _store(run, field, security, before, after):
            result = _OVERTAKEN
    value = finding.answer and finding.answer.value
    line = _(result[1]).format(security=security.name, value=value, reason=finding.objection or "")
    run.log(line.strip())
    return result


def _postpone(
    run: Run, field: UserField, security: SecurityFacts, before: Cell, reason: str
) -> None:
    """Or the same securities would come first in every run, and end it."""
    if before.is_automatic and before.fill is not None:
        after = _kept(before, before.fill, reason)
    else:
        after = Cell(None, FillRecord.of(field, FillState.POSTPONED, note=reason))
    _store(run, field, security, before, after)


def _store(run: Run, field: UserField, security: SecurityFacts, before: Cell, after: Cell) -> bool:
    """False if the field or the cell was changed meanwhile."""
    with run.write() as db:
        if not definitions.is_current(db, field) or cells.current(db, field, security.id) != before:
            return False
        cells.write(db, field, security.id, before, after)
        return True


def _kept(before: Cell, fill: FillRecord, note: str | None) -> Cell:
    """A value whose refresh has failed, which waits for its period anew."""
    return Cell(before.value, replace(fill, checked_at=clock.now(), note=note))


def _decided(field: UserField, before: Cell, finding: ResearchResult) -> tuple[Cell, _Result]:
    is_refresh = before.is_automatic
    if (answer := finding.answer) is not None:
        if is_refresh:
            return Cell(
                answer.value, FillRecord.of(field, FillState.APPLIED, **asdict(answer))
            ), _REFRESHED
        return Cell(None, FillRecord.of(field, FillState.PROPOSED, **asdict(answer))), _PROPOSED
    if is_refresh and before.fill is not None:
        return _kept(before, before.fill, finding.objection), _KEPT
    if finding.objection is None:
        return Cell(None, FillRecord.of(field, FillState.NOT_FOUND)), _NOT_FOUND
    return Cell(None, FillRecord.of(field, FillState.DISCARDED, note=finding.objection)), _DISCARDED
