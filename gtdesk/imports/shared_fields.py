"""From V0.40 on, GT keeps the values of a shared field apart. Here they become their owner's."""

import json
from collections import defaultdict
from typing import Any

from sqlalchemy import Column, Connection, Integer, MetaData, Table, func, insert, select, update

from gtdesk.fields.codes import DataType
from gtdesk.store.records import records
from gtdesk.store.schema.base import PlainText
from gtdesk.store.schema.fields import field, field_values
from gtdesk.store.schema.users import user

_staged = MetaData()
_shared = Table(
    "udf_data_shared",
    _staged,
    Column("id_udf_metadata", Integer, key="field_id", nullable=False),
    Column("id_entity", Integer, key="entity_id", nullable=False),
    Column("entity", PlainText, nullable=False),
    Column("field_value", PlainText, key="value", nullable=False),
)
_subscription = Table(
    "udf_metadata_subscription",
    _staged,
    Column("id_udf_metadata", Integer, key="field_id", nullable=False),
    Column("id_user", Integer, key="user_id", nullable=False),
)

TABLES: dict[str, Table[Any]] = dict(_staged.tables)  # only a staging file has them


def create_tables(db: Connection) -> None:
    _staged.create_all(db)


def give_to_owners(db: Connection) -> tuple[int, int]:
    """Returns how many values were kept, and how many were lost for want of an owner.

    A field that its owner has left goes to the first user who subscribes to it.
    """
    heir = select(func.min(_subscription.c.user_id)).where(
        _subscription.c.field_id == field.c.id, _subscription.c.user_id.in_(select(user.c.id))
    )
    db.execute(
        update(field).where(field.c.owner_id.is_(None)).values(owner_id=heir.scalar_subquery())
    )
    added: dict[tuple[str, int, int], dict[str, object]] = defaultdict(dict)
    lost = 0
    values = select(*_shared.c, field.c.owner_id, field.c.data_type).outerjoin(
        field, field.c.id == _shared.c.field_id
    )
    for row in records(db, values):
        if row["owner_id"] is None:
            lost += 1
        else:
            typed = row["value"] == "true" if row["data_type"] == DataType.FLAG else row["value"]
            added[row["entity"], row["entity_id"], row["owner_id"]][f"f{row['field_id']}"] = typed
    for (entity, entity_id, owner_id), more in added.items():
        key = {"entity": entity, "entity_id": entity_id, "owner_id": owner_id}
        own = json.loads(db.scalar(select(field_values.c.json).filter_by(**key)) or "{}") or {}
        text = json.dumps(own | more, ensure_ascii=False, separators=(",", ":"))
        db.execute(insert(field_values).prefix_with("OR REPLACE"), key | {"json": text})
    return sum(map(len, added.values())), lost
