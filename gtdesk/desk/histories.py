"""Lists and edits an instrument's closes, period prices, splits and dividends."""

from collections.abc import Collection, Iterable
from datetime import date, timedelta
from typing import NamedTuple

from sqlalchemy import Connection

from gtdesk import clock
from gtdesk.desk import gateway
from gtdesk.desk.desk import Desk
from gtdesk.desk.gateway import Seen
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.market import (
    adjustment,
    dividends,
    held_closes,
    price_queries,
    prices,
    securities,
    splits,
)
from gtdesk.market.codes import Source
from gtdesk.market.dividends import Distribution, StoredDividend
from gtdesk.market.prices import Close, PeriodPrice
from gtdesk.market.splits import Split
from gtdesk.store.paging import Query
from gtdesk.tasks import consequences


class CloseRow(NamedTuple):
    instrument_id: int
    prices: Close
    source: Source


class PeriodRow(NamedTuple):
    security_id: int
    id: int
    period: PeriodPrice


class SplitRow(NamedTuple):
    security_id: int
    split: Split


class AroundSplit(NamedTuple):
    by_desk: bool  # it has adjusted the earlier closes
    last_before: float | None
    first_after: float | None


def closes(desk: Desk, query: Query, instrument_id: int) -> list[CloseRow]:
    with desk.store.read() as db:
        found = price_queries.page(db, query, instrument_id)
    return [CloseRow(instrument_id, close, source) for close, source in found]


def save_close(
    desk: Desk,
    instrument_id: int,
    close: Close,
    replaced: date | None = None,
    *,
    seen: Seen[Close | None] | None = None,
) -> None:
    """Add a close, or put it in the place of the one of the day `replaced`."""
    # East of Greenwich it may be tomorrow already.
    if close.day > clock.today() + timedelta(days=1):
        raise DeskError(_("A close cannot lie in the future."))
    with gateway.change(desk, N_("New close") if replaced is None else N_("Edit close")) as db:
        if seen and replaced:
            seen.check(
                next(iter(prices.closes_between(db, instrument_id, replaced, replaced)), None)
            )
        securities.check_exists(db, instrument_id)
        if close.day != replaced:
            if prices.closes_between(db, instrument_id, close.day, close.day):
                raise DeskError(_("There is a close for {day} already.").format(day=close.day))
            if replaced is not None:
                _delete_closes(db, instrument_id, [replaced])
        prices.check_close(close)
        lacked = adjustment.judge(db, instrument_id, {close.day: close.close}, Source.USER).lacked
        adjustment.note_delivery(db, instrument_id, {close.day}, lacked)
        held_closes.forget(db, instrument_id, {close.day})
        stored = prices.store_closes(
            db, instrument_id, prices.adjusted([close], lacked), Source.USER
        )
        consequences.prices_changed(db, instrument_id, stored.since)


def delete_closes(desk: Desk, rows: list[CloseRow]) -> None:
    """Delete the closes, which must all belong to one instrument."""
    with gateway.change(desk, N_("Delete close")) as db:
        _delete_closes(db, rows[0].instrument_id, [row.prices.day for row in rows])


def period_prices(desk: Desk, security_id: int) -> list[PeriodRow]:
    with desk.store.read() as db:
        found = price_queries.period_prices(db, security_id)
    return [PeriodRow(security_id, id_, period) for id_, period in found.items()]


def save_period_price(
    desk: Desk,
    security_id: int,
    period: PeriodPrice,
    period_id: int | None = None,
    *,
    seen: Seen[PeriodPrice | None] | None = None,
) -> None:
    label = N_("New period price") if period_id is None else N_("Edit period price")
    with gateway.change(desk, label) as db:
        if seen and period_id:
            seen.check(price_queries.period_prices(db, security_id).get(period_id))
        securities.check_exists(db, security_id)
        since = prices.save_period_price(db, security_id, period, period_id)
        consequences.prices_changed(db, security_id, since)


def delete_period_prices(desk: Desk, rows: list[PeriodRow]) -> None:
    """Delete the period prices, which must all belong to one security."""
    with gateway.change(desk, N_("Delete period price")) as db:
        since = prices.delete_period_prices(db, rows[0].security_id, [row.id for row in rows])
        consequences.prices_changed(db, rows[0].security_id, since)


