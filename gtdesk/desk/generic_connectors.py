"""Lists, edits, allows and tries generic connectors. A definition is passed as YAML."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import Connection

from gtdesk import clock
from gtdesk.desk import connectors, gateway, symbol_search
from gtdesk.desk.desk import Desk
from gtdesk.desk.gateway import Seen
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.market import feeds
from gtdesk.market.codes import Feed
from gtdesk.market.connectors import Connector, all_connectors
from gtdesk.market.feeds import Listing
from gtdesk.market.generic import documents
from gtdesk.market.generic.declaring import connector_of
from gtdesk.market.generic.documents import KEY, Document
from gtdesk.market.prices import Close, Quote
from gtdesk.queue import Cause, rows
from gtdesk.store.masking import masked
from gtdesk.store.references import in_use
from gtdesk.tasks.prices import UPDATE_PRICES

TRIED_DAYS = timedelta(days=30)
EXAMPLE = """\
short_id: example
name: Example
address: https://api.example.org/
endpoints:
- feed: history
  instruments: securities
  path: prices/{ticker}?from={fromDate}&to={toDate}
  format: json
  data_path: data
  fields:
    date: day
    close: close
"""


@dataclass(frozen=True)
class GenericRow:
    short_id: str
    connector: Connector
    text: str
    hosts: tuple[str, ...]
    unallowed_hosts: tuple[str, ...]
    is_active: bool
    lacks_key: bool
    listings: tuple[Listing, ...]

    @property
    def instruments(self) -> int:
        return len({each.id for each in self.listings})


class Permission(NamedTuple):
    """What a person has yet to allow."""

    short_id: str
    hosts: Sequence[str]


class FeedTrial(NamedTuple):
    """What each feed of a definition gave, or why it gave nothing. None if it has no such feed."""

    closes: list[Close] | DeskError | None
    quote: Quote | DeskError | None


def listed(desk: Desk) -> list[GenericRow]:
    by_connector = defaultdict(list)
    with desk.store.read() as db:
        for listing in (each for feed in feeds.PAIR_FEEDS for each in feeds.listings(db, feed)):
            by_connector[listing.connector_id].append(listing)
        stored = documents.all_documents(db)
        unallowed = {id_: documents.unallowed_hosts(db, each) for id_, each in stored.items()}
    return [
        GenericRow(
            short_id=short_id,
            connector=(connector := connector_of(document)),
            text=documents.as_yaml(document),
            hosts=tuple(sorted(documents.hosts_of(document))),
            unallowed_hosts=tuple(unallowed[short_id]),
            is_active=document.get("active", True),
            lacks_key=bool(connector.api_key) and not connectors.has_key(desk, connector),
            listings=tuple(by_connector[connector.id]),
        )
        for short_id, document in stored.items()
    ]


def save(
    desk: Desk, text: str, short_id: str | None = None, *, seen: Seen[str] | None = None
) -> str:
    """Add a connector, or replace the one with `short_id`. Its instruments get new tries."""
    document = _sound(text)
    new_id, connector = document["short_id"], connector_of(document)
    label = N_("New generic connector") if short_id is None else N_("Edit generic connector")
    with gateway.change(desk, label, connector.name) as db:
        stored = documents.all_documents(db)
        if short_id not in (None, new_id):
            raise DeskError(_("The short id cannot change, since instruments name it."))
        if short_id is None and (new_id in stored or connector.id in all_connectors()):
            raise DeskError(_("A connector with this short id exists already."))
        if seen and short_id:
            seen.check(documents.as_yaml(stored.get(short_id, {})))
        documents.write(db, document)
        _load_anew(db, connector)
    return str(new_id)


def delete(desk: Desk, doomed: Iterable[GenericRow]) -> None:
    with gateway.change(desk, N_("Delete generic connector")) as db:
        for row in doomed:
            if any(feeds.is_in_use(db, feed, [row.connector.id]) for feed in feeds.PAIR_FEEDS):
                raise in_use(row.connector.name, _("instruments"))
            documents.remove(db, row.short_id)


def permission_for(desk: Desk, text: str) -> Permission:
    document = _sound(text)
    with desk.store.read() as db:
        return Permission(document["short_id"], documents.unallowed_hosts(db, document))


def allow(desk: Desk, permission: Permission) -> None:
    with gateway.change(desk, N_("Allow generic connector"), ", ".join(permission.hosts)) as db:
        documents.allow(db, *permission)
        if stored := documents.all_documents(db).get(permission.short_id):
            _load_anew(db, connector_of(stored))


def try_it(desk: Desk, text: str, instrument_id: int, symbol: str) -> FeedTrial:
    """Ask for the last 30 days and the last price, and store nothing."""
    connector, today = connector_of(_sound(text)), clock.today()
    with desk.store.read() as db:
        listing = replace(feeds.listing_of(db, Feed.HISTORY, instrument_id), symbol=symbol.strip())
    attempt = symbol_search.outcome_of
    with closing(symbol_search.open_client(desk, connector)) as client:
        has_history, has_quote = (feed in connector.feeds for feed in feeds.PAIR_FEEDS)
        return FeedTrial(
            attempt(client.closes, listing, today - TRIED_DAYS, today) if has_history else None,
            attempt(client.quote, listing) if has_quote else None,
        )


def _sound(text: str) -> Document:
    from gtdesk.market.generic.definition import FeedDefinition

    definition = FeedDefinition.of(documents.from_yaml(text))
    paths = (each.path for each in definition.endpoints)
    if any(masked(path) != path for path in paths) or any(
        documents.without_secret(name, value) != value for name, value in definition.headers.items()
    ):
        problem = _("Write {placeholder} in the place of the key, which belongs in the keyring.")
        raise DeskError(problem.format(placeholder=KEY))
    return definition.document


def _load_anew(db: Connection, connector: Connector) -> None:
    listings = (each for feed in feeds.PAIR_FEEDS for each in feeds.listings(db, feed))
    if theirs := [each for each in listings if each.connector_id == connector.id]:
        for listing in theirs:
            feeds.reset(db, listing)
        note = _("Connector {name} changed").format(name=connector.name)
        rows.enqueue(db, UPDATE_PRICES, None, None, cause=Cause.CHANGE, note=note)
