"""A store of ours, on SQLite or PostgreSQL, as an installation."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from gtdesk import clock
from gtdesk.abilities import Ability
from gtdesk.changes.tables import TASKS
from gtdesk.desk import gateway, overview
from gtdesk.desk.desk import Desk
from gtdesk.i18n import N_, _
from gtdesk.ledger.incidents import keeping
from gtdesk.ledger.incidents.model import ClientIncident
from gtdesk.ledger.incidents.planning import Remedy
from gtdesk.market.price_health import PriceGrouping, PriceHealth, grouped
from gtdesk.queue import Cause, Priority, TaskId, failures, rows, schedules, waiting
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.listing import TaskRow
from gtdesk.queue.rows import NewTask
from gtdesk.queue.task import titles_of
from gtdesk.queue.waiting import Stall
from gtdesk.store import Store
from gtdesk.store.base import Watcher
from gtdesk.store.sqlite import SqliteStore

if TYPE_CHECKING:
    from gtdesk.ledger.book import Holdings
    from gtdesk.ledger.read_only_check import CheckedClient


class OwnInstallation:
    def __init__(self, store: Store, catalogue: Catalogue) -> None:
        self.store = self.messages = store
        self.prices = _OwnPrices(store)
        self.catalogue = catalogue
        self.address, self.name, self.short_name = store.address, store.name, store.short_name
        self.can_write = store.can_write
        self.tasks = _OwnTasks(store, catalogue)
        self.holdings = _OwnHoldings(store)
        self.gtnet = _OwnGtnet(store)
        self.read = self.read_data = store.read
        self.write_notes = store.write
        self.reporting_outages = store.reporting_outages

    def why_not(self, ability: Ability) -> str | None:
        if ability is Ability.COPY:
            return _("Only a GT server is copied; a store has backups.")
        if ability is Ability.AUTOMATIC_BACKUPS and not isinstance(self.store, SqliteStore):
            return _("A shared store is backed up with its database server.")
        return None

    def grants_for(self, ability: Ability) -> list[str]:
        return []

    def wait_until_current(self) -> None:
        """A store is."""

    def watcher(self) -> Watcher:
        return self.store.watcher()

    def close(self) -> None:
        self.store.close()


class _InStore:
    def __init__(self, store: Store) -> None:
        self._store = store

    def read(self) -> AbstractContextManager[Connection]:
        return self._store.read()


class _OwnTasks(_InStore):
    def __init__(self, store: Store, catalogue: Catalogue) -> None:
        super().__init__(store)
        self._catalogue = catalogue

    @property
    def waiting_for_runner(self) -> str:
        return _("Waits for an engine to start")

    def are_run(self) -> bool:
        return self._store.has_engine()

    def stalls(self) -> list[Stall]:
        has_engine = self._store.has_engine()
        with self.read() as db:
            return waiting.stalls(db, self._catalogue, has_engine=has_engine)

    def missed_runs(self) -> dict[int, datetime]:
        if self._store.has_engine():  # it catches up by itself
            return {}
        with self.read() as db:
            return schedules.missed_runs(db, self._catalogue)

    def add(self, desk: Desk, new_tasks: Sequence[NewTask]) -> list[int]:
        with self.read() as db:
            titles = rows.described(db, new_tasks)
        with gateway.change(desk, N_("Queue task"), titles, is_final=True) as db:
            return [each.enqueue(db) for each in new_tasks]

    def delete(self, desk: Desk, doomed: Sequence[TaskRow]) -> None:
        titles = titles_of(row.type for row in doomed)
        with (
            gateway.change(desk, N_("Delete task"), titles, tables=TASKS) as db,
            failures.keeping_resolutions(db),
        ):
            rows.delete_all_or_none(db, [row.id for row in doomed])

    def interrupt(self, desk: Desk, row: TaskRow) -> None:
        with gateway.change(desk, N_("Interrupt task"), row.type.label, is_final=True) as db:
            if not rows.request_stop(db, row.id):
                raise rows.not_running_error(row.id)


class _OwnHoldings(_InStore):
    are_rebuilt_by_gt = False

    def check_now(self, client_id: int | None, *, explains: bool) -> Iterator["CheckedClient"]:
        from gtdesk.ledger.read_only_check import check_clients  # numpy is slow to import
        from gtdesk.ledger.reading import client_names

        with self.read() as db:
            yield from check_clients(db, client_names(db, client_id), explains=explains)

    def of(self, client_id: int) -> tuple["Holdings", "Holdings"]:
        from gtdesk.ledger.read_only_check import expected_and_stored

        with self.read() as db:
            return expected_and_stored(db, client_id)

    def can_check(self) -> bool:
        return self._store.can_write

    def check_and_keep(self, desk: Desk) -> int:
        check = NewTask(desk.catalogue[TaskId.CHECK_HOLDINGS])
        return desk.installation.tasks.add(desk, [check])[0]

    def renew_findings(self) -> bool:
        return False

    def catch_up(self) -> None:
        """The findings know that they are outdated, by the client's revision."""

    def is_check_coming(self, desk: Desk) -> bool:
        types = [desk.catalogue[id_] for id_ in (TaskId.REBUILD_HOLDINGS, TaskId.CHECK_HOLDINGS)]
        return overview.is_in_progress(desk, types)

    def repair(self, desk: Desk, plan: Mapping[ClientIncident, Remedy]) -> list[int]:
        # They must overtake a check that already waits, whose run would drop ours as needless.
        new_tasks = {
            each: NewTask(desk.catalogue[each.type_id], *each.scope, priority=Priority.HIGH)
            for each in plan.values()
        }
        with self.read() as db:
            titles = rows.described(db, new_tasks.values())
        with gateway.change(desk, N_("Queue task"), titles, is_final=True) as db:
            ids = {remedy: new_task.enqueue(db) for remedy, new_task in new_tasks.items()}
            check = desk.catalogue[TaskId.CHECK_HOLDINGS]
            rows.enqueue(db, check, cause=Cause.TASK, parent_id=max(ids.values()))
            asked = {part: ids[remedy] for part, remedy in plan.items()}
            keeping.note_repairs(db, asked, clock.now(), gateway.actor_of(desk, db).who)
        return list(ids.values())


class _OwnPrices(_InStore):
    def health(self, by: PriceGrouping) -> list[PriceHealth]:
        with self.read() as db:
            return grouped(db, by)


class _OwnGtnet(_InStore):
    def check_peers(self, desk: Desk, peer_ids: Collection[int]) -> list[str]:
        from gtdesk.desk.gtnet import online_store
        from gtdesk.gtnet import own, peers, statuses

        with online_store(desk).read() as db:
            own.require_on(db)
            targets = [peers.by_id(db, peer_id) for peer_id in peer_ids]
        return [check.line for check in statuses.check(self._store, targets)]
