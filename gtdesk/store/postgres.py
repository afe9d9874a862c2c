"""The shared store: a PostgreSQL database, through synchronous psycopg."""

import secrets
import threading
from contextlib import closing, suppress
from typing import Any

import psycopg
from sqlalchemy import (
    URL,
    Boolean,
    ColumnElement,
    Connection,
    create_engine,
    literal_column,
)
from sqlalchemy.exc import IntegrityError

from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.store.base import (
    WRITER_PATIENCE_SECONDS,
    DiskFailure,
    Store,
    StoreBusy,
    StoreUnavailable,
    driver_of,
)
from gtdesk.store.schema.tasks import task

CHANNEL = "gtdesk"
# Advisory locks are per database. The first key spells "GT".
LOCK_SPACE, WRITER_LOCK, ENGINE_LOCK = 0x4754, 1, 2
TERM_SPACE = LOCK_SPACE + 1
HEARTBEAT_SECONDS = 1.0
SILENCE_SECONDS = 8  # after which the server takes the lock from an engine

# Either end notices within seconds that the other has gone to sleep or off the network.
_CLIENT_OPTIONS: dict[str, Any] = {
    "connect_timeout": 5,
    "keepalives_idle": 4,
    "keepalives_interval": 1,
    "keepalives_count": 4,
    "tcp_user_timeout": SILENCE_SECONDS * 1000,
}
_SERVER_OPTIONS = {
    "lock_timeout": f"{WRITER_PATIENCE_SECONDS}s",
    # A writer must see what was committed while it waited for its turn.
    "default_transaction_isolation": r"read\ committed",
    # Until a table has statistics, each claim would otherwise fetch and sort all waiting tasks.
    "enable_bitmapscan": "off",
    "tcp_keepalives_idle": 4,
    "tcp_keepalives_interval": 1,
    "tcp_keepalives_count": 4,
    "tcp_user_timeout": SILENCE_SECONDS * 1000,
}

_AWAIT_TURN = f"pg_advisory_xact_lock({LOCK_SPACE}, {WRITER_LOCK})"
_NOTIFY = f"pg_notify('{CHANNEL}', '')"
_BEGIN_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
_BEGIN_WRITING = f"BEGIN; SELECT {_AWAIT_TURN}"
_COMMIT_WRITING = f"SELECT {_NOTIFY} WHERE pg_current_xact_id_if_assigned() IS NOT NULL; COMMIT"
_MAY_WRITE = (
    "SELECT NOT current_setting('transaction_read_only')::boolean AND coalesce("
    f"has_table_privilege(to_regclass('{task.name}'), 'INSERT'),"
    " has_schema_privilege(current_schema(), 'CREATE'), false)"
)
_HAS_ENGINE = (
    "SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database"
    " WHERE d.datname = current_database() AND locktype = 'advisory' AND granted"
    f" AND classid = {LOCK_SPACE} AND objid = {ENGINE_LOCK}"
)


