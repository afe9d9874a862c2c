"""How complete last year's closes are, by connector or exchange. It also runs on a GT server."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache

from sqlalchemy import Connection, exists, func, select

from gtdesk import clock
from gtdesk.calendars.days import candidate_days, trading_days
from gtdesk.codes import Code
from gtdesk.i18n import N_, _
from gtdesk.market.codes import Feed
from gtdesk.market.completeness import ONE_DAY, YEAR
from gtdesk.market.feeds import Listing, listings
from gtdesk.market.price_queries import last_close_days
from gtdesk.queue.entities import EXCHANGE
from gtdesk.store.schema.calendars import candidate_day, closed_day
from gtdesk.store.schema.market import instrument, price, security


class PriceGrouping(Code):
    CONNECTOR = 0, N_("By connector")
    EXCHANGE = 1, N_("By stock exchange")


@dataclass(frozen=True, kw_only=True)
class PriceHealth:
    """Of one instrument, or of a group with its `members`. None is what the source cannot tell."""

    key: tuple[str, object]
    name: str
    instruments: int = 1
    given_up: int | None  # instruments whose retry counter is at its limit
    last_close: date | None = None
    trading_days: int = 0
    missing: int = 0
    members: tuple["PriceHealth", ...] = ()
    # Through its web address GT gives only a share, in place of the three above.
    reported: float | None = None
    reported_on: date | None = None

    @property
    def completeness(self) -> float | None:
        return 1 - self.missing / self.trading_days if self.trading_days else self.reported


def grouped(db: Connection, by: PriceGrouping) -> list[PriceHealth]:
    """Of the active instruments with quoted prices. The least complete come first."""
    last, exchanges = clock.today() - ONE_DAY, EXCHANGE.names(db)
    first = last - YEAR
    present, last_closes = _count_closes(db, first, last), last_close_days(db)

    @cache
    def days_of(exchange_id: int | None) -> list[date]:
        if exchange_id is None:
            return candidate_days(db, first, last)
        return trading_days(db, exchange_id, first, last)

    groups = defaultdict(list)
    for each in listings(db, Feed.HISTORY):
        if each.is_quoted and each.is_active(last):
            days = days_of(each.exchange_id)
            expected = bisect_right(days, last) - bisect_left(days, each.active_from or first)
            groups[_group_of(each, by, exchanges)].append(
                PriceHealth(
                    key=("instrument", each.id),
                    name=each.name,
                    given_up=int(bool(each.connector_id) and not each.has_tries_left),
                    last_close=last_closes.get(each.id),
                    trading_days=expected,
                    missing=max(expected - present.get(each.id, 0), 0),
                )
            )
    return _worst_first([_summed(name, members) for name, members in groups.items()])


def _group_of(listing: Listing, by: PriceGrouping, exchanges: dict[int, str]) -> str:
    if by is PriceGrouping.EXCHANGE:
        return exchanges.get(listing.exchange_id or 0, _("Currency pairs"))
    return listing.connector_name or _("Without a connector")


def _summed(name: str, members: Sequence[PriceHealth]) -> PriceHealth:
    return PriceHealth(
        key=("group", name),
        name=name,
        instruments=len(members),
        given_up=sum(each.given_up or 0 for each in members),
        last_close=max(filter(None, (each.last_close for each in members)), default=None),
        trading_days=sum(each.trading_days for each in members),
        missing=sum(each.missing for each in members),
        members=tuple(_worst_first(members)),
    )


def _worst_first(rows: Sequence[PriceHealth]) -> list[PriceHealth]:
    return sorted(rows, key=lambda each: -each.missing / (each.trading_days or 1))


def _count_closes(db: Connection, first: date, last: date) -> dict[int, int]:
    """By instrument, on its trading days only."""
    is_closed = exists().where(
        closed_day.c.exchange_id == security.c.exchange_id, closed_day.c.day == price.c.day
    )
    theirs = (
        select(func.count())
        .join_from(price, candidate_day, candidate_day.c.day == price.c.day)
        .where(price.c.instrument_id == instrument.c.id, price.c.day.between(first, last))
        .where(price.c.day >= func.coalesce(security.c.active_from, first))
        .where(~is_closed.correlate(security, price))
    )
    counts = select(instrument.c.id, theirs.scalar_subquery()).outerjoin_from(instrument, security)
    return dict(db.execute(counts).all())
