"""What an undo must respect in each subject, and what must follow from it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

from sqlalchemy import Column, Connection

from gtdesk import clock
from gtdesk.changes.history import Change
from gtdesk.changes.reverting import Reversal
from gtdesk.desk import calendars, connectors, fields
from gtdesk.errors import DeskError
from gtdesk.fields.values import forget_security
from gtdesk.i18n import _
from gtdesk.ledger import invalidation
from gtdesk.ledger.bookkeeper import Bookkeeper
from gtdesk.ledger.drafts import BookingRefused
from gtdesk.ledger.entries import Entry, entry_of
from gtdesk.ledger.listing import converts_bookings
from gtdesk.market import feeds, splits
from gtdesk.market.asset_classes import all_classes
from gtdesk.market.codes import MARGIN_KINDS, Feed
from gtdesk.market.securities import VALUATION_KEYS
from gtdesk.messages import outbox
from gtdesk.queue import schedules
from gtdesk.queue.entities import (
    CLIENT,
    CURRENCY_PAIR,
    EXCHANGE,
    FIELD,
    PORTFOLIO,
    RULE_SET,
    SECURITY,
)
from gtdesk.store.recording import RowChange
from gtdesk.store.schema.accounts import account, cash_account, portfolio
from gtdesk.store.schema.actions import security_action
from gtdesk.store.schema.bookings import security_order, standing_order, transaction
from gtdesk.store.schema.calendars import closed_day, exchange, rule_set
from gtdesk.store.schema.feeds import reflected_split
from gtdesk.store.schema.fields import field_values, security_field
from gtdesk.store.schema.held_back import held_split
from gtdesk.store.schema.market import (
    asset_class,
    currency_pair,
    dividend,
    instrument,
    period_price,
    price,
    security,
    split,
)
from gtdesk.store.schema.schedules import schedule
from gtdesk.store.schema.settings import desk_setting, parameter
from gtdesk.store.schema.users import client, user, user_role
from gtdesk.tasks import consequences
from gtdesk.users import profiles

_ENTITIES = {
    client: CLIENT,
    portfolio: PORTFOLIO,
    security: SECURITY,
    currency_pair: CURRENCY_PAIR,
    exchange: EXCHANGE,
    rule_set: RULE_SET,
    security_field: FIELD,
}
_FEEDS = {
    Feed.HISTORY: (instrument, "history"),
    Feed.QUOTE: (instrument, "quote"),
    Feed.SPLITS: (security, "split"),
    Feed.DIVIDENDS: (security, "dividend"),
}


def take_back(db: Connection, undone: Change, rows: Sequence[RowChange]) -> None:
    """Raises `CannotUndo`, after which the caller must not commit."""
    reversal = Reversal(db, undone, _without_incidental_pairs(rows))
    note = _("Change {id} was undone").format(id=undone.id)
    reversal.check()
    _check_fixed_values(reversal)
    _check_units_of_prices(reversal)
    _check_deleted_instruments(reversal)
    with consequences.booking(db, note) as books:
        _validate_transactions(reversal, books)
        short_before = _short_positions(reversal)
        reversal.apply()
    _check_sales_after_splits(reversal, short_before)
    _check_administrators(reversal)
    _follow_owners(reversal)
    _follow_market(reversal, note)
    _follow_calendars(reversal, note)
    _follow_automation(reversal)


def _without_incidental_pairs(rows: Sequence[RowChange]) -> Sequence[RowChange]:
    """A pair that came with a booking stays, as it does when the booking is deleted."""
    if not any(row.table in (transaction, standing_order, security_order) for row in rows):
        return rows
    return [row for row in rows if row.before or row.table not in (instrument, currency_pair)]


def _check_fixed_values(reversal: Reversal) -> None:
    """Amounts are in their account's currency, for example, so neither may change alone."""
    classes = all_classes(reversal.db)
    of_security = (transaction.c.security_id, security_order.c.security_id)
    fixed: list[tuple[Column[Any], Callable[[Any], object], Sequence[Column[Any]]]] = [
        (
            cash_account.c.currency,
            str,
            (transaction.c.cash_account_id, standing_order.c.cash_account_id),
        ),
        (security.c.currency, str, of_security),
        (
            security.c.asset_class_id,
            lambda id_: id_ in classes and classes[id_].is_margin,
            of_security,
        ),
        (asset_class.c.instrument_kind, MARGIN_KINDS.__contains__, (security.c.asset_class_id,)),
        (exchange.c.without_prices, bool, (security.c.exchange_id,)),
    ]
    for column, meaning, users in fixed:
        _check_fixed(reversal, column, meaning, users)


def _check_fixed(
    reversal: Reversal,
    column: Column[Any],
    meaning: Callable[[Any], object],
    users: Sequence[Column[Any]],
) -> None:
    def shifts(row: RowChange) -> bool:
        return len({meaning(image[column.key]) for image in row.images}) > 1

    shifted = [row.row["id"] for row in reversal.of(column.table) if shifts(row)]
    for refers in users:
        if dependants := reversal.others(refers, shifted):
            raise reversal.refusal_over(refers.table, dependants)
    needed = {
        row.row[refers.key]
        for refers in users
        for row in reversal.of(refers.table)
        if row.before is None or row.changes(refers.key)
    }
    if needed:
        reversal.refuse_later(column.table, lambda row: row.row["id"] in needed and shifts(row))


