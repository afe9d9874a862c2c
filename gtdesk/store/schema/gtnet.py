"""GTNet's instances, their settings for each kind of data, and what they exchange.

GT's token columns are left out on purpose: no import can bring them and no view can select them.
"""

from datetime import date, datetime

from sqlalchemy import Column, Index, TypedColumns, UniqueConstraint

from gtdesk import clock
from gtdesk.store.schema.base import Origin, instant, reference, serial, table, text
from gtdesk.store.schema.market import instrument


class _Peer(TypedColumns):
    """An instance of the network. One of the rows is our own."""

    id = serial("id_gt_net")
    address: Column[str] = text("domain_remote_name", 128, unique=True)
    time_zone: Column[str] = text("time_zone", 50, default="UTC")
    may_be_listed: Column[bool] = Column("spread_capability", default=False)
    daily_limit: Column[int | None] = Column("daily_req_limit")
    admits_strangers: Column[bool] = Column("allow_server_creation", default=False)
    is_busy: Column[bool] = Column("server_busy", default=False)
    status: Column[int] = Column("server_online", default=0)
    changed_at: Column[datetime | None] = instant("last_modified_time", default=clock.now)
    closes_on: Column[date | None] = Column("close_start_date")


peer = table("gt_net", _Peer)


class _PeerConfig(TypedColumns):
    peer_id: Column[int] = reference("id_gt_net", peer.c.id, cascade=True, primary_key=True)
    handshake_at: Column[datetime | None] = instant("handshake_timestamp")
    reconnect_asked_at: Column[datetime | None] = instant("reconnect_requested_time")
    timeout: Column[int | None] = Column("connection_timeout")
    synced_at: Column[datetime | None] = instant("supplier_last_update")
    violations: Column[int] = Column("request_violation_count", default=0)
    counted_on: Column[date | None] = Column("daily_req_limit_date")
    requests_received: Column[int | None] = Column("daily_req_limit_count")
    requests_sent: Column[int | None] = Column("daily_req_limit_remote_count")


peer_config = table("gt_net_config", _PeerConfig)


class _PeerLink(TypedColumns):
    """The tokens, and what the administrator allows a peer. An import empties it."""

    peer_id: Column[int] = reference("peer_id", peer.c.id, cascade=True, primary_key=True)
    may_shake_hands: Column[bool] = Column(default=False)
    allows_http: Column[bool] = Column(default=False)
    their_token: Column[str | None] = text("their_token")  # what we present
    issued_digest: Column[str | None] = text("issued_digest")  # of what they must present
    former_digest: Column[str | None] = text("former_digest")
    former_until: Column[datetime | None] = instant("former_until")


peer_link = table("desk_gtnet_link", _PeerLink, origin=Origin.DERIVED)


class _Service(TypedColumns):
    """What an instance publishes about one kind of data."""

    id = serial("id_gt_net_entity")
    peer_id: Column[int] = reference("id_gt_net", peer.c.id, cascade=True)
    kind: Column[int] = Column("entity_kind")
    state: Column[int] = Column("server_state", default=0)
    accepts: Column[int] = Column("accept_request", default=0)
    limit: Column[int] = Column("max_limit", default=300)


service = table("gt_net_entity", _Service, UniqueConstraint("peer_id", "kind"))


class _Terms(TypedColumns):
    """What we have decided about a peer's service. A peer cannot change it by publishing."""

    service_id: Column[int] = reference(
        "id_gt_net_entity", service.c.id, cascade=True, primary_key=True
    )
    is_granted: Column[bool] = Column("exchange", default=False)
    priority: Column[int] = Column("consumer_usage", default=10)
    supplier_log: Column[int] = Column(default=1)
    consumer_log: Column[int] = Column(default=1)


terms = table("gt_net_config_entity", _Terms)


class _Offer(TypedColumns):
    """A peer can supply one kind of data for one of our instruments."""

    id = serial("id_gt_net_supplier_detail")
    peer_id: Column[int] = reference("id_gt_net", peer.c.id, cascade=True)
    instrument_id: Column[int | None] = reference("id_entity", instrument.c.id, cascade=True)
    kind: Column[int] = Column("entity_kind")


offer = table("gt_net_supplier_detail", _Offer, Index("ix_gtnet_offer", "instrument_id"))


class _HistoryOffer(TypedColumns):
    offer_id: Column[int] = reference(
        "id_gt_net_supplier_detail", offer.c.id, cascade=True, primary_key=True
    )
    failures: Column[int] = Column("retry_history_load", default=0)
    first_day: Column[date | None] = Column("history_min_date")
    last_day: Column[date | None] = Column("history_max_date")
    ohl_percent: Column[float | None] = Column("ohl_percentage")


history_offer = table("gt_net_supplier_detail_hist", _HistoryOffer)


class _QuoteOffer(TypedColumns):
    offer_id: Column[int] = reference(
        "id_gt_net_supplier_detail", offer.c.id, cascade=True, primary_key=True
    )
    failures: Column[int] = Column("retry_intra_load", default=0)
    quoted_at: Column[datetime | None] = instant("s_timestamp")


quote_offer = table("gt_net_supplier_detail_last", _QuoteOffer)


class _ExchangeLog(TypedColumns):
    """One exchange with a peer, or the sums of a period."""

    id = serial("id_gt_net_exchange_log")
    peer_id: Column[int] = reference("id_gt_net", peer.c.id, cascade=True)
    kind: Column[int] = Column("entity_kind")
    as_supplier: Column[bool] = Column("log_as_supplier")
    period: Column[int] = Column("period_type")
    first_day: Column[date] = Column("period_start")
    at: Column[datetime] = instant("timestamp", default=clock.now)
    sent: Column[int] = Column("entities_sent", default=0)
    updated: Column[int] = Column("entities_updated", default=0)
    in_response: Column[int] = Column("entities_in_response", default=0)
    requests: Column[int] = Column("request_count", default=1)


exchange_log = table("gt_net_exchange_log", _ExchangeLog)
