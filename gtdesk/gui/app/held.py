"""One installation in the window, from the first try to open it until it is closed."""

import asyncio
import sys
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from functools import partial

from PySide6.QtCore import QObject, Signal

from gtdesk import addresses
from gtdesk.desk import Desk, saved, stores
from gtdesk.desk.automatic_backups import back_up_at_quit
from gtdesk.errors import DeskError
from gtdesk.gui import threads
from gtdesk.gui.alerts.watcher import AlertWatcher
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.problems.notice_sender import NoticeSender
from gtdesk.gui.problems.watcher import ProblemWatcher
from gtdesk.gui.shell.unopened import UnopenedWorkspace
from gtdesk.gui.shell.workspace import Workspace
from gtdesk.gui.stores import engine_switch
from gtdesk.gui.window import StoreChoice, Window
from gtdesk.i18n import _
from gtdesk.problems.inspection import unreachable
from gtdesk.store.connecting import SECONDS_AFTER_REFUSAL, Step, StepFailed

RETRY_SECONDS = 15.0
CLOSING_SECONDS = 1.0  # for a server; a file gets all the time that its backup needs


class OpenStore:
    """An open `Desk`. Create and close it in a thread, since both block."""

    def __init__(self, choice: StoreChoice, task_sources: tuple[str, ...]) -> None:
        self._closing = ExitStack()
        self.desk = self._closing.enter_context(_desk(choice, task_sources))
        if not choice.sample:
            self._closing.callback(back_up_at_quit, self.desk)

    def close(self) -> None:
        self._closing.close()


def _desk(choice: StoreChoice, task_sources: tuple[str, ...]) -> AbstractContextManager[Desk]:
    if choice.sample:
        from gtdesk.desk.sample import sample_desk

        return sample_desk()
    if choice.address and choice.name:
        address: str | None = saved.address_of(saved.SavedInstallation(choice.name, choice.address))
    else:
        address = choice.address and stores.with_password(choice.address)
    return Desk.open(
        address,
        read_only=choice.read_only,
        offline=choice.offline,
        trusts_mirror=True,
        task_sources=task_sources,
    )


class HeldInstallation(QObject):
    """It runs in a task of its own, so that no other installation waits for it."""

    failed = Signal()  # to open; it is tried again

    def __init__(self, window: Window, choice: StoreChoice, task_sources: tuple[str, ...]) -> None:
        super().__init__()
        self.choice = choice
        self.live: LiveDesk | None = None
        self.failure: DeskError | None = None
        self._window = window
        self._task_sources = task_sources
        self._is_on_server = addresses.is_url(choice.address) and not choice.sample
        self._leaving: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._retry = asyncio.Event()
        self._show()
        self.running = asyncio.ensure_future(self._run())

    async def rebuild(self) -> None:
        if self.live is not None:
            await self.live.cancel_background()
        self._show()

    async def close(self) -> None:
        self._leaving.cancel()
        self._retry.set()
        await self.running

    def _show(self) -> None:
        self._window.set_workspace(
            self,
            Workspace(self.live)
            if self.live
            else UnopenedWorkspace(self._window, self.choice, self.failure, self._try_again),
        )

    def _try_again(self) -> None:
        self._window.set_workspace(self, UnopenedWorkspace(self._window, self.choice))
        self.failure = None
        self._retry.set()

    async def _run(self) -> None:
        try:
            with closing(NoticeSender()) as sender:
                store = await self._opened(sender)
            if store is not None:
                try:
                    await self._work(store.desk)
                finally:
                    await self._close(store)
        finally:
            self._window.remove_workspace(self)

    async def _opened(self, sender: NoticeSender) -> OpenStore | None:
        """Try until it is open. None if it is to be closed first."""
        while not self._leaving.done():
            self._retry.clear()
            try:
                return await self._open()
            except DeskError as error:
                self._note(error)
                await sender.send(self.choice, unreachable(error))
            except Exception as error:  # the other installations go on
                failure = DeskError(_("An unexpected error keeps it from opening."))
                if str(failure) != str(self.failure):
                    sys.excepthook(type(error), error, error.__traceback__)
                self._note(failure)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._retry.wait(), _pause_after(self.failure))
        return None

    async def _open(self) -> OpenStore | None:
        open_store = partial(OpenStore, self.choice, self._task_sources)
        if not self._is_on_server:
            return await asyncio.to_thread(open_store)  # a migration is not to be cut short
        opening = threads.detached(open_store)
        opened = asyncio.wrap_future(opening)
        either: list[asyncio.Future[OpenStore] | asyncio.Future[None]] = [opened, self._leaving]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if opened.done():
            return opened.result()
        opened.cancel()
        opening.add_done_callback(_close_unwanted)
        return None

    def _note(self, failure: DeskError) -> None:
        earlier, self.failure = self.failure, failure
        if str(failure) != str(earlier):
            self._show()
        is_in_view = self._window.isVisible() and self._window.current_desk is self
        if earlier is None and not is_in_view:
            (problem,) = unreachable(failure).problems
            self._notify(problem.title, problem.summary)
        self.failed.emit()

    async def _work(self, desk: Desk) -> None:
        if self._leaving.done():
            return
        self.live = live = LiveDesk(desk, self.choice, self._window, _log_in)
        self.failure = None
        live.notified.connect(self._notify)
        async with live.opened():
            with closing(ProblemWatcher(live)), closing(AlertWatcher(live)):
                self._show()
                engine_switch.start_if_on(live)
                await asyncio.wait([self._leaving])

    async def _close(self, store: OpenStore) -> None:
        self._window.remove_workspace(self)
        if not self._is_on_server:
            await asyncio.to_thread(store.close)
            return
        with suppress(TimeoutError):
            closed = asyncio.wrap_future(threads.detached(store.close))
            await asyncio.wait_for(closed, CLOSING_SECONDS)

    def _notify(self, headline: str, detail: str) -> None:
        if self.choice.name or len(self._window.workspaces) > 1:
            headline = f"{self.choice.title}: {headline}"
        self._window.notified.emit(headline, detail)


async def _log_in(live: LiveDesk) -> bool:
    from gtdesk.gui.stores import servers

    return await servers.log_in(live)


def _pause_after(failure: DeskError | None) -> float:
    is_refused = isinstance(failure, StepFailed) and failure.step in (Step.SSH_LOGIN, Step.LOGIN)
    return SECONDS_AFTER_REFUSAL if is_refused else RETRY_SECONDS


def _close_unwanted(opening: "Future[OpenStore]") -> None:
    if opening.exception() is None:
        threads.detached(opening.result().close)
