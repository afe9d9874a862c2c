"""Registrations that were never confirmed."""

from datetime import datetime

from sqlalchemy import Connection, bindparam, delete, select

from gtdesk.store.schema.users import user, verification_token

_IS_EXPIRED = user.c.client_id.is_(None) & user.c.id.in_(
    select(verification_token.c.user_id).where(verification_token.c.expires_at < bindparam("now"))
)


def delete_expired(db: Connection, now: datetime) -> int:
    """Delete users without a client whose token has expired. Tokens and roles go with them."""
    return db.execute(delete(user).where(_IS_EXPIRED), {"now": now}).rowcount
