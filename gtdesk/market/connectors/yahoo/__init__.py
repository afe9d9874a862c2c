"""Yahoo Finance. Its client is a module of its own, because yfinance is slow to import."""

import re
from contextlib import closing
from datetime import date
from typing import TYPE_CHECKING

from gtdesk.i18n import N_
from gtdesk.market.codes import Feed
from gtdesk.market.connectors import Caller, Connector, Identifiers
from gtdesk.market.connectors.gt_names import GT_PREFIX
from gtdesk.queue import Run
from gtdesk.stoppable import stoppable

if TYPE_CHECKING:
    from gtdesk.market.connectors.yahoo.client import YahooClient

# By an exchange's MIC. GT uses XTSX for Toronto's main market, XVIE for Vienna and XMSM for Dublin.
_SUFFIXES = dict.fromkeys(("XNYS", "XNAS", "XASE", "ARCX", "BATS"), "") | {
    "XAMS": ".AS", "XASX": ".AX", "XBRU": ".BR", "XCSE": ".CO", "XDUB": ".IR", "XETR": ".DE",
    "XFRA": ".F", "XHEL": ".HE", "XHKG": ".HK", "XJPX": ".T", "XJSE": ".JO", "XKRX": ".KS",
    "XLIS": ".LS", "XLON": ".L", "XMAD": ".MC", "XMIL": ".MI", "XMUN": ".MU", "XNSE": ".NS",
    "XNZE": ".NZ", "XOSL": ".OL", "XPAR": ".PA", "XSES": ".SI", "XSHG": ".SS", "XSTO": ".ST",
    "XSTU": ".SG", "XSWX": ".SW", "XTAE": ".TA", "XTKS": ".T", "XTSE": ".TO", "XTSX": ".TO",
    "XVTX": ".SW", "XWAR": ".WA", "XWBO": ".VI", "BVMF": ".SA", "XVIE": ".VI", "XMSM": ".IR",
}  # fmt: skip


def next_earnings_date(run: Run, symbol: str) -> date | None:
    """When the company reports next. Raises `DeskError` if Yahoo does not answer."""
    with closing(_client(run, YAHOO)) as yahoo:
        return stoppable(lambda: yahoo.next_earnings_date(symbol), run.check_stop)


def _client(run: Caller, connector: Connector) -> "YahooClient":
    from gtdesk.market.connectors.yahoo.client import YahooClient

    return YahooClient(run, connector)


def _suggest_symbol(security: Identifiers) -> str | None:
    if not security.ticker or security.mic not in _SUFFIXES:
        return None
    parts = re.findall(r"[^ ./]+", security.ticker.upper())  # London pads its codes: BP.
    return "-".join(parts) + _SUFFIXES[security.mic]


YAHOO = Connector(
    id=GT_PREFIX + "yahoo",
    title=N_("Yahoo Finance"),
    client=_client,
    feeds=tuple(Feed),
    has_split_calendar=True,
    has_search=True,
    rank_for_pair=lambda currencies: 1,
    requests_per_minute=120,  # Yahoo names no limit
    suggest_symbol=_suggest_symbol,
)
