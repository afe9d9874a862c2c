"""Suggests what a connector calls a security."""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from gtdesk.market.connectors import Connector, Identifiers
from gtdesk.market.feeds import listings
from gtdesk.store.schema.calendars import exchange
from gtdesk.store.schema.market import security


def suggested_symbols(db: Connection, connector: Connector, ids: Iterable[int]) -> dict[int, str]:
    """By instrument: the symbol that it has with this connector already, else a guess, else ""."""
    symbols = dict.fromkeys(ids, "")
    known = select(*security.c["id", "ticker", "isin", "currency"], exchange.c.mic).join(exchange)
    for row in db.execute(known.where(security.c.id.in_(symbols))):
        given = Identifiers(ticker=row.ticker, isin=row.isin, currency=row.currency, mic=row.mic)
        symbols[row.id] = connector.suggest_symbol(given) or ""
    for feed in reversed(connector.feeds):
        theirs = (each for each in listings(db, feed, symbols) if each.connector is connector)
        symbols |= {each.id: each.symbol for each in theirs if each.symbol}
    return symbols
