"""Asks which store to open: a file, or a database on a server."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QLineEdit

from gtdesk import paths
from gtdesk.desk import stores
from gtdesk.desk.stores import ServerAddress, StoreInfo
from gtdesk.errors import DeskError
from gtdesk.generated.store_dialog import Ui_StoreDialog
from gtdesk.gui import dialogs, theme
from gtdesk.gui.forms import ChoiceField, Field, FlagField, Form, IntegerField, TextField
from gtdesk.gui.stores import recent_stores
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import show_icon
from gtdesk.gui.window import StoreChoice, Window
from gtdesk.i18n import N_, _


@dataclass(frozen=True)
class StoreKind:
    title: str
    scheme: str | None = None  # of its URL; a file has none
    port: int | None = None


# Another kind of server is one more line here.
KINDS = (
    StoreKind(N_("File on this computer")),
    StoreKind(N_("PostgreSQL, shared with others"), "postgresql", 5432),
    StoreKind(N_("Grafioschtrader server (MariaDB)"), "mariadb", 3306),
)
SSL_MODES = (
    (None, N_("If the server offers it")),
    ("require", N_("Required")),
    ("verify-full", N_("Required, with a verified certificate")),
)
HIGHEST_PORT = 65535


async def ask_for_store(window: Window, current: StoreChoice) -> StoreChoice | None:
    dialog = StoreDialog(window, current)
    try:
        return dialog.choice if await dialogs.accepted(dialog) else None
    finally:
        dialog.stop_work()


class StoreDialog(QDialog):
    def __init__(self, window: Window, current: StoreChoice) -> None:
        super().__init__(window)
        self.choice: StoreChoice | None = None
        self._current = current
        self._work: asyncio.Future[None] | None = None
        self.ui = Ui_StoreDialog()
        self.ui.setupUi(self)
        self._add_fields()
        self.ui.buttons.button(QDialogButtonBox.StandardButton.Ok).setText(_("Open"))
        self.ui.buttons.accepted.connect(lambda: self._start(self._open))
        self.ui.buttons.rejected.connect(self.reject)
        self.ui.test.clicked.connect(lambda: self._start(self._look))
        self.kind.changed.connect(self._follow_kind)
        self._follow_kind()
        self.kind.widget.setFocus()

    def stop_work(self) -> None:
        if self._work is not None:
            self._work.cancel()

    def _add_fields(self) -> None:
        self.kind: ChoiceField[StoreKind] = ChoiceField(
            _("Kind"), [(kind, _(kind.title)) for kind in KINDS]
        )
        self.file = TextField(_("File"), str(paths.default_store()))
        browse = self.file.line.addAction(
            theme.icon("folder-open-outline"), QLineEdit.ActionPosition.TrailingPosition
        )
        browse.setText(_("Choose a file"))
        browse.setShortcut("Ctrl+O")
        browse.triggered.connect(lambda: self._start(self._browse))
        self.host = TextField(_("Host"))
        self.port = IntegerField(_("Port"))
        self.port.check = _check_port
        self.database = TextField(_("Database"))
        self.user = TextField(_("User"))
        self.password = TextField(_("Password"), optional=True, secret=True)
        self.password.line.setPlaceholderText(_("Empty for the one in the keyring"))
        self.remembers = FlagField(_("Keep it in the keyring"), True)
        self.ssl_mode: ChoiceField[str] = ChoiceField(_("Encryption"), optional=True)
        self.authority = TextField(_("Certificate file"), optional=True)
        self.authority.line.setPlaceholderText(_("Of the authority that vouches for the server"))
        self.ssl_mode.changed.connect(self._follow_ssl_mode)
        self.read_only = FlagField(_("View only"), self._current.read_only)
        self._server_fields: list[Field[Any]] = [
            *(self.host, self.port, self.database, self.user),
            *(self.password, self.remembers, self.ssl_mode, self.authority),
        ]
        self.form = Form([self.kind, self.file, *self._server_fields, self.read_only])
        self.ui.form_area.addWidget(self.form)
        for field in self.form.fields:
            field.changed.connect(self._say)

    def _follow_kind(self) -> None:
        kind = self.kind.value
        self.form.set_visible(self.file, kind.scheme is None)
        for field in self._server_fields:
            self.form.set_visible(field, kind.scheme is not None)
        if kind.scheme is not None:
            known = filter(None, map(ServerAddress.at, recent_stores.listed()))
            last = next(
                (each for each in known if each.scheme == kind.scheme), ServerAddress(kind.scheme)
            )
            self.host.line.setText(last.host or "")
            self.port.line.setText(str(last.port or kind.port))
            self.database.line.setText(last.database or "")
            self.user.line.setText(last.user or "")
            self.ssl_mode.set_choices([(mode, _(text)) for mode, text in SSL_MODES], last.ssl_mode)
            self.authority.line.setText(last.authority or "")
        self._say()
        self._follow_ssl_mode()

    def _follow_ssl_mode(self) -> None:
        self.form.set_visible(self.authority, self._verifies)
        self.adjustSize()

    @property
    def _verifies(self) -> bool:
        return self.kind.value.scheme is not None and self.ssl_mode.current == "verify-full"

    def _address(self) -> str:
        if (scheme := self.kind.value.scheme) is None:
            return self.file.value
        place = self.host.value, self.port.value, self.database.value
        account = self.user.value, self.password.entered
        authority = self.authority.entered if self._verifies else None
        return ServerAddress(scheme, *place, *account, self.ssl_mode.entered, authority).address

    def _start(self, work: Callable[[], Awaitable[object]]) -> None:
        async def saying_problems() -> None:
            try:
                await work()
            except DeskError as error:
                self._say(str(error), "alert-circle", Tone.BAD)

        if self._work is None or self._work.done():
            self._work = asyncio.ensure_future(saying_problems())

    async def _browse(self) -> None:
        chooser = QFileDialog(self, _("Choose a file"), str(Path(self.file.line.text()).parent))
        if await dialogs.accepted(chooser):
            self.file.line.setText(chooser.selectedFiles()[0])

    async def _look(self) -> StoreInfo | None:
        if not self.form.is_valid():
            return None
        self._say(_("Connecting…"), "timer-sand")
        self.form.setEnabled(False)  # what is opened must be what was tested
        try:
            finding = await asyncio.to_thread(
                stores.inspect_store, self._address(), read_only=self.read_only.value
            )
        finally:
            self.form.setEnabled(True)
        self._say(finding.sentence, "check-circle", Tone.GOOD)
        return finding

    async def _open(self) -> None:
        if (finding := await self._look()) is None:
            return
        address = self._address()
        if finding.is_new and not await dialogs.confirm(
            self, _("Create a new store here?"), stores.without_password(address), _("Create")
        ):
            return
        if self.password.entered:
            keep = stores.remember_password if self.remembers.value else stores.forget_password
            try:
                await asyncio.to_thread(keep, address)
            except DeskError as error:
                await dialogs.tell(self, _("The password serves only until you quit."), str(error))
        self.choice = StoreChoice(address, self.read_only.value, self._current.offline)
        self.accept()

    def _say(self, sentence: str = "", icon: str = "", tone: Tone = Tone.MUTED) -> None:
        self.ui.verdict.setText(sentence)
        self.ui.verdict_icon.clear()
        if icon:
            show_icon(self.ui.verdict_icon, icon, tone)
            self.resize(self.width(), max(self.height(), self.heightForWidth(self.width())))


def _check_port(port: int) -> None:
    if not 0 < port <= HIGHEST_PORT:
        raise DeskError(_("Enter a port from 1 to 65535."))
