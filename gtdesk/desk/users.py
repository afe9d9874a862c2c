"""Lists and edits users and their roles."""

from collections.abc import Iterable
from dataclasses import dataclass

from gtdesk.desk import gateway
from gtdesk.desk.desk import Desk
from gtdesk.desk.gateway import Seen
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.messages import inbox
from gtdesk.queue.entities import CLIENT
from gtdesk.users import directory, profiles
from gtdesk.users.profiles import Profile


@dataclass(frozen=True)
class UserRow:
    id: int
    profile: Profile
    client: str | None
    roles: str


def user_rows(desk: Desk) -> list[UserRow]:
    with desk.store.read() as db:
        clients, titles = CLIENT.names(db), directory.role_titles(db)
        return [
            UserRow(
                id_,
                profile,
                clients.get(profile.client_id or 0),
                ", ".join(titles[role_id] for role_id in sorted(profile.role_ids)),
            )
            for id_, profile in sorted(profiles.all_profiles(db).items())
        ]


def role_titles(desk: Desk) -> dict[int, str]:
    with desk.store.read() as db:
        return directory.role_titles(db)


def save(desk: Desk, edited: Profile, *, seen: Seen[Profile | None] | None = None) -> int:
    label = N_("New user") if edited.id is None else N_("Edit user")
    with gateway.change(desk, label, edited.nickname) as db:
        if seen and edited.id:
            seen.check(profiles.all_profiles(db).get(edited.id))
        return profiles.save_profile(db, edited)


def delete(desk: Desk, rows: Iterable[UserRow]) -> None:
    with gateway.change(desk, N_("Delete user")) as db:
        for row in rows:
            profiles.delete_user(db, row.id)
            # No key ties messages to users, and a later user could be given this id.
            if inbox.has_messages(db, row.id):
                raise DeskError(
                    _("{user} has sent or received messages. Disable this user instead.").format(
                        user=row.profile.nickname
                    )
                )
