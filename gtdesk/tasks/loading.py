"""The steps from which the price tasks are made. Clients of the web are imported on use."""

from collections.abc import Callable, Collection, Sequence
from datetime import date, timedelta
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from gtdesk.errors import DeskError
from gtdesk.i18n import _, counted
from gtdesk.market import derived, feeds, gap_filling, held_closes, history
from gtdesk.market.codes import Feed, Source
from gtdesk.market.feeds import EXTRA_RUN, Listing, listings
from gtdesk.market.history import HistoryRequest
from gtdesk.market.prices import Close, StoredCloses, store_closes
from gtdesk.queue import Run, TaskType, rows
from gtdesk.queue.entities import entity_named
from gtdesk.tasks import consequences

if TYPE_CHECKING:
    from gtdesk.market.downloads import Downloads

TRY_AGAIN = timedelta(minutes=30)

Storing = Callable[[Connection, HistoryRequest, Sequence[Close]], tuple[int, date | None]]
Deriving = Callable[[Connection, int], StoredCloses]


class PriceLoad:
    """The closes that one run writes, each with what must follow from it."""

    def __init__(self, run: Run) -> None:
        from gtdesk.market.downloads import Downloads

        self.downloads = Downloads(run)
        self._run = run
        self._closes = 0
        self._instrument_ids: set[int] = set()
        self._held_ids: set[int] = set()

    @property
    def is_empty(self) -> bool:
        return not self._closes

    @property
    def summary(self) -> str:
        line = _("{closes} for {instruments}.").format(
            closes=counted("{n} close", "{n} closes", self._closes),
            instruments=counted("{n} instrument", "{n} instruments", len(self._instrument_ids)),
        )
        line = _("No close was added or changed.") if self.is_empty else line
        if not (held := len(self._held_ids)):
            return line
        return f"{line} " + counted(
            "Closes of {n} instrument are held back; see Problems.",
            "Closes of {n} instruments are held back; see Problems.",
            held,
        )

    def accept(
        self,
        db: Connection,
        need: HistoryRequest,
        closes: Sequence[Close],
        store: Storing = history.accept,
    ) -> None:
        """Store a connector's closes, and hold back those that do not fit."""
        self._note(db, need.listing.id, *store(db, need, closes))
        if held_closes.of(db, need.listing.id, held_closes.IS_OPEN):
            self._held_ids.add(need.listing.id)

    def download(self, needs: Sequence[HistoryRequest], store: Storing = history.accept) -> None:
        by_id = {need.listing.id: need for need in needs}

        def keep(db: Connection, listing: Listing, closes: Sequence[Close]) -> None:
            self.accept(db, by_id[listing.id], closes, store)
            history.record_update(db, by_id[listing.id])

        self.downloads.each(
            [need.listing for need in needs],
            lambda client, each: client.closes(each, by_id[each.id].first, by_id[each.id].last),
            keep,
        )

    def carry_rates(self, pairs: Sequence[Listing]) -> None:
        """Give the days between two rates the earlier one; in a long gap only after asking."""
        unanswered = self.downloads.unanswered_ids
        asked = []
        for pair in pairs:
            long = self._carry(pair, long_gaps=False)
            if long and pair.connector and pair.has_tries_left and pair.id not in unanswered:
                asked.append(HistoryRequest(pair, long[0].day, long[-1].day, is_whole=False))
        self.download(asked)
        for need in asked:
            if need.listing.id not in self.downloads.unanswered_ids:
                self._carry(need.listing, long_gaps=True)

    def fill_bankrupt(self, but: Collection[int]) -> None:
        with self._run.read() as db:
            bankrupt = listings(db, Feed.HISTORY, gap_filling.bankrupt_ids(db))
        for listing in bankrupt:
            with self._run.write() as db:
                is_settled = listing.id not in {*but, *self._held_ids}
                if is_settled and (need := history.whole_history(db, listing)):
                    closes = gap_filling.interpolated_closes(db, need)
                    self._fill(db, listing, closes, Source.INTERPOLATED)

    def derive(self, security_id: int, step: Deriving = derived.fill) -> None:
        """A faulty derivation is listed among the failures."""
        self._run.check_stop()
        with self._run.read() as db:
            listing = feeds.listing_of(db, Feed.HISTORY, security_id)
        try:
            with self._run.write() as db:
                stored = step(db, security_id)
                self._note(db, security_id, stored.added + stored.changed, stored.since)
                feeds.reset(db, listing)
        except derived.NotDerivable as error:
            self.downloads.skip(listing, error)

    def _carry(self, pair: Listing, *, long_gaps: bool) -> list[Close]:
        """Returns what the long gaps lack."""
        self._run.check_stop()
        with self._run.read() as db:
            short, long = gap_filling.carried_rates(db, pair.id)
        if short or (long and long_gaps):
            with self._run.write() as db:
                short, long = gap_filling.carried_rates(db, pair.id)  # a user may have been quicker
                self._fill(db, pair, short + long if long_gaps else short, Source.CARRIED_OVER)
        return long

    def _fill(self, db: Connection, listing: Listing, closes: list[Close], source: Source) -> None:
        stored = store_closes(db, listing.id, closes, source)
        self._note(db, listing.id, stored.added + stored.changed, stored.since)

    def _note(self, db: Connection, instrument_id: int, written: int, since: date | None) -> None:
        consequences.prices_changed(db, instrument_id, since, parent_id=self._run.task.id)
        if written:
            self._closes += written
            self._instrument_ids.add(instrument_id)


def concluded(
    run: Run, type_: TaskType, downloads: "Downloads", *result: str, strict: bool = False
) -> str:
    """Return the run's result line, and queue a repeat if a download had to wait.

    With `strict`, a failed download fails the task.
    """
    line = " ".join([*result, *downloads.failure_lines])
    if downloads.is_worth_repeating:
        line = try_again(run, type_, line)
    downloads.raise_bug()
    if strict and downloads.failed:
        raise DeskError(line)
    return line


def try_again(run: Run, type_: TaskType, result: str) -> str:
    """Queue a repeat in half an hour, and return the result line with a note on that.

    The attempt before is deleted if it had the same result, so that days offline do not flood the
    monitor.
    """
    task = run.task
    run.mark_partial()
    result = " ".join((result, _("It is tried again in half an hour.")))
    with run.write() as db:
        rows.delete_predecessor(db, task, result)
        entity = entity_named(task.entity)
        argument = task.argument if entity else EXTRA_RUN
        run.follow_up(db, type_, entity, task.entity_id, argument=argument, delay=TRY_AGAIN)
    return result
