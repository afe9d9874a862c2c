"""The clients' keys for language models, above the users' daily limits."""

from collections.abc import Hashable
from dataclasses import replace
from operator import attrgetter

from PySide6.QtWidgets import QWidget

from gtdesk.desk import field_trials, language_models, tasks
from gtdesk.desk.gateway import Seen
from gtdesk.desk.language_models import KeyRow, UserUse
from gtdesk.errors import DeskError
from gtdesk.fields.keys import ModelKey
from gtdesk.fields.providers import ANTHROPIC, PROVIDERS
from gtdesk.generated.titled_table import Ui_TitledTable
from gtdesk.gui import dialogs
from gtdesk.gui.data.details import ListWithDetails
from gtdesk.gui.fields.trials import watched
from gtdesk.gui.fields.use import against
from gtdesk.gui.forms import ChoiceField, FlagField, IntegerField, TextField
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Badge, Column, DataTable, Listed, Shape
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import ActionButton
from gtdesk.gui.widgets.list_editor import ListEditor, ListSpec, ask_and_save
from gtdesk.i18n import N_, _, counted
from gtdesk.queue.entities import CLIENT

MODEL_LENGTH = 64


def _status(row: KeyRow) -> tuple[str, Badge]:
    if not row.key.active:
        return _("Switched off"), Badge("pause-circle", Tone.MUTED)
    if not row.is_allowed:
        return _("Barred in Settings"), Badge("cancel", Tone.WARNING)
    if not row.is_entered:
        return _("Key not entered"), Badge("key-alert", Tone.WARNING)
    if row.key.daily_limit is not None and row.used >= row.key.daily_limit:
        return _("At its limit"), Badge("speedometer", Tone.WARNING)
    return _("Ready"), Badge("check-circle", Tone.GOOD)


KEYS = ListSpec[KeyRow](
    name="model-keys",
    title=N_("Language-model keys"),
    shape=Shape(
        [
            Column("client", N_("Client"), attrgetter("client"), width=140),
            Column("order", N_("Rank"), attrgetter("key.priority"), width=70, numeric=True),
            Column("provider", N_("Provider"), attrgetter("key.title"), width=170),
            Column("model", N_("Model"), attrgetter("key.used_model"), stretches=True),
            Column("address", N_("Address"), attrgetter("key.used_address"), hidden=True),
            Column(
                "status",
                N_("Status"),
                lambda row: _status(row)[0],
                width=160,
                badge=lambda row: _status(row)[1],
            ),
            Column(
                "used",
                N_("Requests today"),
                attrgetter("used"),
                text=lambda row: against(row.used, row.key.daily_limit),
                width=130,
                numeric=True,
            ),
        ],
        key=attrgetter("key.id"),
    ),
    new=N_("New key…"),
    empty=(
        N_("No language-model keys"),
        N_("Add one to let a model propose values for fields. Without one, nothing is sent."),
    ),
    delete=lambda desk, rows: language_models.delete_keys(desk, [row.key for row in rows]),
    delete_question=lambda n: counted("Delete {n} key?", "Delete {n} keys?", n),
    delete_detail=N_("It is removed from this computer’s keyring too."),
)

USER_LIMITS = Shape[UserUse](
    [
        Column("user", N_("User"), attrgetter("name"), width=200),
        Column("client", N_("Client"), attrgetter("client"), stretches=True),
        Column("used", N_("Requests today"), attrgetter("used"), width=150, numeric=True),
        Column("limit", N_("Daily limit"), attrgetter("limit"), width=130, numeric=True),
    ],
    key=attrgetter("id"),
)


