"""The stored values. All fields of one owner share a JSON object for each security."""

import json
from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from gtdesk.fields.codes import DataType
from gtdesk.fields.definitions import UserField
from gtdesk.store.schema.fields import OF_SECURITY, field_values


def read(
    db: Connection, field: UserField, security_ids: Collection[int] | None = None
) -> dict[int, str]:
    """By security, without the empty ones."""
    query = select(field_values.c.entity_id, field_values.c.json).where(_of_owner(field))
    if security_ids is not None:
        query = query.where(field_values.c.entity_id.in_(security_ids))
    stored = {id_: _parsed(text).get(_key(field)) for id_, text in db.execute(query)}
    return {
        id_: value if isinstance(value, str) else json.dumps(value)
        for id_, value in stored.items()
        if value not in (None, "")
    }


def write(db: Connection, field: UserField, security_id: int, value: str | None) -> None:
    """Changes this field's key alone. Writers take turns, so no other change is lost."""
    this = _of_owner(field) & (field_values.c.entity_id == security_id)
    stored = db.scalar(select(field_values.c.json).where(this))
    values = _parsed(stored or "")
    if value is None:
        values.pop(_key(field), None)
    else:
        is_flag = field.definition.type.data_type is DataType.FLAG
        values[_key(field)] = value == "true" if is_flag else value
    text = json.dumps(values, ensure_ascii=False, separators=(",", ":"))
    if not values:
        db.execute(delete(field_values).where(this))
    elif stored is None:
        row = {"entity": OF_SECURITY, "entity_id": security_id, "json": text}
        db.execute(insert(field_values), {**row, "owner_id": field.definition.owner_id})
    elif text != stored:
        db.execute(update(field_values).where(this), {"json": text})


def forget_security(db: Connection, security_id: int) -> None:
    """Delete a security's values. No foreign key does, and its id may be given out again."""
    db.execute(delete(field_values).filter_by(entity=OF_SECURITY, entity_id=security_id))


def _of_owner(field: UserField) -> ColumnElement[bool]:
    owner_id = field.definition.owner_id
    return (field_values.c.entity == OF_SECURITY) & (field_values.c.owner_id == owner_id)


def _key(field: UserField) -> str:
    return f"f{field.id}"


def _parsed(text: str) -> dict[str, Any]:
    return (json.loads(text) if text else None) or {}
