"""Exports transactions and prices as files that GT and our own import read."""

from collections.abc import Collection, Iterable
from datetime import date
from typing import NamedTuple

from gtdesk.desk.account_choices import AccountChoice
from gtdesk.desk.desk import Desk
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.market.price_files import as_price_file
from gtdesk.market.prices import closes_between
from gtdesk.statements.writing import transaction_files


class ExportScope(NamedTuple):
    """A client, or one of its portfolios."""

    id: int
    name: str
    title: str
    is_client: bool
    portfolio_ids: frozenset[int]


def scopes(accounts: Iterable[AccountChoice]) -> list[ExportScope]:
    """Each client that has an account, followed by its portfolios."""
    clients: dict[tuple[int, str], dict[int, AccountChoice]] = {}
    for each in accounts:
        clients.setdefault((each.client_id, each.client_name), {})[each.portfolio_id] = each
    found = []
    for (id_, name), portfolios in clients.items():
        found.append(ExportScope(id_, name, name, True, frozenset(portfolios)))
        found += [
            ExportScope(own_id, each.portfolio_name, each.portfolio, False, frozenset([own_id]))
            for own_id, each in portfolios.items()
        ]
    return found


def transactions(
    desk: Desk, portfolio_ids: Collection[int], first: date | None, last: date | None
) -> dict[str, str]:
    """A text for each security account, by the name that its file should have."""
    with desk.store.read() as db:
        files = transaction_files(db, portfolio_ids, first or date.min, last or date.max)
    if not files:
        raise DeskError(_("There is no transaction to export."))
    return files


def prices(desk: Desk, instrument_id: int, first: date | None, last: date | None) -> dict[str, str]:
    """One text, by a name for its file."""
    with desk.store.read() as db:
        closes = closes_between(db, instrument_id, first or date.min, last or date.max)
    if not closes:
        raise DeskError(_("There is no close to export."))
    return {f"prices_{instrument_id}.csv": as_price_file(closes)}
