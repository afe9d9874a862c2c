"""What tells a store from every other, wherever its file or database is moved."""

import json
import uuid

from sqlalchemy import Connection, delete, insert, select

from gtdesk.store.schema.settings import desk_setting

_KEY = "desk.store.identity"


def identity_of(db: Connection) -> str | None:
    stored = db.scalar(select(desk_setting.c.json).where(desk_setting.c.name == _KEY))
    return None if stored is None else str(json.loads(stored))


def set_identity(db: Connection, identity: str | None = None) -> None:
    """Give the store `identity`, or else a new one."""
    db.execute(delete(desk_setting).where(desk_setting.c.name == _KEY))
    db.execute(
        insert(desk_setting).values(name=_KEY, json=json.dumps(identity or str(uuid.uuid4())))
    )
