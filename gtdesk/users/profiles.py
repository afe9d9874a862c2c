"""Writes users and their roles. A store never loses its last administrator."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, delete, insert, select, update

from gtdesk import clock
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.store.records import records
from gtdesk.store.references import delete_unused
from gtdesk.store.schema.users import client, role, user, user_role
from gtdesk.users.administrators import ADMINISTRATOR_ROLE, SYSTEM_USER_ID, main_administrator
from gtdesk.users.directory import set_email


@dataclass(frozen=True)
class Profile:
    nickname: str
    email: str | None = None
    locale: str = "en-US"
    enabled: bool = True
    client_id: int | None = None
    role_ids: frozenset[int] = frozenset()
    id: int | None = None


_OWN = ("nickname", "email", "locale", "enabled", "client_id")


def all_profiles(db: Connection) -> dict[int, Profile]:
    """Everyone but GT's system user: by id, in the order of their nicknames."""
    roles = defaultdict(set)
    for user_id, role_id in db.execute(select(user_role.c.user_id, user_role.c.role_id)):
        roles[user_id].add(role_id)
    people = select(user.c.id, *user.c[_OWN]).where(user.c.id != SYSTEM_USER_ID)
    return {
        row["id"]: Profile(**row, role_ids=frozenset(roles[row["id"]]))
        for row in records(db, people.order_by(user.c.nickname))
    }


def save_profile(db: Connection, edited: Profile) -> int:
    """Add a user, or change the one with this id."""
    others = all_profiles(db)
    former = None if edited.id is None else others.pop(edited.id, None)
    if edited.id is not None and former is None:
        raise DeskError(_("This user no longer exists."))
    _check(db, edited)
    check_administered(db, [edited, *others.values()])

    values = {key: getattr(edited, key) for key in _OWN if key != "email"}
    if edited.id is None:
        user_id: int = db.scalars(insert(user).values(values).returning(user.c.id)).one()
    else:
        user_id = edited.id
        db.execute(update(user).filter_by(id=user_id).values(values))
    if edited.email != (former and former.email):
        set_email(db, user_id, edited.email or "")
    if former is None or edited.role_ids != former.role_ids:
        _set_roles(db, user_id, edited.role_ids)
    return user_id


def delete_user(db: Connection, user_id: int) -> None:
    others = all_profiles(db)
    if doomed := others.pop(user_id, None):
        if user_id == main_administrator(db).id:
            raise DeskError(
                _("{user} is the main administrator, and cannot be deleted.").format(
                    user=doomed.nickname
                )
            )
        check_administered(db, list(others.values()))
        delete_unused(db, user, user_id, doomed.nickname)


def _check(db: Connection, edited: Profile) -> None:
    if db.scalar(select(user.c.id).filter_by(nickname=edited.nickname)) not in (None, edited.id):
        raise DeskError(_("There is a user named {name} already.").format(name=edited.nickname))
    if not edited.role_ids:
        raise DeskError(_("A user needs at least one role."))
    if edited.client_id and db.scalar(select(client.c.id).filter_by(id=edited.client_id)) is None:
        raise DeskError(_("This client no longer exists."))


def check_administered(db: Connection, remaining: Iterable[Profile]) -> None:
    administrators = db.scalar(select(role.c.id).filter_by(name=ADMINISTRATOR_ROLE))
    if not any(each.enabled and administrators in each.role_ids for each in remaining):
        raise DeskError(_("At least one enabled user must be an administrator."))


def _set_roles(db: Connection, user_id: int, role_ids: frozenset[int]) -> None:
    db.execute(delete(user_role).filter_by(user_id=user_id))
    db.execute(insert(user_role), [{"user_id": user_id, "role_id": each} for each in role_ids])
    db.execute(update(user).filter_by(id=user_id).values(roles_changed_at=clock.now()))
