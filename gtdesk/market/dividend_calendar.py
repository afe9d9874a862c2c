"""DivvyDiary's calendar, which lists a day's dividends of all securities, with their pay dates."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import partial
from typing import NamedTuple

from sqlalchemy import Connection, select

from gtdesk import clock
from gtdesk.errors import DeskError
from gtdesk.i18n import _, written_for
from gtdesk.market import dividend_updates
from gtdesk.market.connectors import Connector
from gtdesk.market.connectors.client import ConnectorClient, address_override
from gtdesk.market.connectors.gt_names import GT_PREFIX
from gtdesk.market.connectors.units import positive
from gtdesk.market.dividends import Distribution
from gtdesk.market.settings import DIVIDEND_CALENDAR_READ_ON
from gtdesk.messages.codes import MessageType
from gtdesk.messages.sending import notify
from gtdesk.queue import Run
from gtdesk.stoppable import stoppable
from gtdesk.store.records import records
from gtdesk.store.schema.market import instrument, security
from gtdesk.users.administrators import User, main_administrator
from gtdesk.users.directory import find_user

ADDRESS = "https://api.divvydiary.com"
LONGEST_LOOK_BACK = timedelta(days=90)
DAY = timedelta(days=1)


class CalendarSecurity(NamedTuple):
    id: int
    name: str
    isin: str
    currency: str
    dividend_connector: str | None
    creator_id: int


@dataclass
class Reading:
    """What the calendar has for our securities, up to `last_day`, and why it ends early."""

    found: list[tuple[CalendarSecurity, Distribution]] = field(default_factory=list)
    last_day: date | None = None
    trouble: DeskError | None = None


@dataclass
class _Entry:
    isin: str | None = None
    currency: str | None = None
    payDate: date | None = None
    amount: float | None = None


@dataclass
class _Page:
    dividends: list[_Entry]


class _CalendarClient(ConnectorClient):
    def entries(self, day: date) -> list[_Entry]:
        url = f"{address_override('DIVVYDIARY') or ADDRESS}/dividends/calendar"
        reply = self.get(url, prefDate="exDate", year=day.year, month=day.month, day=day.day)
        return self.validated(_Page, reply).dividends


_DIVVYDIARY = Connector(
    id=GT_PREFIX + "divvydiary",
    title="DivvyDiary",
    client=_CalendarClient,
    feeds=(),
    requests_per_minute=60,
)


def watched(db: Connection) -> list[CalendarSecurity]:
    """The securities that are still traded, and that the calendar can name."""
    columns = security.c["id", "name", "isin", "currency", "dividend_connector"]
    theirs = select(*columns, instrument.c.creator_id).join_from(security, instrument)
    active = theirs.where(security.c.isin != "", security.c.active_until >= clock.today())
    return [CalendarSecurity(**row) for row in records(db, active)]


def read(run: Run) -> Reading:
    """The unread weekdays. It stops at the first that fails, so that the next run begins there."""
    by_isin = defaultdict(list)
    with run.read() as db:
        for each in watched(db):
            by_isin[each.isin].append(each)
        days = _unread_days(db) if by_isin else []
    reading = Reading()
    with closing(_CalendarClient(run, _DIVVYDIARY)) as client:
        for day in days:
            try:
                entries = stoppable(partial(client.entries, day), run.check_stop)
            except DeskError as error:
                reading.trouble = error
                break
            for entry in entries:
                pay_day = entry.payDate if entry.payDate and entry.payDate >= day else None
                if amount := positive(entry.amount):
                    paid = Distribution(day, pay_day, amount, entry.currency or "")
                    reading.found += [(each, paid) for each in by_isin.get(entry.isin or "", ())]
            reading.last_day = day
    return reading


def store(db: Connection, reading: Reading) -> int:
    """Add pay dates, and the dividends that are new. Returns how many those are.

    A pay date holds for each listing of an ISIN, but an amount only for that in its currency.
    """
    existing = set(db.scalars(select(security.c.id)))
    added = []
    for each, paid in reading.found:
        if each.id in existing:
            dividend_updates.add_pay_day(db, each.id, paid)
            if paid.currency == each.currency and dividend_updates.append(db, each.id, paid):
                added.append(each)
    _tell_creators(db, (each for each in added if not each.dividend_connector))
    if reading.last_day:
        DIVIDEND_CALENDAR_READ_ON.write(db, reading.last_day.isoformat())
    return len(added)


def _unread_days(db: Connection) -> list[date]:
    today = clock.today()
    read_on = DIVIDEND_CALENDAR_READ_ON.read(db)
    first = max(date.fromisoformat(read_on) + DAY, today - LONGEST_LOOK_BACK) if read_on else today
    days = (first + offset * DAY for offset in range((today - first).days + 1))
    return [day for day in days if day.weekday() < 5]


def _tell_creators(db: Connection, unfed: Iterable[CalendarSecurity]) -> None:
    by_creator: dict[User, list[CalendarSecurity]] = defaultdict(list)
    for each in dict.fromkeys(unfed):
        by_creator[find_user(db, each.creator_id) or main_administrator(db)].append(each)
    for creator, theirs in by_creator.items():
        with written_for(creator.locale):
            subject = _("Securities that pay a dividend have no dividend connector")
            notify(db, creator, MessageType.DIVIDEND_CONNECTOR_MISSING, subject, _lines(theirs))


def _lines(securities: Sequence[CalendarSecurity]) -> str:
    return "\n".join(sorted(f"{each.name} ({each.isin}, {each.currency})" for each in securities))
