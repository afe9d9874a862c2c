"""How the connectors fare, and which of them fail for most of their instruments."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Connection, exists, select

from gtdesk import clock
from gtdesk.i18n import _, written_for
from gtdesk.market import settings
from gtdesk.market.codes import Feed
from gtdesk.market.connectors import connector_name
from gtdesk.market.feeds import Listing, listings
from gtdesk.messages.codes import MessageType
from gtdesk.messages.sending import notify
from gtdesk.store.schema.market import instrument, price
from gtdesk.users.administrators import main_administrator


@dataclass(frozen=True)
class FailureRate:
    connector_id: str
    watched: list[Listing]
    failing: list[Listing]

    @property
    def percent(self) -> int:
        return 100 * len(self.failing) // len(self.watched)


def failing_histories(db: Connection) -> list[FailureRate]:
    since = clock.today() - timedelta(days=settings.HISTORY_WATCH_DAYS.read(db))
    has_close = exists().where(price.c.instrument_id == instrument.c.id, price.c.day >= since)
    recent = set(db.scalars(select(instrument.c.id).where(has_close)))
    watched = [each for each in _active(db, Feed.HISTORY) if each.pair or each.id in recent]
    margin = settings.HISTORY_WATCH_MARGIN.read(db)
    failing = {each.id for each in watched if _is_out_of_tries(each, margin)}
    return _rates_from(settings.HISTORY_WATCH_PERCENT.read(db), watched, failing)


def failing_quotes(db: Connection) -> list[FailureRate]:
    since = clock.now() - timedelta(days=settings.QUOTE_WATCH_DAYS.read(db))
    fresh = set(db.scalars(select(instrument.c.id).where(instrument.c.quoted_at >= since)))
    watched, margin = _active(db, Feed.QUOTE), settings.QUOTE_WATCH_MARGIN.read(db)
    failing = {
        each.id for each in watched if each.id not in fresh or _is_out_of_tries(each, margin)
    }
    return _rates_from(settings.QUOTE_WATCH_PERCENT.read(db), watched, failing)


def report(db: Connection, feed: Feed, rates: Iterable[FailureRate]) -> None:
    administrator = main_administrator(db)
    with written_for(administrator.locale):
        lines = [
            _("{connector}: {failing} of {total} instruments fail ({percent} %).").format(
                connector=connector_name(each.connector_id),
                failing=len(each.failing),
                total=len(each.watched),
                percent=each.percent,
            )
            for each in rates
        ]
        subject = _("Connectors fail: {feed}").format(feed=feed.label)
        notify(db, administrator, MessageType.ALERT, subject, "\n".join(lines))


def _active(db: Connection, feed: Feed) -> list[Listing]:
    today = clock.today()
    return [each for each in listings(db, feed) if each.connector and each.is_active(today)]


def _is_out_of_tries(listing: Listing, margin: int) -> bool:
    return listing.failures >= max(listing.tries - margin, 1)


def _rates_from(percent: int, watched: list[Listing], failing_ids: set[int]) -> list[FailureRate]:
    groups = defaultdict(list)
    for listing in watched:
        groups[listing.connector_id].append(listing)
    rates = [
        FailureRate(id_, groups[id_], [each for each in groups[id_] if each.id in failing_ids])
        for id_ in sorted(filter(None, groups))
    ]
    return [rate for rate in rates if rate.percent >= percent]
