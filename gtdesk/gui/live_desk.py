"""A desk as the window uses it: off the GUI thread, with its engine and its change feed."""

import asyncio
import logging
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Concatenate, ParamSpec, Self, TypeVar

from PySide6.QtCore import QEvent, QObject, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from gtdesk import addresses
from gtdesk.abilities import Ability
from gtdesk.desk import Desk, overview
from gtdesk.desk.engine import new_engine
from gtdesk.engine.engine import Engine, EngineState
from gtdesk.errors import Cancelled, DeskError, LoginNeeded
from gtdesk.gui import dialogs, threads, timers
from gtdesk.gui.preferences import Preference
from gtdesk.gui.window import StoreChoice, Window
from gtdesk.i18n import _
from gtdesk.problems.problem import HealthReport
from gtdesk.settings import Values
from gtdesk.store import StoreUnavailable
from gtdesk.store.base import StoreLost
from gtdesk.store.changes import ChangeFeed
from gtdesk.store.masking import masked

log = logging.getLogger(__name__)

REFRESH_MILLISECONDS = 150
OTHER_ENGINE_MILLISECONDS = 2000
HEAD_START_SECONDS = 1.0
ACTING_USER: Preference[dict[str, tuple[int, str]]] = Preference("window/acting_users", {})

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
AskForLogin = Callable[["LiveDesk"], Awaitable[bool]]  # False if the user gives up


