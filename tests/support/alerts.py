"""Alerts whose quotes come from a stand-in for Twelve Data.

Days are numbered as in `tests.support.ledger`, and the exchange trades from 9 to 17 UTC.
"""

from contextlib import contextmanager
from datetime import UTC, datetime, time, timedelta

from sqlalchemy import update

from gtdesk import clock
from gtdesk.alerts.definitions import Alert
from gtdesk.desk import alerts
from gtdesk.market.connectors.twelve_data import TWELVE_DATA, TWELVE_DATA_KEY, TWELVE_DATA_PACE
from gtdesk.queue import Cause, State
from gtdesk.store.schema.market import instrument
from gtdesk.tasks.alerts import EVALUATE_ALERTS
from tests.support.ledger import Builder, day
from tests.support.running import queue, row_of, work_off_here
from tests.support.web import Reply, web_server


def moment(number, hour, minute=0):
    return datetime.combine(day(number), time(hour, minute), UTC)


class Stage:
    """`quotes` has a price or a `Reply` for each symbol, which is also the security's name."""

    def __init__(self, desk):
        self.desk = desk
        self.build = Builder(desk)
        self.family = self.build.client(name="Family")
        self.quotes = {}
        self.age = timedelta(minutes=1)
        self.asked = []
        self.meanwhile = lambda: None
        self.share = self.security("Acme")

    def answer(self, request):
        self.asked.append(symbol := request.query["symbol"])
        self.meanwhile()
        if isinstance(quote := self.quotes[symbol], Reply):
            return quote
        quoted_at = (clock.now() - self.age).timestamp()
        return Reply({"close": str(quote), "previous_close": "100", "last_quote_at": quoted_at})

    def security(self, name, **values):
        id_ = self.build.security(name=name, **values)
        source = {"quote_connector": TWELVE_DATA.id, "quote_symbol": name}
        self.build.execute(update(instrument).filter_by(id=id_).values(source))
        self.quotes[name] = 100
        return id_

    def alert(self, kind, security_id=None, **parameters):
        texts = {key: str(value) for key, value in parameters.items()}
        draft = Alert(self.family.client_id, security_id or self.share, kind, texts)
        return alerts.save(self.desk, draft)

    def is_due(self, *when):
        """What the schedule finds at that day, hour and minute."""
        clock.travel_to(moment(*when))
        with self.desk.store.read() as db:
            return EVALUATE_ALERTS.schedule.only_if(db)

    def check(self, *when):
        """Run the task then, and return its result."""
        clock.travel_to(moment(*when))
        return self._result(queue(self.desk, EVALUATE_ALERTS, cause=Cause.SCHEDULE))

    def evaluate(self, price):
        """Ask for an evaluation at this price of Acme. Returns the new notifications' details."""
        self.quotes["Acme"] = price
        before = {each.id for each in self.notifications}
        self._result(alerts.evaluate_now(self.desk))
        return [each.details for each in self.notifications if each.id not in before]

    @property
    def notifications(self):
        return alerts.list_notifications(self.desk)

    @property
    def outcomes(self):
        return [(row.last.outcome, row.reason) for row in alerts.evaluations(self.desk)]

    def _result(self, task_id):
        work_off_here(self.desk)
        row = row_of(self.desk, task_id)
        assert row.state is State.EXECUTED, row.short_trace
        return row.summary


@contextmanager
def staged(desk, monkeypatch):
    """It starts at 10:00 on Monday, day 16."""
    clock.travel_to(moment(16, 10))
    stage = Stage(desk)
    TWELVE_DATA_KEY.write(desk.store.name, "a key")
    with desk.store.write() as db:
        TWELVE_DATA_PACE.write(db, 9999)
    with web_server(stage.answer) as address:
        monkeypatch.setenv("GTDESK_TWELVE_DATA_ADDRESS", address)
        yield stage
