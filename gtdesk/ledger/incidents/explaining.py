"""Explains one client's findings, reading what the rules need beyond its book."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, select

from gtdesk import clock
from gtdesk.ledger import queries, reading
from gtdesk.ledger.book import CLIENT_SCOPE, Book, HoldingFinding, Holdings
from gtdesk.ledger.codes import TRADES, TransactionType
from gtdesk.ledger.expected import expected_holdings, margin_ids
from gtdesk.ledger.incidents import attribution
from gtdesk.ledger.incidents.codes import GtFault, IncidentCause
from gtdesk.ledger.incidents.effects import DayPrices, costs_of
from gtdesk.ledger.incidents.model import Booked, ClientIncident, Explanation, Place
from gtdesk.ledger.incidents.steps import SeriesRows
from gtdesk.ledger.tolerances import AMOUNT, Tolerance
from gtdesk.ledger.valuation import Quotes, ValuationInputs
from gtdesk.queue.selection import is_among
from gtdesk.store.bulk import batches
from gtdesk.store.columns import NO_ID
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.holdings import deposit
from gtdesk.store.schema.market import price

# How far back a day with prices is looked for, step by step, since most stores have one this week.
DAYS_BACK = (14, 400, 4_000, 40_000)
DAYS_PER_QUERY = 1_000
_WITHOUT_KNOWN_CAUSE = (IncidentCause.ROWS_DAMAGED, IncidentCause.UNEXPLAINED)


class ClientCheck(NamedTuple):
    """Each finding names its incident, unless it follows a fair rule of GT's."""

    findings: list[HoldingFinding]
    incidents: list[ClientIncident]


def explain(
    db: Connection,
    book: Book,
    stored: Holdings,
    findings: list[HoldingFinding],
    market: reading.PriceCache,
    tolerance: Tolerance = AMOUNT,
) -> ClientCheck:
    if not findings:
        return ClientCheck([], [])
    expected = expected_holdings(book)
    explained = causes_of(db, book, expected, stored, findings, tolerance)
    if not explained:
        return ClientCheck(findings, [])
    # A security that no longer exists has no price, and its rows are worth nothing.
    securities = reading.existing_securities(
        db, np.union1d(book.securities["id"], stored.positions["security_id"])
    )
    exists = np.isin(stored.positions["security_id"], securities["id"])
    stored = stored._replace(positions=stored.positions[exists])
    prices = _latest_prices(db, replace(book, securities=securities), expected, market)
    on_margin = set(margin_ids(securities).tolist())
    costs = costs_of(explained, book, expected, stored, prices, on_margin) if prices else {}

    incidents = []
    keys: dict[int, str] = {}
    for explanation, own in explained:
        incident = _incident(db, book, explanation, own)
        if prices and prices.day >= incident.first_day:
            incident = replace(incident, costs=costs[incident.key])
        incidents.append(incident)
        keys |= dict.fromkeys(map(id, own), incident.key)
    named = [HoldingFinding._make((*each[:-1], keys.get(id(each)))) for each in findings]
    return ClientCheck(named, incidents)


def causes_of(
    db: Connection,
    book: Book,
    expected: Holdings,
    stored: Holdings,
    findings: Sequence[HoldingFinding],
    tolerance: Tolerance = AMOUNT,
) -> attribution.Explained:
    rows = SeriesRows(expected), SeriesRows(stored)
    look_ups = partial(_bookings_on, db, book), partial(_is_newer, db)
    return attribution.attribute(book, *rows, findings, tolerance, *look_ups)


def _is_newer(db: Connection, pair_id: int, day: date, place: Place) -> bool:
    row = select(deposit.c.written_at).filter_by(
        account_id=place.series.account_id, first_day=place.day
    )
    is_later = price.c.changed_at > row.scalar_subquery()
    return bool(
        db.scalar(select(is_later).where(price.c.instrument_id == pair_id, price.c.day == day))
    )


def _incident(
    db: Connection, book: Book, explanation: Explanation, findings: list[HoldingFinding]
) -> ClientIncident:
    diagnosis, places = explanation.diagnosis, explanation.steps
    accounts = {each.account_id for each in findings} | {each.series.account_id for each in places}
    days = [*map(attribution.first_wrong_day, findings), *(place.day for place in places)]
    if diagnosis.rule in (GtFault.MARGIN_AVERAGE, GtFault.SPLIT_RATIO):
        diagnosis = replace(diagnosis, bookings=_trades_behind(db, book, findings))
    is_known = diagnosis.cause not in _WITHOUT_KNOWN_CAUSE
    return ClientIncident(
        key=explanation.key,
        client_id=int(book.accounts["client_id"][0]),
        diagnosis=diagnosis,
        first_day=min(days, default=diagnosis.day or clock.today()),
        entries=len(findings),
        deviations=sum(each.is_deviation for each in findings),
        accounts=tuple(sorted(accounts)),
        currency=str(book.accounts[CLIENT_SCOPE.currency][0]),
        has_split_left=_has_split_left(book, diagnosis.instrument_id, accounts),
        fingerprint="" if is_known else sha256(repr(findings).encode()).hexdigest(),
    )


