"""The exchange sync, in which two peers tell each other which instruments they offer."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import partial
from itertools import accumulate

from pydantic_core import to_json
from sqlalchemy import ColumnElement, Connection, case, delete, func, insert, select

from gtdesk import clock
from gtdesk.gtnet import calls, instruments, journal, peers
from gtdesk.gtnet.access import in_parallel
from gtdesk.gtnet.codes import Delivery, ExchangeKind, MessageCode, Reason
from gtdesk.gtnet.incoming import Incoming
from gtdesk.gtnet.payloads import OfferItem, Offers
from gtdesk.gtnet.peers import Peer
from gtdesk.gtnet.views.messages import IS_CUT_SYNC_REPLY
from gtdesk.gtnet.wire import MOST_BYTES_FOR_GT, Content, Dialect, MessageRefused
from gtdesk.queue import Transactions
from gtdesk.settings.marks import TimeMark
from gtdesk.store.schema.gtnet import history_offer, offer, quote_offer
from gtdesk.store.schema.gtnet_messages import peer_message
from gtdesk.store.schema.market import instrument, price

SYNCED_UNTIL = TimeMark("gt.gtnet.exchange.sync.timestamp")
ENVELOPE_BYTES = 4096  # ample for all of a reply but its items


def sync(access: Transactions, *, in_full: bool) -> dict[str, str | None]:
    """Each peer's address, with the reason if it failed. A new peer gets everything anyway."""
    started_at = clock.now()
    with access.read() as db:
        targets = [peer for peer in peers.every_peer(db) if peer.gets_broadcasts]
        since = SYNCED_UNTIL.read(db)
        in_full = in_full or _has_new_receivers(db, since)
    problems = dict(in_parallel(partial(_sync_with, access, None if in_full else since), targets))
    if targets and not any(problems.values()):
        with access.write() as db:
            SYNCED_UNTIL.write(db, started_at)
    return problems


def answer(incoming: Incoming) -> Content:
    theirs = incoming.payload(Offers)
    if not incoming.peer.has_exchange:
        raise MessageRefused(Reason.NO_GRANT, "No exchange of prices is agreed.")
    _store(incoming.db, incoming.peer.id, theirs.items)
    items, note = _ours(incoming.db, theirs.since).items, None
    if incoming.dialect is not Dialect.DESK:
        items, note = _cut_for_gt(incoming.db, incoming.peer.id, items)
    payload = Offers(since=theirs.since, items=items).as_json()
    reply = Content(code=MessageCode.SYNC_REPLY, payload=payload, text=note)
    if note or theirs.since is None:
        _keep_note(incoming.db, incoming.peer.id, reply)
    return reply


def _cut_for_gt(
    db: Connection, peer_id: int, items: Sequence[OfferItem]
) -> tuple[Sequence[OfferItem], str | None]:
    """As many as GT can read, and a note for it on the rest.

    Those that it has offered itself come first, since it ignores instruments that it lacks.
    """
    offered = select(offer.c.instrument_id).filter_by(peer_id=peer_id)
    named = instruments.shared(db, instrument.c.id.in_(offered))
    ranked = sorted(items, key=lambda item: item.key not in named)
    sizes = list(accumulate(len(to_json(item.as_json())) + len(",") for item in ranked))
    room = bisect_right(sizes, MOST_BYTES_FOR_GT - ENVELOPE_BYTES)
    if not (left_out := ranked[room:]):
        return ranked, None
    examples = ", ".join(
        each.isin or f"{each.currency}/{each.to_currency}" for each in left_out[:20]
    )
    return ranked[:room], (
        f"{len(left_out)} of {len(ranked)} instruments are left out, since GT reads at most"
        f" 256 KiB. Among them: {examples}."
    )


def _keep_note(db: Connection, peer_id: int, reply: Content) -> None:
    """The newest reply that left something out is kept, so that the administrator sees it."""
    journal.remove(db, peer_message.c.peer_id == peer_id, IS_CUT_SYNC_REPLY)
    if reply.text:
        journal.record_sent(db, peer_id, reply, delivery=Delivery.DELIVERED)