def _check_units_of_prices(reversal: Reversal) -> None:
    """Stored prices are in today's units, so they and the splits must go back together."""
    since = reversal.undone.made_at
    for table, owner, day in (
        (price, "instrument_id", "day"),
        (period_price, "security_id", "first_day"),
    ):
        restored = _first_days([row for row in reversal.of(table) if row.after], owner, day)
        if not restored:
            continue

        def restates(row: dict[str, Any], restored: dict[int, date] = restored) -> bool:
            return bool(restored.get(row["security_id"], date.max) < row["day"])

        for of_splits in (split, reflected_split):
            reversal.refuse_later(of_splits, lambda row: restates(row.row))
        stored = reversal.others(split.c.security_id, restored)
        if loaded := [row for row in stored if restates(row) and row["changed_at"] > since]:
            raise reversal.refusal_over(split, loaded)

    adjusted = [
        row for row in reversal.of(reflected_split) if any(i["by_desk"] for i in row.images)
    ]
    if not (adjusted and (reversal.of(price) or reversal.of(period_price))):
        return
    for row in adjusted:
        security_id, day = row.key
        for table, refers, key in (
            (price, price.c.instrument_id, "day"),
            (period_price, period_price.c.security_id, "first_day"),
        ):
            if added := [
                each for each in reversal.others(refers, [security_id]) if each[key] < day
            ]:
                raise reversal.refusal_over(table, added)


def _check_deleted_instruments(reversal: Reversal) -> None:
    """Refuse to delete what field values or holdings refer to. No foreign key covers those."""
    if doomed := _deleted_ids(reversal, security):
        reversal.refuse_later(field_values, lambda row: row.row["entity_id"] in doomed)
    for field_id in _deleted_ids(reversal, security_field):
        key = f'"f{field_id}"'
        reversal.refuse_later(field_values, lambda row, key=key: key in row.row["json"])  # type: ignore[misc]
    for pair_id in _deleted_ids(reversal, currency_pair):
        if converts_bookings(reversal.db, pair_id):
            raise reversal.refusal((), _("Holdings are converted with this currency pair."))


def _validate_transactions(reversal: Reversal, books: Bookkeeper) -> None:
    rows = [row for row in reversal.of(transaction) if _changes_figures(row)]
    if not rows:
        return
    old = [entry_of(row.before) for row in rows if row.before]
    new = [entry_of(row.after) for row in rows if row.after]
    lots = {each.connected_id or each.id for each in (*old, *new) if each.security_id}
    reversal.refuse_later(transaction, lambda row: row.row["connected_id"] in lots)
    reversal.refuse_later(transaction, lambda row: row.row["id"] in lots)
    try:
        books.expect(old, new)
    except BookingRefused as refusal:
        # If nothing has happened since, the books were like that before the change.
        culprits = _later_changes_around(reversal, [*old, *new])
        if culprits or _has_order_bookings(reversal, [*old, *new]):
            raise reversal.refusal(culprits, str(refusal)) from None


def _changes_figures(row: RowChange) -> bool:
    figures = row.row.keys() - {"note", "standing_order_id"}
    return len(row.images) == 1 or any(map(row.changes, figures))


def _later_changes_around(reversal: Reversal, entries: Sequence[Entry]) -> set[int]:
    """The later changes that use the same cash or units, or tighten the rules for them."""
    accounts = {each.cash_account_id for each in entries}
    clients = {each.client_id for each in entries}
    securities = {each.security_id for each in entries} - {None}

    def is_related(row: RowChange) -> bool:
        return any(
            image["cash_account_id"] in accounts
            or (image["client_id"] in clients and image["security_id"] in securities)
            for image in row.images
        )

    def closes_books(row: RowChange) -> bool:
        return row.changes("closed_until") and row.row.get("client_id", row.row["id"]) in clients

    return {
        *reversal.later_changes(transaction, lambda row: is_related(row) and _changes_figures(row)),
        *reversal.later_changes(client, closes_books),
        *reversal.later_changes(portfolio, closes_books),
        *reversal.later_changes(cash_account, lambda row: row.row["id"] in accounts),
        *reversal.later_changes(split, lambda row: row.row["security_id"] in securities),
    }


def _has_order_bookings(reversal: Reversal, entries: Sequence[Entry]) -> bool:
    first = min(each.day for each in entries)
    booked = reversal.others(transaction.c.client_id, {each.client_id for each in entries})
    return any(row["standing_order_id"] and row["day"] >= first for row in booked)


