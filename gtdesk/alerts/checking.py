"""The work of the alert task: fetch each quote once, judge by it, and record what fired."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta

from sqlalchemy import Connection, delete, insert, select, update

from gtdesk import clock, formats
from gtdesk.alerts import conditions, delivery, limits, notifications, terms, timing
from gtdesk.alerts.codes import Outcome
from gtdesk.alerts.conditions import Evaluation
from gtdesk.alerts.definitions import Alert
from gtdesk.alerts.holding import Holding, holding_of
from gtdesk.alerts.timing import AlertTiming
from gtdesk.errors import DeskError
from gtdesk.i18n import _, counted
from gtdesk.market import last_prices
from gtdesk.market.prices import Quote
from gtdesk.market.splits import factor_since, splits_of
from gtdesk.queue import Run
from gtdesk.store.keyed import upsert_row
from gtdesk.store.schema.alerts import crossing, evaluation
from gtdesk.store.schema.market import price

LEASE = timedelta(minutes=35)  # after which a check that was cut off is due again
REASON_LENGTH = 1000


def check(run: Run, splitting: Mapping[int, date], *, at_once: bool) -> str:
    """`at_once` takes every active alert, whatever the hour. Its quote must still be fresh.

    `splitting` has, by security, the day from which a quote may be in units that are not known yet.
    """
    with run.write() as db:
        deleted = notifications.delete_expired(db)
        watches = _all_active(db) if at_once else timing.due(db)
        if run.task.is_offline:  # no alert was active when it was started
            watches = []
        for alert_timing in watches:
            _claim(db, alert_timing.alert)
    wanted = {each.alert.security_id for each in watches if not each.window.fault}
    quotes = last_prices.refresh(run, wanted) if wanted else {}
    tally = Counter[str]()
    for done, alert_timing in enumerate(watches):
        run.progress(done, len(watches), alert_timing.alert.security_name)
        quote = quotes.get(alert_timing.alert.security_id)
        if (
            day := splitting.get(alert_timing.alert.security_id, date.max)
        ) <= alert_timing.window.today:
            quote = DeskError(_("The split of {day} is not listed yet.").format(day=day))
        with run.write() as db:
            tally += _finish(run, db, alert_timing, quote)
    delivery.deliver_due(run)
    figures = [counted("{n} alert evaluated", "{n} alerts evaluated", tally["evaluated"])]
    if count := tally["unavailable"]:
        run.mark_partial()
        figures.append(counted("{n} is unavailable", "{n} are unavailable", count))
    if count := tally["fired"]:
        figures.append(counted("{n} notification", "{n} notifications", count))
    if deleted:
        figures.append(
            counted("{n} old notification deleted", "{n} old notifications deleted", deleted)
        )
    return ", ".join(figures)


def _all_active(db: Connection) -> list[AlertTiming]:
    """All active alerts, for a check by hand: any quote of the last interval is fresh enough."""
    return [
        replace(each, window=replace(each.window, fresh_from=None, closed_at=None))
        for each in timing.timings(db)
        if each.alert.is_active
    ]


def _claim(db: Connection, alert: Alert) -> None:
    limits.note_unless_known(db, alert.id)
    upsert_row(
        db,
        evaluation,
        alert.key,
        fingerprint=alert.fingerprint,
        attempted_at=clock.now(),
        leased_until=clock.now() + LEASE,
        outcome=Outcome.RUNNING,
        reason=None,
    )


def _finish(
    run: Run, db: Connection, alert_timing: AlertTiming, quote: Quote | DeskError | None
) -> Counter[str]:
    """Evaluate one alert, and store its state, notifications and outcome together."""
    alert = alert_timing.alert
    claim = {**alert.key, "outcome": Outcome.RUNNING}
    if db.scalar(select(evaluation.c.id).filter_by(**claim)) is None:
        return Counter()  # it was edited, switched off or deleted during the download
    ended = update(evaluation).filter_by(**claim).values(leased_until=None)
    if alert_timing.window.closed_at is not None:
        ended = ended.values(attempted_close=alert_timing.window.closed_at)
    try:
        quote = _fresh(db, alert_timing, quote)
        result = _judge(db, alert, quote, alert_timing.window.today)
    except DeskError as error:
        run.log(f"{alert.security_name}, {alert.kind.label}: {error}")
        db.execute(ended.values(outcome=Outcome.UNAVAILABLE, reason=str(error)[:REASON_LENGTH]))
        return Counter(unavailable=1)
    db.execute(delete(crossing).filter_by(**alert.key))
    for bound, side in result.sides.items():
        seen = {"fingerprint": alert.fingerprint, "bound": bound, "side": side}
        db.execute(insert(crossing).values({**alert.key, **seen}))
    outcome = Outcome.PARTIAL if result.shortfall else Outcome.EVALUATED
    times = {"succeeded_at": clock.now(), "quoted_at": quote.quoted_at}
    db.execute(ended.values(outcome=outcome, reason=result.shortfall, **times))
    fired = delivery.record(db, alert, result.signals, quote.price, alert_timing.window.today)
    return Counter(evaluated=1, fired=fired)


def _fresh(db: Connection, alert_timing: AlertTiming, quote: Quote | DeskError | None) -> Quote:
    if not isinstance(quote, Quote):
        raise DeskError(alert_timing.window.fault or quote)
    if not alert_timing.window.is_fresh(quote.quoted_at, clock.now(), timing.interval(db)):
        raise DeskError(
            _("The quote of {time} is not current.").format(time=formats.moment(quote.quoted_at))
        )
    return quote


def _judge(db: Connection, alert: Alert, quote: Quote, today: date) -> Evaluation:
    seen = select(crossing.c.bound, crossing.c.side).filter_by(**alert.key)
    sides = dict(db.execute(seen.filter_by(fingerprint=alert.fingerprint)).all())
    checked = terms.checked(alert.kind, alert.parameters)
    return conditions.judge(alert.kind, checked, quote, _StoredMarket(db, alert, today), sides)


@dataclass(frozen=True)
class _StoredMarket:
    db: Connection
    alert: Alert
    today: date

    @property
    def split_factor(self) -> float:
        return self.alert.split_factor

    def closes(self, count: int) -> list[float]:
        return [close for _day, close in reversed(self._latest(self.today, count))]

    def close_until(self, day: date) -> tuple[date, float] | None:
        return next(iter(self._latest(day, 1)), None)

    def holding(self) -> Holding:
        return holding_of(self.db, self.alert.client_id, self.alert.security_id, self.today)

    def _latest(self, until: date, count: int) -> list[tuple[date, float]]:
        theirs = select(price.c.day, price.c.close).filter_by(instrument_id=self.alert.security_id)
        latest = theirs.where(price.c.day <= until).order_by(price.c.day.desc()).limit(count)
        # Stored closes reflect even a split that is still to come, which the quote does not.
        to_come = factor_since(splits_of(self.db, self.alert.security_id), self.today)
        return [(day, close * to_come) for day, close in self.db.execute(latest)]
