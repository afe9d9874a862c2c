"""The users and their roles."""

from collections.abc import Hashable
from operator import attrgetter

from gtdesk.desk import owners, users
from gtdesk.desk.gateway import Seen
from gtdesk.desk.users import UserRow
from gtdesk.gui.forms import ChoiceField, FlagField, SetField, TextField
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Column, Listed, Shape
from gtdesk.gui.widgets.list_editor import ListEditor, ListSpec, ask_and_save
from gtdesk.i18n import LANGUAGES, N_, _, counted
from gtdesk.users.administrators import LOCALES
from gtdesk.users.profiles import Profile

USERS = ListSpec[UserRow](
    name="users",
    title=N_("Users"),
    shape=Shape(
        [
            Column("name", N_("Name"), attrgetter("profile.nickname"), width=130),
            Column("email", N_("E-mail address"), attrgetter("profile.email"), width=180),
            Column("client", N_("Client"), attrgetter("client"), width=140),
            Column("roles", N_("Roles"), attrgetter("roles"), stretches=True),
            Column("locale", N_("Language"), attrgetter("profile.locale"), hidden=True),
            Column("enabled", N_("Enabled"), attrgetter("profile.enabled"), width=80),
        ],
        key=attrgetter("id"),
    ),
    order=("name", False),
    new=N_("New user…"),
    empty=(N_("No users"), ""),
    delete=users.delete,
    delete_question=lambda n: counted("Delete {n} user?", "Delete {n} users?", n),
    delete_detail=N_(
        "The user’s message settings, access tokens, fields and log of language-model requests go"
        " too. One who has messages is not deleted."
    ),
)


class UsersView(ListEditor[UserRow]):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live, USERS, Listed(users.user_rows), self._ask)

    async def _ask(self, row: UserRow | None) -> Hashable:
        old = row.profile if row else Profile("")
        clients = [
            (each.id, each.client.name) for each in await self._live.call(owners.client_rows)
        ]
        titles = await self._live.call(users.role_titles)
        locales = [
            (each, f"{LANGUAGES.get(each[:2], each)} ({each})")
            for each in dict.fromkeys((*LOCALES.values(), old.locale))
        ]

        name = TextField(_("Name"), old.nickname, limit=30)
        email = TextField(_("E-mail address"), old.email, optional=True)
        locale = ChoiceField(_("Language of messages"), locales, old.locale)
        client = ChoiceField(_("Client"), [(None, ""), *clients], old.client_id, optional=True)
        client.explanation = _("The user is told of what concerns this client.")
        roles = SetField(_("Roles"), titles.items(), old.role_ids)
        enabled = FlagField(_("Enabled"), old.enabled)

        seen = Seen[Profile | None](old)

        async def save() -> int:
            edited = Profile(
                name.value,
                email.entered,
                locale.value,
                enabled.value,
                client.entered,
                roles.value,
                old.id,
            )
            return await self._live.call(users.save, edited, seen=seen)

        fields = (name, email, locale, client, roles, enabled)
        return await ask_and_save(
            self._live, _("Edit user") if row else _("New user"), fields, save
        )
