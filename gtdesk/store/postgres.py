"""The shared store: a PostgreSQL database, through synchronous psycopg."""

import os
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus
from sqlalchemy import (
    URL,
    Boolean,
    ColumnElement,
    Connection,
    Engine,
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
from gtdesk.store.connecting import NotEncrypted, WrongAddress, is_beyond_this_computer
from gtdesk.store.masking import masked
from gtdesk.store.schema.tasks import task
from gtdesk.store.versions import VERSION_TABLE

CHANNEL = "gtdesk"
# Advisory locks are per database. The first key spells "GT".
LOCK_SPACE, WRITER_LOCK, ENGINE_LOCK = 0x4754, 1, 2
TERM_SPACE = LOCK_SPACE + 1
HEARTBEAT_SECONDS = 1.0
LISTEN_SECONDS = 0.25  # psycopg cannot be interrupted while it listens
SILENCE_SECONDS = 8  # after which the server takes the lock from an engine
FROZEN_SECONDS = 15  # of silence, after which a transaction is rolled back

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
    "default_transaction_isolation": "read committed",
    # Until a table has statistics, each claim would otherwise fetch and sort all waiting tasks.
    "enable_bitmapscan": "off",
    "tcp_keepalives_idle": 4,
    "tcp_keepalives_interval": 1,
    "tcp_keepalives_count": 4,
    "tcp_user_timeout": SILENCE_SECONDS * 1000,
}

# A pooler refuses these as start-up options. Those that the URL gives stay as they are.
_SET_OPTIONS = (
    "SELECT set_config(name, value, false) FROM unnest(%s::text[], %s::text[]) AS ours(name, value)"
    " JOIN pg_settings USING (name) WHERE source <> 'client'"
)
_AWAIT_TURN = f"pg_advisory_xact_lock({LOCK_SPACE}, {WRITER_LOCK})"
_NOTIFY = f"pg_notify('{CHANNEL}', '')"
_BEGIN_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
# This lock takes no snapshot, so a reader sees the tables before a restore's swap or after it.
_AWAIT_SWAP = f"LOCK TABLE {VERSION_TABLE} IN ACCESS SHARE MODE"
_BEGIN_WRITING = f"BEGIN; SELECT {_AWAIT_TURN}"
_COMMIT_WRITING = f"SELECT {_NOTIFY} WHERE pg_current_xact_id_if_assigned() IS NOT NULL; COMMIT"
_MAY_WRITE = (
    "SELECT NOT current_setting('transaction_read_only')::boolean AND coalesce("
    f"has_table_privilege(to_regclass('{task.name}'), 'INSERT'),"
    " has_schema_privilege(current_schema(), 'CREATE'), false)"
)
_HOLDER = (
    "SELECT pid FROM pg_locks JOIN pg_database d ON d.oid = database"
    " WHERE d.datname = current_database() AND locktype = 'advisory' AND granted"
    f" AND classid = {LOCK_SPACE} AND objid = {{}}"
)
_END_FROZEN_WRITER = (
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
    f" WHERE pid IN ({_HOLDER.format(WRITER_LOCK)}) AND wait_event_type = 'Client'"
    " AND state_change < now() - make_interval(secs => %s)"
)


def must_be_encrypted(given: dict[str, Any]) -> bool:
    """Whether libpq's parameters lead beyond this computer, and leave the encryption open."""

    def value_of(name: str) -> str:
        return str(given.get(name) or os.environ.get(f"PG{name.upper()}", ""))

    # A service's file may ask for more than we do, and the system's authorities always do.
    if value_of("sslmode") or value_of("service") or value_of("sslrootcert") == "system":
        return False
    return is_beyond_this_computer((value_of("hostaddr") or value_of("host")).split(","))


