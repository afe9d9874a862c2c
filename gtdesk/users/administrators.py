"""Who administers a store."""

from dataclasses import dataclass, replace

from sqlalchemy import Connection, func, insert, select, update

from gtdesk.i18n import language
from gtdesk.store.bulk import advance_sequence
from gtdesk.store.records import records
from gtdesk.store.schema.users import role, user, user_role
from gtdesk.users.settings import MAIN_ADMINISTRATOR_EMAIL

SYSTEM_USER_ID = 0
ADMINISTRATOR_ROLE = "ROLE_ADMIN"
ROLES = (ADMINISTRATOR_ROLE, "ROLE_ALLEDIT", "ROLE_USER", "ROLE_LIMITEDIT")
LOCALES = {"en": "en-US", "de": "de-DE"}  # a user's, for each language of messages


@dataclass(frozen=True)
class User:
    id: int
    nickname: str
    email: str | None
    locale: str


USERS = select(user.c.id, user.c.nickname, user.c.email, user.c.locale).order_by(user.c.id)


def main_administrator(db: Connection) -> User:
    """The user named in the settings, else the first administrator, of whom there is always one."""
    email = MAIN_ADMINISTRATOR_EMAIL.read(db).lower()
    chosen = records(db, USERS.where(func.lower(user.c.email) == email)) if email else []
    found = User(**(chosen or records(db, _ADMINISTRATORS.limit(1)))[0])
    return replace(found, email=found.email or email or None)


def is_administrator(db: Connection, user_id: int) -> bool:
    has_role = db.execute(_ADMINISTRATORS.where(user.c.id == user_id)).first() is not None
    return has_role or user_id == main_administrator(db).id


def give_client(db: Connection, client_id: int) -> None:
    """Make this the main administrator's client, unless they have one."""
    theirs = update(user).filter_by(id=main_administrator(db).id, client_id=None)
    db.execute(theirs.values(client_id=client_id))


def release_client(db: Connection, client_id: int) -> None:
    """Take this client from the main administrator, so that it can be deleted."""
    theirs = update(user).filter_by(id=main_administrator(db).id, client_id=client_id)
    db.execute(theirs.values(client_id=None))


def ensure_administrator(db: Connection) -> None:
    """Add GT's roles, its system user and an administrator, as far as they are missing."""
    for name in ROLES:
        if db.scalar(select(role.c.id).where(role.c.name == name)) is None:
            db.execute(insert(role).values(name=name))
    if db.scalar(select(user.c.id).where(user.c.id == SYSTEM_USER_ID)) is None:
        nickname = _free_nickname(db, "System")
        db.execute(insert(user).values(id=SYSTEM_USER_ID, nickname=nickname, enabled=False))
        advance_sequence(db, user)
    if db.execute(_ADMINISTRATORS).first() is None:
        nickname = _free_nickname(db, "Administrator")
        added = insert(user).values(nickname=nickname, locale=LOCALES[language()])
        user_id = db.scalar(added.returning(user.c.id))
        role_id = db.scalar(select(role.c.id).where(role.c.name == ADMINISTRATOR_ROLE))
        db.execute(insert(user_role).values(user_id=user_id, role_id=role_id))


_ADMINISTRATORS = (
    USERS.join(user_role, user_role.c.user_id == user.c.id)
    .join(role)
    .where(role.c.name == ADMINISTRATOR_ROLE, user.c.id != SYSTEM_USER_ID)
)


def _free_nickname(db: Connection, wanted: str) -> str:
    taken = set(db.scalars(select(user.c.nickname)))
    candidates = (wanted, *(f"{wanted} {number}" for number in range(2, len(taken) + 2)))
    return next(name for name in candidates if name not in taken)
