"""A security's master data. Its prices, splits, dividends and connectors are written elsewhere."""

import re
from dataclasses import asdict, dataclass, fields, replace
from datetime import date

from sqlalchemy import ColumnElement, Connection, delete, exists, func, insert, select, update

from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.market.asset_classes import all_classes
from gtdesk.market.codes import BOND_CATEGORIES, MARGIN_KINDS, Payments
from gtdesk.market.currencies import known_currency
from gtdesk.store.records import records
from gtdesk.store.references import delete_unused, in_use
from gtdesk.store.schema.accounts import watchlist_member
from gtdesk.store.schema.actions import security_action
from gtdesk.store.schema.bookings import security_order, transaction
from gtdesk.store.schema.calendars import exchange
from gtdesk.store.schema.feeds import bankruptcy
from gtdesk.store.schema.market import asset_class, derived_link, instrument, security

NO_END = date(2099, 12, 31)
MOST_LEVERAGE = 9.99
VALUATION_KEYS = ("exchange_id", "active_from", "active_until", "leverage")


@dataclass(frozen=True, kw_only=True)
class Security:
    id: int | None = None
    name: str
    currency: str
    exchange_id: int
    asset_class_id: int
    isin: str | None = None
    ticker: str | None = None
    active_from: date | None = None
    active_until: date = NO_END
    payments_per_year: Payments = Payments.NONE
    leverage: float = 1.0
    note: str | None = None
    is_bankrupt: bool = False  # task 30 fills the closes that it lacks

    def is_valued_like(self, other: "Security") -> bool:
        """Whether daily totals, and the days on which they are tried again, are the same."""
        return all(getattr(self, key) == getattr(other, key) for key in VALUATION_KEYS)


@dataclass(frozen=True)
class Tradable:
    id: int
    name: str
    currency: str
    is_margin: bool
    is_bond: bool


_KEYS = tuple(field.name for field in fields(Security) if field.name in security.c)


def securities_where(db: Connection, *conditions: ColumnElement[bool]) -> list[Security]:
    """The securities that meet the conditions, ordered by name."""
    is_bankrupt = exists().where(bankruptcy.c.security_id == security.c.id).label("is_bankrupt")
    wanted = select(*security.c[_KEYS], instrument.c.note, is_bankrupt)
    wanted = wanted.join_from(security, instrument)
    rows = records(db, wanted.where(*conditions).order_by(security.c.name, security.c.id))
    found = (Security(**row) for row in rows)
    return [replace(each, payments_per_year=Payments(each.payments_per_year)) for each in found]


def tradables(db: Connection) -> dict[int, Tradable]:
    """What a booking's form needs of each security: by id, in the order of their names."""
    listed = select(
        *security.c["id", "name", "currency"],
        asset_class.c.instrument_kind.in_(MARGIN_KINDS).label("is_margin"),
        asset_class.c.category.in_(BOND_CATEGORIES).label("is_bond"),
    ).join_from(security, asset_class)
    return {row["id"]: Tradable(**row) for row in records(db, listed.order_by(security.c.name))}


def counts_by_exchange(db: Connection) -> dict[int, int]:
    counts = select(security.c.exchange_id, func.count()).group_by(security.c.exchange_id)
    return dict(db.execute(counts).all())


def security_with(db: Connection, security_id: int) -> Security:
    if found := securities_where(db, security.c.id == security_id):
        return found[0]
    raise DeskError(_("This security no longer exists."))


def check_exists(db: Connection, instrument_id: int) -> None:
    if db.scalar(select(instrument.c.id).filter_by(id=instrument_id)) is None:
        raise DeskError(_("This instrument no longer exists."))


def isin_code(text: str) -> str:
    code = text.strip().upper()
    if not re.fullmatch("[A-Z]{2}[A-Z0-9]{9}[0-9]", code):
        raise DeskError(_("An ISIN has twelve characters, such as CH0038863350."))
    digits = map(int, reversed("".join(str(int(character, 36)) for character in code)))
    if sum(sum(divmod(digit * (1 + place % 2), 10)) for place, digit in enumerate(digits)) % 10:
        raise DeskError(_("The check digit of this ISIN does not match. Look for a typing error."))
    return code


def save_security(db: Connection, edited: Security) -> int:
    """Add it, or change the one with its id."""
    former = None if edited.id is None else security_with(db, edited.id)
    currency = known_currency(edited.currency, former.currency if former else None)
    edited = replace(edited, currency=currency)
    if edited.isin and edited.isin != (former and former.isin):
        edited = replace(edited, isin=isin_code(edited.isin))
    _check(db, edited)
    values = asdict(edited) | {"payments_per_year": int(edited.payments_per_year)}
    note, is_bankrupt = values.pop("note"), values.pop("is_bankrupt")
    if former is None:
        added = insert(instrument).values(kind="S", note=note).returning(instrument.c.id)
        values["id"] = db.scalars(added).one()
        db.execute(insert(security).values(values))
    else:
        _check_bookings_stay_right(db, former, edited)
        db.execute(update(instrument).filter_by(id=edited.id).values(note=note))
        db.execute(update(security).filter_by(id=edited.id).values(values))
    if not is_bankrupt:
        db.execute(delete(bankruptcy).filter_by(security_id=values["id"]))
    elif not (former and former.is_bankrupt):
        db.execute(insert(bankruptcy).values(security_id=values["id"]))
    return int(values["id"])


def delete_instrument(db: Connection, instrument_id: int, name: str) -> None:
    """Delete a security or pair with its prices, splits, dividends and watchlist entries."""
    if db.scalar(select(exists().where(exchange.c.calendar_index_id == instrument_id))):
        raise in_use(name, _("trading calendars"))
    is_input = exists().where(derived_link.c.instrument_id == instrument_id)
    if db.scalar(select(is_input | exists().where(security.c.base_id == instrument_id))):
        raise in_use(name, _("derived securities"))
    db.execute(delete(watchlist_member).filter_by(instrument_id=instrument_id))
    as_successor = update(security_action).filter_by(new_security_id=instrument_id)
    db.execute(as_successor.values(new_security_id=None))
    delete_unused(db, instrument, instrument_id, name)


def _check(db: Connection, edited: Security) -> None:
    if edited.active_from is not None and edited.active_until < edited.active_from:
        raise DeskError(_("The security stops trading before it starts."))
    if not 0 < abs(edited.leverage) <= MOST_LEVERAGE:
        raise DeskError(_("The leverage lies between −9.99 and 9.99, and is not zero."))
    if edited.asset_class_id not in all_classes(db):
        raise DeskError(_("This asset class no longer exists."))
    if db.scalar(select(exchange.c.id).filter_by(id=edited.exchange_id)) is None:
        raise DeskError(_("This stock exchange no longer exists."))
    twins = select(security.c.name).filter_by(isin=edited.isin, currency=edited.currency)
    if edited.isin and (twin := db.scalar(twins.where(security.c.id.is_distinct_from(edited.id)))):
        raise DeskError(_("{security} has this ISIN and currency already.").format(security=twin))


def _check_bookings_stay_right(db: Connection, former: Security, edited: Security) -> None:
    classes = all_classes(db)
    was_margin, is_margin = (classes[each.asset_class_id].is_margin for each in (former, edited))
    if (former.currency, was_margin) == (edited.currency, is_margin):
        return
    uses = (
        exists().where(each.c.security_id == former.id) for each in (transaction, security_order)
    )
    if any(db.scalar(select(use)) for use in uses):
        raise DeskError(
            _(
                "A security with transactions or standing orders keeps its currency, and cannot"
                " change to or from a margin instrument."
            )
        )
