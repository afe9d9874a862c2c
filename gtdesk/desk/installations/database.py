"""A GT server, reached through its database, as an installation."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial

from sqlalchemy import URL, Connection

from gtdesk import clock
from gtdesk.abilities import Ability
from gtdesk.attached import checking, interrupts, limits, queueing, task_types
from gtdesk.attached.database import GtDatabase
from gtdesk.attached.rest import Login, Rest
from gtdesk.attached.settings import LOGIN_EMAIL, LOGIN_URL
from gtdesk.desk import gateway, gtnet_views, incidents, tasks
from gtdesk.desk.desk import Desk
from gtdesk.desk.installations.mirrored import MirroredTasks
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.ledger.book import Holdings
from gtdesk.ledger.incidents import keeping
from gtdesk.ledger.incidents.model import ClientIncident
from gtdesk.ledger.incidents.planning import Remedy
from gtdesk.ledger.read_only_check import CheckedClient, expected_and_stored
from gtdesk.market.price_health import PriceGrouping, PriceHealth, grouped
from gtdesk.queue import Priority
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.listing import TaskRow
from gtdesk.queue.rows import NewTask
from gtdesk.queue.task import titles_of
from gtdesk.store import ReadOnlyStore, Store


class DatabaseInstallation:
    def __init__(
        self,
        url: URL,
        catalogue: Catalogue,
        *,
        read_only: bool = False,
        trusts_mirror: bool = False,
    ) -> None:
        self.database = database = GtDatabase(url, trusts_mirror=trusts_mirror)
        self.catalogue = catalogue.adapted(partial(task_types.as_on_server, database.features))
        self.address = url.render_as_string(hide_password=False)
        self.name, self.short_name = database.server.name, database.server.place
        self.can_write = database.features.may_manage_tasks and not read_only
        self._rest = Rest()
        self.messages = database.server
        self.prices = _ServerPrices(self)
        self.tasks = _ServerTasks(self)
        self.holdings = _ServerHoldings(self)
        self.gtnet = _ServerGtnet(self)
        self.read, self.read_data = database.mirror.read, database.server.read
        self.wait_until_current = database.mirror.follow
        self.watcher = database.mirror.watcher
        self.reporting_outages = database.mirror.store.reporting_outages
        self.close = database.close

    @property
    def store(self) -> Store:
        raise DeskError(limits.only_tasks())

    def why_not(self, ability: Ability) -> str | None:
        return limits.why_not(self.database.features, ability)

    def grants_for(self, ability: Ability) -> list[str]:
        return limits.grants_for(self.database.features, ability)

    def write_notes(self) -> AbstractContextManager[Connection]:
        self.require_manager()
        return self.database.mirror.store.write()

    def last_login(self) -> tuple[str, str]:
        with self.read() as db:
            return LOGIN_URL.read(db), LOGIN_EMAIL.read(db)

    def log_in(self, desk: Desk, login: Login) -> None:
        """The password is not kept."""
        self.rest(desk).log_in(login, self.database.features.version)
        with self.write_notes() as db:
            LOGIN_URL.write(db, login.url)
            LOGIN_EMAIL.write(db, login.email)

    def rest(self, desk: Desk) -> Rest:
        """For what the database cannot do."""
        self.require_manager()
        if desk.offline:
            raise DeskError(_("This desk works offline, so it reaches only the server’s database."))
        return self._rest

    def require_manager(self) -> None:
        if not self.can_write:
            raise ReadOnlyStore


class _OnServer:
    def __init__(self, installation: DatabaseInstallation) -> None:
        self._installation = installation
        self._database = installation.database

    def read(self) -> AbstractContextManager[Connection]:
        return self._database.server.read()


class _ServerTasks(MirroredTasks):
    def __init__(self, installation: DatabaseInstallation) -> None:
        super().__init__(installation.database, installation.catalogue)
        self._installation = installation
        self._database = installation.database

    def add(self, desk: Desk, new_tasks: Sequence[NewTask]) -> list[int]:
        self._installation.require_manager()
        with self._database.mirror.outdated_afterwards():
            task_ids = queueing.add(self._database.server, new_tasks)
        self._note_queued(desk, new_tasks)
        return task_ids

    def delete(self, desk: Desk, doomed: Sequence[TaskRow]) -> None:
        self._installation.require_manager()
        with self._database.mirror.outdated_afterwards():
            queueing.remove(self._database.server, [row.id for row in doomed])
        gateway.note(desk, N_("Delete task"), titles_of(row.type for row in doomed))

    def interrupt(self, desk: Desk, row: TaskRow) -> None:
        is_accepted = self._installation.rest(desk).interrupt(row.id)
        gateway.note(desk, N_("Interrupt task"), row.type.label)
        interrupts.await_outcome(
            row, lambda: tasks.find(desk, row.id).state, is_accepted=is_accepted
        )


class _ServerHoldings(_OnServer):
    """The server is only read, and checked here. Its own check leaves us no findings."""

    are_rebuilt_by_gt = True

    def check_now(self, client_id: int | None, *, explains: bool) -> Iterator[CheckedClient]:
        return checking.check_now(self._database, client_id, explains=explains)

    def of(self, client_id: int) -> tuple[Holdings, Holdings]:
        with self.read() as db:
            return expected_and_stored(db, client_id, is_old=self._database.features.has_old_layout)

    def can_check(self) -> bool:
        return True

    def check_and_keep(self, desk: Desk) -> None:
        checking.check_and_keep(self._database)

    def renew_findings(self) -> bool:
        checking.check_and_keep(self._database)
        return True

    def catch_up(self) -> None:
        checking.follow_rebuilds(self._database)

    def is_check_coming(self, desk: Desk) -> bool:
        stages = (each.progress.stage for each in incidents.kept(desk) if each.progress)
        return any(stage.is_under_way for stage in stages)

    def repair(self, desk: Desk, plan: Mapping[ClientIncident, Remedy]) -> list[int]:
        remedies = list(dict.fromkeys(plan.values()))
        new_tasks = [
            NewTask(desk.catalogue[each.type_id], *each.scope, priority=Priority.NORMAL)
            for each in remedies
        ]
        task_ids = self._installation.tasks.add(desk, new_tasks)
        asked = {part: task_ids[remedies.index(remedy)] for part, remedy in plan.items()}
        self._database.mirror.follow()  # a task that the mirror lacks would count as deleted
        with self._installation.write_notes() as db:
            keeping.note_repairs(db, asked, clock.now(), gateway.actor_of(desk, db).who)
        return task_ids


class _ServerPrices(_OnServer):
    def health(self, by: PriceGrouping) -> list[PriceHealth]:
        with self.read() as db:
            return grouped(db, by)


class _ServerGtnet(_OnServer):
    def check_peers(self, desk: Desk, peer_ids: Collection[int]) -> list[str]:
        for peer_id in peer_ids:
            self._installation.rest(desk).check_status(peer_id)
        return gtnet_views.status_lines(desk, peer_ids)
