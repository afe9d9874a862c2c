"""FRED, for the interest rates that GT keeps as indices."""

import math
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
    understanding,
)
from gtdesk.market.connectors.gt_names import GT_PREFIX
from gtdesk.market.feeds import Listing
from gtdesk.market.prices import Close
from gtdesk.rounding import PRICE_DIGITS, significant
from gtdesk.store.secrets import Secret

ADDRESS = "https://api.stlouisfed.org"
DOWNLOAD_ADDRESS = "https://fred.stlouisfed.org"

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
        """5 % is a close of 0.05."""
        percentages = (self._from_api if self.key else self._from_download)(listing, first, last)
        return [
            Close(day, significant(percent / 100, PRICE_DIGITS))
            for day, percent in percentages.items()
            if math.isfinite(percent)
        ]

    def _from_download(self, listing: Listing, first: date, last: date) -> dict[date, float]:
        """The file that FRED's charts offer, which takes no key."""
        url = f"{address_override('FRED') or DOWNLOAD_ADDRESS}/graph/fredgraph.csv"
        reply = self.get(url, id=listing.symbol, cosd=first, coed=last)
        with understanding(reply):
            (_day, series), *rows = (line.split(",") for line in reply.text.split())
            if series.upper() != listing.symbol.upper():
                raise ValueError(series)
            known = ((day, value) for day, value in rows if value not in ("", "."))
            return {date.fromisoformat(day): float(value) for day, value in known}

    def _from_api(self, listing: Listing, first: date, last: date) -> dict[date, float]:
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
        observations = self.validated(_Observations, reply).observations
        return {each.date: each.value for each in observations if each.value != "."}


FRED = Connector(
    id=GT_PREFIX + "fred",
    title=N_("FRED"),
    client=FredClient,
    feeds=(Feed.HISTORY,),
    serves_pairs=False,
    delivers_prices=False,
    api_key=FRED_KEY,
    is_key_optional=True,
    api_key_site="fred.stlouisfed.org",
    requests_per_minute=100,
    symbol_label=N_("Series"),
)
