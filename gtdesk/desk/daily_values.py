"""What clients and portfolios were worth, day by day."""

from collections import defaultdict
from dataclasses import dataclass

from gtdesk import clock
from gtdesk.abilities import Ability
from gtdesk.desk import tasks
from gtdesk.desk.desk import Desk
from gtdesk.ledger import findings, history, owners
from gtdesk.ledger.history import DailyValues
from gtdesk.market import held_splits
from gtdesk.queue.entities import CLIENT
from gtdesk.tasks.ledger import DAILY_TOTALS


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
    """The clients and their portfolios, both ordered by name."""
    owned = defaultdict(list)
    with desk.read() as db:
        for id_, portfolio in owners.all_portfolios(db).items():
            owned[portfolio.client_id].append(
                PortfolioChoice(id_, portfolio.name, portfolio.currency)
            )
        simulations = owners.simulation_ids(db)
        return [
            ClientChoice(id_, each.name, each.currency, id_ in simulations, tuple(owned[id_]))
            for id_, each in owners.all_clients(db).items()
        ]


def of(desk: Desk, client_id: int, portfolio_id: int | None = None) -> DailyValues:
    """Every trading day of a client or of one of its portfolios, oldest first."""
    desk.require(Ability.DAILY_TOTALS)
    with desk.read() as db:
        in_doubt = held_splits.unvalued(db)
    with desk.installation.holdings.read() as db:
        currency = owners.currency_of(db, client_id, portfolio_id)
        return history.daily_values(db, client_id, portfolio_id, currency, clock.today(), in_doubt)


def deviation_count(desk: Desk, client_id: int) -> int:
    """How many deviations the last check found for the client, those by GT's rules included."""
    with desk.read() as db:
        return findings.count_of(db, client_id)


def queue_update(desk: Desk, client_id: int) -> int:
    """Queue the update for now, even if a booking has delayed it. Returns the task's row id."""
    return tasks.add(desk, DAILY_TOTALS.id, CLIENT.name, client_id)
