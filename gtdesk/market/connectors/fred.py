"""FRED, for the interest rates that GT keeps as indices. It needs a key."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from gtdesk.i18n import N_, _
from gtdesk.market.codes import Feed
from gtdesk.market.connectors import Connector
from gtdesk.market.connectors.client import (
    ConnectorClient,
    KeyUnusable,
    UnknownSymbol,
    address_override,
)
from gtdesk.market.connectors.gt_names import GT_PREFIX
from gtdesk.market.connectors.units import Units
from gtdesk.market.feeds import Listing
from gtdesk.market.prices import Close
from gtdesk.store.secrets import Secret

ADDRESS = "https://api.stlouisfed.org"

FRED_KEY = Secret("fred-key", N_("The key for FRED"))


@dataclass
class _Observation:
    date: date
    value: float | Literal["."]


@dataclass
class _Observations:
    observations: list[_Observation]


class FredClient(ConnectorClient):
    def closes(self, listing: Listing, first: date, last: date) -> list[Close]:
        """5 % is a close of 0.05. A close is above zero, so lower rates are left out."""
        reply = self.get(
            f"{address_override('FRED') or ADDRESS}/fred/series/observations",
            any_status=True,
            series_id=listing.symbol,
            api_key=self.key,
            file_type="json",
            observation_start=first,
            observation_end=last,
        )
        if reply.status_code == 400 and "api_key" in reply.text:
            raise KeyUnusable(_("{provider} refuses the key.").format(provider=FRED.name))
        if reply.status_code == 400 and "series" in reply.text:
            raise UnknownSymbol(FRED.name, listing.symbol)
        percent = Units(listing.currency, 100)
        return [
            Close(each.date, rate)
            for each in self.validated(_Observations, reply).observations
            if each.value != "." and (rate := percent.price(each.value))
        ]


FRED = Connector(
    id=GT_PREFIX + "fred",
    title=N_("FRED"),
    client=FredClient,
    feeds=(Feed.HISTORY,),
    serves_pairs=False,
    delivers_prices=False,
    api_key=FRED_KEY,
    api_key_site="fred.stlouisfed.org",
    requests_per_minute=100,
    symbol_label=N_("Series"),
)
