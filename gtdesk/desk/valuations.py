"""What clients hold and are worth, with the last known quotes where a day has none of its own."""

from datetime import date

from gtdesk.abilities import Ability
from gtdesk.desk import daily_values
from gtdesk.desk.desk import Desk
from gtdesk.ledger import estimates, owners, positions
from gtdesk.ledger.history import DailyValues
from gtdesk.ledger.positions import Assets
from gtdesk.market import held_splits


def assets_on(desk: Desk, day: date, client_id: int, portfolio_id: int | None = None) -> Assets:
    desk.require(Ability.POSITIONS)
    in_doubt = _in_doubt(desk)
    with desk.installation.holdings.read() as db:
        currency = owners.currency_of(db, client_id, portfolio_id)
        return positions.assets_on(db, day, client_id, portfolio_id, currency, in_doubt)


def estimated_days(desk: Desk, client_id: int, portfolio_id: int | None = None) -> DailyValues:
    """The daily values, with an estimate for each day that has none or an outdated one."""
    values, in_doubt = daily_values.of(desk, client_id, portfolio_id), _in_doubt(desk)
    with desk.installation.holdings.read() as db:
        return estimates.with_estimates(db, values, client_id, portfolio_id, in_doubt)


def _in_doubt(desk: Desk) -> dict[int, date]:
    with desk.read() as db:
        return held_splits.unvalued(db)
