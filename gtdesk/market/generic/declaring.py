"""Makes a `Connector` of a definition."""

import json
from contextlib import suppress
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.market.codes import Feed
from gtdesk.market.connectors import Caller, Connector
from gtdesk.market.connectors.gt_names import GT_PREFIX
from gtdesk.market.generic import documents
from gtdesk.market.generic.documents import Document
from gtdesk.store.secrets import Secret

if TYPE_CHECKING:
    from gtdesk.market.connectors.client import ConnectorClient
    from gtdesk.market.feeds import Listing

FEEDS = {"history": Feed.HISTORY, "last price": Feed.QUOTE}


def generic_connectors(db: Connection) -> dict[str, Connector]:
    """The active ones, by id."""
    if db.dialect.name in ("mariadb", "mysql"):  # a GT server runs its own
        return {}
    active = (each for each in documents.all_documents(db).values() if each.get("active", True))
    return {connector.id: connector for connector in map(connector_of, active)}


def connector_of(document: Document) -> Connector:
    """Equal documents give the same object, since downloads are grouped by it."""
    return _connector_of(json.dumps(document))


@lru_cache(maxsize=256)
def _connector_of(text: str) -> Connector:
    document = json.loads(text)
    endpoints = [each for each in document.get("endpoints", ()) if each.get("feed") in FEEDS]
    of_pairs = [each for each in endpoints if each.get("instruments") == "pairs"]
    key = Secret(f"generic-{document['short_id']}-key", N_("The connector’s key"))
    at_once = document.get("at_once") if document.get("limit") == "concurrent" else None
    return Connector(
        id=GT_PREFIX + document["short_id"],
        title=document.get("name", document["short_id"]),
        client=partial(_client, document),
        feeds=tuple(sorted({FEEDS[each["feed"]] for each in endpoints})),
        serves_securities=len(of_pairs) < len(endpoints),
        serves_pairs=bool(of_pairs),
        api_key=key if documents.needs_key(document) else None,
        api_key_site=", ".join(documents.hosts_of(document)),
        parallel_downloads=min(max(at_once or Connector.parallel_downloads, 1), 8),
        pairs_need_symbol=any(
            each.get("ticker") != "pair" and "{ticker}" in each.get("path", "") for each in of_pairs
        ),
        check_symbol=partial(_check_symbol, document.get("symbol_pattern")),
    )


def _client(document: Document, caller: Caller, connector: Connector) -> "ConnectorClient":
    from gtdesk.market.generic.client import GenericClient

    return GenericClient(caller, connector, document)


def _check_symbol(pattern: str | None, listing: "Listing", symbol: str) -> None:
    import regex

    from gtdesk.market.generic import patterns

    with suppress(regex.error):
        if pattern and not patterns.matches(pattern, symbol):
            problem = _("A symbol of this connector matches {pattern}")
            raise DeskError(problem.format(pattern=pattern))
