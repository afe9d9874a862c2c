"""Fills one Template or Lookup field for the securities in its scope."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from sqlalchemy import Connection

from gtdesk import clock
from gtdesk.errors import DeskError
from gtdesk.fields import cells, definitions, general, scope
from gtdesk.fields.cells import Cell
from gtdesk.fields.codes import FillSource, FillState
from gtdesk.fields.definitions import Definition, UserField
from gtdesk.fields.lookup_rules import languages_of
from gtdesk.fields.scope import SecurityFacts
from gtdesk.fields.settings import LOOKUP_DAYS
from gtdesk.fields.templates import Template
from gtdesk.i18n import _, counted, grouped
from gtdesk.queue import Run

CELLS_PER_WRITE = 100
FAILURES_IN_A_ROW = 3
REQUEST_SECONDS = 30


class _Superseded(Exception):
    """The field was saved or deleted meanwhile. Saving has queued another run."""


def fill(run: Run, field_id: int | None) -> str:
    with run.read() as db:
        field = definitions.find(db, field_id)
    if field is None:
        return _("The field has been deleted")
    if field.source not in (FillSource.TEMPLATE, FillSource.LOOKUP):
        return _("The field has neither a template nor a lookup")
    try:
        return _Filling(run, field).fill()
    except _Superseded:
        return _("The field was changed meanwhile")


def template_values(
    db: Connection, field: Definition, securities: Sequence[SecurityFacts]
) -> dict[int, str | None]:
    template = Template(field.rule)
    symbols = general.yahoo_symbols(db, securities) if "yahooSymbol" in field.rule else {}
    return {
        each.id: template.value(facts_of(each, symbols.get(each.id)), field.type.valid)
        for each in securities
    }


def facts_of(security: SecurityFacts, yahoo_symbol: str | None) -> dict[str, str | None]:
    return {
        "isin": security.isin,
        "ticker": security.ticker,
        "name": security.name,
        "mic": security.mic,
        "currency": security.currency,
        "yahooSymbol": yahoo_symbol,
    }


class _Filling:
    def __init__(self, run: Run, field: UserField) -> None:
        self._run = run
        self._field = field
        self._tally: Counter[str] = Counter()
        with run.read() as db:
            self._securities = scope.securities(db, field.definition)
            self._cells = cells.read(db, field)

    def fill(self) -> str:
        if self._field.source is FillSource.TEMPLATE:
            self._apply_template()
        else:
            self._look_up()
        self._remove_what_left_the_scope()
        result = _("{securities}: {written} written, {removed} removed").format(
            securities=counted("{n} security", "{n} securities", len(self._securities)),
            written=grouped(self._tally["written"]),
            removed=grouped(self._tally["removed"]),
        )
        if failed := self._tally["failed"]:
            return f"{result}, {counted('{n} lookup failed', '{n} lookups failed', failed)}"
        return result

    def _apply_template(self) -> None:
        with self._run.read() as db:
            found = template_values(db, self._field.definition, self._securities)
        changes = {id_: self._filled_with(value) for id_, value in found.items()}
        self._store_in_batches(
            {
                id_: change
                for id_, change in changes.items()
                if _differ(self._cells[id_], change(self._cells[id_]))
            }
        )

    def _look_up(self) -> None:
        from gtdesk import web
        from gtdesk.fields.wikipedia import ISINS_PER_SEARCH, AskedToWait, Wikipedia

        if self._run.task.is_offline:  # it had a template when it was started
            raise _Superseded
        due, failures = self._due_for_lookup(), 0
        starts = range(0, len(due), ISINS_PER_SEARCH)
        languages = languages_of(self._field.definition.rule)
        valid = self._field.definition.type.valid
        with web.HttpClient(seconds=REQUEST_SECONDS) as client:
            wikipedia = Wikipedia(client, languages, self._run.check_stop)
            for start in starts:
                batch = due[start : start + ISINS_PER_SEARCH]
                self._run.progress(start, len(due), batch[0].name)
                try:
                    urls = wikipedia.articles([each.isin for each in batch])
                except web.WebError as error:
                    failures += 1
                    is_last_try = failures == min(FAILURES_IN_A_ROW, len(starts))
                    if is_last_try or isinstance(error, AskedToWait):
                        self._remove_what_left_the_scope()
                        raise DeskError(str(error)) from None
                    self._tally["failed"] += len(batch)
                    self._run.log(f"{', '.join(each.name for each in batch)}: {error}")
                else:
                    failures = 0
                    found = zip(batch, urls, strict=True)
                    self._store(
                        {each.id: self._filled_with(url and valid(url)) for each, url in found}
                    )

    def _due_for_lookup(self) -> list[SecurityFacts]:
        """The securities to look up. Manual values come last, as no check of theirs is recorded."""
        now = clock.now()
        expired_before = self._field.expired_before(now)
        if self._field.definition.period_months is None:
            with self._run.read() as db:
                expired_before = now - timedelta(days=LOOKUP_DAYS.read(db))
        due = [
            each for each in self._securities if self._is_due(self._cells[each.id], expired_before)
        ]
        return sorted(due, key=lambda each: self._cells[each.id].origin is cells.ValueOrigin.MANUAL)

    def _is_due(self, cell: Cell, expired_before: datetime | None) -> bool:
        if cell.is_locked:
            return False
        is_settled = cell.is_automatic or (cell.state is FillState.NOT_FOUND and not cell.value)
        if (
            not is_settled
            or cell.fill is None
            or cell.fill.rule_version != self._field.rule_version
        ):
            return True
        return expired_before is not None and cell.fill.checked_at < expired_before

    def _remove_what_left_the_scope(self) -> None:
        with self._run.read() as db:
            in_scope = {each.id for each in scope.securities(db, self._field.definition)}
            recorded = {id_ for id_, cell in cells.read(db, self._field).items() if cell.fill}
        self._store_in_batches(dict.fromkeys(recorded - in_scope, Cell.out_of_scope))

    def _filled_with(self, value: str | None) -> Callable[[Cell], Cell]:
        return lambda cell: cell.filled(self._field, value)

    def _store_in_batches(self, changes: Mapping[int, Callable[[Cell], Cell]]) -> None:
        ids = list(changes)
        for start in range(0, len(ids), CELLS_PER_WRITE):
            self._run.progress(start, len(ids))
            self._store({id_: changes[id_] for id_ in ids[start : start + CELLS_PER_WRITE]})

    def _store(self, changes: Mapping[int, Callable[[Cell], Cell]]) -> None:
        """Each change is applied to the cell as it is now, since a person may have typed."""
        with self._run.write() as db:
            if not definitions.is_current(db, self._field):
                raise _Superseded
            current = cells.read(db, self._field, list(changes))
            for security_id, change in changes.items():
                before = current[security_id]
                cells.write(db, self._field, security_id, before, after := change(before))
                if after.value != before.value:
                    self._tally["written" if after.value else "removed"] += 1


def _differ(before: Cell, after: Cell) -> bool:
    """Whether two cells differ in more than the time of their last check."""
    if before.fill and after.fill:
        after = replace(after, fill=replace(after.fill, checked_at=before.fill.checked_at))
    return before != after
