"""A few securities, and fields to fill for them."""

from dataclasses import replace
from datetime import date

from sqlalchemy import insert, select

from gtdesk.desk import fields
from gtdesk.fields.codes import DataType, FillSource
from gtdesk.fields.definitions import Definition
from gtdesk.fields.value_types import ValueType
from gtdesk.market.codes import Category, InstrumentKind
from gtdesk.store.bulk import advance_sequence
from gtdesk.store.schema.accounts import watchlist, watchlist_member
from gtdesk.store.schema.calendars import exchange
from gtdesk.store.schema.market import asset_class, instrument, security
from gtdesk.store.schema.users import client, user

HOME, OWNER = 7, 70
NESTLE, APPLE, BERKSHIRE = 1, 2, 3
ISINS = {NESTLE: "CH0038863350", APPLE: "US0378331005", BERKSHIRE: "US0846707026"}

LINK = Definition(
    owner_id=OWNER,
    name="Link",
    type=ValueType(DataType.URL),
    categories=frozenset([Category.EQUITIES]),
    kinds=frozenset([InstrumentKind.DIRECT]),
    source=FillSource.TEMPLATE,
    rule="https://quotes.example/{ticker|urlencode}",
)
COST = replace(
    LINK,
    name="Cost",
    type=ValueType(DataType.NUMBER, (5, 2)),
    source=FillSource.MODEL,
    rule="The yearly cost in percent",
)


def add_shares(desk):
    """A client whose one user watches three shares. The desk acts as that user."""
    add_owner(desk, HOME, OWNER)
    desk.acting_user_id = OWNER
    add_share(desk, NESTLE, "Nestlé SA (Reg.)", "XSWX", ticker="NESN", currency="CHF")
    add_share(desk, APPLE, "Apple Inc.", ticker="AAPL")
    add_share(desk, BERKSHIRE, "Berkshire Hathaway", "XNYS", ticker="BRK B")


def add_owner(desk, client_id, user_id):
    with desk.store.write() as db:
        db.execute(insert(client).values(id=client_id, name=f"Home {client_id}", currency="CHF"))
        db.execute(insert(user).values(id=user_id, client_id=client_id, nickname=f"user{user_id}"))
        db.execute(insert(watchlist).values(id=client_id, client_id=client_id, name="Watched"))


def add_share(desk, id_, name, mic="XNAS", *, watcher=HOME, **facts):
    shares = select(asset_class.c.id).filter_by(category=0, instrument_kind=0)
    with desk.store.write() as db:
        row = {
            "id": id_,
            "name": name,
            "isin": ISINS.get(id_),
            "currency": "USD",
            "exchange_id": db.scalar(select(exchange.c.id).filter_by(mic=mic)),
            "asset_class_id": db.scalar(shares),
            "active_until": date(2099, 12, 31),
        }
        db.execute(insert(instrument).values(id=id_, kind="S"))
        advance_sequence(db, instrument)
        db.execute(insert(security), row | facts)
        if watcher is not None:
            db.execute(insert(watchlist_member).values(watchlist_id=watcher, instrument_id=id_))


def cells_of(desk, field_id):
    return {row.security.id: row.cell for row in fields.values(desk, field_id)}


def values_of(desk, field_id):
    return {id_: cell.value for id_, cell in cells_of(desk, field_id).items() if cell.value}


def origins_of(desk, field_id):
    return [cell.origin for cell in cells_of(desk, field_id).values()]
