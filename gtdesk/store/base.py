"""What every store offers, whichever database is behind it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import PurePath
from typing import Any, Protocol

from sqlalchemy import ColumnElement, Connection, Engine
from sqlalchemy.exc import DBAPIError

from gtdesk.errors import DeskError
from gtdesk.i18n import _

WRITER_PATIENCE_SECONDS = 30


class StoreUnavailable(DeskError):
    """The database is unreachable, busy or full. Trying again later may work."""


class StoreBusy(StoreUnavailable):
    """Another writer has kept its turn for too long."""


class DiskFailure(StoreUnavailable):
    """The disk is full or broken, which waiting does not mend."""


class StoreLost(DiskFailure):
    """The store's file was deleted, moved or replaced. It has to be opened anew."""


class ReadOnlyStore(DeskError):
    def __init__(self, *args: object) -> None:
        super().__init__(_("This store is open for viewing only."))


def driver_of(db: Connection) -> Any:
    """The driver's own connection. Its errors are not wrapped in SQLAlchemy's."""
    return db.connection.dbapi_connection


class Watcher(Protocol):
    def wait(self, seconds: float) -> bool:
        """Block until any connection has committed a change. False if none did, perhaps sooner."""

    def interrupt(self) -> None:
        """From another thread: make this and every later `wait` return within a moment."""

    def close(self) -> None: ...


class Watched(Protocol):
    def watcher(self) -> Watcher: ...

    def reporting_outages(self) -> AbstractContextManager[None]:
        """Turns the errors of a watcher's database into `StoreUnavailable`."""


class EngineLock(Protocol):
    """The right to run a store's tasks. It ends with the process that holds it."""

    def acquire(self) -> bool:
        """Take the lock if it is free, without waiting."""

    def release(self) -> None: ...

    @property
    def is_held(self) -> bool:
        """Whether this process believes that it holds the lock. It never blocks."""

    @property
    def term(self) -> int:
        """A token that is unique to this acquisition of the lock, for `Store.fence`."""


class Store(ABC):
    """Transactions on one database. Safe to share between threads.

    Writers take turns on every database, so a write transaction sees no concurrent change and
    must be short: read one snapshot, compute, then write.
    """

    def __init__(self, readers: Engine, writers: Engine | None) -> None:
        self._readers = readers
        self._writers = writers
        self.is_closed = False

    @property
    @abstractmethod
    def address(self) -> str:
        """What `open_store` needs to open this store again. It may hold a password."""

    @property
    @abstractmethod
    def name(self) -> str:
        """The address as it may be shown and logged."""

    @property
    def short_name(self) -> str:
        return PurePath(self.name).name

    @property
    def can_write(self) -> bool:
        return self._writers is not None

    def read(self) -> AbstractContextManager[Connection]:
        """One consistent snapshot. It neither waits for writers nor holds them up."""
        return self._transaction(self._readers, writing=False)

    def write(self) -> AbstractContextManager[Connection]:
        """A durable transaction, which commits unless the block raises.

        One that changes nothing is cheap and wakes no watcher.
        """
        if self._writers is None:
            raise ReadOnlyStore
        return self._transaction(self._writers, writing=True)

    def write_schema(self) -> AbstractContextManager[Connection]:
        """Like `write`, for migrations."""
        return self.write()

    def reclaim_space(self) -> None:  # noqa: B027
        """Give back the temporary space that a very large write has taken. It never fails."""

    @abstractmethod
    def watcher(self) -> Watcher: ...

    @abstractmethod
    def engine_lock(self) -> EngineLock: ...

    @abstractmethod
    def has_engine(self) -> bool:
        """Whether any process holds the engine lock."""

    @abstractmethod
    def fence(self, term: int) -> ColumnElement[bool]:
        """An SQL condition that is true until that term of the engine lock ends."""

    def close(self) -> None:
        """A transaction that another thread is still in closes its connection when it ends."""
        self.is_closed = True
        self._disconnect()

    def _disconnect(self) -> None:
        self._readers.pool.dispose()
        if self._writers is not None:
            self._writers.pool.dispose()

    @contextmanager
    def reporting_outages(self) -> Iterator[None]:
        """Raise `StoreUnavailable` where the database is at fault, and leave other errors alone."""
        try:
            yield
        except Exception as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            if (outage := self._outage_behind(cause)) is None:
                raise
            problem = (
                _("The store {store} is busy, perhaps with an import or restore; try again later.")
                if outage is StoreBusy
                else _("The store {store} cannot be used: {cause}.")
            )
            raise outage(
                problem.format(store=self.name, cause=str(cause).strip().partition("\n")[0])
            ) from error

    @contextmanager
    def _transaction(self, engine: Engine, *, writing: bool) -> Iterator[Connection]:
        try:
            with self.reporting_outages(), engine.connect() as db:
                db.begin()
                self._begin(db, writing=writing)
                yield db
                self._commit(db, writing=writing)
        except StoreLost:
            self._disconnect()  # idle connections would get in the way of the file's next user
            raise
        finally:
            if self.is_closed:
                engine.pool.dispose()

    @abstractmethod
    def _begin(self, db: Connection, *, writing: bool) -> None: ...

    @abstractmethod
    def _commit(self, db: Connection, *, writing: bool) -> None: ...

    @abstractmethod
    def _outage_behind(self, error: BaseException | None) -> type[StoreUnavailable] | None:
        """What an error of the driver means, unless the statement itself is at fault."""
