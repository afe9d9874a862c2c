"""Alerts, which GT keeps as strategies on the nodes of a tree, and what became of them."""

from datetime import date, datetime

from sqlalchemy import Column, TypedColumns, UniqueConstraint

from gtdesk.store.schema.base import Origin, instant, reference, serial, table, text
from gtdesk.store.schema.market import instrument, security
from gtdesk.store.schema.messages import mail
from gtdesk.store.schema.users import client

_NODE_ID = "id_algo_assetclass_security"


class _Node(TypedColumns):
    id = serial(_NODE_ID)
    kind: Column[str] = text("dtype", 1)  # T top, A asset class, S security
    client_id: Column[int] = reference("id_tenant", client.c.id, cascade=True)


node = table("algo_top_asset_security", _Node)


class _NodePart(TypedColumns):
    id: Column[int] = reference(_NODE_ID, node.c.id, cascade=True, primary_key=True)


lower_node = table("algo_assetclass_security", _NodePart)


class _TopNode(_NodePart):
    name: Column[str] = text("name", 40)
    # No foreign key: a watchlist that is deleted or left out of a file has no members to watch.
    watchlist_id: Column[int | None] = Column("id_watchlist")


top_node = table("algo_top", _TopNode)


class _LowerNodePart(TypedColumns):
    id: Column[int] = reference(_NODE_ID, lower_node.c.id, cascade=True, primary_key=True)


class _ClassNode(_LowerNodePart):
    parent_id: Column[int | None] = Column("id_algo_assetclass_parent")


class_node = table("algo_assetclass", _ClassNode)


class _SecurityNode(_LowerNodePart):
    parent_id: Column[int | None] = Column("id_algo_security_parent")  # none if it stands alone
    security_id: Column[int] = reference("id_securitycurrency", security.c.id)


security_node = table("algo_security", _SecurityNode)


class _NodeRule(TypedColumns):
    id = serial("id_algo_rule_strategy")
    node_id: Column[int] = reference(_NODE_ID, node.c.id, cascade=True)
    kind: Column[str] = text("dtype", 1)  # S strategy
    client_id: Column[int] = Column("id_tenant")


node_rule = table("algo_rule_strategy", _NodeRule)


class _Strategy(TypedColumns):
    id: Column[int] = reference(
        "id_algo_rule_strategy", node_rule.c.id, cascade=True, primary_key=True
    )
    kind: Column[int] = Column("algo_strategy_impl")
    config: Column[str | None] = text("strategy_config")  # JSON, for one without parameter rows
    is_activatable: Column[bool] = Column("activatable", default=True)
    is_enabled: Column[bool] = Column("alert_enabled", default=True)


strategy = table("algo_strategy", _Strategy)


class _StrategyParameter(TypedColumns):
    strategy_id: Column[int] = reference(
        "id_algo_rule_strategy", node_rule.c.id, cascade=True, primary_key=True
    )
    name: Column[str] = text("param_name", 32, primary_key=True)
    value: Column[str] = text("param_value", 500)


strategy_parameter = table("algo_rule_strategy_param", _StrategyParameter)


class _LimitsSet(TypedColumns):
    """The day in whose units an alert's price limits are stored."""

    strategy_id: Column[int] = reference(
        "id_algo_strategy", strategy.c.id, cascade=True, primary_key=True
    )
    day: Column[date] = Column("set_on")


limits_set = table("desk_alert_limits", _LimitsSet, origin=Origin.DERIVED)


class _AlertState(TypedColumns):
    client_id: Column[int] = Column("id_tenant")
    strategy_id: Column[int] = reference("id_algo_strategy", strategy.c.id, cascade=True)
    security_id: Column[int] = reference("id_securitycurrency", instrument.c.id, cascade=True)
    fingerprint: Column[str] = text("config_fingerprint", 64)


class _Crossing(_AlertState):
    """On which side of a bound a value was last seen: -1 below, 0 on it, 1 above."""

    id = serial("id_algo_alert_state")
    bound: Column[str] = text("bound_key", 24)
    side: Column[int] = Column("last_side")


crossing = table(
    "algo_alert_state",
    _Crossing,
    UniqueConstraint("client_id", "strategy_id", "security_id", "bound"),
)


class _Evaluation(_AlertState):
    id = serial("id_algo_alert_evaluation_state")
    attempted_at: Column[datetime | None] = instant("last_attempt")
    succeeded_at: Column[datetime | None] = instant("last_success")
    quoted_at: Column[datetime | None] = instant("quote_timestamp")
    attempted_close: Column[datetime | None] = instant("closing_attempt")
    leased_until: Column[datetime | None] = instant("lease_until")
    outcome: Column[str | None] = text("outcome", 20)
    reason: Column[str | None] = text("reason", 1000)


evaluation = table(
    "algo_alert_evaluation_state",
    _Evaluation,
    UniqueConstraint("client_id", "strategy_id", "security_id"),
)


class _Notification(TypedColumns):
    """The rows of GT V0.36 have no day and no status: they were sent at once."""

    id = serial("id_algo_message_alert")
    client_id: Column[int] = Column("id_tenant")
    strategy_id: Column[int] = Column("id_algo_strategy")
    security_id: Column[int | None] = Column("id_security_currency")
    alarm: Column[int | None] = Column("alarm_type")
    direction: Column[int] = Column("signal_direction", default=0)
    tranche: Column[str] = text("tranche_key", 32, default="")
    day: Column[date | None] = Column("alert_day")
    signalled_at: Column[datetime] = instant("alert_time")
    details: Column[str | None] = text("alarm_details")
    context: Column[str | None] = text("context_name", 255)
    security_name: Column[str | None] = text("security_name", 255)
    status: Column[str] = text("delivery_status", 255, default="DELIVERED")
    recipient_id: Column[int | None] = Column("recipient_user_id")
    recipient_email: Column[str | None] = text("recipient_email", 255)
    channels: Column[str | None] = text("delivery_channels", 255)
    in_inbox_at: Column[datetime | None] = instant("internal_completed_at")
    mailed_at: Column[datetime | None] = instant("external_completed_at")
    failures: Column[int] = Column("delivery_attempts", default=0)
    next_attempt_at: Column[datetime | None] = instant("next_attempt_at")
    error: Column[str | None] = text("delivery_error", 1000)


notification = table(
    "algo_message_alert",
    _Notification,
    UniqueConstraint(
        "client_id", "strategy_id", "security_id", "alarm", "direction", "tranche", "day"
    ),
)


class _NotificationMail(TypedColumns):
    """The e-mail of a notification, while the outbox has it."""

    notification_id: Column[int] = reference(
        "notification_id", notification.c.id, cascade=True, primary_key=True
    )
    mail_id: Column[int] = reference("mail_id", mail.c.id, cascade=True)


notification_mail = table("desk_alert_mail", _NotificationMail, origin=Origin.DERIVED)
