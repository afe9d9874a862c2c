"""Keeps an installation's list of problems current, without repeating costly checks."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

from sqlalchemy import Connection

from gtdesk import clock
from gtdesk.abilities import Ability
from gtdesk.changes import history as changes
from gtdesk.desk import automatic_backups, holdings, incidents
from gtdesk.desk.desk import Desk
from gtdesk.i18n import _, language
from gtdesk.problems import inspection
from gtdesk.problems.declaration import (
    CannotCheck,
    HoldingsResult,
    ProblemKind,
    all_kinds,
    start_of,
)
from gtdesk.problems.inspection import CheckOutcome
from gtdesk.problems.problem import HealthReport
from gtdesk.queue import TaskId, history
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.waiting import Stall, StallCause
from gtdesk.store import StoreUnavailable

# These run every few minutes, and change nothing that a costly check reads.
_WITHOUT_BEARING = (TaskId.EVALUATE_ALERTS, TaskId.FILL_FIELDS, TaskId.PROPOSE_VALUES)
_WRITING_HOLDINGS = (
    *(TaskId.CURRENCY_CHANGED, TaskId.ALL_CURRENCIES_CHANGED, TaskId.LOAD_SPLITS),
    *(TaskId.REBUILD_POSITIONS, TaskId.REBUILD_DEPOSITS, TaskId.REBUILD_HOLDINGS),
    *(TaskId.EXECUTE_ORDERS, TaskId.CHECK_HOLDINGS, TaskId.SPIN_OFF),
)

_FreshCheck = tuple[list[incidents.Incident], datetime, list[str]]  # and who was left out


class Inspector:
    """`report` blocks, and only one thread may call it at a time.

    For the holdings it reports the check that the Holdings section shows. With `checks_holdings` it
    does not wait for a task to renew that, but checks them itself and stores nothing.
    """

    def __init__(self, desk: Desk, *, checks_holdings: bool = False) -> None:
        self._desk = desk
        self._checks_holdings = checks_holdings
        self._costly: dict[ProblemKind, CheckOutcome] = {}
        self._fresh: _FreshCheck | None = None
        self._data_state: object = None
        self._holdings_state: object = None
        self._unreachable_since: datetime | None = None

    def report(self, *, anew: bool = False, has_own_engine: bool = False) -> HealthReport:
        """`has_own_engine` says that one is starting or running here, so that none is missed."""
        try:
            report = self._report(anew, has_own_engine)
        except StoreUnavailable as error:
            self._unreachable_since = self._unreachable_since or clock.now()
            return inspection.unreachable(error, self._unreachable_since)
        self._unreachable_since = None
        return report

    def _report(self, anew: bool, has_own_engine: bool) -> HealthReport:
        self._desk.installation.wait_until_current()
        data_state, holdings_state = self._states()
        if anew or data_state != self._data_state:
            self._costly = {}
        is_due = anew or holdings_state != self._holdings_state
        if is_due and not self._desk.why_not(Ability.HOLDINGS):
            is_renewed = self._desk.installation.holdings.renew_findings()
            self._fresh = (
                _checked_now(self._desk) if self._checks_holdings and not is_renewed else None
            )
        inspected = _InspectedDesk(self._desk, has_own_engine, self._holdings_result)
        outcomes = inspection.run_checks(inspected, all_kinds(), self._costly)
        self._costly = {kind: outcome for kind, outcome in outcomes.items() if kind.is_costly}
        self._data_state, self._holdings_state = data_state, holdings_state
        return inspection.report_of(inspected, outcomes)

    def _states(self) -> tuple[object, object]:
        """Values that change daily, and with whatever bears on the costly checks or holdings."""
        bearing = [each.id for each in self._desk.catalogue if each.id not in _WITHOUT_BEARING]
        today = start_of(clock.today())
        with self._desk.read() as db:
            last_run, last_rebuild = (
                history.last_finished_start(db, type_ids, after=today - timedelta(days=1))
                for type_ids in (bearing, _WRITING_HOLDINGS)
            )
            return (today, language(), last_run, changes.span(db)), (today, last_rebuild)

    def _holdings_result(self) -> HoldingsResult:
        if self._fresh is None:
            last = holdings.last_check(self._desk)
            return HoldingsResult(incidents.kept(self._desk), last.checked_at, last.unchecked)
        found, checked_at, left_out = self._fresh
        known = {each.key for each in incidents.kept(self._desk) if each.is_acknowledged}
        current = [replace(each, is_acknowledged=each.key in known) for each in found]
        return HoldingsResult(current, checked_at, left_out)


def _checked_now(desk: Desk) -> _FreshCheck:
    try:
        return incidents.check_now(desk), clock.now(), []
    except holdings.PartlyChecked as partly:
        return partly.found, clock.now(), [str(partly)]


def queue_report(desk: Desk, codes: Collection[str]) -> HealthReport:
    """Of these kinds only, which must not need the holdings."""
    inspected = _InspectedDesk(desk, False, lambda: HoldingsResult((), None, ()))
    kinds = [kind for kind in all_kinds() if kind.code in codes]
    return inspection.report_of(inspected, inspection.run_checks(inspected, kinds, {}))


@dataclass
class _InspectedDesk:
    """A desk as the checks of one report see it."""

    desk: Desk
    has_own_engine: bool
    load_holdings: Callable[[], HoldingsResult]

    @property
    def catalogue(self) -> Catalogue:
        return self.desk.catalogue

    def can(self, ability: Ability) -> bool:
        return self.desk.why_not(ability) is None

    def read(self) -> AbstractContextManager[Connection]:
        return self.desk.read()

    def read_data(self, ability: Ability) -> AbstractContextManager[Connection]:
        self.require(ability)
        installation = self.desk.installation
        return installation.gtnet.read() if ability is Ability.GTNET else installation.read_data()

    def stalls(self) -> list[Stall]:
        found = self.desk.installation.tasks.stalls()
        return [e for e in found if not (self.has_own_engine and e.cause is StallCause.NO_ENGINE)]

    def missed_runs(self) -> dict[int, datetime]:
        missed = {} if self.has_own_engine else self.desk.installation.tasks.missed_runs()
        if missed is None:
            raise CannotCheck(
                _("No daily task has run, so nothing shows whether GT keeps its schedules.")
            )
        return missed

    def holdings(self) -> HoldingsResult:
        self.require(Ability.HOLDINGS)
        return self._holdings

    def latest_backup(self) -> datetime | None:
        return automatic_backups.latest_time(self.desk)

    @cached_property
    def _holdings(self) -> HoldingsResult:
        return self.load_holdings()

    def require(self, ability: Ability) -> None:
        if not self.can(ability):
            if not (grants := self.desk.installation.grants_for(ability)):
                raise CannotCheck(
                    self.desk.why_not(ability) or "",
                    _("To have it checked, add this server by its database. Or acknowledge this."),
                )
            advice = [_("As MariaDB’s root, in GT’s database, this would allow it:"), *grants]
            raise CannotCheck(_("The account may not read all that this needs."), "\n".join(advice))
