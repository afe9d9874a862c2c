"""Which alerts are due. It takes a few small reads, and no download."""

from dataclasses import dataclass, fields
from datetime import date, datetime, timedelta
from functools import cache, partial

from sqlalchemy import Connection, select

from gtdesk import clock
from gtdesk.alerts import definitions, windows
from gtdesk.alerts.codes import Outcome
from gtdesk.alerts.definitions import Alert
from gtdesk.alerts.scope import watched
from gtdesk.alerts.settings import INTERVAL_HOURS
from gtdesk.alerts.windows import CheckWindow, Hours
from gtdesk.calendars.days import is_trading_day
from gtdesk.i18n import _
from gtdesk.market.codes import Category, InstrumentKind
from gtdesk.store.records import records
from gtdesk.store.schema.alerts import evaluation
from gtdesk.store.schema.calendars import exchange
from gtdesk.store.schema.market import asset_class, security

CRYPTOCURRENCY = (Category.CURRENCY_PAIR, InstrumentKind.CFD)  # how GT classifies one


@dataclass(frozen=True)
class LastCheck:
    fingerprint: str | None = None
    attempted_at: datetime | None = None
    succeeded_at: datetime | None = None
    quoted_at: datetime | None = None
    attempted_close: datetime | None = None
    leased_until: datetime | None = None
    outcome: str | None = None
    reason: str | None = None


@dataclass(frozen=True)
class AlertTiming:
    """An alert, where its exchange's day stands, and how its last check went."""

    alert: Alert
    window: CheckWindow
    last: LastCheck

    def is_due(self, now: datetime, interval: timedelta) -> bool:
        last, closed_at = self.last, self.window.closed_at
        if not self.alert.is_active or self.window.waiting:
            return False
        if last.fingerprint != self.alert.fingerprint:
            return True
        if last.outcome == Outcome.RUNNING:  # or cut off
            return last.leased_until is None or last.leased_until <= now
        if closed_at is not None:
            has_seen_close = last.quoted_at is not None and last.quoted_at >= closed_at
            return last.attempted_close != closed_at and not has_seen_close
        # A time that is far ahead was taken from a wrong clock.
        return all(abs(now - at) >= interval for at in (last.attempted_at, last.succeeded_at) if at)


def interval(db: Connection) -> timedelta:
    return timedelta(hours=INTERVAL_HOURS.read(db))


def due(db: Connection) -> list[AlertTiming]:
    now, between = clock.now(), interval(db)
    return [each for each in timings(db) if each.is_due(now, between)]


def timings(db: Connection) -> list[AlertTiming]:
    if not (alerts := definitions.find(db)):
        return []
    by_security = _windows(db, clock.now())
    keys = [field.name for field in fields(LastCheck)]
    stored = records(db, select(*evaluation.c["strategy_id", "security_id", *keys]))
    checks = {(row.pop("strategy_id"), row.pop("security_id")): LastCheck(**row) for row in stored}
    return [
        AlertTiming(
            each,
            by_security[each.security_id],
            checks.get((each.id, each.security_id), LastCheck()),
        )
        for each in alerts
    ]


def _windows(db: Connection, now: datetime) -> dict[int, CheckWindow]:
    between = interval(db)

    @cache
    def at_exchange(exchange_id: int) -> CheckWindow:
        stored = select(*exchange.c["time_zone", "opens_at", "closes_at"]).filter_by(id=exchange_id)
        hours = Hours(**records(db, stored)[0])
        return windows.at_exchange(hours, partial(is_trading_day, db, exchange_id), now, between)

    found = {}
    for row in db.execute(
        select(*security.c["id", "exchange_id", "active_from", "active_until"])
        .add_columns(asset_class.c.category, asset_class.c.instrument_kind)
        .join_from(security, asset_class)
        .where(security.c.id.in_(select(watched.c.security_id)))
    ):
        is_crypto = (row.category, row.instrument_kind) == CRYPTOCURRENCY
        window = windows.around_the_clock(now) if is_crypto else at_exchange(row.exchange_id)
        if not (row.active_from or date.min) <= window.today <= row.active_until:
            window = CheckWindow(window.today, waiting=_("The security is not traded at present."))
        found[row.id] = window
    return found
