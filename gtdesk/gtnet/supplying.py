"""Serves prices to a peer, and takes the histories that we have invited it to push."""

from collections.abc import Sequence
from datetime import date

from sqlalchemy import Connection

from gtdesk import clock
from gtdesk.gtnet import exchange_log, instruments, own, quotas
from gtdesk.gtnet.codes import ExchangeKind, MessageCode, Reason
from gtdesk.gtnet.gaps import Gap, fill, gaps_of
from gtdesk.gtnet.incoming import Incoming
from gtdesk.gtnet.payloads import (
    Coverages,
    Histories,
    HistoryItem,
    InstrumentItem,
    InstrumentKey,
    Quotes,
)
from gtdesk.gtnet.periods import Counts
from gtdesk.gtnet.wire import Content, Dialect, MessageRefused

# Records and instruments in one message, so that it stays within the 256 KiB that GT can read.
MOST_ENTRIES = 1800


def quotes(incoming: Incoming) -> Content:
    """A price that comes with the request is never adopted: we have not asked for it."""
    query = incoming.payload(Quotes)
    most = _admit(incoming, ExchangeKind.LAST_PRICE, query.items, MessageCode.TOO_MANY_QUOTES)
    offered = instruments.shared(incoming.db, instruments.SENDS_QUOTES)
    newer = [
        ours.quote
        for item in query.items
        if (ours := offered.get(item.key))
        and ours.quote.as_quote(clock.now())
        and ours.quote.is_newer(item.at, query.earliest)
    ][:most]
    _log(incoming, ExchangeKind.LAST_PRICE, Counts(len(query.items), len(newer), len(newer)))
    return Content(code=MessageCode.QUOTES, payload=Quotes.of(newer).as_json())


def history(incoming: Incoming) -> Content:
    """A long reply is cut off at the newer end, and the peer asks again for the rest."""
    db, asked = incoming.db, incoming.payload(Histories).items
    most = _admit(incoming, ExchangeKind.HISTORICAL_PRICES, asked, MessageCode.TOO_MUCH_HISTORY)
    offered = instruments.shared(db, instruments.SENDS_HISTORY)
    gaps = _gaps(db, asked)
    known = [item for item in asked if item.key in offered or item.key in gaps][:most]
    room = MOST_ENTRIES - len(known)
    served, wishes = [], []
    for item in known:
        days = (item.first_day or date.min, item.last_day or date.max)
        ours = offered.get(item.key)
        if ours and (closes := instruments.real_closes(db, ours, *days, room)):
            served.append(HistoryItem.holding(item.key, closes))
            room -= len(closes)
        elif gap := gaps.get(item.key):
            wishes.append(
                HistoryItem.about(item.key, wants_push=True, wants_from=gap.need.first, records=[])
            )
    records = sum(len(item.records or ()) for item in served)
    _log(incoming, ExchangeKind.HISTORICAL_PRICES, Counts(len(asked), len(served), records))
    return Content(code=MessageCode.HISTORY, payload=Histories.of(served + wishes).as_json())


def coverage(incoming: Incoming) -> Content:
    """GT asks this before it imports securities, to find the peer with the longest history."""
    db, asked = incoming.db, incoming.payload(Coverages).items
    most = _admit(incoming, ExchangeKind.HISTORICAL_PRICES, asked, MessageCode.TOO_MUCH_HISTORY)
    offered = instruments.shared(db, instruments.SENDS_HISTORY)
    known = [offered[item.key] for item in asked if item.key in offered][:most]
    covered = Coverages.of(instruments.coverage(db, each) for each in known)
    return Content(code=MessageCode.COVERAGE, payload=covered.as_json())


def take_pushed_history(incoming: Incoming) -> Content:
    pushed = incoming.payload(Histories).items
    most = _admit(incoming, ExchangeKind.HISTORICAL_PRICES, pushed, MessageCode.TOO_MUCH_HISTORY)
    gaps, accepted = _gaps(incoming.db, pushed), 0
    for item in [item for item in pushed if item.key in gaps][:most]:
        if gap := gaps.pop(item.key, None):
            accepted += fill(incoming.db, gap, item, incoming.follow_ups)
    _log(incoming, ExchangeKind.HISTORICAL_PRICES, Counts(len(pushed), len(pushed), accepted))
    return Content(code=MessageCode.HISTORY_TAKEN, payload=Histories(accepted=accepted).as_json())


def _gaps(db: Connection, items: Sequence[HistoryItem]) -> dict[InstrumentKey, Gap]:
    wanted = instruments.shared(db, instruments.RECEIVES_HISTORY)
    return gaps_of(db, [wanted[item.key] for item in items if item.key in wanted])


def _admit(
    incoming: Incoming, kind: ExchangeKind, items: Sequence[InstrumentItem], over_limit: MessageCode
) -> int:
    """Raise `MessageRefused`, or return how many instruments may be served."""
    setup = own.setup_of(incoming.db)
    if kind not in setup.served or setup.is_busy:
        raise MessageRefused(Reason.NOT_ACCEPTING, "This instance does not serve these prices now.")
    if not incoming.peer.service(kind).is_granted:
        raise MessageRefused(Reason.NO_GRANT, "No exchange of these prices is agreed.")
    if incoming.dialect is Dialect.OLD_GT:  # it never splits a request, so it is not to blame
        quotas.forgive(incoming.db, incoming.peer.id)
    elif quotas.is_blocked(incoming.db, incoming.peer.id):
        raise MessageRefused(
            Reason.NOT_ACCEPTING, "You are blocked after too many oversized requests."
        )
    elif len(items) > setup.query_limit:
        quotas.note_violation(incoming.db, incoming.peer.id)
        text = f"A request may name at most {setup.query_limit} instruments."
        raise MessageRefused(None, text, over_limit)
    return setup.query_limit


def _log(incoming: Incoming, kind: ExchangeKind, counts: Counts) -> None:
    exchange_log.record(incoming.db, incoming.peer.id, kind, counts, as_supplier=True)
