"""The MariaDB of a GT server.

Every session is read-only, so that the database itself refuses a stray write, even of root.
"""

import ssl
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

import pymysql
from pymysql.constants import CR, ER, FIELD_TYPE, SERVER_STATUS
from sqlalchemy import URL, Connection, create_engine
from sqlalchemy.exc import DBAPIError

from gtdesk import tls
from gtdesk.addresses import SSH, SSH_KEY_PASSWORD, SSH_PASSWORD, through_ssh
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.store.connecting import (
    UNENCRYPTED_IF_NEED_BE,
    NotEncrypted,
    Step,
    StepFailed,
    WrongAddress,
    is_beyond_this_computer,
)

if TYPE_CHECKING:
    from gtdesk.attached.ssh_tunnel import SshTunnel

PORT = 3306
CONNECT_SECONDS, SILENCE_SECONDS, LOCK_SECONDS = 5, 20, 5

# The time zone stays the server's own: V0.36 writes UTC digits into TIMESTAMP columns under it.
# The limit on group_concat is lifted for `packed`. As one block, it all takes one round trip.
_SESSION = f"""BEGIN NOT ATOMIC
    SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;
    SET SESSION lock_wait_timeout = {LOCK_SECONDS}, innodb_lock_wait_timeout = {LOCK_SECONDS},
        group_concat_max_len = 1073741824;
END"""
_DENIALS = (ER.TABLEACCESS_DENIED_ERROR, ER.COLUMNACCESS_DENIED_ERROR)
_ABSENCES = (ER.NO_SUCH_TABLE, ER.BAD_FIELD_ERROR)
_UNSUPPORTED_LOGIN, _DENIED_WITHOUT_PASSWORD = 0, 1698
_REFUSED_LOGINS = (
    *(ER.ACCESS_DENIED_ERROR, ER.DBACCESS_DENIED_ERROR, ER.BAD_DB_ERROR, ER.HOST_NOT_PRIVILEGED),
    *(_UNSUPPORTED_LOGIN, _DENIED_WITHOUT_PASSWORD),
)
_OPTIONS = {"sslmode", "sslrootcert", SSH, SSH_PASSWORD, SSH_KEY_PASSWORD}


class NotGranted(DeskError):
    """The account lacks a privilege, or the server a table or column."""


class Server:
    def __init__(self, url: URL) -> None:
        if "@" in f"{url.host}{url.database}":  # part of the password, which errors would show
            raise WrongAddress(_("Write an @ in the store’s password as %40."))
        if not (url.username and url.host and url.database):
            raise WrongAddress(_("A GT server’s URL must look like mariadb://user@host/database."))
        self.url = url
        self.name = url.set(query={})._replace(password=None).render_as_string()
        self.place = f"{url.host}:{url.port or PORT}/{url.database}"
        options = {name: values[-1] for name, values in url.normalized_query.items()}
        self._tunnel = None
        if SSH in options:
            self._tunnel = _tunnel(options, url.host, url.port or PORT)
            self.name = through_ssh(self.name, options[SSH])
            self.place = f"{options[SSH]} → {self.place}"
        is_exposed = SSH not in options and is_beyond_this_computer([url.host])
        self._insists = is_exposed and "sslmode" not in options
        self._tls = _tls(options, "require" if is_exposed else UNENCRYPTED_IF_NEED_BE)
        self._is_closed = False
        self._pool = create_engine(
            "mysql+pymysql://",
            creator=self._session,
            pool_size=2,
            max_overflow=-1,
            pool_reset_on_return=None,  # each transaction has ended, and a round trip is dear
        )

    def read(self) -> AbstractContextManager[Connection]:
        """One consistent snapshot."""
        return self._transaction("WITH CONSISTENT SNAPSHOT")

    def write(self) -> AbstractContextManager[Connection]:
        """A write transaction. Only `queueing` may use it."""
        return self._transaction("READ WRITE")

    def drop_connections(self) -> None:
        self._pool.pool.dispose()

    def close(self) -> None:
        """A transaction that another thread is still in closes its connection when it ends."""
        self._is_closed = True
        self.drop_connections()
        if self._tunnel is not None:
            self._tunnel.close()

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[Connection]:
        try:
            with self._started(kind) as db:
                yield db
                db.commit()
        except DBAPIError as error:
            raise self._explained(error.orig or error) from error
        finally:
            if self._is_closed:
                self.close()

    def _started(self, kind: str, *, may_retry: bool = True) -> Connection:
        """Its first statement tells whether a pooled connection is alive, which saves a ping."""
        db = self._pool.connect()
        try:
            db.exec_driver_sql(f"START TRANSACTION {kind}")
        except DBAPIError as error:
            db.close()
            if may_retry and error.connection_invalidated:
                return self._started(kind, may_retry=False)
            raise
        return db

    def _explained(self, error: BaseException) -> DeskError:
        cause = str(error.args[-1]).partition("\n")[0].rstrip(".")
        if error.args[0] in (*_DENIALS, *_ABSENCES):
            return NotGranted(_("The GT server refuses this: {cause}.").format(cause=cause))
        step = Step.LOGIN if error.args[0] in _REFUSED_LOGINS else Step.DATABASE
        if error.args[0] == CR.CR_SSL_CONNECTION_ERROR and self._insists:
            return NotEncrypted.at(self.place)
        if error.args[0] == CR.CR_SSL_CONNECTION_ERROR or "[SSL" in cause:
            step = Step.ENCRYPTION
        sentence = _("The GT server {server} cannot be used: {cause}.")
        return StepFailed(sentence.format(server=self.place, cause=cause), step)

    def _session(self) -> Any:
        url = self.url
        try:
            session = _Session(
                host=url.host,
                port=url.port or PORT,
                database=url.database,
                user=url.username,
                password=(url.password or "").encode(),  # text would be sent as Latin-1
                ssl=self._tls,
                connect_timeout=CONNECT_SECONDS,
                read_timeout=SILENCE_SECONDS,
                write_timeout=SILENCE_SECONDS,
                autocommit=True,
                conv=_CONVERSIONS,
                program_name="GT Desk",
                defer_connect=True,
            )
            session.connect(self._tunnel.open() if self._tunnel else None)
        except RuntimeError as error:
            raise pymysql.OperationalError(_UNSUPPORTED_LOGIN, str(error)) from None
        except UnicodeError as error:  # no host name
            raise pymysql.OperationalError(CR.CR_UNKNOWN_HOST, str(error)) from None
        with session.cursor() as cursor:
            cursor.execute(_SESSION)
        return session