def _has_new_receivers(db: Connection, since: datetime | None) -> bool:
    """Whether an instrument without an offer was switched to receive since then.

    A peer may have offered it before we had it, so the sync must ask for everything.
    """
    wishes = select(instrument.c.id).where(
        instrument.c.receives_quotes | instrument.c.receives_history,
        instrument.c.id.not_in(select(offer.c.instrument_id)),
    )
    return since is not None and bool(db.scalar(wishes.where(instrument.c.switched_at >= since)))


def _sync_with(access: Transactions, since: datetime | None, peer: Peer) -> tuple[str, str | None]:
    since = since if peer.synced_at else None
    with access.read() as db:
        ours = _ours(db, since)
    try:
        theirs = calls.exchange(access, peer, MessageCode.SYNC, ours, MessageCode.SYNC_REPLY)
    except calls.CallFailed as error:
        return peer.address, str(error)
    with access.write() as db:
        if since is None:
            db.execute(delete(offer).filter_by(peer_id=peer.id))
        if peers.every_peer(db, peer.id):
            _store(db, peer.id, theirs.items)
    return peer.address, None


def _ours(db: Connection, since: datetime | None) -> Offers:
    conditions: list[ColumnElement[bool]] = [instruments.SENDS_QUOTES | instruments.SENDS_HISTORY]
    if since is not None:
        conditions.append(instrument.c.switched_at >= since)
    keys = {each.id: key for key, each in instruments.shared(db, *conditions).items()}
    has_ohl = (price.c.open > 0) & (price.c.high > 0) & (price.c.low > 0)
    histories = (
        select(
            price.c.instrument_id,
            func.min(price.c.day).label("first_day"),
            func.max(price.c.day).label("last_day"),
            func.avg(case((has_ohl, 100), else_=0)).label("ohl_percent"),
        )
        .where(price.c.instrument_id.in_(select(instrument.c.id).where(*conditions)))
        .group_by(price.c.instrument_id)
    )
    by_id = {row.instrument_id: row for row in db.execute(histories)}
    items = []
    for row in db.execute(select(instrument).where(*conditions).order_by(instrument.c.id)):
        told = {"sends_quotes": row.sends_quotes, "sends_history": row.sends_history}
        if row.sends_quotes:
            told |= {"quote_failures": row.quote_failures, "quoted_at": row.quoted_at}
        if row.sends_history:
            told["history_failures"] = row.history_failures
        if row.sends_history and (history := by_id.get(row.id)):
            told |= {"first_day": history.first_day, "last_day": history.last_day}
            told["ohl_percent"] = round(float(history.ohl_percent), 1)
        if row.id in keys:
            items.append(OfferItem.about(keys[row.id], **told))
    return Offers(since=since, items=items)


def _store(db: Connection, peer_id: int, items: Iterable[OfferItem]) -> None:
    """Instruments that we do not have are ignored."""
    known = instruments.shared(db)
    for key, item in {item.key: item for item in items if item.key in known}.items():
        about = {"peer_id": peer_id, "instrument_id": known[key].id}
        db.execute(delete(offer).filter_by(**about))
        if item.sends_quotes:
            details = {"failures": item.quote_failures or 0, "quoted_at": item.quoted_at}
            offer_id = _add(db, about, ExchangeKind.LAST_PRICE)
            db.execute(insert(quote_offer).values(offer_id=offer_id, **details))
        if item.sends_history:
            details = item.model_dump(include={"first_day", "last_day", "ohl_percent"})
            details["failures"] = item.history_failures or 0
            offer_id = _add(db, about, ExchangeKind.HISTORICAL_PRICES)
            db.execute(insert(history_offer).values(offer_id=offer_id, **details))
    peers.save_config(db, peer_id, synced_at=clock.now())


def _add(db: Connection, about: dict[str, int], kind: ExchangeKind) -> int:
    return db.execute(insert(offer).values(kind=kind, **about).returning(offer.c.id)).scalar_one()
