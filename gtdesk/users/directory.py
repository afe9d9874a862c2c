"""Finds users, and keeps their e-mail addresses."""

from sqlalchemy import Connection, func, select, update

from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.store.records import records
from gtdesk.store.schema.users import role, user
from gtdesk.users.addresses import check_address
from gtdesk.users.administrators import SYSTEM_USER_ID, USERS, User, main_administrator
from gtdesk.users.settings import MAIN_ADMINISTRATOR_EMAIL

_ROLE_TITLES = {
    "ROLE_ADMIN": N_("Administrators"),
    "ROLE_ALLEDIT": N_("Privileged users"),
    "ROLE_USER": N_("Users without limits"),
    "ROLE_LIMITEDIT": N_("Users with limits"),
}
_PEOPLE = USERS.where(user.c.id != SYSTEM_USER_ID)


def all_users(db: Connection) -> list[User]:
    """Everyone but GT's system user."""
    return [User(**row) for row in records(db, _PEOPLE)]


def enabled_users(db: Connection) -> list[User]:
    return [User(**row) for row in records(db, _PEOPLE.where(user.c.enabled))]


def users_of_client(db: Connection, client_id: int) -> list[User]:
    """The users who get the messages about this client. There may be none."""
    return [User(**row) for row in records(db, _PEOPLE.where(user.c.client_id == client_id))]


def client_of(db: Connection, user_id: int) -> int | None:
    return db.scalar(select(user.c.client_id).filter_by(id=user_id))


def find_user(db: Connection, user_id: int) -> User | None:
    return next((User(**row) for row in records(db, _PEOPLE.where(user.c.id == user_id))), None)


def user_with(db: Connection, user_id: int) -> User:
    """Like `find_user`, with the address at which the main administrator is reached."""
    administrator = main_administrator(db)
    found = administrator if user_id == administrator.id else find_user(db, user_id)
    if found is None:
        raise DeskError(_("There is no user {id}.").format(id=user_id))
    return found


def role_titles(db: Connection) -> dict[int, str]:
    """By id, what the members of each role are called."""
    roles = db.execute(select(role.c.id, role.c.name).order_by(role.c.id))
    return {id_: _(_ROLE_TITLES.get(name, name)) for id_, name in roles}


def set_email(db: Connection, user_id: int, address: str) -> None:
    """An empty address removes it. The main administrator stays the same person."""
    check_address(address)
    same_address = (func.lower(user.c.email) == address.lower()) & (user.c.id != user_id)
    if address and (owner := db.scalar(select(user.c.nickname).where(same_address))):
        raise DeskError(_("This address belongs to {user}.").format(user=owner))
    if MAIN_ADMINISTRATOR_EMAIL.read(db) and main_administrator(db).id == user_id:
        MAIN_ADMINISTRATOR_EMAIL.write(db, address)
    db.execute(update(user).where(user.c.id == user_id).values(email=address or None))
