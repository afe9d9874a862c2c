"""Invented traffic for the demo. Its peers' addresses are in a domain that no server can have."""

import random
from datetime import timedelta

from sqlalchemy import Connection, insert, select, update

from gtdesk import clock
from gtdesk.gtnet import journal, outbox, own, parameters, peers, switches, tokens
from gtdesk.gtnet.codes import (
    PRICE_KINDS,
    Accepts,
    AttemptStatus,
    ExchangeKind,
    LogPeriod,
    MessageCode,
    OnlineStatus,
    ServiceState,
)
from gtdesk.gtnet.settings import IS_USED, OWN_ID
from gtdesk.gtnet.wire import Content, wrapped
from gtdesk.i18n import _
from gtdesk.store.schema import gtnet as tables
from gtdesk.store.schema.gtnet_messages import attempt, maintenance, peer_message
from gtdesk.store.schema.market import instrument, security

LOGGED_DAYS = 120
DAY = timedelta(days=1)


def add_sample_traffic(db: Connection) -> None:
    setup = own.Setup(
        "https://desk.sample.example", listens=True, served=PRICE_KINDS, keeps_log=True
    )
    own.set_up(db, setup)
    healthy = _add_peer(db, "zurich", OnlineStatus.ONLINE)
    down = _add_peer(db, "vienna", OnlineStatus.OFFLINE)
    new = _add_peer(db, "hamburg", OnlineStatus.UNKNOWN)
    gone = _add_peer(db, "geneva", OnlineStatus.OUT_OF_SERVICE)
    peers.save_config(db, new, handshake_at=None)
    status = AttemptStatus
    _announce(db, -9, {healthy: status.DELIVERED, down: status.EXPIRED, gone: status.DELIVERED})
    coming = {healthy: status.DELIVERED, down: status.RETRYABLE, new: status.WAITING_FOR_HANDSHAKE}
    _announce(db, 4, coming | {gone: status.OUT_OF_SERVICE})
    _write(db, gone, _("Sample: will you keep serving prices?"), status.OUT_OF_SERVICE)
    _write(db, down, _("Sample: your server seems to be down."), status.QUEUED)
    question = _write(db, healthy, _("Sample: is your EUR/CHF feed down?"), status.DELIVERED)
    answer = Content(code=MessageCode.ADMIN_MESSAGE, id=1, text=_("Sample: it is back since noon."))
    journal.record_received(db, healthy, answer, clock.now(), answers=question)
    _add_offers(db, healthy)
    _add_log(db, {healthy: 0, down: 6})


def switch_on(db: Connection) -> None:
    """With tokens for the peers in service, so that their stand-ins can be called."""
    IS_USED.write(db, True)
    for peer in peers.every_peer(db):
        if peer.status is not OnlineStatus.OUT_OF_SERVICE:
            tokens.establish(db, peer.id, issued=tokens.generate(), theirs=tokens.generate())


def _add_peer(db: Connection, town: str, status: OnlineStatus) -> int:
    peer_id = peers.save(
        db, None, f"https://{town}.sample.example", allows_http=False, timeout=None
    )
    db.execute(update(tables.peer).filter_by(id=peer_id).values(status=status, daily_limit=1000))
    peers.save_config(db, peer_id, handshake_at=clock.now() - LOGGED_DAYS * DAY)
    peers.set_grants(db, peer_id, PRICE_KINDS, granted=True)
    accepts = Accepts.CLOSED if status is OnlineStatus.OUT_OF_SERVICE else Accepts.OPEN
    state = ServiceState.OPEN if status is OnlineStatus.ONLINE else ServiceState.CLOSED
    for kind in PRICE_KINDS:
        peers.save_service(db, peer_id, kind, accepts=accepts, state=state)
    return peer_id