class LiveDesk(QObject):
    """`window` is the parent of its dialogs, and may hold other desks too."""

    changed = Signal()  # someone committed to the store
    outage_changed = Signal()
    engine_changed = Signal()
    other_engine_in_question = Signal()  # its start or end is no change of the store
    offline_changed = Signal()
    report_changed = Signal()
    report_requested = Signal()  # someone is looking, so it must not lag behind
    check_requested = Signal()  # of everything, at once
    page_requested = Signal(str, object)
    notified = Signal(str, str)  # the headline and detail of a desktop notification

    def __init__(
        self, desk: Desk, choice: StoreChoice, window: Window, log_in: AskForLogin
    ) -> None:
        super().__init__()
        self._log_in = log_in
        self.desk = desk
        self.choice = choice
        if remembered := ACTING_USER.get().get(desk.name):
            overview.act_as(desk, *remembered)
        self.window = window
        self.engine: Engine | None = None
        self.engine_failure: str | None = None  # why it ended by itself
        self.outage: str | None = None
        self.report: HealthReport | None = None  # until the first check has ended
        self.needs_login = False  # for the outage to end
        self.is_lost = False  # then the outage does not end
        # These two are kept here, so that they survive a rebuild of the widgets.
        self.page_key = "monitor"
        self.unsaved_settings: Values = {}
        self._engine_run: asyncio.Task[None] | None = None
        self._background: set[asyncio.Task[None]] = set()
        self._throttle = timers.delay(self, REFRESH_MILLISECONDS, self.changed.emit)
        self._other_engine_watch = timers.every(
            self, OTHER_ENGINE_MILLISECONDS, self.other_engine_in_question.emit
        )
        self.engine_changed.connect(self._watch_for_other_engine)

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[Self]:
        try:
            async with ChangeFeed(self.desk.installation, self._note_change):
                yield self
        finally:
            await self.stop_engine()
            self._throttle.stop()
            self._other_engine_watch.stop()
            await self.cancel_background()

    @property
    def can_write(self) -> bool:
        return self.desk.can_write

    def why_not(self, ability: Ability | None) -> str | None:
        return None if ability is None else self.desk.why_not(ability)

    def restrict(self, control: QAction | QWidget, ability: Ability) -> None:
        """Disable it, with the reason as its tip, if the store lacks this ability."""
        if reason := self.why_not(ability):
            control.setEnabled(False)
            control.setToolTip(reason)

    async def call(
        self,
        operation: Callable[Concatenate[Desk, Arguments], Result],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Result:
        """Run one of `gtdesk.desk`'s operations in a thread. It must not touch a widget."""
        try:
            result = await self.in_thread(partial(operation, self.desk, *arguments, **options))
        except StoreUnavailable as error:
            self.is_lost = self.is_lost or isinstance(error, StoreLost)
            self.needs_login = isinstance(error, LoginNeeded)
            self._set_outage(str(error))
            raise
        self.needs_login = False
        self._set_outage(None)
        return result

    async def in_thread(self, work: Callable[[], Result]) -> Result:
        """A silent server holds up neither the other desks nor a quit."""
        if addresses.is_url(self.desk.installation.address):
            return await asyncio.wrap_future(threads.detached(work))
        return await asyncio.to_thread(work)

    def spawn(self, work: Callable[[], Awaitable[object]]) -> "asyncio.Task[None]":
        """Start a coroutine from a slot. Its errors are shown, and it ends with the desk."""
        task = asyncio.ensure_future(self._showing_errors(work))
        self._background.add(task)
        task.add_done_callback(self._background.discard)
        return task

    def slot(self, work: Callable[[], Awaitable[object]]) -> Callable[..., object]:
        """`button.clicked.connect(live.slot(self._save))`"""
        return lambda *_signal_arguments: self.spawn(work)

    def show_page(self, key: str, target: object = None) -> None:
        """Go to a page of the window and, within it, to `target`."""
        self.page_requested.emit(key, target)

    async def log_in(self) -> None:
        await self._log_in(self)

    async def let_views_load(self) -> None:
        """For what can wait a moment, and would slow down the work that is under way."""
        if self._background:
            await asyncio.wait(self._background, timeout=HEAD_START_SECONDS)

    async def cancel_background(self) -> None:
        for task in self._background:
            task.cancel()
        await asyncio.gather(*self._background, return_exceptions=True)

    def start_engine(self) -> None:
        self.engine, self.engine_failure = new_engine(self.desk), None
        self.engine.on_state = self.engine_changed.emit
        self._engine_run = asyncio.ensure_future(self._run_engine(self.engine))
        self.engine_changed.emit()

    async def stop_engine(self, *, wait: bool = False) -> None:
        if self.engine is not None and self._engine_run is not None:
            self.engine.stop(wait=wait)
            await asyncio.shield(self._engine_run)

    def set_offline(self, offline: bool) -> None:
        self.desk.offline = offline
        self.choice = replace(self.choice, offline=offline)
        if self.engine is not None:
            self.engine.set_offline(offline)
        self.offline_changed.emit()
        self._note_change()  # what a waiting task waits for

    def set_report(self, report: HealthReport) -> None:
        self.report = report
        self.report_changed.emit()

    def act_as(self, user_id: int, nickname: str) -> None:
        overview.act_as(self.desk, user_id, nickname)
        if not self.choice.sample:
            ACTING_USER.set(ACTING_USER.get() | {self.desk.name: (user_id, nickname)})
        self.changed.emit()

    async def _run_engine(self, engine: Engine) -> None:
        try:
            await self.let_views_load()
            await engine.run()
        except Exception as error:
            log.exception("The engine has stopped")
            self.engine_failure = masked(str(error) or repr(error)).partition("\n")[0]
            self.notified.emit(_("The engine has stopped"), self.engine_failure)
        finally:
            self.engine = self._engine_run = None
            self.engine_changed.emit()

    def _watch_for_other_engine(self) -> None:
        if self.engine is not None and self.engine.state is EngineState.RUNNING:
            self._other_engine_watch.stop()
        else:
            self._other_engine_watch.start()

    def _note_change(self) -> None:
        if not self._throttle.isActive():
            self._throttle.start()

    def _set_outage(self, outage: str | None) -> None:
        if outage != self.outage and (outage or not self.is_lost):
            self.outage = outage
            self.outage_changed.emit()
            if outage is None:
                self._note_change()  # for the views whose refresh it has cost

    async def _after_login(self, work: Callable[[], Awaitable[object]]) -> None:
        if await self._log_in(self):
            await work()

    async def _showing_errors(self, work: Callable[[], Awaitable[object]]) -> None:
        try:
            await work()
        except Cancelled:
            pass
        except LoginNeeded:
            await self._showing_errors(partial(self._after_login, work))
        except DeskError as error:
            await dialogs.show_error(self.window, str(error))
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)


class Refresher(QObject):
    """Runs `refresh` when a widget is shown and, while it is visible, after every change.

    Never two at once: requests that arrive meanwhile make one more run.
    """

    def __init__(
        self, widget: QWidget, live: LiveDesk, refresh: Callable[[], Awaitable[None]]
    ) -> None:
        super().__init__(widget)
        self._widget = widget
        self._live = live
        self._refresh = refresh
        self._is_wanted = False
        self._runs: list[asyncio.Task[None]] = []
        runs = self._runs  # `self` is gone by the time of `destroyed`
        self.destroyed.connect(lambda: [run.cancel() for run in runs])
        live.changed.connect(self.request)
        widget.installEventFilter(self)

    def request(self) -> None:
        if not self._widget.isVisible():
            return
        self._is_wanted = True
        if all(run.done() for run in self._runs):
            self._runs[:] = [self._live.spawn(self._catch_up)]

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Show:
            self.request()
        return False

    async def _catch_up(self) -> None:
        while self._is_wanted:
            self._is_wanted = False
            with suppress(StoreUnavailable):  # the window's banner says so
                await self._refresh()
