"""GTNet's peers, with their messages, delivery attempts, maintenance and exchange log."""

import json
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from functools import partial
from typing import Annotated

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, delete, select

from gtdesk.attached.settings import PEERS_WITH_MESSAGES
from gtdesk.attached.website import gtnet_codes as codes
from gtdesk.attached.website.copier import FOR_PEERS, Copier, Resource
from gtdesk.attached.website.replies import (
    MaskedText,
    Moment,
    Shape,
    replace_rows,
    row_for,
    sent_as,
)
from gtdesk.gtnet.codes import (
    RETRIED,
    AttemptStatus,
    Direction,
    ExchangeKind,
    MessageCode,
    MessageParameter,
)
from gtdesk.gtnet.settings import KEEPS_LOG
from gtdesk.gtnet.views.features import GtnetFeatures
from gtdesk.imports.gt_version import Version
from gtdesk.store.schema.gtnet import exchange_log, peer, peer_config, service, terms
from gtdesk.store.schema.gtnet_messages import (
    attempt,
    maintenance,
    message_parameter,
    peer_message,
)

WITH_MAINTENANCE, WITH_ATTEMPTS = (0, 36, 8), (0, 36, 10)
LASTS = timedelta(minutes=10)
# Each peer costs calls of its own, so they are made the more rarely, the more peers there are.
LASTS_PER_CALL = timedelta(minutes=5)


class _SentTerms(BaseModel):
    is_granted: bool = sent_as("exchange")
    priority: int = sent_as("consumerUsage")
    supplier_log: Annotated[int, codes.LOGS] = sent_as("supplierLog")
    consumer_log: Annotated[int, codes.LOGS] = sent_as("consumerLog")


class _SentService(BaseModel):
    id: int = sent_as("idGtNetEntity")
    peer_id: int = sent_as("idGtNet")
    kind: Annotated[int, codes.KIND] = sent_as("entityKind")
    state: Annotated[int, codes.SERVICE_STATE] = sent_as("serverState")
    accepts: Annotated[int, codes.ACCEPTS] = sent_as("acceptRequest")
    limit: int | None = sent_as("maxLimit")
    terms: _SentTerms | None = sent_as("gtNetConfigEntity")


class _SentConfig(BaseModel):
    handshake_at: Moment | None = sent_as("handshakeTimestamp", default=None)
    reconnect_asked_at: Moment | None = sent_as("reconnectRequestedTime", default=None)
    timeout: int | None = sent_as("connectionTimeout", default=None)
    violations: int | None = sent_as("requestViolationCount", default=None)


class _SentPeer(BaseModel):
    id: int = sent_as("idGtNet")
    address: MaskedText = sent_as("domainRemoteName")
    time_zone: str = sent_as("timeZone")
    may_be_listed: bool = sent_as("spreadCapability")
    daily_limit: int | None = sent_as("dailyRequestLimit")
    admits_strangers: bool = sent_as("allowServerCreation")
    is_busy: bool = sent_as("serverBusy")
    status: Annotated[int, codes.ONLINE] = sent_as("serverOnline")
    closes_on: date | None = sent_as("closeStartDate", default=None)
    config: _SentConfig | None = sent_as("gtNetConfig")
    services: list[_SentService] = sent_as("gtNetEntities")


class _SentNetwork(BaseModel):
    peers: list[_SentPeer] = sent_as("gtNetList")
    message_counts: dict[int, int] = sent_as("gtNetMessageCountMap")


class _SentValue(BaseModel):
    value: str = sent_as("paramValue")


class _SentPeerMessage(BaseModel):
    id: int = sent_as("idGtNetMessage")
    peer_id: int = sent_as("idGtNet")
    at: Moment = sent_as("timestamp")
    direction: Annotated[int, codes.DIRECTION] = sent_as("sendRecv")
    their_id: int | None = sent_as("idSourceGtNetMessage")
    answers_id: int | None = sent_as("replyTo")
    cancels_id: int | None = sent_as("idOriginalMessage")
    code: Annotated[int, codes.MESSAGE] = sent_as("messageCode")
    wording: MaskedText | None = sent_as("message")
    visibility: Annotated[int, codes.VISIBILITY]
    reason: str | None = sent_as("errorMsgCode")
    is_read: bool = sent_as("hasBeenRead")
    delivery: Annotated[int, codes.DELIVERY] = sent_as("deliveryStatus")
    parameters: dict[str, _SentValue] | None = sent_as("gtNetMessageParamMap")


class _SentAttempt(BaseModel):
    id: int = sent_as("idGtNetMessageAttempt")
    message_id: int = sent_as("idGtNetMessage")
    peer_id: int = sent_as("idGtNet")
    status: Annotated[int, codes.ATTEMPT] = sent_as("attemptStatus")
    tries: int = sent_as("tryCount")
    tried_at: Moment | None = sent_as("lastAttemptTimestamp", default=None)
    error: MaskedText | None = sent_as("lastError", default=None)
    delivered_at: Moment | None = sent_as("sendTimestamp", default=None)


class _SentWindow(BaseModel):
    id: int = sent_as("idGtNetMaintenanceWindow")
    peer_id: int = sent_as("idGtNet")
    message_id: int = sent_as("idGtNetMessage")
    starts_at: Moment = sent_as("fromDateTime")
    ends_at: Moment = sent_as("toDateTime")


class _SentPeriod(BaseModel):
    period: Annotated[int, codes.PERIOD] = sent_as("periodType")
    first_day: date = sent_as("periodStart")
    sent: int = sent_as("entitiesSent")
    updated: int = sent_as("entitiesUpdated")
    in_response: int = sent_as("entitiesInResponse")
    requests: int = sent_as("requestCount")


