"""Works through clients without holding the store's writer while it computes.

A round notes every client's revision. Work reads a snapshot, computes, and writes only for the
clients whose revision is still the same. The others go into the next round.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from sqlalchemy import Connection

from gtdesk import clock
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.ledger import invalidation
from gtdesk.ledger.reading import PriceCache
from gtdesk.queue import Run
from gtdesk.store import StoreUnavailable


class ClientRound:
    def __init__(self, run: Run, names: Mapping[int, str], failures: dict[int, Exception]) -> None:
        self.run = run
        self.started_at = clock.now()
        with run.read() as db:
            self.revisions = invalidation.revisions(db)
            self.market = PriceCache(db)
        self.client_ids = [client_id for client_id in names if client_id in self.revisions]
        self.to_repeat: list[int] = []
        self._names = names
        self._failures = failures
        self._done = 0

    def attempt(self, client_ids: Sequence[int], work: Callable[[Sequence[int]], None]) -> None:
        """Do `work` for these clients. If it fails, find out for whom, and go on."""
        self.run.progress(self._done, len(self.client_ids), self._names[client_ids[0]])
        try:
            work(client_ids)
        except StoreUnavailable:
            raise
        except Exception as error:
            if len(client_ids) > 1:
                for client_id in client_ids:
                    self.attempt([client_id], work)
                return
            self._failures[client_ids[0]] = error
            self.run.log(f"{self._names[client_ids[0]]}: {error}")
        self._done += len(client_ids)

    @contextmanager
    def writing(self, client_ids: Sequence[int]) -> Iterator[tuple[Connection, list[int]]]:
        """Open a write transaction, and yield it with the clients whose revision is unchanged."""
        with self.run.write() as db:
            now = invalidation.revisions(db, client_ids)
            unchanged = [id_ for id_ in client_ids if now.get(id_) == self.revisions[id_]]
            yield db, unchanged
        self.to_repeat += set(client_ids).difference(unchanged)


class ClientRounds:
    """Iterate until every client is done or has failed, then call `raise_failures`."""

    def __init__(self, run: Run, names: Mapping[int, str]) -> None:
        self._run = run
        self._names = names
        self._failures: dict[int, Exception] = {}

    def __iter__(self) -> Iterator[ClientRound]:
        pending = self._names
        while pending:
            self._run.check_stop()
            current = ClientRound(self._run, pending, self._failures)
            yield current
            pending = {client_id: pending[client_id] for client_id in sorted(current.to_repeat)}

    def raise_failures(self) -> None:
        if not self._failures:
            return
        first = next(iter(self._failures.values()))
        clients = ", ".join(f"{self._names[id_]} ({id_})" for id_ in self._failures)
        raise DeskError(
            _("Failed for {clients}: {cause}").format(
                clients=clients, cause=str(first).partition("\n")[0] or type(first).__name__
            )
        ) from first
