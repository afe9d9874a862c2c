"""Asks for an installation's kind and address, tests each step of the way, and saves it."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QCommandLinkButton, QDialogButtonBox

from gtdesk import paths
from gtdesk.attached.host_keys import UnknownHostKey
from gtdesk.desk import Desk, connection_test, saved, stores
from gtdesk.desk.connection_test import StoreInfo
from gtdesk.desk.saved import SavedInstallation
from gtdesk.errors import DeskError
from gtdesk.generated.wizard import Ui_Wizard
from gtdesk.gui import dialogs, theme, threads
from gtdesk.gui.connecting.checklist import Checklist
from gtdesk.gui.connecting.grant_dialog import GrantDialog
from gtdesk.gui.connecting.kinds import KINDS, DatabaseKind, GtDatabaseKind, InstallationKind
from gtdesk.gui.forms import FlagField, Form, TextField
from gtdesk.gui.theme import Tone
from gtdesk.gui.window import StoreChoice, Window
from gtdesk.i18n import N_, _
from gtdesk.store.connecting import UNENCRYPTED_IF_NEED_BE, NotEncrypted, Step
from gtdesk.store.secrets import Secret

NAME_LENGTH = 40
NO_ACCOUNT = N_("No account yet? “Create the account…” writes the script for it.")

Result = TypeVar("Result")


async def ask_for_installation(
    window: Window, edited: StoreChoice | None = None, *, only_servers: bool = False
) -> StoreChoice | None:
    """The installation that the user has saved, with its passwords. None after a cancel."""
    earlier = address = None
    if edited is not None:
        given = edited.address or str(paths.default_store())
        address = await _aside(partial(stores.with_password, given, Secret.in_keyring))
        earlier = await _aside(partial(saved.named, edited.name or ""))
    wizard = Wizard(window, earlier, only_servers=only_servers)
    if edited is not None and address is not None:
        wizard.edit(address, edited)
    try:
        return wizard.choice if await dialogs.accepted(wizard) else None
    finally:
        wizard.stop_work()


class Wizard(dialogs.GrowingDialog):
    def __init__(
        self, window: Window, earlier: SavedInstallation | None, *, only_servers: bool
    ) -> None:
        super().__init__(window)
        self.choice: StoreChoice | None = None
        self.form: Form | None = None
        self._launch = window.choice
        self._earlier = earlier
        self._work: asyncio.Future[None] | None = None
        self.ui = ui = Ui_Wizard()
        ui.setupUi(self)
        offered = (kind for kind in KINDS if kind.is_gt_server or not only_servers)
        self._kind_buttons = [self._offer(kind) for kind in offered]
        ui.buttons.button(QDialogButtonBox.StandardButton.Cancel).setAutoDefault(False)
        self.checklist = Checklist()
        ui.checklist_area.addWidget(self.checklist)
        self._save_button = ui.buttons.button(QDialogButtonBox.StandardButton.Ok)
        self._save_button.setText(_("Save and open"))
        ui.buttons.accepted.connect(lambda: self._start(self._save))
        ui.buttons.rejected.connect(self.reject)
        ui.test.clicked.connect(lambda: self._start(self._test))
        ui.grants.clicked.connect(lambda: self._start(self._show_grants))
        ui.back.clicked.connect(self._ask_for_kind)
        self._ask_for_kind()

    def edit(self, address: str, edited: StoreChoice) -> None:
        self.setWindowTitle(_("Edit this installation"))
        if kind := next((kind for kind in KINDS if kind.takes(address)), None):
            self._ask_for_address(kind)
            self.kind.fill(address)
            self.read_only.box.setChecked((self._earlier or edited).read_only)

    def stop_work(self) -> None:
        if self._work is not None:
            self._work.cancel()

    def _offer(self, kind: type[InstallationKind]) -> QCommandLinkButton:
        button = QCommandLinkButton(_(kind.title), _(kind.explanation))
        button.setIcon(theme.icon(kind.icon, Tone.ACTIVE))
        button.setIconSize(QSize(24, 24))
        button.setProperty("role", "kind")
        button.setAutoDefault(True)
        button.clicked.connect(lambda: self._ask_for_address(kind))
        self.ui.kinds.addWidget(button)
        return button

    def _ask_for_kind(self) -> None:
        self.stop_work()
        self.ui.heading.setText(_("What is GT Desk to open?"))
        self.ui.pages.setCurrentWidget(self.ui.kind_page)
        for button in (self.ui.back, self.ui.grants, self.ui.test, self._save_button):
            button.hide()
        self._kind_buttons[0].setFocus()

    def _ask_for_address(self, kind: type[InstallationKind]) -> None:
        if self.form is not None:
            self.form.hide()
            self.form.deleteLater()
        self.kind = kind(self._start)
        self.name = TextField(_("Name"), self._earlier.name if self._earlier else None)
        self.name.line.setMaxLength(NAME_LENGTH)
        self.name.line.setModified(self._earlier is not None)
        self.read_only = FlagField(_("View only"))
        self.form = Form([*self.kind.fields, self.name, self.read_only])
        self.ui.form_area.insertWidget(0, self.form)
        for field in self.kind.fields:
            field.changed.connect(self._follow_fields)
        self.read_only.changed.connect(self._follow_fields)
        self.ui.heading.setText(_(kind.title))
        self.ui.pages.setCurrentWidget(self.ui.address_page)
        for button in (self.ui.back, self.ui.test, self._save_button):
            button.show()
        self.ui.grants.setVisible(isinstance(self.kind, GtDatabaseKind))
        self._save_button.setDefault(True)
        self._follow_fields()
        widgets = [field.widget for field in self.form.fields]
        for before, after in zip([self.ui.heading, *widgets], widgets, strict=False):
            self.setTabOrder(before, after)
        widgets[0].setFocus()

    def _follow_fields(self) -> None:
        assert self.form is not None
        for field in self.kind.fields:
            self.form.set_visible(field, self.kind.is_shown(field))
        self.name.suggest(self.kind.suggested_name())
        is_database = isinstance(self.kind, GtDatabaseKind)
        self.checklist.show_untried(self.kind.steps, _(NO_ACCOUNT) if is_database else "")

    def _start(self, work: Callable[[], Awaitable[object]]) -> None:
        async def saying_problems() -> None:
            try:
                await work()
            except DeskError as error:
                self.checklist.verdict.setText(str(error))

        if self._work is None or self._work.done():
            self._work = asyncio.ensure_future(saying_problems())

    async def _show_grants(self) -> None:
        assert isinstance(self.kind, GtDatabaseKind)
        await dialogs.accepted(GrantDialog(self, self.kind, manages_tasks=not self.read_only.value))

    async def _test(self) -> StoreInfo | None:
        """None if a step has failed, and the user has not settled that by a yes."""
        form, steps = self.form, self.kind.steps
        if form is None or not form.is_valid():
            return None
        address = self.kind.address()
        inspect = partial(
            connection_test.inspect_store,
            address,
            read_only=self.read_only.value,
            code=self.kind.second_factor(),
        )
        self.checklist.show_untried(steps, _("Connecting…"))
        form.setEnabled(False)  # what is saved must be what was tested
        try:
            found = await _aside(inspect)
        except DeskError as error:
            form.setEnabled(True)
            failed = connection_test.failed_step(address, error)
            sentences = [str(error)]
            if failed is Step.LOGIN and isinstance(self.kind, GtDatabaseKind):
                kept = _("An account that exists already keeps its password.")
                sentences.append(f"{_(NO_ACCOUNT)} {kept}")
            self.checklist.show_failure(steps, failed, "\n\n".join(sentences))
            return await self._test() if await self._is_settled(error) else None
        form.setEnabled(True)
        self._show_success(found)
        return found

    def _show_success(self, found: StoreInfo) -> None:
        sentences, limited = [found.sentence], []
        if found.unreadable:
            limited.append(Step.RIGHTS)
            sentences.append(
                _("The account may not read all that GT Desk checks; its script adds the rest.")
            )
        if found.lacks_database:
            sentences.append(
                _(
                    "Only its database would add the checks of holdings, closes, calendars and"
                    " standing orders."
                )
            )
        if found.may_be_in_clear:
            limited.append(Step.ENCRYPTION)
            sentences.append(_("You have allowed a connection without encryption."))
        self.checklist.show_success(self.kind.steps, "\n\n".join(sentences), limited)

    async def _is_settled(self, error: DeskError) -> bool:
        if isinstance(error, UnknownHostKey):
            question = _("Is this the right server?")
            if await dialogs.confirm(self, question, error.question, _("Trust this key")):
                await _aside(error.trust)
                return True
        if isinstance(error, NotEncrypted) and isinstance(self.kind, DatabaseKind):
            risk = _(
                "This server offers no TLS. Anyone on the way could read the login and every"
                " client’s transactions. SSH avoids that without a change to the database."
            )
            question = _("Connect without encryption?")
            if await dialogs.confirm(self, question, risk, _("Connect in clear")):
                self.kind.set_ssl_mode(UNENCRYPTED_IF_NEED_BE)
                return True
        return False

    async def _save(self) -> None:
        if (found := await self._test()) is None:
            return
        address = self.kind.address()
        installation = SavedInstallation(self.name.value, address, self.read_only.value)
        await _aside(partial(saved.check_new, installation, self._earlier))
        if found.is_new:
            question, place = _("Create a new store here?"), stores.without_password(address)
            if not await dialogs.confirm(self, question, place, _("Create")):
                return
            await asyncio.to_thread(lambda: Desk.open(stores.with_password(address)).close())
        await asyncio.to_thread(saved.save, installation, instead_of=self._earlier)
        try:
            await _aside(partial(stores.remember_password, address))
        except DeskError as error:
            await dialogs.tell(self, _("The password serves only until you quit."), str(error))
        is_viewer = installation.read_only or self._launch.read_only
        self.choice = StoreChoice(address, is_viewer, self._launch.offline, name=installation.name)
        self.accept()


async def _aside(work: Callable[[], Result]) -> Result:
    """A cancelled wizard leaves the work to itself."""
    return await asyncio.wrap_future(threads.detached(work))
