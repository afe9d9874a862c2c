"""When a security's alerts may be checked, and which quote is fresh then."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from gtdesk.calendars.days import time_zone
from gtdesk.errors import DeskError
from gtdesk.i18n import _

PROVIDER_DELAY = timedelta(minutes=15)  # the longest of our connectors


class Hours(NamedTuple):
    time_zone: str
    opens_at: time
    closes_at: time  # on the next day, if it is before `opens_at`


@dataclass(frozen=True)
class CheckWindow:
    """With neither `waiting` nor `fault`, a check may be made now."""

    today: date  # the day on which the exchange's last session began
    fresh_from: datetime | None = None
    closed_at: datetime | None = None  # in the time for the closing attempt
    waiting: str | None = None  # why no check is due
    fault: str | None = None  # why no check can succeed

    def is_fresh(self, quoted_at: datetime, now: datetime, interval: timedelta) -> bool:
        return max(now - interval, self.fresh_from or quoted_at) <= quoted_at <= now


def around_the_clock(now: datetime) -> CheckWindow:
    return CheckWindow(now.astimezone(UTC).date())


def at_exchange(
    hours: Hours, is_trading_day: Callable[[date], bool], now: datetime, interval: timedelta
) -> CheckWindow:
    """When a check may be made, by the exchange's hours and trading days.

    One more check is allowed after the close, for as long as the closing quote counts as fresh.
    """
    try:
        zone = time_zone(hours.time_zone)
    except DeskError as error:
        return CheckWindow(now.date(), fault=str(error))
    if hours.opens_at == hours.closes_at:
        return CheckWindow(now.date(), fault=_("The exchange opens and closes at the same time."))
    local = now.astimezone(zone)
    day = local.date() - timedelta(days=local.time() < hours.opens_at)
    last_day = day + timedelta(days=hours.closes_at < hours.opens_at)
    opened_at = datetime.combine(day, hours.opens_at, zone).astimezone(UTC)
    closes_at = datetime.combine(last_day, hours.closes_at, zone).astimezone(UTC)
    if now >= closes_at + interval or not is_trading_day(day):
        return CheckWindow(day, waiting=_("The stock exchange is closed."))
    if now < closes_at:
        return CheckWindow(day, fresh_from=opened_at)
    if now < closes_at + PROVIDER_DELAY:
        return CheckWindow(day, waiting=_("The closing quote is awaited."))
    return CheckWindow(day, fresh_from=closes_at, closed_at=closes_at)
