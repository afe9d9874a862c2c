"""This desk's own entry in GTNet, and its set-up."""

from dataclasses import dataclass, replace

from sqlalchemy import Connection, insert, select, update

from gtdesk import clock
from gtdesk.errors import DeskError
from gtdesk.gtnet import addresses, peers
from gtdesk.gtnet.codes import PRICE_KINDS, Accepts, ExchangeKind, OnlineStatus, ServiceState
from gtdesk.gtnet.settings import IS_USED, KEEPS_LOG, LISTEN_HOST, LISTEN_PORT, LISTENS, OWN_ID
from gtdesk.i18n import _
from gtdesk.settings import IS_IMPORTED_COPY
from gtdesk.store.schema.gtnet import peer, peer_config, service

DAILY_LIMITS = (1, 1_000_000)


@dataclass(frozen=True)
class Setup:
    address: str = ""
    is_used: bool = False
    listens: bool = LISTENS.default
    host: str = LISTEN_HOST.default
    port: int = LISTEN_PORT.default
    served: tuple[ExchangeKind, ...] = ()
    daily_limit: int | None = 1000
    query_limit: int = 300
    is_busy: bool = False
    keeps_log: bool = KEEPS_LOG.default

    @property
    def published(self) -> tuple[object, ...]:
        """The values whose change must be broadcast to the peers."""
        return self.served, self.daily_limit, self.query_limit, self.is_busy


def is_on(db: Connection) -> bool:
    return IS_USED.read(db) and not IS_IMPORTED_COPY.read(db) and has_entry(db)


def require_on(db: Connection) -> None:
    _refuse_copy(db)
    if not is_on(db):
        raise DeskError(_("GTNet is off: set it up first."))


def setup_of(db: Connection) -> Setup:
    local = Setup(
        listens=LISTENS.read(db),
        host=LISTEN_HOST.read(db),
        port=LISTEN_PORT.read(db),
        keeps_log=KEEPS_LOG.read(db),
    )
    if (entry := db.execute(select(peer).filter_by(id=OWN_ID.read(db))).first()) is None:
        return local
    ours = select(service).where(service.c.peer_id == entry.id, service.c.kind.in_(PRICE_KINDS))
    services = db.execute(ours.order_by(service.c.kind)).all()
    return replace(
        local,
        address=entry.address,
        is_used=IS_USED.read(db),
        served=tuple(
            ExchangeKind(each.kind) for each in services if each.accepts and local.listens
        ),
        daily_limit=entry.daily_limit,
        query_limit=min((each.limit for each in services), default=local.query_limit),
        is_busy=entry.is_busy,
    )


def set_up(db: Connection, setup: Setup) -> None:
    if setup.is_used:
        _refuse_copy(db)
    _check(setup)
    own_id = _save_entry(db, setup)
    for kind in PRICE_KINDS:
        is_served = kind in setup.served
        accepts = Accepts.OPEN if is_served else Accepts.CLOSED
        state = ServiceState.OPEN if is_served else ServiceState.CLOSED
        peers.save_service(db, own_id, kind, accepts=accepts, state=state, limit=setup.query_limit)
    OWN_ID.write(db, own_id)
    IS_USED.write(db, setup.is_used)
    KEEPS_LOG.write(db, setup.keeps_log)
    LISTENS.write(db, setup.listens)
    LISTEN_HOST.write(db, setup.host)
    LISTEN_PORT.write(db, setup.port)


def _check(setup: Setup) -> None:
    if setup.served and not setup.listens:
        raise DeskError(_("Serving prices needs the listener, since peers must reach this desk."))
    if not setup.host.strip():
        raise DeskError(_("Name the interface to listen on, such as 127.0.0.1."))
    peers.check_range(_("Port"), setup.port, (1, 65535))
    peers.check_range(_("Instruments per request"), setup.query_limit, peers.QUERY_LIMITS)
    peers.check_range(_("Requests per peer and day"), setup.daily_limit, DAILY_LIMITS)


def _save_entry(db: Connection, setup: Setup) -> int:
    before, own_id = setup_of(db), OWN_ID.read(db)
    address = addresses.normalised(setup.address)
    peers.refuse_taken(db, address, own_id)
    is_known = select(peer_config.c.peer_id).where(peer_config.c.handshake_at.is_not(None))
    if before.address and not addresses.are_same(before.address, address) and db.scalar(is_known):
        raise DeskError(
            _("Peers know this desk by its address. Discard their tokens before you change it.")
        )
    values = {
        "address": address,
        "daily_limit": setup.daily_limit,
        "is_busy": setup.is_busy,
        "status": OnlineStatus.ONLINE if setup.is_used else OnlineStatus.OFFLINE,
        "admits_strangers": False,
        "changed_at": clock.now(),
    }
    if not before.address:
        return db.execute(insert(peer).values(values).returning(peer.c.id)).scalar_one()
    db.execute(update(peer).filter_by(id=own_id).values(values))
    return own_id


def has_entry(db: Connection) -> bool:
    return db.scalar(select(peer.c.id).filter_by(id=OWN_ID.read(db))) is not None


def _refuse_copy(db: Connection) -> None:
    if IS_IMPORTED_COPY.read(db):
        raise DeskError(_("This store is a copy, which stays out of GTNet until it takes over."))