def split_rows(desk: Desk, security_id: int) -> list[SplitRow]:
    with desk.store.read() as db:
        return [SplitRow(security_id, each) for each in splits.splits_of(db, security_id)]


def first_price_day(desk: Desk, security_id: int) -> date | None:
    with desk.store.read() as db:
        return price_queries.first_price_day(db, security_id)


def change_splits(
    desk: Desk,
    security_id: int,
    *,
    added: Collection[Split] = (),
    removed: Collection[Split] = (),
    adjust_closes: bool | None = None,
) -> None:
    """Add and remove splits. `adjust_closes` says whether to adjust the earlier closes.

    With None that is inferred from the closes, and the change is refused if they are ambiguous.
    """
    if any(each.day > clock.today() + timedelta(days=1) for each in added):
        raise DeskError(_("A split is recorded once it has taken place."))
    label = N_("New split") if not removed else N_("Edit split") if added else N_("Delete split")
    with gateway.change(desk, label) as db:
        securities.check_exists(db, security_id)
        before = _splits_with(db, security_id, removed)
        after = [*(each for each in before if each not in removed), *added]
        adjustment.follow_splits(db, security_id)  # the answer is about this change alone
        if splits.write_splits(db, security_id, after):
            if adjust_closes is None:
                _check_closes_tell(db, security_id)
            consequences.splits_changed(db, security_id, adjust_closes=adjust_closes)
            for each in added:
                adjustment.question_contradiction(db, security_id, each)


def around_split(desk: Desk, row: SplitRow) -> AroundSplit:
    with desk.store.read() as db:
        before, after = price_queries.closes_around(db, row.security_id, row.split.day)
        return AroundSplit(adjustment.is_by_desk(db, row.security_id, row.split), before, after)


def restate_closes(desk: Desk, row: SplitRow, *, adjust: bool) -> None:
    """Adjust the closes before a stored split for it, or take the desk's adjustment back."""
    with gateway.change(desk, N_("Restate closes for a split")) as db:
        _splits_with(db, row.security_id, [row.split])
        adjustment.follow_splits(db, row.security_id)
        adjustment.overrule(db, row.security_id, row.split, adjust=adjust)
        consequences.prices_changed(db, row.security_id, date.min)


def dividend_rows(desk: Desk, security_id: int) -> list[StoredDividend]:
    with desk.store.read() as db:
        return dividends.dividends_of(db, security_id)


def save_dividend(
    desk: Desk,
    security_id: int,
    paid: Distribution,
    dividend_id: int | None = None,
    *,
    seen: Seen[Distribution | None] | None = None,
) -> None:
    label = N_("New dividend") if dividend_id is None else N_("Edit dividend")
    with gateway.change(desk, label) as db:
        if seen and dividend_id:
            stored = dividends.dividends_of(db, security_id)
            seen.check(next((each.paid for each in stored if each.id == dividend_id), None))
        securities.check_exists(db, security_id)
        dividends.save_dividend(db, security_id, paid, dividend_id)


def delete_dividends(desk: Desk, rows: Iterable[StoredDividend]) -> None:
    with gateway.change(desk, N_("Delete dividend")) as db:
        dividends.delete_dividends(db, [row.id for row in rows])


def _delete_closes(db: Connection, instrument_id: int, days: list[date]) -> None:
    consequences.prices_changed(db, instrument_id, prices.delete_closes(db, instrument_id, days))


def _splits_with(db: Connection, security_id: int, seen: Collection[Split]) -> list[Split]:
    stored = splits.splits_of(db, security_id)
    if not set(seen) <= set(stored):
        raise DeskError(_("This split has been changed or deleted in the meantime."))
    return stored


def _check_closes_tell(db: Connection, security_id: int) -> None:
    if adjustment.judge_stored(db, security_id, splits.valid_splits(db, security_id)).doubtful:
        raise DeskError(
            _(
                "The closes do not show whether they are adjusted for this split. Choose under"
                " “Earlier closes” whether to adjust or to leave them."
            )
        )
