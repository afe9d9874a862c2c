"""The other instances: who they are, how they stand, and what we allow them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Table, delete, exists, insert, select, update
from sqlalchemy.exc import StatementError

from gtdesk import clock
from gtdesk.errors import DeskError
from gtdesk.gtnet import addresses
from gtdesk.gtnet.codes import Accepts, ExchangeKind, OnlineStatus, ServiceState
from gtdesk.gtnet.settings import OWN_ID, TIMEOUT, TIMEOUTS
from gtdesk.i18n import _
from gtdesk.store.schema.gtnet import peer, peer_config, peer_link, service, terms
from gtdesk.store.schema.gtnet_messages import maintenance

QUERY_LIMITS = (10, 999)
PRIORITIES = (0, 999)


@dataclass(frozen=True)
class Service:
    accepts: Accepts = Accepts.CLOSED
    state: ServiceState = ServiceState.NONE
    limit: int = 300
    is_granted: bool = False
    priority: int = 10


@dataclass(frozen=True)
class Peer:
    id: int
    address: str
    status: OnlineStatus
    is_busy: bool
    daily_limit: int | None
    timeout: int
    has_token: bool
    allows_http: bool
    is_in_maintenance: bool
    synced_at: datetime | None
    services: Mapping[ExchangeKind, Service]

    def service(self, kind: ExchangeKind) -> Service:
        return self.services.get(kind, Service())

    @property
    def has_exchange(self) -> bool:
        return any(each.is_granted for each in self.services.values())

    @property
    def gets_broadcasts(self) -> bool:
        return self.has_exchange and self.status is not OnlineStatus.OUT_OF_SERVICE

    @property
    def is_unavailable(self) -> bool:
        return self.status is OnlineStatus.OUT_OF_SERVICE or self.is_in_maintenance

    @property
    def can_be_called(self) -> bool:
        return self.has_token and not self.is_unavailable


def every_peer(db: Connection, only_id: int | None = None) -> list[Peer]:
    now = clock.now()
    in_maintenance = exists().where(
        maintenance.c.peer_id == peer.c.id,
        maintenance.c.starts_at <= now,
        maintenance.c.ends_at >= now,
    )
    query = (
        select(
            peer,
            *peer_config.c["timeout", "synced_at"],
            peer_link.c.allows_http,
            peer_link.c.their_token.is_not(None).label("has_token"),
            in_maintenance.label("is_in_maintenance"),
        )
        .select_from(peer.outerjoin(peer_config).outerjoin(peer_link))
        .where(peer.c.id != OWN_ID.read(db))
        .order_by(peer.c.id)
    )
    services, timeout = _services(db), TIMEOUT.read(db)
    return [
        Peer(
            row.id,
            row.address,
            OnlineStatus(row.status),
            row.is_busy,
            row.daily_limit,
            row.timeout or timeout,
            row.has_token,
            bool(row.allows_http),
            row.is_in_maintenance,
            row.synced_at,
            services[row.id],
        )
        for row in db.execute(query if only_id is None else query.where(peer.c.id == only_id))
    ]


def by_id(db: Connection, peer_id: int) -> Peer:
    for found in every_peer(db, peer_id):
        return found
    raise DeskError(_("This peer no longer exists."))


def id_at(db: Connection, address: str) -> int | None:
    """Of the instance with this address, however it is spelled. It may be our own."""
    rows = db.execute(select(peer.c.id, peer.c.address)).all()
    return next((row.id for row in rows if addresses.are_same(row.address, address)), None)


def save(
    db: Connection, peer_id: int | None, address: str, *, allows_http: bool, timeout: int | None
) -> int:
    """Change a peer, or admit a new one, which may then shake hands once."""
    address = addresses.normalised(address)
    refuse_taken(db, address, peer_id)
    check_range(_("Timeout in seconds"), timeout, TIMEOUTS)
    if not (allows_http or addresses.is_private_line(address)):
        raise DeskError(
            _("Tokens would travel unencrypted: use https://, or allow plain HTTP for this peer.")
        )
    if peer_id is None:
        added = insert(peer).values(address=address).returning(peer.c.id)
        peer_id = db.execute(added).scalar_one()
        save_link(db, peer_id, may_shake_hands=True)
    else:
        db.execute(update(peer).filter_by(id=by_id(db, peer_id).id).values(address=address))
    save_link(db, peer_id, allows_http=allows_http)
    save_config(db, peer_id, timeout=timeout)
    return peer_id


def edited_values(db: Connection, peer_id: int) -> tuple[str, int | None, bool]:
    """The address, timeout and leave for plain HTTP, as `save` takes them."""
    found = by_id(db, peer_id)
    timeout = db.scalar(select(peer_config.c.timeout).filter_by(peer_id=peer_id))
    return found.address, timeout, found.allows_http


def terms_of(db: Connection, peer_id: int, kind: ExchangeKind) -> tuple[int, bool, bool]:
    """The priority, and whether we log as supplier and as consumer."""
    theirs = select(*terms.c["priority", "supplier_log", "consumer_log"]).join_from(terms, service)
    found = db.execute(theirs.where(service.c.peer_id == peer_id, service.c.kind == kind)).first()
    priority, supplier_log, consumer_log = found or (Service.priority, True, True)
    return priority, bool(supplier_log), bool(consumer_log)


def remove(db: Connection, peer_id: int) -> None:
    db.execute(delete(peer).filter_by(id=by_id(db, peer_id).id))


def set_status(db: Connection, peer_id: int, status: OnlineStatus) -> None:
    """Set the status, unless the peer is out of service: a call does not end that."""
    in_service = update(peer).where(
        peer.c.id == peer_id, peer.c.status != OnlineStatus.OUT_OF_SERVICE
    )
    db.execute(in_service.where(peer.c.status != status).values(status=status))


def set_service_states(db: Connection, peer_id: int, state: ServiceState) -> None:
    db.execute(update(service).filter_by(peer_id=peer_id).values(state=state))


def retire_discontinued(db: Connection) -> list[str]:
    """Put those out of service whose announced day has come. Returns their addresses."""
    due = update(peer).where(peer.c.closes_on <= clock.today(), peer.c.id != OWN_ID.read(db))
    retiring = due.values(status=OnlineStatus.OUT_OF_SERVICE, closes_on=None)
    retired = dict(db.execute(retiring.returning(peer.c.id, peer.c.address)).all())
    closed = {"accepts": Accepts.CLOSED, "state": ServiceState.CLOSED}
    db.execute(update(service).where(service.c.peer_id.in_(retired)).values(closed))
    return list(retired.values())


def set_grants(
    db: Connection, peer_id: int, kinds: Iterable[ExchangeKind], *, granted: bool
) -> None:
    for kind in kinds:
        save_terms(db, peer_id, kind, is_granted=granted)
    if granted:
        save_config(db, peer_id, synced_at=None)  # its next sync is a full one


def save_terms(db: Connection, peer_id: int, kind: ExchangeKind, **values: object) -> None:
    _save(db, terms, {"service_id": save_service(db, peer_id, kind)}, values)


def save_service(db: Connection, peer_id: int, kind: ExchangeKind, **values: object) -> int:
    key = {"peer_id": peer_id, "kind": kind}
    _save(db, service, key, values)
    return db.scalars(select(service.c.id).filter_by(**key)).one()


def save_config(db: Connection, peer_id: int, **values: object) -> None:
    _save(db, peer_config, {"peer_id": peer_id}, values)


def save_link(db: Connection, peer_id: int, **values: object) -> None:
    try:
        _save(db, peer_link, {"peer_id": peer_id}, values)
    except StatementError as error:
        error.hide_parameters = True  # or its trace would quote a token
        raise


def refuse_taken(db: Connection, address: str, except_by: int | None) -> None:
    if id_at(db, address) not in (None, except_by):
        raise DeskError(_("{address} is already in the list.").format(address=address))


def check_range(name: str, value: int | None, limits: tuple[int, int]) -> None:
    lowest, highest = limits
    if value is not None and not lowest <= value <= highest:
        raise DeskError(
            _("{name}: enter a number from {lowest} to {highest}.").format(
                name=name, lowest=lowest, highest=highest
            )
        )


def _services(db: Connection) -> dict[int, dict[ExchangeKind, Service]]:
    found: dict[int, dict[ExchangeKind, Service]] = defaultdict(dict)
    for row in db.execute(select(service, terms).select_from(service.outerjoin(terms))):
        priority = Service.priority if row.priority is None else row.priority
        found[row.peer_id][ExchangeKind(row.kind)] = Service(
            Accepts(row.accepts), ServiceState(row.state), row.limit, bool(row.is_granted), priority
        )
    return found


def _save(
    db: Connection, table: Table[Any], key: Mapping[str, object], values: Mapping[str, object]
) -> None:
    """Writes nothing if nothing differs, so that a ping wakes no view."""
    stored = db.execute(select(table).filter_by(**key)).first()
    if stored is None:
        db.execute(insert(table).values({**key, **values}))
    elif any(getattr(stored, name) != value for name, value in values.items()):
        db.execute(update(table).filter_by(**key).values(values))
