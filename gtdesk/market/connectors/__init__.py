"""The sources of prices. Each module here that declares a `Connector` is found by itself.

These modules are imported at every start, so they import slow libraries only where they use them.
"""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, Protocol

from gtdesk.i18n import N_, _
from gtdesk.market.codes import Feed
from gtdesk.market.connectors.gt_names import GT_CONNECTORS, GT_PREFIX
from gtdesk.queue.task import Transactions
from gtdesk.settings import Setting
from gtdesk.store.secrets import Secret

if TYPE_CHECKING:
    from gtdesk.market.connectors.client import ConnectorClient
    from gtdesk.market.feeds import Listing


class Identifiers(NamedTuple):
    """What a security's symbol can be guessed from. `mic` names its exchange."""

    ticker: str | None
    isin: str | None
    currency: str
    mic: str | None


class Match(NamedTuple):
    """A listing that a provider's search has found."""

    symbol: str
    exchange: str = ""
    name: str = ""


class Caller(Transactions, Protocol):
    """For whom a client works: the run of a task, or a person who tries something out."""

    @property
    def store_name(self) -> str: ...


@dataclass(frozen=True, kw_only=True, eq=False)
class Connector:
    id: str  # as an instrument's row names it
    title: str
    client: Callable[[Caller, "Connector"], "ConnectorClient"]
    feeds: tuple[Feed, ...]
    serves_securities: bool = True
    serves_pairs: bool = True
    has_split_calendar: bool = False
    has_search: bool = False
    adjusts_for_splits: bool = True  # its provider does so, sooner or later
    delivers_prices: bool = True  # and not interest rates, which may well triple in a day
    # A new pair gets the connector that ranks highest for its two currencies.
    rank_for_pair: Callable[[set[str]], int] = lambda currencies: 0

    api_key: Secret | None = None
    is_key_optional: bool = False
    api_key_site: str = ""  # where users get one
    requests_per_minute: int | Setting[int] | None = None
    parallel_downloads: int = 4
    timeout_seconds: float = 30.0
    has_one_host: bool = True  # so when one download cannot be made now, none can

    symbol_label: str = N_("Symbol")
    pairs_need_symbol: bool = False
    suggest_symbol: Callable[[Identifiers], str | None] = lambda security: None
    # Raises `DeskError` for a symbol that cannot be right.
    check_symbol: Callable[["Listing", str], object] = lambda listing, symbol: None
    # From the store's name, the instrument's id and a symbol: what the store may hold of it.
    hide_secret: Callable[[str, int, str], str] = lambda store_name, id_, symbol: symbol

    @property
    def name(self) -> str:
        return _(self.title)

    @property
    def short_id(self) -> str:
        return self.id.rpartition(".")[2]

    @property
    def needs_key(self) -> bool:
        return self.api_key is not None and not self.is_key_optional

    def serves(self, listing: "Listing") -> bool:
        """Whether it has data for this kind of instrument."""
        return self.serves_pairs if listing.pair else self.serves_securities


@cache
def all_connectors() -> dict[str, Connector]:
    """By id. Those that need no set-up and deliver the most come first."""
    modules = [import_module(each.name) for each in pkgutil.iter_modules(__path__, f"{__name__}.")]
    found = [each for module in modules for each in vars(module).values()]
    declared = [each for each in found if isinstance(each, Connector)]
    declared.sort(key=lambda each: (not each.has_one_host, bool(each.api_key), -len(each.feeds)))
    return {each.id: each for each in declared}


def connector_name(connector_id: str) -> str:
    """The name that users see, also of a connector that only GT has."""
    if known := all_connectors().get(connector_id):
        return known.name
    return GT_CONNECTORS.get(connector_id, connector_id.removeprefix(GT_PREFIX))


def default_for_pair(source: str, target: str, feed: Feed) -> Connector:
    able = [each for each in all_connectors().values() if feed in each.feeds]
    return max(able, key=lambda each: each.rank_for_pair({source, target}))
