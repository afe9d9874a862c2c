"""The closes that our instruments lack, and how a peer's fill them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta

from sqlalchemy import Connection

from gtdesk.calendars import days
from gtdesk.gtnet.access import FollowUps
from gtdesk.gtnet.instruments import SharedInstrument
from gtdesk.gtnet.payloads import HistoryItem, InstrumentKey
from gtdesk.market import history
from gtdesk.market.history import HistoryRequest


@dataclass(frozen=True)
class Gap:
    shared: SharedInstrument
    need: HistoryRequest
    sessions: list[date]  # those that are missing, oldest first


def gaps_of(db: Connection, wanted: Iterable[SharedInstrument]) -> dict[InstrumentKey, Gap]:
    by_id = {each.id: each for each in wanted}
    needs, _undatable = history.due(db, by_id)
    gaps = {}
    for need in needs:
        listing = need.listing
        newest = history.newest_download(db, listing.id)
        first = newest + timedelta(days=1) if newest else need.first
        if listing.exchange_id is None:
            need = need._replace(first=first)  # a pair has no split that an overlap could reveal
            sessions = days.candidate_days(db, first, need.last)
        else:
            sessions = days.trading_days(db, listing.exchange_id, first, need.last)
        if sessions:
            gaps[by_id[listing.id].key] = Gap(by_id[listing.id], need, sessions)
    return gaps


def fill(db: Connection, gap: Gap, item: HistoryItem, follow_ups: FollowUps) -> int:
    """Store a peer's closes as a connector's: never over a user's own. Returns how many."""
    closes = item.closes(gap.need.first, gap.need.last)
    if gap.need.listing.connector:  # which never goes back to a hole, so it takes over at the first
        hole = min(set(gap.sessions).difference(close.day for close in closes), default=date.max)
        closes = [close for close in closes if close.day < hole]
    if not closes or closes[-1].day < gap.sessions[0]:
        return 0
    written, since = history.accept_from_peer(db, gap.need, closes)
    follow_ups.closes_stored(db, gap.shared.id, since)
    return written
