"""The kinds of installation in the wizard. Each turns its fields into an address, and back."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, ClassVar

from PySide6.QtWidgets import QFileDialog, QLineEdit

from gtdesk import addresses, paths
from gtdesk.addresses import SSH, SSH_KEY_PASSWORD, SSH_PASSWORD
from gtdesk.attached.rest import Login, api_of
from gtdesk.desk import connection_test
from gtdesk.desk.stores import ServerAddress
from gtdesk.errors import DeskError
from gtdesk.gui import dialogs, theme
from gtdesk.gui.forms import ChoiceField, Field, IntegerField, TextField
from gtdesk.i18n import N_, _
from gtdesk.store.connecting import UNENCRYPTED_IF_NEED_BE, Step
from gtdesk.store.opening import POSTGRES_SCHEMES

HIGHEST_PORT = 65535
SSL_MODES = {
    None: N_("Required beyond this computer"),
    "require": N_("Always required"),
    "verify-full": N_("Required, with a verified certificate"),
    UNENCRYPTED_IF_NEED_BE: N_("Only if offered, or else in clear"),
}

Start = Callable[[Callable[[], Awaitable[object]]], None]


class InstallationKind(ABC):
    """`start` runs a coroutine for as long as the wizard is open."""

    title: ClassVar[str]
    explanation: ClassVar[str]
    icon: ClassVar[str]
    steps: ClassVar[tuple[Step, ...]]
    is_gt_server: ClassVar[bool] = False

    def __init__(self, start: Start) -> None:
        self.fields: list[Field[Any]] = []

    @classmethod
    @abstractmethod
    def takes(cls, address: str) -> bool: ...

    @abstractmethod
    def fill(self, address: str) -> None: ...

    @abstractmethod
    def address(self) -> str:
        """With its passwords. Only for valid fields."""

    @abstractmethod
    def suggested_name(self) -> str: ...

    def is_shown(self, field: Field[Any]) -> bool:
        return True

    def second_factor(self) -> str | None:
        return None


class FileKind(InstallationKind):
    title = N_("File on this computer")
    explanation = N_("A store of GT Desk’s own, whose tasks run in this window.")
    icon = "file-outline"
    steps = connection_test.TO_A_FILE

    def __init__(self, start: Start) -> None:
        self.file = TextField(_("File"))
        browse = self.file.line.addAction(
            theme.icon("folder-open-outline"), QLineEdit.ActionPosition.TrailingPosition
        )
        browse.setText(_("Choose a file"))
        browse.setShortcut("Ctrl+O")
        browse.triggered.connect(lambda: start(self._browse))
        self.fields = [self.file]
        self.fill(str(paths.default_store()))

    @classmethod
    def takes(cls, address: str) -> bool:
        return not addresses.is_url(address)

    def fill(self, address: str) -> None:
        self.file.line.setText(address)

    def address(self) -> str:
        return str(paths.as_typed(self.file.value))

    def suggested_name(self) -> str:
        return Path(self.file.line.text()).stem

    async def _browse(self) -> None:
        folder = str(Path(self.file.line.text()).parent)
        chooser = QFileDialog(self.file.line.window(), _("Choose a file"), folder)
        if await dialogs.accepted(chooser):
            self.fill(chooser.selectedFiles()[0])


class DatabaseKind(InstallationKind):
    steps: ClassVar[tuple[Step, ...]] = connection_test.TO_A_DATABASE
    schemes: ClassVar[tuple[str, ...]]
    usual: ClassVar[ServerAddress]

    def __init__(self, start: Start) -> None:
        self.host = TextField(_("Host"))
        self.port = IntegerField(_("Port"))
        self.port.check = _check_port
        self.database = TextField(_("Database"))
        self.user = TextField(_("User"))
        self.password = TextField(_("Password"), optional=True, secret=True)
        self.ssl_mode: ChoiceField[str] = ChoiceField(_("Encryption"), optional=True)
        self.authority = TextField(_("Certificate file"), optional=True)
        self.authority.hint = _("Of the authority that vouches for the server")
        self.fields = [self.host, self.port, self.database, self.user, self.password]
        self.fields += [self.ssl_mode, self.authority]
        self._show(self.usual)

    @classmethod
    def takes(cls, address: str) -> bool:
        parts = ServerAddress.at(address)
        if parts is None or parts.scheme not in cls.schemes:
            return False
        return (SSH in parts.options) == (SSH in cls.usual.options)

    def fill(self, address: str) -> None:
        self._show(ServerAddress.at(address) or self.usual)

    def address(self) -> str:
        place = self.host.value, self.port.value, self.database.value
        account = self.user.value, self.password.entered
        return ServerAddress(self._given.scheme, *place, *account, self._options()).address

    def suggested_name(self) -> str:
        return self.host.line.text().strip()

    def is_shown(self, field: Field[Any]) -> bool:
        verifies = self.ssl_mode.current == "verify-full" or bool(self.authority.line.text())
        return field is not self.authority or verifies

    def set_ssl_mode(self, mode: str | None) -> None:
        """A mode that only a URL can give is offered by its own name."""
        modes = {each: _(text) for each, text in SSL_MODES.items()}
        modes.setdefault(mode, str(mode))
        self.ssl_mode.set_choices(modes.items(), mode)

    def _show(self, given: ServerAddress) -> None:
        self._given = given
        self.host.line.setText(given.host or "")
        self.port.line.setText(str(given.port or self.usual.port))
        self.database.line.setText(given.database or "")
        self.user.line.setText(given.user or "")
        self.password.line.setText(given.password or "")
        self.authority.line.setText(given.options.get("sslrootcert") or "")
        self.set_ssl_mode(given.options.get("sslmode"))

    def _options(self) -> dict[str, str | None]:
        """Those that have no field stay as they were given."""
        encryption = {"sslmode": self.ssl_mode.entered, "sslrootcert": self.authority.entered}
        return {**self._given.options, **encryption}


class PostgresKind(DatabaseKind):
    title = N_("PostgreSQL, shared with others")
    explanation = N_("A store of GT Desk’s own, in which a team works.")
    icon = "account-multiple-outline"
    schemes = POSTGRES_SCHEMES
    usual = ServerAddress("postgresql", port=5432, database="gtdesk")


class GtDatabaseKind(DatabaseKind):
    title = N_("GT server, by its database")
    explanation = N_("For a MariaDB on this computer, or one that offers TLS.")
    icon = "database-outline"
    is_gt_server = True
    schemes = addresses.GT_SCHEMES
    usual = ServerAddress("mariadb", None, 3306, "grafioschtrader", "gtdesk")


class GtThroughSshKind(GtDatabaseKind):
    title = N_("GT server, by its database through SSH")
    explanation = N_("The database stays closed to the network. Your SSH keys and config are used.")
    icon = "server-security"
    steps = connection_test.THROUGH_SSH
    usual = ServerAddress(
        "mariadb", "127.0.0.1", 3306, "grafioschtrader", "gtdesk", None, {SSH: ""}
    )

    def __init__(self, start: Start) -> None:
        self.ssh = TextField(_("SSH server"))
        self.ssh.hint = _("user@host, user@host:port, or a name in your SSH config")
        self.ssh_login: ChoiceField[str] = ChoiceField(_("SSH login"))
        self.key_password = TextField(_("Key’s passphrase"), optional=True, secret=True)
        self.key_password.hint = _("If it has one, and no agent holds the key")
        self.ssh_password = TextField(_("SSH password"), secret=True)
        super().__init__(start)
        self.host.label = _("Database host")
        self.host.line.setToolTip(_("As the SSH server sees it"))
        self.fields = [self.ssh, self.ssh_login, self.key_password, self.ssh_password, *self.fields]

    def suggested_name(self) -> str:
        return self.ssh.line.text().strip().rpartition("@")[2].partition(":")[0]

    def is_shown(self, field: Field[Any]) -> bool:
        if field in (self.key_password, self.ssh_password):
            return field is self._secret
        is_needless = field is self.ssl_mode and self.ssl_mode.current is None
        return super().is_shown(field) and not is_needless

    @property
    def _secret(self) -> TextField:
        return self.ssh_password if self.ssh_login.current == SSH_PASSWORD else self.key_password

    def _show(self, given: ServerAddress) -> None:
        super()._show(given)
        self.ssh.line.setText(given.options[SSH] or "")
        self.key_password.line.setText(given.options.get(SSH_KEY_PASSWORD) or "")
        self.ssh_password.line.setText(given.options.get(SSH_PASSWORD) or "")
        logins = [(SSH_KEY_PASSWORD, _("With a key")), (SSH_PASSWORD, _("With a password"))]
        self.ssh_login.set_choices(logins, SSH_PASSWORD if SSH_PASSWORD in given.options else None)

    def _options(self) -> dict[str, str | None]:
        ssh = {SSH: self.ssh.value, SSH_PASSWORD: None, SSH_KEY_PASSWORD: None}
        return super()._options() | ssh | {self.ssh_login.value: self._secret.entered}


class GtWebsiteKind(InstallationKind):
    title = N_("GT server, by its web address")
    explanation = N_("Only a GT login is needed. Holdings and closes are not checked.")
    icon = "web"
    steps = connection_test.TO_A_WEB_ADDRESS
    is_gt_server = True

    def __init__(self, start: Start) -> None:
        self.url = TextField(_("GT’s web address"))
        self.url.line.setPlaceholderText("https://gt.example.org")
        self.url.check = api_of
        self.email = TextField(_("E-mail"))
        self.password = TextField(_("Password"), optional=True, secret=True)
        self.code = TextField(_("Second factor"), optional=True)
        self.code.line.setPlaceholderText(_("If this user has one"))
        self.fields = [self.url, self.email, self.password, self.code]

    @classmethod
    def takes(cls, address: str) -> bool:
        return addresses.is_web(address)

    def fill(self, address: str) -> None:
        login = Login.at(address)
        self.url.line.setText(login.url)
        self.email.line.setText(login.email)
        self.password.line.setText(login.password)

    def address(self) -> str:
        return Login(self.url.value, self.email.value, self.password.entered or "").address

    def suggested_name(self) -> str:
        return self.url.line.text().strip().rpartition("://")[2].partition("/")[0]

    def second_factor(self) -> str | None:
        return self.code.entered


# Another kind is one more class here, and its steps in `desk/connection_test.py`.
KINDS: tuple[type[InstallationKind], ...] = (
    GtWebsiteKind,
    GtThroughSshKind,
    GtDatabaseKind,
    PostgresKind,
    FileKind,
)


def _check_port(port: int) -> None:
    if not 0 < port <= HIGHEST_PORT:
        raise DeskError(_("Enter a port from 1 to 65535."))
