"""Asks the connectors for many instruments at once, and keeps count of what fails."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection

from gtdesk import web
from gtdesk.errors import DeskError
from gtdesk.i18n import _, counted
from gtdesk.market import feeds
from gtdesk.market.connectors import Connector
from gtdesk.market.connectors.client import ConnectorClient, KeyUnusable, LimitReached
from gtdesk.market.feeds import Listing, NotStored
from gtdesk.queue import Run
from gtdesk.store import StoreUnavailable

MOST_NAMED = 10

TEMPORARY_ERRORS = (web.NoConnection, LimitReached)  # they are over by themselves

Data = TypeVar("Data")


class DownloadFailure(NamedTuple):
    listing: Listing
    error: DeskError


class Downloads:
    """The downloads of one run. No instrument's failure stops the others."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._blocking_errors: dict[Connector, DeskError] = {}
        self._has_succeeded = False
        self._bug: Exception | None = None
        self.failed: list[DownloadFailure] = []
        self.postponed: list[DownloadFailure] = []  # offline or at a limit: worth another try soon

    def each(
        self,
        listings: Sequence[Listing],
        fetch: Callable[[ConnectorClient, Listing], Data],
        store: Callable[[Connection, Listing, Data], object],
    ) -> None:
        """`fetch` runs in a thread, and `store` in this one, in a transaction for each listing.

        A listing without a connector of ours is passed over.
        """
        with ExitStack() as stack:
            pending: dict[Future[Data], Listing] = {}
            clients: list[ConnectorClient] = []
            for connector in dict.fromkeys(filter(None, (each.connector for each in listings))):
                theirs = [each for each in listings if each.connector is connector]
                try:
                    client = stack.enter_context(closing(connector.client(self._run, connector)))
                except KeyUnusable as error:
                    for listing in theirs:
                        self._record(listing, error)
                    continue
                clients.append(client)
                pool = stack.enter_context(_threads(connector))
                for listing in theirs:
                    job = pool.submit(self._fetch, client, listing, fetch)
                    pending[job] = listing
            total = len(pending)
            while pending:
                activity = _throttling_note(clients) or next(iter(pending.values())).name
                self._run.progress(total - len(pending), total, activity)
                for job in wait(pending, 0.2, FIRST_COMPLETED).done:
                    self._run.check_stop()
                    self._store(pending.pop(job), job, store)

    def raise_bug(self) -> None:
        """Call this when the work is done: a bug of ours in a connector fails the run."""
        if self._bug:
            raise self._bug

    def skip(self, listing: Listing, error: DeskError) -> None:
        """List an instrument among the failures, without a download and without counting it."""
        self._record(listing, NotStored(str(error)))

    @property
    def unanswered_ids(self) -> set[int]:
        return {listing.id for listing, _error in (*self.failed, *self.postponed)}

    @property
    def is_worth_repeating(self) -> bool:
        """Whether postponed downloads call for another run. One file's dead server does not."""
        connectors = [listing.connector for listing, _error in self.postponed]
        return any(each and (each.has_one_host or not self._has_succeeded) for each in connectors)

    @property
    def failure_lines(self) -> list[str]:
        """Sentences for a result line. The log has each cause."""
        lines = []
        names = list(dict.fromkeys(failure.listing.name for failure in self.failed))
        if len(names) == 1:
            lines.append(_failure_line(self.failed[0]))
        elif names:
            shown = ", ".join(names[:MOST_NAMED]) + (", …" if len(names) > MOST_NAMED else "")
            lines.append(_("Failed, as the log explains: {instruments}.").format(instruments=shown))
        if self.postponed:
            waiting = len({failure.listing.id for failure in self.postponed})
            lines.append(
                counted("{n} instrument has to wait.", "{n} instruments have to wait.", waiting)
            )
            lines.append(str(self.postponed[0].error))
        return lines

    def _fetch(
        self,
        client: ConnectorClient,
        listing: Listing,
        fetch: Callable[[ConnectorClient, Listing], Data],
    ) -> Data:
        connector = client.connector
        if blocking := self._blocking_errors.get(connector):
            raise blocking
        try:
            return fetch(client, listing)
        except (*TEMPORARY_ERRORS, KeyUnusable) as error:
            if connector.has_one_host:
                self._blocking_errors[connector] = error
            raise
        except DeskError:
            raise
        except Exception as bug:
            self._bug = self._bug or bug
            cause = _("GT Desk’s connector for {provider} has a bug; see the task’s trace.")
            raise NotStored(cause.format(provider=connector.name)) from bug

    def _store(
        self,
        listing: Listing,
        job: Future[Data],
        store: Callable[[Connection, Listing, Data], object],
    ) -> None:
        try:
            data = job.result()
            with self._run.write() as db:
                if feeds.is_unchanged(db, listing):
                    store(db, listing, data)
                    feeds.reset(db, listing)
                    self._has_succeeded = True
        except StoreUnavailable:
            raise
        except DeskError as error:
            self._record(listing, error)

    def _record(self, listing: Listing, error: DeskError) -> None:
        failure = DownloadFailure(listing, error)
        self._run.log(_failure_line(failure))
        self._run.mark_partial()
        (self.postponed if isinstance(error, TEMPORARY_ERRORS) else self.failed).append(failure)
        is_excused = isinstance(error, (*TEMPORARY_ERRORS, KeyUnusable, NotStored))
        counts = not is_excused and self._run.task.argument != feeds.EXTRA_RUN
        with self._run.write() as db:
            if feeds.is_unchanged(db, listing):
                feeds.record_failure(db, listing, str(error), counts=counts)


@contextmanager
def _threads(connector: Connector) -> Iterator[ThreadPoolExecutor]:
    """A thread pool whose exit does not wait for a stalled download."""
    pool = ThreadPoolExecutor(connector.parallel_downloads, "download")
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _failure_line(failure: DownloadFailure) -> str:
    return f"{failure.listing.name}: {failure.error}"


def _throttling_note(clients: list[ConnectorClient]) -> str | None:
    """A progress text while a client waits for its rate limit, lest the task look hung."""
    for client in clients:
        if client.is_throttled:
            sentence = _("Waits to stay within the requests per minute for {provider}")
            return sentence.format(provider=client.connector.name)
    return None
