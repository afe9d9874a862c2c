"""The clients' keys, the limits on requests, and what has been used."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from gtdesk.desk import gateway
from gtdesk.desk.desk import Desk
from gtdesk.desk.gateway import Seen
from gtdesk.errors import DeskError
from gtdesk.fields import keys, limits
from gtdesk.fields.keys import ModelKey
from gtdesk.i18n import N_, _
from gtdesk.queue.entities import CLIENT
from gtdesk.users import profiles


@dataclass(frozen=True)
class KeyUse:
    key: ModelKey
    client: str
    used: int  # today


@dataclass(frozen=True)
class KeyRow(KeyUse):
    is_entered: bool  # on this computer
    is_allowed: bool  # its provider, by the setting


@dataclass(frozen=True)
class UserUse:
    id: int
    name: str
    client: str
    used: int  # today
    limit: int


def key_rows(desk: Desk) -> list[KeyRow]:
    with desk.store.read() as db:
        uses, allowed = _key_uses(db), keys.allowed_providers(db)
    return [
        KeyRow(
            use.key,
            use.client,
            use.used,
            is_entered=use.key.token(desk.name) is not None,
            is_allowed=use.key.provider.name in allowed,
        )
        for use in uses
    ]


def user_uses(desk: Desk) -> list[UserUse]:
    """Today's requests and the limit of each user whose client has a key."""
    with desk.store.read() as db:
        return _user_uses(db)


def todays_use(desk: Desk) -> tuple[list[UserUse], list[KeyUse]]:
    with desk.store.read() as db:
        active = [
            use for use in _key_uses(db) if use.used or (use.key.active and use.key.is_set_up)
        ]
        return _user_uses(db), active


def save_key(
    desk: Desk, key: ModelKey, token: str | None, *, seen: Seen[ModelKey | None] | None = None
) -> int:
    """Without `token`, the key that is in the keyring or the environment stays in use."""
    token = token and token.strip()
    if token and not (token.isascii() and token.isprintable()):
        raise DeskError(_("The key contains characters that are not allowed."))
    with desk.store.read() as db:
        keys.check(db, key)
        before = next((each for each in keys.listed(db) if each.id == key.id), None)
    is_same_secret = before is not None and before.is_set_up and before.secret == key.secret
    if token:
        key.secret.write(desk.name, token)
    elif not is_same_secret:
        key.secret.forget(desk.name)  # a leftover from before an import is someone else's
    label = N_("New key") if before is None else N_("Edit key")
    with gateway.change(desk, label, is_final=bool(token)) as db:
        if seen and key.id:
            seen.check(next((each for each in keys.listed(db) if each.id == key.id), None))
        key_id = keys.save(db, replace(key, is_set_up=True))
    if before is not None and before.secret != key.secret:
        before.secret.forget(desk.name)
    return key_id


def delete_keys(desk: Desk, doomed: Collection[ModelKey]) -> None:
    with gateway.change(desk, N_("Delete key")) as db:
        for key in doomed:
            keys.remove(db, key.id)
    keys.forget(doomed, desk.name)


def set_user_limit(desk: Desk, user_id: int, most: int, *, seen: Seen[int] | None = None) -> None:
    with gateway.change(desk, N_("Change limit")) as db:
        if seen:
            seen.check(limits.user_limit(db, user_id))
        limits.set_user_limit(db, user_id, most)


def _key_uses(db: Connection) -> list[KeyUse]:
    names = CLIENT.names(db)
    return [
        KeyUse(key, names[key.client_id], limits.used_by_key(db, key.id)) for key in keys.listed(db)
    ]


def _user_uses(db: Connection) -> list[UserUse]:
    names, with_key = CLIENT.names(db), {key.client_id for key in keys.listed(db)}
    return [
        UserUse(
            id=id_,
            name=each.nickname,
            client=names[each.client_id],
            used=limits.used_by_user(db, id_),
            limit=limits.user_limit(db, id_),
        )
        for id_, each in profiles.all_profiles(db).items()
        if each.client_id in with_key
    ]
