"""The sample's invented clients, with two years of saving and buying."""

from datetime import date
from itertools import cycle
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, insert, update

from gtdesk.ledger.codes import TransactionType
from gtdesk.ledger.drafts import CashBooking, Draft, Trade
from gtdesk.sample import market
from gtdesk.sample.market import Share
from gtdesk.store.schema import accounts
from gtdesk.store.schema.users import client, user
from gtdesk.users.administrators import main_administrator

SESSIONS_BETWEEN_PURCHASES = 42
COMMISSION = 9.0


class Saver(NamedTuple):
    name: str
    bank: str
    currency: str
    instalment: float
    buys: tuple[Share, ...]


class Accounts(NamedTuple):
    client_id: int
    cash_id: int
    custody_id: int


ZURICH = Saver(
    "Household Zurich",
    "Alpine Bank",
    "CHF",
    9000,
    (market.RAIL, market.PHARMA, market.SOFTWARE, market.FOODS, market.MOTORS, market.ENERGY),
)
MUNICH = Saver(
    "Household Munich", "Isar Bank", "EUR", 4000, (market.WORLD, market.RAIL, market.MOTORS)
)
CLUB = Saver("Investment club", "Harbour Broker", "USD", 6000, (*market.SILENT, market.SOFTWARE))
SAVERS = (ZURICH, MUNICH, CLUB)


def add_clients(db: Connection) -> dict[Saver, Accounts]:
    added = {saver: _add_client(db, saver) for saver in SAVERS}
    administrator = update(user).filter_by(id=main_administrator(db).id)
    db.execute(administrator.values(client_id=added[ZURICH].client_id))
    return added


def savings_of(
    db: Connection, saver: Saver, theirs: Accounts, ids: dict[Share, int], splitting: Share
) -> list[Draft]:
    """All of them are before the 2-for-1 split of `splitting`, and so in its former units."""
    drafts: list[Draft] = []
    open_everywhere = sorted(set.intersection(*(set(market.sessions(db, s)) for s in saver.buys)))
    paydays = open_everywhere[1 : -2 * market.SILENT_SESSIONS : SESSIONS_BETWEEN_PURCHASES]
    for day, share in zip(paydays, cycle(saver.buys)):
        price = market.close_of(share, day) * (2 if share is splitting else 1)
        rate = market.rate_of(share.currency, saver.currency, day)
        purchase = Trade(
            type=TransactionType.BUY,
            day=day,
            cash_account_id=theirs.cash_id,
            security_account_id=theirs.custody_id,
            security_id=ids[share],
            units=(0.99 * saver.instalment) // (price * rate),
            price=price,
            cost=COMMISSION,
            rate=None if share.currency == saver.currency else rate,
        )
        drafts += [deposit(theirs, day, saver.instalment), purchase]
    return drafts


def deposit(theirs: Accounts, day: date, amount: float) -> CashBooking:
    return CashBooking(
        type=TransactionType.DEPOSIT, day=day, cash_account_id=theirs.cash_id, amount=amount
    )


def _add_client(db: Connection, saver: Saver) -> Accounts:
    def add(table: Table[Any], **values: object) -> int:
        return int(db.scalars(insert(table).values(values).returning(table.c.id)).one())

    client_id = add(client, name=saver.name, currency=saver.currency)
    bank_id = add(accounts.portfolio, client_id=client_id, name=saver.bank, currency=saver.currency)
    owner = {"client_id": client_id, "portfolio_id": bank_id}
    cash_id = add(accounts.account, **owner, kind="C", name=f"Account {saver.currency}")
    add(accounts.cash_account, id=cash_id, currency=saver.currency)
    custody_id = add(accounts.account, **owner, kind="S", name="Custody")
    add(accounts.security_account, id=custody_id)
    return Accounts(client_id, cash_id, custody_id)