class _Session(pymysql.Connection):  # type: ignore[type-arg]
    server_status: int

    def set_character_set(self, charset: str, collation: str | None = None) -> None:
        """SQLAlchemy sends the same SET NAMES on every new connection."""

    def rollback(self) -> None:
        """SQLAlchemy also asks when no transaction is open, which would cost a round trip."""
        if self.server_status & SERVER_STATUS.SERVER_STATUS_IN_TRANS:
            super().rollback()

    def _force_close(self) -> None:
        """WORKAROUND: PyMySQL goes on reading a streamed result from the socket that it closed."""
        if result := getattr(self, "_result", None):
            result.unbuffered_active = False
        super()._force_close()  # type: ignore[misc]


def _tunnel(options: dict[str, str], host: str, port: int) -> "SshTunnel":
    from gtdesk.attached.ssh_login import SshTarget  # asyncssh is slow to import
    from gtdesk.attached.ssh_tunnel import SshTunnel

    passwords = options.get(SSH_PASSWORD), options.get(SSH_KEY_PASSWORD)
    return SshTunnel(SshTarget.parse(options[SSH], *passwords), host, port)


def _tls(options: dict[str, str], default_mode: str) -> ssl.SSLContext | None:
    """The options are spelled as PostgreSQL's. None encrypts if the server offers it."""
    authority = options.get("sslrootcert")
    mode = options.get("sslmode", "verify-full" if authority else default_mode)
    if options.keys() - _OPTIONS or mode not in (UNENCRYPTED_IF_NEED_BE, "require", "verify-full"):
        raise WrongAddress(
            _(
                "A GT server’s URL takes only ssh, sslrootcert, and sslmode with prefer, require"
                " or verify-full."
            )
        )
    if mode == UNENCRYPTED_IF_NEED_BE:
        return None
    try:
        context = tls.client_context(authority)
    except OSError:
        raise WrongAddress(_("{file} is no readable certificate.").format(file=authority)) from None
    if mode == "require" and authority is None:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _null_if_zero(convert: Callable[[str], object]) -> Callable[[str], object]:
    return lambda text: None if text.startswith("0000-00-00") else convert(text)


_CONVERSIONS: dict[Any, Any] = dict(pymysql.converters.conversions)
for _kind in (FIELD_TYPE.DATE, FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP):
    _CONVERSIONS[_kind] = _null_if_zero(_CONVERSIONS[_kind])
