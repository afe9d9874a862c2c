"""The instances, with their configuration and their maintenance windows."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, datetime

from sqlalchemy import Connection, Select, select

from gtdesk import clock
from gtdesk.gtnet import parameters
from gtdesk.gtnet.codes import (
    Accepts,
    Direction,
    ExchangeKind,
    MessageCode,
    OnlineStatus,
    ServiceState,
)
from gtdesk.gtnet.settings import OWN_ID
from gtdesk.gtnet.views.features import features_of, if_present
from gtdesk.gtnet.views.messages import IS_CUT_SYNC_REPLY, is_open_request, is_unread, parameters_of
from gtdesk.store.masking import masked
from gtdesk.store.schema.gtnet import peer, peer_config, peer_link, service, terms
from gtdesk.store.schema.gtnet_messages import maintenance, peer_message


@dataclass(frozen=True)
class ServiceRow:
    peer_id: int
    kind: ExchangeKind
    accepts: Accepts
    state: ServiceState
    limit: int
    is_granted: bool
    priority: int | None  # this and the logs are None until terms have been set
    logs_supplier: bool | None
    logs_consumer: bool | None


@dataclass(frozen=True)
class MaintenanceWindow:
    id: int
    starts_at: datetime
    ends_at: datetime


@dataclass(frozen=True)
class PeerRow:
    id: int
    address: str
    is_own: bool
    status: OnlineStatus
    is_busy: bool
    time_zone: str
    may_be_listed: bool
    admits_strangers: bool
    daily_limit: int | None
    closes_on: date | None
    handshake_at: datetime | None
    reconnect_asked_at: datetime | None
    timeout: int | None
    violations: int
    may_shake_hands: bool
    allows_http: bool
    to_answer: int
    awaited: int
    unread: int
    is_in_maintenance: bool
    has_unmatched_cancellation: bool
    lacks_offers: bool  # our reply to its last sync was cut short
    services: tuple[ServiceRow, ...]
    windows: tuple[MaintenanceWindow, ...]

    @property
    def granted(self) -> list[ExchangeKind]:
        return [each.kind for each in self.services if each.is_granted and not self.is_own]


def peer_rows(db: Connection, *, as_admin: bool) -> list[PeerRow]:
    """Our own entry first, then the others by address."""
    has = features_of(db)
    joined = peer.outerjoin(peer_config)
    query = select(
        *peer.c["id", "address", "status", "is_busy", "time_zone", "may_be_listed"],
        *peer.c["admits_strangers", "daily_limit"],
        *peer_config.c["handshake_at", "timeout", "violations"],
        if_present(has.maintenance, peer.c.closes_on),
        if_present(has.reconnects, peer_config.c.reconnect_asked_at),
        if_present(has.links, peer_link.c.may_shake_hands),
        if_present(has.links, peer_link.c.allows_http),
    ).select_from(joined.outerjoin(peer_link) if has.links else joined)
    requests = select(peer_message.c.peer_id, peer_message.c.direction).where(is_open_request())
    open_requests = Counter(map(tuple, db.execute(requests)))
    unread = Counter(db.scalars(select(peer_message.c.peer_id).where(is_unread(as_admin=as_admin))))
    services, own_id, now = _services(db), OWN_ID.read(db), clock.now()
    windows = _windows(db) if has.maintenance else {}
    unmatched = {row.peer_id for row in db.execute(unmatched_cancellations())} if has.links else ()
    cut_short = set(db.scalars(select(peer_message.c.peer_id).where(IS_CUT_SYNC_REPLY)))
    rows = [
        PeerRow(
            id=row.id,
            address=masked(row.address),
            is_own=row.id == own_id,
            status=OnlineStatus(row.status),
            is_busy=row.is_busy,
            time_zone=row.time_zone,
            may_be_listed=row.may_be_listed,
            admits_strangers=row.admits_strangers,
            daily_limit=row.daily_limit,
            closes_on=row.closes_on,
            handshake_at=row.handshake_at,
            reconnect_asked_at=row.reconnect_asked_at,
            timeout=row.timeout,
            violations=row.violations or 0,
            may_shake_hands=bool(row.may_shake_hands),
            allows_http=bool(row.allows_http),
            to_answer=open_requests[row.id, Direction.RECEIVED],
            awaited=open_requests[row.id, Direction.SENT],
            unread=unread[row.id],
            is_in_maintenance=any(w.starts_at <= now <= w.ends_at for w in windows.get(row.id, ())),
            has_unmatched_cancellation=row.id in unmatched,
            lacks_offers=row.id in cut_short,
            services=tuple(services[row.id]),
            windows=tuple(windows.get(row.id, ())),
        )
        for row in db.execute(query)
    ]
    return sorted(rows, key=lambda row: (not row.is_own, row.address))


def unmatched_cancellations() -> Select[int, int]:
    """The id and peer of each cancellation that names no window, once for each that it may mean."""
    return (
        select(peer_message.c.id, peer_message.c.peer_id)
        .join(maintenance, maintenance.c.peer_id == peer_message.c.peer_id)
        .where(
            peer_message.c.code == MessageCode.MAINTENANCE_CANCELLED,
            peer_message.c.cancels_id.is_(None),
            peer_message.c.id > maintenance.c.message_id,
            maintenance.c.ends_at >= clock.now(),
        )
    )


def _last_accepted(db: Connection) -> set[tuple[int, ExchangeKind]]:
    """The peers and kinds whose newest message accepts the exchange rather than revokes it.

    After a revocation V0.36.5 never switches its flag back on, though it exchanges again. An
    account that may not read the parameters sees each message as being about all kinds.
    """
    about_exchanges = peer_message.c.code.in_(
        (MessageCode.DATA_REQUEST, MessageCode.DATA_ACCEPTED, MessageCode.DATA_REVOKED)
    )
    given = parameters_of(db, about_exchanges)
    messages = select(*peer_message.c["id", "peer_id", "code", "answers_id"]).where(about_exchanges)
    accepted: set[tuple[int, ExchangeKind]] = set()
    for row in db.execute(messages.order_by(peer_message.c.id)):
        if row.code == MessageCode.DATA_ACCEPTED:
            accepted |= {(row.peer_id, kind) for kind in parameters.kinds(given[row.answers_id])}
        elif row.code == MessageCode.DATA_REVOKED:
            accepted -= {(row.peer_id, kind) for kind in parameters.kinds(given[row.id])}
    return accepted


def _services(db: Connection) -> dict[int, list[ServiceRow]]:
    found = defaultdict(list)
    accepted = set() if features_of(db).attempt_status else _last_accepted(db)
    query = select(service, terms).select_from(service.outerjoin(terms)).order_by(service.c.kind)
    for row in db.execute(query):
        has_terms = row.service_id is not None
        found[row.peer_id].append(
            ServiceRow(
                row.peer_id,
                ExchangeKind(row.kind),
                Accepts(row.accepts),
                ServiceState(row.state),
                row.limit,
                bool(row.is_granted) or (has_terms and (row.peer_id, row.kind) in accepted),
                row.priority,
                bool(row.supplier_log) if has_terms else None,
                bool(row.consumer_log) if has_terms else None,
            )
        )
    return found


def _windows(db: Connection) -> dict[int, list[MaintenanceWindow]]:
    found = defaultdict(list)
    for row in db.execute(select(maintenance).order_by(maintenance.c.starts_at.desc())):
        found[row.peer_id].append(MaintenanceWindow(row.id, row.starts_at, row.ends_at))
    return found
