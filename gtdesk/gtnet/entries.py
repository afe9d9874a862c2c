"""The public entries in envelopes: ours as we publish it, and a peer's as we take it over."""

from typing import Any

from sqlalchemy import Connection, select, update

from gtdesk.gtnet import own, peers
from gtdesk.gtnet.codes import PRICE_KINDS, Accepts, ExchangeKind, OnlineStatus, ServiceState
from gtdesk.gtnet.settings import OWN_ID
from gtdesk.gtnet.wire import Envelope, PublicEntry, PublicService
from gtdesk.store.schema.gtnet import peer


def ours(db: Connection) -> PublicEntry:
    """Our public entry. Without a listener all kinds are closed, so that no peer asks us."""
    setup = own.setup_of(db)
    row = db.execute(select(peer).filter_by(id=OWN_ID.read(db))).one()
    services = [
        PublicService(
            kind=kind.value,
            accepts=Accepts.OPEN if kind in setup.served else Accepts.CLOSED,
            state=ServiceState.OPEN if kind in setup.served else ServiceState.CLOSED,
            limit=setup.query_limit,
        )
        for kind in PRICE_KINDS
    ]
    return PublicEntry(
        id=row.id,
        address=row.address,
        time_zone=row.time_zone,
        may_be_listed=row.may_be_listed,
        daily_limit=row.daily_limit,
        is_busy=row.is_busy,
        status=OnlineStatus.ONLINE,
        services=services,
        changed_at=row.changed_at,
    )


def ours_for_handshake(db: Connection) -> dict[str, Any]:
    """Our entry without its time of change, which V0.36.5 parses unlike later versions."""
    return ours(db).model_copy(update={"changed_at": None}).as_json()


def store_peer_entry(db: Connection, peer_id: int, envelope: Envelope) -> None:
    """Mark the sender as online and store its public entry. Our grants stay as they are."""
    stored = db.execute(select(peer).filter_by(id=peer_id)).first()
    if stored is None or stored.status == OnlineStatus.OUT_OF_SERVICE:
        return
    values: dict[str, object] = {"status": OnlineStatus.ONLINE, "is_busy": envelope.is_busy}
    if (entry := envelope.entry) is not None:
        values |= entry.model_dump(include={"time_zone", "may_be_listed", "daily_limit"})
        values["admits_strangers"] = entry.admits_strangers
        lowest, highest = peers.QUERY_LIMITS
        for each in entry.services:
            if (kind := ExchangeKind(each.kind)) is not ExchangeKind.UNKNOWN:
                limit = min(max(each.limit, lowest), highest)
                peers.save_service(
                    db, peer_id, kind, accepts=each.accepts, state=each.state, limit=limit
                )
    if any(getattr(stored, name) != value for name, value in values.items()):
        db.execute(update(peer).filter_by(id=peer_id).values(values))