class PostgresStore(Store):
    def __init__(self, url: URL, *, read_only: bool = False) -> None:
        if "@" in f"{url.host}{url.database}":  # part of the password, which errors would show
            raise WrongAddress(_("Write an @ in the store’s password as %40."))
        self._url = url
        self._pool = create_engine(
            url.set(drivername="postgresql+psycopg"),
            creator=self.session,
            max_overflow=-1,
            pool_use_lifo=True,  # the last connection has its statements prepared
        )
        super().__init__(self._pool, self._pool if not read_only and self._may_write() else None)
        self._heartbeat = _Heartbeat(self)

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
            return bool(db.exec_driver_sql(_HOLDER.format(ENGINE_LOCK)).first())

    def fence(self, term: int) -> ColumnElement[bool]:
        taken = f"(NOT pg_try_advisory_xact_lock_shared({TERM_SPACE}, {term:d}))"
        return literal_column(taken, Boolean)

    def session(self) -> psycopg.Connection[Any]:
        """A new connection. It begins no transaction by itself."""
        given: dict[str, Any] = dict(self._pool.dialect.create_connect_args(self._pool.url)[1])
        encryption: dict[str, Any] = {"sslmode": "require"} if must_be_encrypted(given) else {}
        try:
            session = psycopg.connect(autocommit=True, **(_CLIENT_OPTIONS | encryption | given))
        except psycopg.OperationalError as error:
            if encryption and "SSL was required" in str(error):
                raise NotEncrypted.at(self.name) from None
            raise
        except psycopg.ProgrammingError as error:
            raise WrongAddress(
                _("The store’s URL is wrong: {cause}.").format(cause=masked(str(error).strip()))
            ) from None
        if (encoding := session.info.parameter_status("server_encoding")) != "UTF8":
            session.close()
            raise DeskError(
                _("The database {store} is in {encoding}; create it with ENCODING 'UTF8'.").format(
                    store=self.name, encoding=encoding
                )
            )
        options = _SERVER_OPTIONS | {"idle_in_transaction_session_timeout": f"{FROZEN_SECONDS}s"}
        session.execute(_SET_OPTIONS, (list(options), list(map(str, options.values()))))
        return session

    def autocommitting(self) -> Connection:
        """For work on tables that nobody else uses, which need not wait for the writers' turn."""
        return self._pool.connect()

    def close(self) -> None:
        self._heartbeat.stop()
        super().close()

    @contextmanager
    def _transaction(self, engine: Engine, *, writing: bool) -> Iterator[Connection]:
        with (
            self._heartbeat.watching() as keep_alive,
            super()._transaction(engine, writing=writing) as db,
        ):
            keep_alive(driver_of(db))
            yield db

    def _may_write(self) -> bool:
        with self.reporting_outages(), self._pool.connect() as db:
            return bool(db.exec_driver_sql(_MAY_WRITE).scalar())

    def _begin(self, db: Connection, *, writing: bool) -> None:
        try:
            self._begin_with(db, _BEGIN_WRITING if writing else f"{_BEGIN_READING}; {_AWAIT_SWAP}")
        except psycopg.errors.UndefinedTable:  # there is no store yet
            driver_of(db).execute(f"ROLLBACK; {_BEGIN_READING}")

    def _begin_with(self, db: Connection, begin: str) -> None:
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
        if isinstance(
            error,
            psycopg.errors.InsufficientPrivilege | psycopg.errors.IdleInTransactionSessionTimeout,
        ):
            return StoreUnavailable
        if not isinstance(error, psycopg.OperationalError):
            return None
        exceeds_a_limit = (error.sqlstate or "").startswith("54")
        return None if exceeds_a_limit else StoreUnavailable


class _Heartbeat:
    """Tells a desk that is slow from one that is frozen, or asleep behind a tunnel.

    The server ends a transaction that has been silent for `FROZEN_SECONDS`, so a thread keeps
    this process's transactions talking. The server sets no such limit amid a statement: while
    one of ours awaits its turn, the thread therefore ends a writer that is stuck there.
    """

    def __init__(self, store: PostgresStore) -> None:
        self._store = store
        self._sessions: dict[object, psycopg.Connection[Any] | None] = {}  # None: not yet begun
        self._stopped = threading.Event()
        threading.Thread(target=self._run, name="heartbeat", daemon=True).start()

    @contextmanager
    def watching(self) -> Iterator[Callable[[psycopg.Connection[Any]], None]]:
        """Surrounds a transaction, which hands over its connection once it has begun."""
        key = object()
        self._sessions[key] = None
        try:
            yield lambda session: self._sessions.update({key: session})
        finally:
            del self._sessions[key]

    def stop(self) -> None:
        self._stopped.set()

    def _run(self) -> None:
        earlier: dict[object, Any] = {}
        while not self._stopped.wait(HEARTBEAT_SECONDS):
            current = self._sessions.copy()
            # Short transactions need no help.
            for session in {current[key] for key in current.keys() & earlier.keys()}:
                with suppress(psycopg.Error, DeskError):
                    self._beat(session)
            earlier = current

    def _beat(self, session: psycopg.Connection[Any] | None) -> None:
        if session is None:
            with closing(self._store.session()) as other:
                other.execute(_END_FROZEN_WRITER, (FROZEN_SECONDS,))
        elif session.info.transaction_status is TransactionStatus.INTRANS:
            session.execute("SELECT 1", prepare=False)


class _Listener:
    def __init__(self, session: psycopg.Connection[Any]) -> None:
        self._session = session
        self._is_interrupted = False
        session.execute(f"LISTEN {CHANNEL}")

    def wait(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not list(self._session.notifies(timeout=min(seconds, LISTEN_SECONDS), stop_after=1)):
            if self._is_interrupted or time.monotonic() >= deadline:
                return False
        return True

    def interrupt(self) -> None:
        self._is_interrupted = True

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