class PostgresStore(Store):
    def __init__(self, url: URL, *, read_only: bool = False) -> None:
        if "@" in f"{url.host}{url.database}":  # part of the password, which errors would show
            raise DeskError(_("Write an @ in the store’s password as %40."))
        self._url = url
        self._pool = create_engine(
            url.set(drivername="postgresql+psycopg"),
            creator=self.session,
            max_overflow=-1,
            pool_use_lifo=True,  # the last connection has its statements prepared
        )
        super().__init__(self._pool, self._pool if not read_only and self._may_write() else None)

    @property
    def address(self) -> str:
        return self._url.render_as_string(hide_password=False)

    @property
    def name(self) -> str:
        return self._url.set(query={})._replace(password=None).render_as_string()

    def watcher(self) -> "_Listener":
        return _Listener(self.session())

    def engine_lock(self) -> "_AdvisoryLock":
        return _AdvisoryLock(self)

    def has_engine(self) -> bool:
        with self.read() as db:
            return bool(db.exec_driver_sql(_HAS_ENGINE).scalar())

    def fence(self, term: int) -> ColumnElement[bool]:
        taken = f"(NOT pg_try_advisory_xact_lock_shared({TERM_SPACE}, {term:d}))"
        return literal_column(taken, Boolean)

    def session(self) -> psycopg.Connection[Any]:
        """A new connection. It begins no transaction by itself."""
        given: dict[str, Any] = dict(self._pool.dialect.create_connect_args(self._pool.url)[1])
        ours = " ".join(f"-c {name}={value}" for name, value in _SERVER_OPTIONS.items())
        given["options"] = f"{ours} {given.get('options', '')}"
        try:
            session = psycopg.connect(autocommit=True, **(_CLIENT_OPTIONS | given))
        except psycopg.ProgrammingError as error:
            raise DeskError(
                _("The store’s URL is wrong: {cause}.").format(cause=str(error).strip())
            ) from None
        if (encoding := session.info.parameter_status("server_encoding")) != "UTF8":
            session.close()
            raise DeskError(
                _("The database {store} is in {encoding}; create it with ENCODING 'UTF8'.").format(
                    store=self.name, encoding=encoding
                )
            )
        return session

    def _may_write(self) -> bool:
        with self.reporting_outages(), self._pool.connect() as db:
            return bool(db.exec_driver_sql(_MAY_WRITE).scalar())

    def _begin(self, db: Connection, *, writing: bool) -> None:
        begin = _BEGIN_WRITING if writing else _BEGIN_READING
        try:
            driver_of(db).execute(begin)
        except psycopg.OperationalError:
            if not driver_of(db).closed:
                raise
            # The connection is older than a restart, and so are the others in the pool.
            db.invalidate()
            db.rollback()
            self._pool.pool.dispose()
            db.begin()
            driver_of(db).execute(begin)

    def _commit(self, db: Connection, *, writing: bool) -> None:
        if writing:
            try:
                driver_of(db).execute(_COMMIT_WRITING)
            except psycopg.IntegrityError as error:  # foreign keys are checked only now
                raise IntegrityError("COMMIT", None, error) from error
        db.commit()

    def _outage_behind(self, error: BaseException | None) -> type[StoreUnavailable] | None:
        if isinstance(error, psycopg.errors.DiskFull | psycopg.errors.IoError):
            return DiskFailure
        if isinstance(error, psycopg.errors.LockNotAvailable):
            return StoreBusy
        if isinstance(error, psycopg.errors.InsufficientPrivilege):
            return StoreUnavailable
        if not isinstance(error, psycopg.OperationalError):
            return None
        exceeds_a_limit = (error.sqlstate or "").startswith("54")
        return None if exceeds_a_limit else StoreUnavailable


class _Listener:
    def __init__(self, session: psycopg.Connection[Any]) -> None:
        self._session = session
        session.execute(f"LISTEN {CHANNEL}")

    def wait(self, seconds: float) -> bool:
        return bool(list(self._session.notifies(timeout=seconds, stop_after=1)))

    def close(self) -> None:
        self._session.close()


class _AdvisoryLock:
    """Held by a connection of its own, which a thread keeps talking.

    The same connection holds a second lock, under a random key. While nobody else can take that
    one, the term lasts.
    """

    def __init__(self, store: PostgresStore) -> None:
        self.term = 0
        self._store = store
        self._keeper: threading.Thread | None = None
        self._released = threading.Event()

    @property
    def is_held(self) -> bool:
        return self._keeper is not None and self._keeper.is_alive()

    def acquire(self) -> bool:
        with self._store.reporting_outages():
            session = self._store.session()
            try:
                if self._take(session):
                    self._start_keeper(session)
            finally:
                if self._keeper is None:
                    session.close()
        return self._keeper is not None

    def release(self) -> None:
        self._released.set()
        if self._keeper is not None:
            self._keeper.join(HEARTBEAT_SECONDS)
        self._keeper = None

    def _take(self, session: psycopg.Connection[Any]) -> bool:
        attempt = session.execute(f"SELECT pg_try_advisory_lock({LOCK_SPACE}, {ENGINE_LOCK})")
        if attempt.fetchone() != (True,):
            return False
        self.term = secrets.randbits(31)
        session.execute(f"SELECT pg_advisory_lock({TERM_SPACE}, {self.term})")
        # Keepalives miss an engine that is frozen, or asleep behind a tunnel.
        session.execute(f"SET idle_session_timeout = '{SILENCE_SECONDS}s'")
        return True

    def _start_keeper(self, session: psycopg.Connection[Any]) -> None:
        released = self._released = threading.Event()

        def keep() -> None:
            with closing(session), suppress(psycopg.Error):
                while not released.wait(HEARTBEAT_SECONDS):
                    session.execute("SELECT 1")
                session.execute("SELECT pg_advisory_unlock_all()")

        self._keeper = threading.Thread(target=keep, name="engine lock", daemon=True)
        self._keeper.start()
