"""The notices above every page: what keeps this window from working as usual."""

import asyncio
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QVBoxLayout, QWidget

from gtdesk.abilities import Ability
from gtdesk.desk import connectors, engine
from gtdesk.desk.engine import EngineStatus
from gtdesk.gui import timers
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.stores import engine_switch
from gtdesk.gui.widgets import Banner
from gtdesk.i18n import _, counted

ENGINE_CHECK_MILLISECONDS = 2000
PRICE_CHECK_REST_SECONDS = 2


class Banners(QWidget):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self._live = live
        self._status = EngineStatus(is_running=True, paused={})
        start_engine = live.slot(partial(engine_switch.switch, live, True))
        self.outage = Banner("database-alert")
        self.engine_failure = Banner("alert-circle", (_("Start the engine again"), start_engine))
        self.no_engine = Banner("engine-off-outline", (_("Run the tasks here"), start_engine))
        self.concern = Banner("heart-broken")
        self.offline = Banner("wifi-off", (_("Go online"), lambda: live.set_offline(False)))
        self.stale = Banner(
            "chart-line", (_("Show connectors"), lambda: live.show_page("data", "connectors"))
        )
        self.viewer = Banner("eye-outline")
        self.sample = Banner("flask-outline", (_("Leave the sample"), self._leave_sample))
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        for banner in (
            *(self.outage, self.engine_failure, self.no_engine, self.concern),
            *(self.offline, self.stale, self.viewer, self.sample),
        ):
            column.addWidget(banner)
        for signal in (live.outage_changed, live.engine_changed, live.offline_changed):
            signal.connect(self._show)
        self._show()
        # The start or end of an engine elsewhere is no change of the store.
        self._refresher = Refresher(self, live, self._look_for_engine)
        timers.every(self, ENGINE_CHECK_MILLISECONDS, self._refresher.request)
        self._prices = Refresher(self, live, self._look_at_prices)

    async def _look_at_prices(self) -> None:
        live = self._live
        if live.why_not(Ability.KEEP_DATA) or live.choice.sample:
            return
        names = await live.call(connectors.stale_instruments)
        text = counted(
            "{n} instrument that daily values need gets no current prices.",
            "{n} instruments that daily values need get no current prices.",
            len(names),
        )
        self.stale.say(text if names else None)
        await asyncio.sleep(PRICE_CHECK_REST_SECONDS)  # a busy engine makes many changes

    async def _look_for_engine(self) -> None:
        live = self._live
        if live.engine is None:
            before, self._status = self._status, await live.call(engine.status)
            if self._status.concern and not before.concern:
                live.notified.emit(live.desk.installation.short_name, self._status.concern)
        self._show()

    def _show(self) -> None:
        live, is_sample = self._live, self._live.choice.sample
        outage = "{problem}" if live.is_lost else _("{problem} GT Desk keeps trying.")
        self.outage.say(live.outage and outage.format(problem=live.outage))
        failure = None if live.is_lost else live.engine_failure
        self.engine_failure.say(
            failure and _("The engine has stopped: {cause}").format(cause=failure)
        )
        self.concern.say(None if live.outage else self._status.concern)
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
            _("This is sample data. Try anything: it is thrown away when you leave.")
            if is_sample
            else None
        )

    def _why_only_viewing(self) -> str:
        if self._live.choice.read_only:
            return _("View only: this window changes nothing and runs no tasks.")
        return _("View only: your account may not write to this store.")

    def _leave_sample(self) -> None:
        self._live.window.request(replace(self._live.choice, sample=False))
