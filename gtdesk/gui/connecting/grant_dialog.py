"""Shows the script that creates the account which the wizard's fields name."""

import secrets

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication, QDialog, QWidget

from gtdesk.attached import grant_script
from gtdesk.generated.grant_dialog import Ui_GrantDialog
from gtdesk.gui.connecting.kinds import GtDatabaseKind
from gtdesk.gui.forms import ChoiceField, Form
from gtdesk.i18n import _


class GrantDialog(QDialog):
    """It fills in what the fields lack for an account of GT Desk's own."""

    def __init__(self, parent: QWidget, kind: GtDatabaseKind, *, manages_tasks: bool) -> None:
        super().__init__(parent)
        self._kind, self._manages_tasks = kind, manages_tasks
        if kind.user.entered in (None, "root"):
            kind.user.line.setText(kind.usual.user)
            kind.password.line.clear()
        if not kind.password.entered:
            kind.password.line.setText(secrets.token_urlsafe(18))
        self.ui = Ui_GrantDialog()
        self.ui.setupUi(self)
        self.ui.script.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        origins = {
            grant_script.ANYWHERE: _("Any computer, as GT in Docker needs"),
            "localhost": _("The database’s own computer only"),
        }
        self.origin = ChoiceField(_("May log in from"), origins.items())
        self.origin.changed.connect(self._write)
        self.ui.form_area.addWidget(Form([self.origin]))
        self.ui.copy.clicked.connect(self._copy)
        self.ui.buttons.rejected.connect(self.reject)
        self._write()

    def _write(self) -> None:
        kind = self._kind
        script = grant_script.script(
            kind.database.entered or str(kind.usual.database),
            kind.user.value,
            kind.password.value,
            host=self.origin.value,
            manages_tasks=self._manages_tasks,
        )
        self.ui.script.setPlainText(script)
        self.ui.copy.setText(_("Copy"))

    def _copy(self) -> None:
        QApplication.clipboard().setText(self.ui.script.toPlainText())
        self.ui.copy.setText(_("Copied"))
