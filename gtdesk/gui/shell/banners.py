"""The notices above every page: what keeps this window from working as usual."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QVBoxLayout, QWidget

from gtdesk.abilities import Ability
from gtdesk.desk import engine
from gtdesk.desk.engine import EngineStatus
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.stores import engine_switch
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import Banner
from gtdesk.i18n import _
from gtdesk.problems.problem import Problem, Severity
from gtdesk.problems.repairs import StartEngine


class Banners(QWidget):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self._live = live
        self._status = EngineStatus(is_running=True, paused={})
        start_engine = live.slot(partial(engine_switch.switch, live, True))
        self.outage = Banner("database-alert")
        self.logged_out = Banner("account-lock-outline", (_("Log in…"), live.slot(live.log_in)))
        self.engine_failure = Banner("alert-circle", (_("Start the engine again"), start_engine))
        self.no_engine = Banner("engine-off-outline", (_("Run the tasks here"), start_engine))
        self.problem = Banner("alert-octagon", (_("Show problems"), self._show_problems), Tone.BAD)
        self.offline = Banner("wifi-off", (_("Go online"), lambda: live.set_offline(False)))
        self.viewer = Banner("eye-outline")
        self.sample = Banner("flask-outline", (_("Leave the sample"), self._leave_sample))
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        for banner in (
            *(self.outage, self.logged_out, self.engine_failure, self.no_engine, self.problem),
            *(self.offline, self.viewer, self.sample),
        ):
            column.addWidget(banner)
        for signal in (
            live.outage_changed,
            live.engine_changed,
            live.offline_changed,
            live.report_changed,
        ):
            signal.connect(self.renew)
        self.renew()
        self._refresher = Refresher(self, live, self._look_for_engine)
        live.other_engine_in_question.connect(self._refresher.request)

    def _show_problems(self) -> None:
        self._live.show_page("problems", worst.identity if (worst := self._worst()) else None)

    def _worst(self) -> Problem | None:
        """A critical problem that has no banner of its own. The sample is meant to have some."""
        live = self._live
        if live.report is None or live.outage or live.choice.sample or live.page_key == "problems":
            return None
        critical = (e for e in live.report.open_problems if e.severity is Severity.CRITICAL)
        return next((e for e in critical if not isinstance(e.repair, StartEngine)), None)

    async def _look_for_engine(self) -> None:
        live = self._live
        if live.engine is None:
            self._status = await live.call(engine.status)
        self.renew()

    def renew(self) -> None:
        live, is_sample = self._live, self._live.choice.sample
        outage = "{problem}" if live.is_lost else _("{problem} GT Desk keeps trying.")
        problem = None if live.needs_login else live.outage
        self.outage.say(problem and outage.format(problem=problem))
        self.logged_out.say(live.outage if live.needs_login else None)
        failure = None if live.is_lost else live.engine_failure
        self.engine_failure.say(
            failure and _("The engine has stopped: {cause}").format(cause=failure)
        )
        self.problem.say(worst.summary if (worst := self._worst()) else None)
        could_run = live.can_write and not live.why_not(Ability.RUN_TASKS)
        is_unserved = not (
            self._status.is_running or live.engine or live.engine_failure or live.outage
        )
        self.no_engine.say(
            _("No engine runs this store’s tasks.") if is_unserved and could_run else None
        )
        self.offline.say(
            _("You work offline. Tasks that need the network do not run here.")
            if live.desk.offline and could_run and not is_sample
            else None
        )
        self.viewer.say(None if live.can_write else self._why_only_viewing())
        self.sample.say(
            _("This sample is invented, and stand-ins answer its tasks. Try anything.")
            if is_sample
            else None
        )

    def _why_only_viewing(self) -> str:
        if self._live.choice.read_only:
            return _("View only: this window changes nothing and runs no tasks.")
        return _("View only: your account may not write to this store.")

    def _leave_sample(self) -> None:
        self._live.window.request(replace(self._live.choice, sample=False))