class _SentPeriods(BaseModel):
    children: list[_SentPeriod]


class _SentLog(BaseModel):
    peer_id: int = sent_as("idGtNet")
    as_supplier: _SentPeriods = sent_as("supplierTotal")
    as_consumer: _SentPeriods = sent_as("consumerTotal")


def features_of(version: Version) -> GtnetFeatures:
    """The mirror has every table, so it cannot tell."""
    return GtnetFeatures(
        attempt_status=version >= WITH_ATTEMPTS,
        maintenance=version >= WITH_MAINTENANCE,
        parameters=True,
        reconnects=True,
        links=False,
    )


def renew(copier: Copier, *, with_attempts: bool) -> None:
    copier.renew(PEERS)
    with copier.store.read() as db:
        peer_ids, keeps_log = json.loads(PEERS_WITH_MESSAGES.read(db)), KEEPS_LOG.read(db)
    _renew_each(copier, "messages", peer_ids, list[_SentPeerMessage], _keep_messages)
    about = peer_message.c
    if with_attempts:
        senders = _peers_with(copier, about.code.in_(RETRIED), about.direction == Direction.SENT)
        _renew_each(copier, "messageattempts", senders, list[_SentAttempt], _keep_attempts)
    if copier.session.version >= WITH_MAINTENANCE:
        announcers = _peers_with(copier, about.code == MessageCode.MAINTENANCE)
        _renew_each(copier, "maintenancewindows", announcers, list[_SentWindow], _keep_windows)
    if keeps_log and peer_ids:
        for kind in (ExchangeKind.LAST_PRICE, ExchangeKind.HISTORICAL_PRICES):
            path, keep = f"gtnetexchangelog/trees?entityKind={kind.name}", partial(_keep_log, kind)
            copier.renew(Resource(path, list[_SentLog], keep, timedelta(hours=1)))


def _renew_each(
    copier: Copier,
    name: str,
    peer_ids: Sequence[int],
    shape: type[Shape],
    keep: Callable[[int, Connection, Shape], None],
) -> None:
    lasts = max(LASTS, LASTS_PER_CALL * len(peer_ids))
    for peer_id in peer_ids:
        resource = Resource(f"gtnet/{name}/{peer_id}", shape, partial(keep, peer_id), lasts)
        copier.renew(resource, FOR_PEERS)


def _peers_with(copier: Copier, *message: ColumnElement[bool]) -> Sequence[int]:
    with copier.store.read() as db:
        return db.scalars(select(peer_message.c.peer_id).where(*message).distinct()).all()


def _keep_peers(db: Connection, sent: _SentNetwork) -> None:
    services = [each for theirs in sent.peers for each in theirs.services]
    replace_rows(db, peer, (row_for(peer, each) for each in sent.peers))
    configs = (row_for(peer_config, p.config, peer_id=p.id) for p in sent.peers if p.config)
    replace_rows(db, peer_config, configs)
    replace_rows(db, service, (row_for(service, each) for each in services))
    replace_rows(db, terms, (row_for(terms, s.terms, service_id=s.id) for s in services if s.terms))
    with_messages = [id_ for id_, count in sent.message_counts.items() if count]
    PEERS_WITH_MESSAGES.write(db, json.dumps(with_messages))
    db.execute(delete(peer_message).where(peer_message.c.peer_id.not_in(with_messages)))
    _drop_orphans(db)


def _keep_messages(peer_id: int, db: Connection, sent: list[_SentPeerMessage]) -> None:
    """Only the parameters that we know by name are kept, which leaves out GT's tokens."""
    is_theirs = peer_message.c.peer_id == peer_id
    given = (
        {"message_id": each.id, "name": name, "value": parameter.value}
        for each in sent
        for name, parameter in (each.parameters or {}).items()
        if name in list(MessageParameter)
    )
    earlier = select(peer_message.c.id).where(is_theirs)
    replace_rows(db, message_parameter, given, message_parameter.c.message_id.in_(earlier))
    replace_rows(db, peer_message, (row_for(peer_message, each) for each in sent), is_theirs)
    _drop_orphans(db)


def _keep_attempts(peer_id: int, db: Connection, sent: list[_SentAttempt]) -> None:
    rows = (row_for(attempt, a, is_delivered=a.status == AttemptStatus.DELIVERED) for a in sent)
    theirs = select(peer_message.c.id).where(peer_message.c.peer_id == peer_id)
    replace_rows(db, attempt, rows, attempt.c.message_id.in_(theirs))


def _keep_windows(peer_id: int, db: Connection, sent: list[_SentWindow]) -> None:
    rows = (row_for(maintenance, each) for each in sent)
    replace_rows(db, maintenance, rows, maintenance.c.peer_id == peer_id)


def _keep_log(kind: ExchangeKind, db: Connection, sent: list[_SentLog]) -> None:
    rows = (
        row_for(exchange_log, sums, peer_id=log.peer_id, kind=kind.value, as_supplier=as_supplier)
        | {"id": None}
        for log in sent
        for as_supplier, periods in ((True, log.as_supplier), (False, log.as_consumer))
        for sums in periods.children
    )
    replace_rows(db, exchange_log, rows, exchange_log.c.kind == kind)


def _drop_orphans(db: Connection) -> None:
    """The mirror enforces no foreign keys."""
    for column in (attempt.c.message_id, maintenance.c.message_id, message_parameter.c.message_id):
        db.execute(delete(column.table).where(column.not_in(select(peer_message.c.id))))


PEERS = Resource("gtnet/gtnetwithmessage", _SentNetwork, _keep_peers, LASTS)
