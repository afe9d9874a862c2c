"""The work of the two calendar tasks: which exchanges a task means, and its result line."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import date
from functools import partial

from sqlalchemy import ColumnElement, Connection

from gtdesk.calendars import candidates, deriving, exchanges
from gtdesk.calendars.deriving import Derived, Skipped
from gtdesk.calendars.exchanges import Exchange
from gtdesk.calendars.rule_sets import StoredRuleSets
from gtdesk.i18n import _, counted
from gtdesk.queue import Run
from gtdesk.queue.entities import EXCHANGE, RULE_SET, SECURITY, entity_named
from gtdesk.store.schema.calendars import exchange

_HAS_RULES: ColumnElement[bool] = exchange.c.rule_set_id.is_not(None)
_HAS_INDEX = exchange.c.calendar_index_id.is_not(None) & ~_HAS_RULES


@dataclass(frozen=True)
class Update:
    """`on_change` is called in the transaction that has opened, closed or added those days."""

    run: Run
    on_change: Callable[[Connection, Collection[date]], None]

    def by_index(self) -> str:
        task = self.run.task
        entity, chosen = entity_named(task.entity), _HAS_INDEX
        if entity is EXCHANGE:
            chosen &= exchange.c.id == task.entity_id
        elif entity is SECURITY:
            chosen &= exchange.c.calendar_index_id == task.entity_id
        else:
            self.reach_ahead()
        derive = partial(deriving.from_index, incremental=entity not in (EXCHANGE, SECURITY))
        return self._each(chosen, derive)

    def by_rules(self, *, incremental: bool) -> str:
        task = self.run.task
        entity, chosen = entity_named(task.entity), _HAS_RULES
        if entity is EXCHANGE:
            chosen &= exchange.c.id == task.entity_id
        elif entity is RULE_SET and task.entity_id is not None:
            with self.run.read() as db:
                chosen &= exchange.c.rule_set_id.in_(StoredRuleSets(db).family(task.entity_id))
        else:
            self.reach_ahead()
        return self._each(chosen, partial(deriving.from_rules, incremental=incremental))

    def reach_ahead(self) -> None:
        """Add the missing candidate days and, in the same transaction, the holidays among them."""
        with self.run.read() as db:
            if not candidates.missing(db):
                return
        with self.run.write() as db:
            added = candidates.extend(db)
            changed = set(added)
            for each in exchanges.find(db, _HAS_RULES):
                try:
                    changed |= deriving.from_rules(db, each, incremental=True).changed
                except Skipped as reason:
                    self.run.log(_skipped(each, reason))
            self.on_change(db, changed)
        self.run.log(counted("{n} candidate day added", "{n} candidate days added", len(added)))

    def _each(
        self, chosen: ColumnElement[bool], derive: Callable[[Connection, Exchange], Derived]
    ) -> str:
        with self.run.read() as db:
            planned = exchanges.find(db, chosen)
        if not planned:
            return _("No exchange takes its calendar from this source")
        updated = changed = 0
        skips, warnings = [], []
        for done, plan in enumerate(planned):
            self.run.progress(done, len(planned), plan.name)
            # Deriving takes milliseconds, so it reads in the transaction and can miss no edit.
            with self.run.write() as db:
                for each in exchanges.find(db, chosen, exchange.c.id == plan.id):
                    try:
                        derived = derive(db, each)
                    except Skipped as reason:
                        skips.append(_skipped(each, reason))
                        continue
                    self.on_change(db, derived.changed)
                    updated, changed = updated + 1, changed + len(derived.changed)
                    if derived.warning:
                        warnings.append(f"{each.name}: {derived.warning}")
        for remark in skips + warnings:
            self.run.log(remark)
        figures = ", ".join(
            (
                counted("{n} stock exchange", "{n} stock exchanges", updated),
                counted("{n} day changed", "{n} days changed", changed),
            )
        )
        return " ".join([f"{figures}.", *skips, *warnings]) if skips or warnings else figures


def _skipped(skipped: Exchange, reason: Skipped) -> str:
    return _("{exchange} was skipped. {reason}").format(exchange=skipped.name, reason=reason)
