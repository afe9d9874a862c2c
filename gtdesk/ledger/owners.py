"""Reads and writes clients and their portfolios."""

from dataclasses import asdict, dataclass, replace
from datetime import date

from sqlalchemy import Connection, delete, exists, insert, select, update

from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.ledger import invalidation
from gtdesk.ledger.codes import SIMULATION_CLIENT
from gtdesk.market.currencies import known_currency
from gtdesk.store.records import records
from gtdesk.store.references import delete_unused, in_use
from gtdesk.store.schema.accounts import portfolio, watchlist
from gtdesk.store.schema.market import security
from gtdesk.store.schema.users import client

NAME_LENGTH = 25


@dataclass(frozen=True)
class Client:
    name: str
    currency: str
    closed_until: date | None = None
    id: int | None = None


@dataclass(frozen=True)
class Portfolio:
    client_id: int
    name: str
    currency: str
    closed_until: date | None = None  # None: as the client's books are
    id: int | None = None


_CLIENTS = select(*client.c["name", "currency", "closed_until", "id"])
_PORTFOLIOS = select(*portfolio.c["client_id", "name", "currency", "closed_until", "id"])


def all_clients(db: Connection) -> dict[int, Client]:
    """By id, in the order of their names."""
    rows = records(db, _CLIENTS.order_by(client.c.name, client.c.id))
    return {row["id"]: Client(**row) for row in rows}


def all_portfolios(db: Connection) -> dict[int, Portfolio]:
    """By id, in the order of their clients' names and then their own."""
    rows = records(db, _PORTFOLIOS.join(client).order_by(client.c.name, portfolio.c.name))
    return {row["id"]: Portfolio(**row) for row in rows}


def simulation_ids(db: Connection) -> set[int]:
    return set(db.scalars(select(client.c.id).filter_by(kind=SIMULATION_CLIENT)))


def currency_of(db: Connection, client_id: int, portfolio_id: int | None) -> str:
    """The currency of a client or of one of its portfolios."""
    owner = select(client.c.currency).filter_by(id=client_id)
    if portfolio_id is not None:
        owner = select(portfolio.c.currency).filter_by(id=portfolio_id, client_id=client_id)
    if (currency := db.scalar(owner)) is None:
        raise DeskError(_("This client or portfolio no longer exists."))
    return currency


def client_with(db: Connection, client_id: int) -> Client:
    for row in records(db, _CLIENTS.filter_by(id=client_id)):
        return Client(**row)
    raise DeskError(_("This client no longer exists."))


def portfolio_with(db: Connection, portfolio_id: int) -> Portfolio:
    for row in records(db, _PORTFOLIOS.filter_by(id=portfolio_id)):
        return Portfolio(**row)
    raise DeskError(_("This portfolio no longer exists."))


def save_client(db: Connection, edited: Client) -> int:
    """Add it, or change the one with its id. Namesakes that came from GT may keep their name."""
    former = db.scalar(select(client.c.currency).filter_by(id=edited.id))
    values = asdict(replace(edited, currency=known_currency(edited.currency, former)))
    client_id = values.pop("id")
    namesakes = db.scalars(select(client.c.id).filter_by(name=edited.name)).all()
    if namesakes and client_id not in namesakes:
        raise DeskError(_("There is a client named {name} already.").format(name=edited.name))
    if client_id is None:
        return db.scalars(insert(client).values(values).returning(client.c.id)).one()
    db.execute(update(client).filter_by(id=client_id).values(values))
    return int(client_id)


def align_portfolios(db: Connection, client_id: int) -> bool:
    """Give the client's portfolios its currency. False if all had it."""
    currency = client_with(db, client_id).currency
    others = (
        update(portfolio).filter_by(client_id=client_id).where(portfolio.c.currency != currency)
    )
    return db.execute(others.values(currency=currency)).rowcount > 0


def save_portfolio(db: Connection, edited: Portfolio) -> int:
    """Add it, or change the one with its id, which stays with its client."""
    former = db.scalar(select(portfolio.c.currency).filter_by(id=edited.id))
    values = asdict(replace(edited, currency=known_currency(edited.currency, former)))
    portfolio_id = values.pop("id")
    if portfolio_id is not None and portfolio_with(db, portfolio_id).client_id != edited.client_id:
        raise DeskError(_("A portfolio cannot move to another client."))
    owner = client_with(db, edited.client_id)
    namesake = select(portfolio.c.id).filter_by(client_id=owner.id, name=edited.name)
    if db.scalar(namesake) not in (None, portfolio_id):
        raise DeskError(
            _("{client} has a portfolio named {name} already.").format(
                client=owner.name, name=edited.name
            )
        )
    if portfolio_id is None:
        return db.scalars(insert(portfolio).values(values).returning(portfolio.c.id)).one()
    db.execute(update(portfolio).filter_by(id=portfolio_id).values(values))
    return int(portfolio_id)


def delete_client(db: Connection, client_id: int) -> None:
    """Delete a client that nothing else uses, together with its watchlists."""
    name = client_with(db, client_id).name
    if db.scalar(select(exists().where(security.c.private_client_id == client_id))):
        raise in_use(name, _("securities"))
    db.execute(delete(watchlist).filter_by(client_id=client_id))
    delete_unused(db, client, client_id, name)


def delete_portfolio(db: Connection, portfolio_id: int) -> None:
    """Delete a portfolio that nothing else uses, together with its accounts."""
    doomed = portfolio_with(db, portfolio_id)
    delete_unused(db, portfolio, portfolio_id, doomed.name)
    invalidation.raise_revision(db, doomed.client_id)
