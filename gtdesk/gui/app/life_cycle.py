"""What the window does from its start to its end: which installations it holds, and quitting."""

import asyncio
from dataclasses import replace

from gtdesk.attached.host_keys import UnknownHostKey
from gtdesk.errors import DeskError
from gtdesk.gui import dialogs
from gtdesk.gui.app import listed
from gtdesk.gui.app.held import HeldInstallation
from gtdesk.gui.preferences import Preference
from gtdesk.gui.stores import engine_switch
from gtdesk.gui.window import Request, StoreChoice, Window
from gtdesk.i18n import _, counted
from gtdesk.queue.catalogue import TASK_SOURCES

KNOWS_THE_TRAY = Preference("window/knows_the_tray", False)


async def serve(
    window: Window, task_sources: tuple[str, ...] = TASK_SOURCES, *, keeps_trying: bool = False
) -> None:
    """Return when the user has quit.

    Unless it `keeps_trying`, this raises `DeskError` if the window was started for one store
    alone, and that cannot be opened.
    """
    await _LifeCycle(window, task_sources).run(keeps_trying)


class _LifeCycle:
    def __init__(self, window: Window, task_sources: tuple[str, ...]) -> None:
        self._window = window
        self._task_sources = task_sources
        self._held: dict[str, HeldInstallation] = {}  # by identity
        self._fatal: DeskError | None = None

    async def run(self, keeps_trying: bool) -> None:
        window = self._window
        await self._show(window.choice)
        if not keeps_trying and len(self._held) == 1 and not self._current.choice.name:
            self._end_if_it_fails(self._current)
        noting = window.workspace_changed.connect(self._note_use)
        self._note_use()
        try:
            while not await self._ends_with(await _next_request(window)):
                pass
        finally:
            window.workspace_changed.disconnect(noting)
            window.remember_geometry()
            window.hide()
            await self._close(*self._held.values())
        if self._fatal is not None:
            raise self._fatal

    @property
    def _current(self) -> HeldInstallation:
        return next(each for each in self._held.values() if each is self._window.current_desk)

    async def _ends_with(self, request: Request | StoreChoice) -> bool:
        match request:
            case Request.QUIT_NOW:
                return True
            case Request.CLOSE if self._window.has_tray() and self._has_work_to_do():
                await _hide_in_tray(self._window)
            case Request.QUIT | Request.CLOSE:
                return await self._may_close(*self._held.values())
            case Request.REBUILD:
                for each in self._held.values():
                    await each.rebuild()
            case _:
                try:
                    await self._change_installations(request)
                except DeskError as error:
                    await dialogs.show_error(self._window, str(error))
        return False

    async def _change_installations(self, request: Request | StoreChoice) -> None:
        from gtdesk.gui.connecting.wizard import ask_for_installation

        window, current = self._window, self._current
        match request:
            case StoreChoice():
                await self._show(request)
            case Request.ADD | Request.ADD_SERVER:
                only_servers = request is Request.ADD_SERVER
                if choice := await ask_for_installation(window, only_servers=only_servers):
                    await self._show(choice, anew=True)
            case Request.EDIT if await self._may_close(current):
                if choice := await ask_for_installation(window, current.choice):
                    await self._show(choice, anew=True, instead_of=current)
                elif current.live:  # waiting for its tasks has stopped the engine
                    engine_switch.start_if_on(current.live)
            case Request.REMOVE if await self._confirm_removal(current):
                await asyncio.to_thread(listed.remove, current.choice)
                await self._close(current)
                if not self._held:
                    await self._show(replace(window.choice, address=None, sample=False))

    async def _show(
        self, wanted: StoreChoice, *, anew: bool = False, instead_of: HeldInstallation | None = None
    ) -> None:
        """Switch to it, after opening it unless it is held and not wanted `anew`."""
        if instead_of is not None and instead_of.choice.address is None:
            await asyncio.to_thread(listed.remove, instead_of.choice)
        choices, shown = await asyncio.to_thread(listed.to_open, wanted, self._window.choice)
        outdated = {instead_of, self._held.get(shown.identity) if anew else None}
        if self._held and self._current.choice.sample and not (shown.sample or anew):
            outdated.add(self._current)
        await self._close(*filter(None, outdated))
        for choice in choices:
            if choice.identity not in self._held:
                self._hold(choice)
        self._window.show_workspace(self._held[shown.identity])

    def _hold(self, choice: StoreChoice) -> None:
        def end_after_a_crash(running: "asyncio.Future[None]") -> None:
            if not running.cancelled() and running.exception():
                self._window.request(Request.QUIT_NOW)  # closing it raises the error

        held = HeldInstallation(self._window, choice, self._task_sources)
        held.running.add_done_callback(end_after_a_crash)
        self._held[choice.identity] = held
        self._announce()

    async def _close(self, *leaving: HeldInstallation) -> None:
        """Side by side, and all of them even if one raises."""
        for each in leaving:
            del self._held[each.choice.identity]
        self._announce()
        outcomes = await asyncio.gather(*(each.close() for each in leaving), return_exceptions=True)
        for error in filter(None, outcomes):
            raise error

    def _announce(self) -> None:
        self._window.choices_changed.emit([each.choice for each in self._held.values()])

    def _note_use(self) -> None:
        if isinstance(current := self._window.current_desk, HeldInstallation):
            listed.note_use(current.choice)

    def _end_if_it_fails(self, only: HeldInstallation) -> None:
        def end() -> None:
            only.failed.disconnect(end)
            if not isinstance(only.failure, UnknownHostKey):  # its page asks about that
                self._fatal = only.failure
                self._window.request(Request.QUIT_NOW)

        only.failed.connect(end)

    def _has_work_to_do(self) -> bool:
        """Whether it runs tasks or watches a saved installation."""
        lasting = (each for each in self._held.values() if not each.choice.sample)
        return any(each.choice.name or (each.live and each.live.engine) for each in lasting)

    async def _confirm_removal(self, held: HeldInstallation) -> bool:
        return await dialogs.confirm(
            self._window,
            _("Remove {name} from GT Desk?").format(name=held.choice.title),
            _("Its data stays as it is. GT Desk no longer watches it, and forgets its passwords."),
            _("Remove"),
        ) and await self._may_close(held)

    async def _may_close(self, *leaving: HeldInstallation) -> bool:
        """Ask about all unsaved settings first, since waiting for tasks stops an engine."""
        window = self._window
        opened = [(each, each.live) for each in leaving if each.live]
        for held, live in opened:
            if count := len(live.unsaved_settings):
                window.bring_to_front()
                window.show_workspace(held)
                live.show_page("settings", next(iter(live.unsaved_settings)))
                question = counted(
                    "Discard {n} unsaved change to the settings?",
                    "Discard {n} unsaved changes to the settings?",
                    count,
                )
                if not await dialogs.confirm(window, question, "", _("Discard")):
                    return False
        working = [(held, live) for held, live in opened if live.engine]
        for held, live in working:
            if live.engine and live.engine.running_tasks:
                window.show_workspace(held)
            if not await engine_switch.may_stop(live):
                for _held, stopped in working:
                    engine_switch.start_if_on(stopped)
                return False
        return True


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
            _("GT Desk goes on in the tray, where it runs tasks and watches your installations."),
            _("To end it, choose Quit in the File menu or in the menu of its tray icon."),
        )
        KNOWS_THE_TRAY.set(True)
    window.remember_geometry()
    window.hide()