def _announce(db: Connection, in_days: int, statuses: dict[int, AttemptStatus]) -> None:
    start = clock.now().replace(hour=20, minute=0, second=0, microsecond=0) + in_days * DAY
    end = start + timedelta(hours=2)
    content = Content(
        code=MessageCode.MAINTENANCE,
        wrapped=wrapped(parameters.of_window(start, end)),
        text=_("Sample: disk swap"),
    )
    own_id = OWN_ID.read(db)
    message_id = journal.record_sent(db, own_id, content)
    window = {"message_id": message_id, "starts_at": start, "ends_at": end}
    db.execute(insert(maintenance).values(peer_id=own_id, **window))
    _attempt(db, message_id, (6 - in_days) * DAY, statuses)


def _write(db: Connection, peer_id: int, text: str, status: AttemptStatus) -> int:
    message_id = journal.record_sent(
        db, peer_id, Content(code=MessageCode.ADMIN_MESSAGE, text=text)
    )
    _attempt(db, message_id, timedelta(hours=status.value), {peer_id: status})
    return message_id


def _attempt(
    db: Connection, message_id: int, age: timedelta, statuses: dict[int, AttemptStatus]
) -> None:
    sent_at = clock.now() - age
    db.execute(update(peer_message).filter_by(id=message_id).values(at=sent_at))
    for peer_id, status in statuses.items():
        row: dict[str, object] = {"message_id": message_id, "peer_id": peer_id, "status": status}
        if status is AttemptStatus.DELIVERED:
            row |= {"tries": 1, "tried_at": sent_at, "is_delivered": True, "delivered_at": sent_at}
        elif status in (AttemptStatus.RETRYABLE, AttemptStatus.EXPIRED):
            error = _("Sample: the server answered with status 502 Bad Gateway.")
            row |= {"tries": 9, "tried_at": sent_at + timedelta(hours=40), "error": error}
        db.execute(insert(attempt).values(row))
    outbox.sum_up(db, message_id)


def _add_offers(db: Connection, peer_id: int) -> None:
    for security_id in db.scalars(select(security.c.id).filter_by(isin=None)).all():
        db.execute(update(security).filter_by(id=security_id).values(isin=f"XX{security_id:010}"))
    ids = db.scalars(select(instrument.c.id).order_by(instrument.c.id)).all()
    switches.set_switches(db, ids[::2], {"receives_quotes": True, "receives_history": True})
    switches.set_switches(db, ids[::3], {"sends_quotes": True, "sends_history": True})
    span = {"first_day": clock.today() - 3650 * DAY, "last_day": clock.today() - DAY}
    for instrument_id in ids[::2]:
        about = {
            "peer_id": peer_id,
            "instrument_id": instrument_id,
            "kind": ExchangeKind.HISTORICAL_PRICES,
        }
        offer_id = db.scalar(insert(tables.offer).values(about).returning(tables.offer.c.id))
        db.execute(insert(tables.history_offer).values(offer_id=offer_id, ohl_percent=98.5, **span))
    peers.save_config(db, peer_id, synced_at=clock.now() - timedelta(hours=5))


def _add_log(db: Connection, silent_days: dict[int, int]) -> None:
    chance = random.Random(0)
    rows = []
    for peer_id, silence in silent_days.items():
        for at in (clock.now() - age * DAY for age in range(silence, LOGGED_DAYS)):
            for kind, as_supplier in ((k, role) for k in PRICE_KINDS for role in (True, False)):
                requests = chance.randint(4, 5) * (1 if as_supplier else 2)
                sent = requests * chance.randint(10, 12)
                updated = round(sent * chance.uniform(0.8, 1))
                about = {"peer_id": peer_id, "kind": kind, "as_supplier": as_supplier}
                when = {"period": LogPeriod.DAY, "first_day": at.date(), "at": at}
                counts = {"sent": sent, "updated": updated, "in_response": updated}
                rows.append(about | when | counts | {"requests": requests})
    db.execute(insert(tables.exchange_log), rows)
