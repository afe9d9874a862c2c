"""The clients' access to language models, the requests made, and the limits on them."""

from datetime import date, datetime

from sqlalchemy import Column, Index, TypedColumns, UniqueConstraint

from gtdesk.store.schema.base import Origin, instant, reference, serial, table, text
from gtdesk.store.schema.users import client, user

MODEL_REQUESTS = "AIRequest"


class _ModelKey(TypedColumns):
    """Without the key itself, which lives in the keyring."""

    id = serial("id_tenant_ai_provider")
    client_id: Column[int] = reference("id_tenant", client.c.id, cascade=True)
    provider: Column[str] = text("provider", 20)
    model: Column[str | None] = text("model", 64)
    priority: Column[int] = Column(default=1)
    active: Column[bool] = Column(default=True)
    daily_limit: Column[int | None] = Column("daily_request_limit")


model_key = table("tenant_ai_provider", _ModelKey, UniqueConstraint("client_id", "provider"))


class _KeySetUp(TypedColumns):
    """A key that was set up in the desk. One that only an import brought has no such row."""

    key_id: Column[int] = reference("key_id", model_key.c.id, cascade=True, primary_key=True)
    address: Column[str | None] = text("address")
    reasons: Column[bool] = Column(default=False)


key_set_up = table("desk_model_key", _KeySetUp, origin=Origin.DERIVED)


class _ModelRequest(TypedColumns):
    id = serial("id_ai_request_log")
    user_id: Column[int] = reference("id_user", user.c.id, cascade=True)
    key_id: Column[int | None] = Column("id_tenant_ai_provider")
    key_source: Column[int] = Column(default=1)  # 1 a client's key, 2 the instance's
    sent_at: Column[datetime] = instant("request_time")
    purpose: Column[int]
    provider: Column[str] = text("provider", 20)
    model: Column[str] = text("model", 64)
    status: Column[int]
    input_tokens: Column[int | None]
    output_tokens: Column[int | None]


model_request = table("ai_request_log", _ModelRequest, Index("ix_model_request_sent", "sent_at"))


class _TaskRequest(TypedColumns):
    request_id: Column[int] = reference(
        "request_id", model_request.c.id, cascade=True, primary_key=True
    )
    task_id: Column[int]


task_request = table(
    "desk_task_request",
    _TaskRequest,
    Index("ix_task_request_task", "task_id"),
    origin=Origin.DERIVED,
)


class _Limit(TypedColumns):
    """A limit for one user, for a role or, with neither, for everyone."""

    id = serial("id_entity_limit")
    subject: Column[str] = text("entity_name", 40)
    role_id: Column[int | None] = Column("id_role")
    user_id: Column[int | None] = Column("id_user")
    most: Column[int] = Column("limit_value")
    valid_until: Column[date | None]


limit = table("entity_limit", _Limit)
