"""A desk with instruments that the providers on loopback feed. Days are `ledger.day`'s numbers."""

from gtdesk.market.codes import Feed
from gtdesk.market.connectors.yahoo import YAHOO
from gtdesk.market.feeds import listing_of
from gtdesk.queue import State
from gtdesk.store.schema.market import instrument
from gtdesk.store.schema.tasks import task
from gtdesk.tasks.prices import UPDATE_PRICES
from tests.support.ledger import Builder, day
from tests.support.providers import Listed, stored_closes
from tests.support.running import all_tasks, queue, row_of, work_off_here


def weekdays(first, last, close=lambda number: 100.0 + number):
    return {day(n): close(n) for n in range(first, last + 1) if day(n).weekday() < 5}


class Market(Builder):
    def __init__(self, desk, providers):
        super().__init__(desk)
        self.providers = providers

    def share(self, symbol, closes, connector=YAHOO, *, first=2, listed=(), **values):
        """A security with history and last-price connectors, for which nothing is queued."""
        self.providers.symbols[symbol] = Listed(closes, **dict(listed))
        id_ = self.security(name=symbol, active_from=day(first), **values)
        self.feed(id_, connector, symbol)
        return id_

    def feed(self, instrument_id, connector, symbol=None):
        values = {"history_connector": connector.id, "history_symbol": symbol}
        if Feed.QUOTE in connector.feeds:
            values |= {"quote_connector": connector.id, "quote_symbol": symbol}
        self.change(instrument_id, **values)

    def change(self, instrument_id, **values):
        self.execute(instrument.update().filter_by(id=instrument_id).values(values))

    def perform(self, type_=UPDATE_PRICES, entity=None, entity_id=None, *, ends=State.EXECUTED):
        """Run a task and all else that is due. Returns its result line."""
        task_id = queue(self.desk, type_, entity, entity_id)
        work_off_here(self.desk)
        row = row_of(self.desk, task_id)
        assert row.state is ends, row.summary
        return row.summary

    def stored(self, instrument_id):
        return stored_closes(self.desk, instrument_id)

    def failures(self, instrument_id, feed=Feed.HISTORY):
        with self.desk.store.read() as db:
            return listing_of(db, feed, instrument_id).failures

    def waiting(self):
        return [row.type.id for row in all_tasks(self.desk) if row.state is State.WAITING]

    def forget_tasks(self):
        self.execute(task.delete())
