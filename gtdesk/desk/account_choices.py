"""Every account by a name that tells it from all others, for forms and commands to choose from."""

from dataclasses import dataclass

from gtdesk.desk.desk import Desk
from gtdesk.ledger import accounts, owners
from gtdesk.queue.entities import CLIENT, PORTFOLIO


@dataclass(frozen=True)
class AccountChoice:
    id: int
    client_id: int
    portfolio_id: int
    name: str
    currency: str | None  # None for a security account
    portfolio_name: str
    client_name: str
    portfolio: str  # with its client

    @property
    def title(self) -> str:
        return f"{self.portfolio} / {self.name}" + (f" ({self.currency})" if self.currency else "")


def account_choices(desk: Desk) -> list[AccountChoice]:
    with desk.store.read() as db:
        portfolios, titles = owners.all_portfolios(db), PORTFOLIO.names(db)
        clients = CLIENT.names(db)
        found = [
            AccountChoice(
                id=id_,
                client_id=portfolios[each.portfolio_id].client_id,
                portfolio_id=each.portfolio_id,
                name=each.name,
                currency=each.currency,
                portfolio_name=portfolios[each.portfolio_id].name,
                client_name=clients[portfolios[each.portfolio_id].client_id],
                portfolio=titles[each.portfolio_id],
            )
            for id_, each in accounts.all_accounts(db).items()
        ]
    return sorted(found, key=lambda each: each.title.casefold())
