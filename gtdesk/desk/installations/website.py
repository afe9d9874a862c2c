"""A GT server, reached through its web address and a login, as an installation."""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import NoReturn

from sqlalchemy import Connection

from gtdesk import web
from gtdesk.abilities import Ability
from gtdesk.attached import interrupts, limits, task_types
from gtdesk.attached.rest import Login
from gtdesk.attached.website import completeness, gtnet
from gtdesk.attached.website import tasks as website_tasks
from gtdesk.attached.website.copier import FOR_COMMANDS
from gtdesk.attached.website.session import WebSession
from gtdesk.attached.website.site import GtWebsite
from gtdesk.desk import gateway, gtnet_views, tasks
from gtdesk.desk.desk import Desk
from gtdesk.desk.installations.mirrored import MirroredTasks
from gtdesk.errors import DeskError
from gtdesk.i18n import N_
from gtdesk.market.price_health import PriceGrouping, PriceHealth
from gtdesk.queue import State
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.listing import TaskRow
from gtdesk.queue.rows import NewTask
from gtdesk.queue.task import titles_of
from gtdesk.store import ReadOnlyStore, Store
from gtdesk.store.connecting import Step, StepFailed


class WebsiteInstallation:
    def __init__(self, address: str, catalogue: Catalogue, *, read_only: bool = False) -> None:
        self.session = session = WebSession(address)
        try:
            session.reach()
        except web.WebError as error:
            raise StepFailed(str(error), Step.WEB_SERVER) from None
        session.stay_logged_in()
        self.site = site = GtWebsite(session)
        self.catalogue = catalogue.adapted(partial(task_types.as_on_server, site.features))
        self.name, self.short_name = session.name, session.place
        self.can_write = site.is_administrator and not read_only
        self.tasks = _WebsiteTasks(self)
        self.holdings = _NoHoldings(site)
        self.prices = _WebsitePrices(site)
        self.messages = _WebsiteMessages(site)
        self.gtnet = _WebsiteGtnet(self)
        self.read, self.read_data = site.mirror.read, site.read_data
        self.wait_until_current = site.mirror.follow
        self.why_not = site.why_not
        self.watcher = site.mirror.watcher
        self.reporting_outages = site.mirror.store.reporting_outages
        self.close = site.close

    @property
    def address(self) -> str:
        return self.session.login.address

    @property
    def store(self) -> Store:
        raise DeskError(limits.only_tasks())

    def grants_for(self, ability: Ability) -> list[str]:
        return []

    def write_notes(self) -> AbstractContextManager[Connection]:
        self.require_manager()
        return self.site.mirror.store.write()

    def last_login(self) -> tuple[str, str]:
        return self.session.login.url, self.session.login.email

    def log_in(self, desk: Desk, login: Login) -> None:
        """The server and the user stay."""
        with self.site.mirror.outdated_afterwards():
            self.session.log_in_by_hand(login.password, login.code)

    def require_manager(self) -> None:
        if not self.can_write:
            raise ReadOnlyStore


class _WebsiteTasks(MirroredTasks):
    def __init__(self, installation: WebsiteInstallation) -> None:
        super().__init__(installation.site, installation.catalogue)
        self._require_manager = installation.require_manager
        self._site = installation.site

    def add(self, desk: Desk, new_tasks: Sequence[NewTask]) -> list[int]:
        self._require_manager()
        task_ids = website_tasks.add(self._site.copier, new_tasks)
        self._site.follow_closely()
        self._note_queued(desk, new_tasks)
        return task_ids

    def delete(self, desk: Desk, doomed: Sequence[TaskRow]) -> None:
        self._require_manager()
        website_tasks.remove(self._site.copier, [row.id for row in doomed])
        gateway.note(desk, N_("Delete task"), titles_of(row.type for row in doomed))

    def interrupt(self, desk: Desk, row: TaskRow) -> None:
        def state_now() -> State:
            self._site.copier.renew(website_tasks.JUST_NOW, FOR_COMMANDS)
            return tasks.find(desk, row.id).state

        self._require_manager()
        is_accepted = self._site.session.interrupt(row.id)
        self._site.copier.outdate(website_tasks.TASKS)
        gateway.note(desk, N_("Interrupt task"), row.type.label)
        interrupts.await_outcome(row, state_now, is_accepted=is_accepted)


class _NoHoldings:
    are_rebuilt_by_gt = True

    def __init__(self, site: GtWebsite) -> None:
        self._site = site

    def _refuse(self, *_arguments: object, **_options: object) -> NoReturn:
        raise DeskError(self._site.why_not(Ability.HOLDINGS))

    read = of = check_now = check_and_keep = renew_findings = catch_up = repair = _refuse

    def can_check(self) -> bool:
        return False

    def is_check_coming(self, desk: Desk) -> bool:
        return False


class _WebsitePrices:
    def __init__(self, site: GtWebsite) -> None:
        self._site = site
        self.read = site.read_data

    def health(self, by: PriceGrouping) -> list[PriceHealth]:
        self._site.renew_data()
        return completeness.grouped(self._site.copier, by)


class _WebsiteMessages:
    def __init__(self, site: GtWebsite) -> None:
        self.read = site.read_messages


class _WebsiteGtnet:
    def __init__(self, installation: WebsiteInstallation) -> None:
        self._require_manager = installation.require_manager
        self._site = installation.site
        self.read = installation.site.read_gtnet

    def check_peers(self, desk: Desk, peer_ids: Collection[int]) -> list[str]:
        self._require_manager()
        try:
            for peer_id in peer_ids:
                self._site.session.check_status(peer_id, FOR_COMMANDS)
        finally:
            self._site.copier.outdate(gtnet.PEERS)
        self._site.copier.renew(gtnet.PEERS, FOR_COMMANDS)
        return gtnet_views.status_lines(desk, peer_ids)
