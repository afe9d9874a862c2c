"""What the window does from opening a store to quitting or moving on to another."""

import asyncio
from contextlib import AbstractContextManager, ExitStack, closing

from gtdesk.desk import Desk, stores
from gtdesk.desk.automatic_backups import back_up_at_quit
from gtdesk.errors import DeskError
from gtdesk.gui import dialogs
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.preferences import Preference
from gtdesk.gui.problems.watcher import ProblemWatcher
from gtdesk.gui.shell.workspace import Workspace
from gtdesk.gui.stores import engine_switch, recent_stores, servers
from gtdesk.gui.window import Request, StoreChoice, Window
from gtdesk.i18n import _, counted
from gtdesk.queue.catalogue import TASK_SOURCES

KNOWS_THE_TRAY = Preference("window/knows_the_tray", False)


class OpenStore:
    """An open `Desk`. Create and close it in a thread, since both block."""

    def __init__(self, choice: StoreChoice, task_sources: tuple[str, ...]) -> None:
        self.choice = choice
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
    return Desk.open(
        choice.address and stores.with_password(choice.address),
        read_only=choice.read_only,
        offline=choice.offline,
        trusts_mirror=True,
        task_sources=task_sources,
    )


async def serve(window: Window, task_sources: tuple[str, ...] = TASK_SOURCES) -> None:
    """Return when the user has quit. Raises `DeskError` if the first store cannot be opened."""
    store: OpenStore | None = await asyncio.to_thread(OpenStore, window.choice, task_sources)
    while (current := store) is not None:
        window.choice = current.choice
        window.store_changed.emit()
        if not current.choice.sample:
            recent_stores.note(current.desk.installation.address, current.choice.read_only)
        live = LiveDesk(current.desk, current.choice, window, servers.log_in)
        live.notified.connect(window.notified)
        try:
            async with live.opened():
                with closing(ProblemWatcher(live)):
                    store = await _work(live, task_sources)
                window.remember_geometry()
                window.setVisible(store is not None)
        finally:
            window.remove_workspace(live)
            await asyncio.to_thread(current.close)


async def _work(live: LiveDesk, task_sources: tuple[str, ...]) -> OpenStore | None:
    """Show one store. Returns the next one to show, if any."""
    window = live.window
    window.set_workspace(live, Workspace(live))
    if engine_switch.is_on(live.desk):
        live.start_engine()
    while True:
        match await _next_request(window):
            case Request.REBUILD:
                await live.cancel_background()
                window.set_workspace(live, Workspace(live))
            case Request.CLOSE if live.engine and window.has_tray() and not live.choice.sample:
                await _hide_in_tray(window)
            case Request.QUIT_NOW:
                return None
            case Request.QUIT | Request.CLOSE if await _may_leave(live):
                return None
            case StoreChoice() as choice:
                try:
                    following = await asyncio.to_thread(OpenStore, choice, task_sources)
                except DeskError as error:
                    await dialogs.show_error(window, str(error))
                    continue
                if await _may_leave(live):
                    return following
                await asyncio.to_thread(following.close)


async def _may_leave(live: LiveDesk) -> bool:
    if count := len(live.unsaved_settings):
        live.window.bring_to_front()
        live.show_page("settings", next(iter(live.unsaved_settings)))
        question = counted(
            "Discard {n} unsaved change to the settings?",
            "Discard {n} unsaved changes to the settings?",
            count,
        )
        if not await dialogs.confirm(live.window, question, "", _("Discard")):
            return False
    return await engine_switch.may_stop(live)


async def _next_request(window: Window) -> Request | StoreChoice:
    if not window.requests:
        arrived = asyncio.Event()
        waiting = window.requested.connect(lambda: arrived.set())
        try:
            await arrived.wait()
        finally:
            window.requested.disconnect(waiting)
    return window.requests.popleft()


async def _hide_in_tray(window: Window) -> None:
    if not KNOWS_THE_TRAY.get():
        await dialogs.tell(
            window,
            _("GT Desk goes on in the tray and keeps running tasks."),
            _("To end it, choose Quit in the File menu or in the menu of its tray icon."),
        )
        KNOWS_THE_TRAY.set(True)
    window.remember_geometry()
    window.hide()
