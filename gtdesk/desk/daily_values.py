"""What clients and portfolios were worth, day by day."""

from dataclasses import dataclass

from sqlalchemy import select

from gtdesk import clock
from gtdesk.abilities import Ability
from gtdesk.desk import tasks
from gtdesk.desk.desk import Desk
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.ledger import findings, history
from gtdesk.ledger.codes import SIMULATION_CLIENT, Absence
from gtdesk.ledger.history import Amounts, DailyValue, DailyValues, MissingQuote
from gtdesk.queue.entities import CLIENT
from gtdesk.store.schema.accounts import portfolio
from gtdesk.store.schema.users import client
from gtdesk.tasks.ledger import DAILY_TOTALS

__all__ = [
    "Absence",
    "Amounts",
    "ClientChoice",
    "DailyValue",
    "DailyValues",
    "MissingQuote",
    "PortfolioChoice",
    "clients",
    "findings_beneath",
    "of",
    "queue_update",
]


@dataclass(frozen=True)
class PortfolioChoice:
    id: int
    name: str
    currency: str


@dataclass(frozen=True)
class ClientChoice:
    id: int
    name: str
    currency: str
    is_simulation: bool  # it gets no daily values
    portfolios: tuple[PortfolioChoice, ...]


def clients(desk: Desk) -> list[ClientChoice]:
    """By name, and so are their portfolios."""
    with desk.read() as db:
        owned: dict[int, list[PortfolioChoice]] = {}
        for row in db.execute(select(portfolio).order_by(portfolio.c.name)).mappings():
            owned.setdefault(row[portfolio.c.client_id], []).append(
                PortfolioChoice(
                    row[portfolio.c.id], row[portfolio.c.name], row[portfolio.c.currency]
                )
            )
        listed = select(*client.c["id", "name", "currency", "kind"]).order_by(client.c.name)
        return [
            ClientChoice(id_, name, currency, kind == SIMULATION_CLIENT, tuple(owned.get(id_, ())))
            for id_, name, currency, kind in db.execute(listed)
        ]


def of(desk: Desk, client_id: int, portfolio_id: int | None = None) -> DailyValues:
    """Every trading day of a client or of one of its portfolios, oldest first."""
    owner = select(client.c.currency).filter_by(id=client_id)
    if portfolio_id is not None:
        owner = select(portfolio.c.currency).filter_by(id=portfolio_id, client_id=client_id)
    desk.require(Ability.DAILY_TOTALS)
    with desk.installation.holdings.read() as db:
        currency = db.scalar(owner)
        if currency is None:
            raise DeskError(_("This client or portfolio no longer exists."))
        return history.daily_values(db, client_id, portfolio_id, currency, clock.today())


def findings_beneath(desk: Desk, client_id: int) -> int:
    """What the last check found in the holdings that the values rest on, GT's rules included."""
    with desk.read() as db:
        return findings.count_of(db, client_id)


def queue_update(desk: Desk, client_id: int) -> int:
    """Due at once, even if a booking has put the same task off. Returns the row's id."""
    return tasks.add(desk, DAILY_TOTALS.id, CLIENT.name, client_id)
