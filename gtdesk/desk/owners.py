"""Lists and edits clients, portfolios and accounts."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from gtdesk.desk import gateway
from gtdesk.desk.desk import Desk
from gtdesk.desk.gateway import Seen
from gtdesk.fields import keys
from gtdesk.i18n import N_
from gtdesk.ledger import accounts, owners
from gtdesk.ledger.accounts import Account
from gtdesk.ledger.facts import TradingPeriod
from gtdesk.ledger.owners import Client, Portfolio
from gtdesk.queue.entities import CLIENT, PORTFOLIO
from gtdesk.tasks import consequences
from gtdesk.users import administrators


@dataclass(frozen=True)
class ClientRow:
    id: int
    client: Client
    is_simulation: bool


@dataclass(frozen=True)
class PortfolioRow:
    id: int
    portfolio: Portfolio
    client: str


@dataclass(frozen=True)
class AccountRow:
    id: int
    account: Account
    client_id: int
    client: str
    portfolio: str
    balance: float | None


class TradingPeriodRow(NamedTuple):
    id: int
    period: TradingPeriod


def client_rows(desk: Desk) -> list[ClientRow]:
    with desk.store.read() as db:
        clients, simulations = owners.all_clients(db), owners.simulation_ids(db)
    return [ClientRow(id_, each, id_ in simulations) for id_, each in clients.items()]


def save_client(
    desk: Desk, edited: Client, *, with_portfolios: bool = False, seen: Seen[Client] | None = None
) -> int:
    """Add or change the client. `with_portfolios` gives all its portfolios its currency."""
    label, subject = (
        (N_("New client"), edited.name) if edited.id is None else (N_("Edit client"), "")
    )
    with gateway.change(desk, label, subject) as db:
        if seen and edited.id:
            seen.check(owners.client_with(db, edited.id))
        former = None if edited.id is None else owners.client_with(db, edited.id)
        client_id = owners.save_client(db, edited)
        aligned = with_portfolios and owners.align_portfolios(db, client_id)
        if former is None:
            consequences.created(db, CLIENT, client_id)
            if len(owners.all_clients(db)) == 1:
                administrators.give_client(db, client_id)
        elif aligned or former.currency != owners.client_with(db, client_id).currency:
            consequences.client_currency_changed(db, client_id, with_portfolios=with_portfolios)
        return client_id


def delete_clients(desk: Desk, rows: Iterable[ClientRow]) -> None:
    """Delete the clients, and their language-model keys from this computer's keyring."""
    their_keys = []
    with gateway.change(desk, N_("Delete client")) as db:
        for row in rows:
            their_keys += keys.listed(db, row.id)
            administrators.release_client(db, row.id)
            owners.delete_client(db, row.id)
            consequences.deleted(db, CLIENT, row.id)
    keys.forget(their_keys, desk.name)


def portfolio_rows(desk: Desk) -> list[PortfolioRow]:
    with desk.store.read() as db:
        portfolios, names = owners.all_portfolios(db), CLIENT.names(db)
    return [PortfolioRow(id_, each, names[each.client_id]) for id_, each in portfolios.items()]


def save_portfolio(desk: Desk, edited: Portfolio, *, seen: Seen[Portfolio] | None = None) -> int:
    label = N_("New portfolio") if edited.id is None else N_("Edit portfolio")
    with gateway.change(desk, label) as db:
        if seen and edited.id:
            seen.check(owners.portfolio_with(db, edited.id))
        former = None if edited.id is None else owners.portfolio_with(db, edited.id)
        portfolio_id = owners.save_portfolio(db, edited)
        if former is None:
            consequences.created(db, PORTFOLIO, portfolio_id)
        elif former.currency != owners.portfolio_with(db, portfolio_id).currency:
            consequences.portfolio_currency_changed(db, portfolio_id)
        return portfolio_id


def delete_portfolios(desk: Desk, rows: Iterable[PortfolioRow]) -> None:
    with gateway.change(desk, N_("Delete portfolio")) as db:
        for row in rows:
            owners.delete_portfolio(db, row.id)
            consequences.deleted(db, PORTFOLIO, row.id)


def account_rows(desk: Desk, client_id: int | None = None) -> list[AccountRow]:
    with desk.store.read() as db:
        portfolios, names = owners.all_portfolios(db), CLIENT.names(db)
        found, balances = accounts.all_accounts(db), accounts.latest_balances(db)
    return [
        AccountRow(id_, each, owner.client_id, names[owner.client_id], owner.name, balances[id_])
        for id_, each in found.items()
        if client_id in (None, (owner := portfolios[each.portfolio_id]).client_id)
    ]


def save_account(desk: Desk, edited: Account, *, seen: Seen[Account] | None = None) -> int:
    with gateway.change(desk, N_("New account") if edited.id is None else N_("Edit account")) as db:
        if seen and edited.id:
            seen.check(accounts.account_with(db, edited.id))
        return accounts.save_account(db, edited)


def delete_accounts(desk: Desk, rows: Iterable[AccountRow]) -> None:
    with gateway.change(desk, N_("Delete account")) as db:
        for row in rows:
            accounts.delete_account(db, row.id)


def trading_periods(desk: Desk, account_id: int) -> list[TradingPeriodRow]:
    with desk.store.read() as db:
        periods = accounts.trading_periods(db, account_id)
    return [TradingPeriodRow(id_, period) for id_, period in periods.items()]


def save_trading_period(
    desk: Desk,
    account_id: int,
    period: TradingPeriod,
    period_id: int | None = None,
    *,
    seen: Seen[TradingPeriod | None] | None = None,
) -> None:
    label = N_("New trading period") if period_id is None else N_("Edit trading period")
    with gateway.change(desk, label) as db:
        if seen and period_id:
            seen.check(accounts.trading_periods(db, account_id).get(period_id))
        accounts.save_trading_period(db, account_id, period, period_id)


def delete_trading_periods(desk: Desk, rows: Iterable[TradingPeriodRow]) -> None:
    with gateway.change(desk, N_("Delete trading period")) as db:
        accounts.delete_trading_periods(db, [row.id for row in rows])