class KeysView(ListWithDetails[KeyRow]):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(ListEditor(live, KEYS, Listed(language_models.key_rows), self._ask))
        self._live = live
        self.test_action = self.owners.table.add_row_action(
            _("Test key"), self._test, when=lambda rows: len(rows) == 1, icon="connection"
        )
        self.owners.add_button(self.test_action)
        self.limits = UserLimits(live)
        self.ui.tabs.addTab(self.limits, _("Limits of users"))

    async def _test(self, rows: list[KeyRow]) -> None:
        key = rows[0].key
        await watched(
            self,
            _("Asking the model…"),
            lambda watch: self._live.call(field_trials.try_key, key, watch),
        )
        await dialogs.tell(self, _("The key works: {model} answered.").format(model=key.used_model))

    async def _ask(self, row: KeyRow | None) -> Hashable:
        clients = (await self._live.call(tasks.object_names, [CLIENT]))[CLIENT]
        if not clients:
            raise DeskError(_("A key belongs to a client. Add one under Data > Clients."))
        old = row.key if row else ModelKey(client_id=next(iter(clients)), provider=ANTHROPIC)
        providers = [
            (each, _(each.title)) for each in dict.fromkeys([*PROVIDERS.values(), old.provider])
        ]

        client = ChoiceField(_("Client"), clients.items(), old.client_id)
        provider = ChoiceField(_("Provider"), providers, old.provider)
        token = TextField(_("Key"), optional=True, secret=True)
        token.hint = _("Unchanged") if row and row.is_entered else ""
        token.explanation = _("Kept in the keyring. For Ollama, enter any text.")
        model = TextField(_("Model"), old.model, optional=True, limit=MODEL_LENGTH)
        reasons = FlagField(_("Reasoning model"), old.reasons)
        reasons.explanation = _("Allows 4,000 output tokens instead of 1,000.")
        address = TextField(_("Address"), old.address, optional=True)
        address.explanation = _("For another host, the key must be entered again.")
        order = IntegerField(_("Rank"), old.priority)
        order.explanation = _("The client’s keys are tried from the lowest number up.")
        limit = IntegerField(_("Requests a day"), old.daily_limit, optional=True)
        limit.hint = _("No limit")
        active = FlagField(_("Active"), old.active)

        def show_defaults() -> None:
            model.hint, address.hint = provider.value.default_model, provider.value.address

        show_defaults()
        provider.changed.connect(show_defaults)
        provider.changed.connect(lambda: reasons.box.setChecked(provider.value.reasons))
        for fixed in (client, provider):
            fixed.widget.setEnabled(row is None)

        seen = Seen(row.key if row else None)

        async def save() -> int:
            edited = replace(
                old,
                client_id=client.value,
                provider=provider.value,
                model=model.entered,
                reasons=reasons.value,
                address=address.entered,
                priority=order.value,
                daily_limit=limit.entered,
                active=active.value,
            )
            return await self._live.call(language_models.save_key, edited, token.entered, seen=seen)

        entries = (client, provider, token, model, reasons, address, order, limit, active)
        return await ask_and_save(self._live, _("Edit key") if row else _("New key"), entries, save)


class UserLimits(QWidget):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self._live = live
        self.ui = Ui_TitledTable()
        self.ui.setupUi(self)
        self.ui.heading.setText(_("Over all keys, counted by UTC day"))
        source = Listed(language_models.user_uses)
        self.table = DataTable(live, "model-limits", _("Limits of users"), USER_LIMITS, source)
        self.table.when_empty = lambda: self.table.placeholder.say(
            _("No users"), _("The users of a client appear here once it has a key.")
        )
        self.ui.table_area.addWidget(self.table)
        self.change_action = self.table.add_row_action(
            _("Change limit…"),
            self._change,
            when=lambda rows: len(rows) == 1,
            icon="pencil-outline",
        )
        self.table.doubleClicked.connect(lambda: self.change_action.trigger())
        self.ui.tools.addWidget(ActionButton(self.change_action))

    async def _change(self, rows: list[UserUse]) -> None:
        (use,) = rows
        limit = IntegerField(_("Requests a day"), use.limit)
        seen = Seen(use.limit)
        await ask_and_save(
            self._live,
            _("Change limit"),
            [limit],
            lambda: self._live.call(language_models.set_user_limit, use.id, limit.value, seen=seen),
            use.name,
        )