def _short_positions(reversal: Reversal) -> set[tuple[int, int]]:
    """The positions, in securities whose splits change, that have sold more than they held."""
    validator = Bookkeeper(reversal.db).validator
    securities = {row.row["security_id"] for row in reversal.of(split)}
    trades = reversal.others(transaction.c.security_id, securities)
    positions = {(row["security_account_id"], row["security_id"]) for row in trades}
    return {position for position in positions if position[0] and validator.is_short(*position)}


def _check_sales_after_splits(reversal: Reversal, short_before: set[tuple[int, int]]) -> None:
    if short := _short_positions(reversal) - short_before:
        reversal.refuse_later(
            transaction,
            lambda row: (row.row["security_account_id"], row.row["security_id"]) in short,
            _("More units would be sold than were held."),
        )


def _check_administrators(reversal: Reversal) -> None:
    if reversal.of(user) or reversal.of(user_role):
        try:
            profiles.check_administered(reversal.db, profiles.all_profiles(reversal.db).values())
        except DeskError as error:
            culprits = (reversal.later_changes(table, bool) for table in (user, user_role))
            raise reversal.refusal(set().union(*culprits), str(error)) from None


def _follow_owners(reversal: Reversal) -> None:
    db = reversal.db
    for table, entity in _ENTITIES.items():
        for id_ in _deleted_ids(reversal, table):
            consequences.deleted(db, entity, id_)
    for row in (*reversal.of(client), *reversal.of(portfolio)):
        if row.before is None:
            consequences.created(db, _ENTITIES[row.table], row.row["id"])
        elif row.changes("currency") and row.table is client:
            consequences.client_currency_changed(db, row.row["id"], with_portfolios=False)
        elif row.changes("currency"):
            consequences.portfolio_currency_changed(db, row.row["id"])
    owners = {row.row["client_id"] for row in (*reversal.of(portfolio), *reversal.of(account))}
    for client_id in invalidation.revisions(db, owners):
        invalidation.raise_revision(db, client_id)


def _follow_market(reversal: Reversal, note: str) -> None:
    db = reversal.db
    for security_id in _deleted_ids(reversal, security):
        forget_security(db, security_id)
    whole = {row.row["id"] for row in reversal.of(instrument) if len(row.images) == 1}
    for row in reversal.of(security):
        if any(map(row.changes, VALUATION_KEYS)):
            consequences.valuation_changed(db, row.row["id"], date.min, note)
    with_splits = {row.row["security_id"] for row in reversal.of(split)} - whole
    for security_id in with_splits | {row.row["security_id"] for row in reversal.of(dividend)}:
        splits.readjust_dividends(db, security_id)
    for security_id in with_splits:
        consequences.splits_changed(db, security_id)
    for security_id in {row.row["security_id"] for row in reversal.of(held_split)} - whole:
        consequences.held_splits_changed(db, security_id)
    for security_id in {row.row["security_id"] for row in reversal.of(security_action)} - whole:
        consequences.spin_offs_changed(db, security_id)
    for days in (
        _first_days(reversal.of(price), "instrument_id", "day"),
        _first_days(reversal.of(period_price), "security_id", "first_day"),
    ):
        for instrument_id in days.keys() - whole:
            consequences.prices_changed(db, instrument_id, days[instrument_id])
    for feed, (table, prefix) in _FEEDS.items():
        for row in reversal.of(table):
            if row.changes(f"{prefix}_connector") or row.changes(f"{prefix}_symbol"):
                feeds.note_new_source(db, row.row["id"], feed)
                connectors.load_anew(db, feed, row.row["id"], note)


def _follow_calendars(reversal: Reversal, note: str) -> None:
    db = reversal.db
    whole = {row.row["id"] for row in reversal.of(exchange) if len(row.images) == 1}
    days = [row.row["day"] for row in reversal.of(closed_day) if row.key[0] not in whole]
    calendars.follow_days(db, days, note)
    for row in reversal.of(exchange):
        if row.changes("rule_set_id") or row.changes("calendar_index_id"):
            calendars.follow_source(db, row.row["id"], note)
    for row in reversal.of(rule_set):
        if row.changes("rules") or row.changes("parent_id"):
            calendars.follow_rules(db, row.row["id"], note)


def _follow_automation(reversal: Reversal) -> None:
    db = reversal.db
    for row in reversal.of(security_field):
        if row.after:
            fields.queue_filling(db, row.row["id"], _("Field {name} was saved"))
    for row in reversal.of(schedule):  # the time in between holds no missed runs
        schedules.mark_served(db, row.row["type_id"], clock.now())
    if reversal.of(desk_setting) or reversal.of(parameter):
        outbox.withhold_forbidden(db)


def _deleted_ids(reversal: Reversal, table: Any) -> set[int]:
    return {row.row["id"] for row in reversal.of(table) if row.after is None}


def _first_days(rows: Sequence[RowChange], owner: str, day: str) -> dict[int, date]:
    days: dict[int, list[date]] = defaultdict(list)
    for row in rows:
        days[row.row[owner]] += [image[day] for image in row.images]
    return {id_: min(theirs) for id_, theirs in days.items()}