def _has_split_left(book: Book, security_id: int | None, account_ids: Collection[int]) -> bool:
    split_days = book.splits["day"][book.splits["security_id"] == security_id]
    trades = book.trades[book.trades["security_id"] == security_id]
    return bool(len(split_days)) and all(
        (trades["day"][trades["account_id"] == id_] < split_days.max()).any() for id_ in account_ids
    )


def _trades_behind(
    db: Connection, book: Book, findings: list[HoldingFinding]
) -> tuple[Booked, ...]:
    """The trades of each position up to the day on which GT's fault begins to show in it."""
    trades, ids = book.trades, []
    for series, own in attribution.findings_by_series(findings).items():
        is_its = trades["account_id"] == series.account_id
        is_its &= trades["security_id"] == series.security_id
        is_its &= trades["day"] <= np.datetime64(min(each.day for each in own))
        ids += trades["id"][is_its].tolist()
    return tuple(_bookings(db, book, is_among(transaction.c.id, ids)))


def _bookings_on(db: Connection, book: Book, days: Collection[date]) -> list[Booked]:
    return [
        booking
        for batch in batches(sorted(days), DAYS_PER_QUERY)
        for booking in _bookings(db, book, transaction.c.day.in_(batch))
    ]


def _bookings(db: Connection, book: Book, is_wanted: ColumnElement[bool]) -> list[Booked]:
    booked = transaction.c
    query = select(
        *booked["id", "type", "day", "cash_account_id", "amount", "connected_id", "rate"],
        *booked["security_account_id", "security_id", "units", "price", "value_per_point"],
        *booked["cost", "tax", "accrued_interest"],
    ).where(
        booked.cash_account_id.in_(book.accounts["id"].tolist()),
        booked.type.in_([int(each) for each in TransactionType]),
        is_wanted,
    )
    on_margin = set(margin_ids(book.securities).tolist())
    rows = sorted(db.execute(query), key=lambda row: (row.day, row.id))
    return [_booked(row, row.security_id in on_margin) for row in rows]


def _booked(row: Any, is_margin: bool) -> Booked:
    type_, rate = TransactionType(row.type), row.rate or 1.0
    sign = -1 if type_ is TransactionType.SELL else 1
    per_unit, fixed = None, -((row.cost or 0.0) + (row.tax or 0.0)) * rate
    if row.price is not None and not is_margin and type_ in TRADES:
        per_unit, fixed = -row.price * rate, fixed - sign * (row.accrued_interest or 0.0) * rate
    elif row.price is not None and type_ is TransactionType.DIVIDEND:
        per_unit = row.price * rate
    return Booked(
        type=type_,
        day=row.day,
        cash_account_id=row.cash_account_id,
        amount=row.amount,
        security_account_id=row.security_account_id,
        security_id=row.security_id,
        units=sign * (row.units or 0.0),
        per_point=(row.value_per_point or 1.0) if is_margin else 1.0,
        id=row.id,
        connected_id=row.connected_id,
        per_unit=per_unit,
        fixed=fixed,
    )


def _latest_prices(
    db: Connection, book: Book, expected: Holdings, market: reading.PriceCache
) -> DayPrices | None:
    security_ids = book.securities["id"].tolist()
    currencies = {*book.accounts["currency"].tolist(), *book.securities["currency"].tolist()}
    target = str(book.accounts[CLIENT_SCOPE.currency][0])
    pairs = [book.pairs.ids.get((currency, target), NO_ID) for currency in currencies]
    until = clock.today() + timedelta(days=1)
    for back in DAYS_BACK:
        since = clock.today() - timedelta(days=back)
        days = np.arange(np.datetime64(since), np.datetime64(until))
        days = days[np.is_busday(days)]
        periods = queries.PERIOD_PRICES.nothing()
        if market.has_period_prices:
            periods = queries.PERIOD_PRICES.read(db, ids=security_ids, since=since)
        quotes = Quotes.on(days, market.closes(db, [*security_ids, *pairs], since), periods)
        inputs = ValuationInputs(days, book.accounts, expected, book.securities, book.pairs, quotes)
        prices = DayPrices.latest(inputs)
        if prices or not (expected.balances["first_day"] < np.datetime64(since)).any():
            return prices
        until = since
    return None
