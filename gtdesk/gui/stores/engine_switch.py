"""Whether this window runs its store's tasks, and what becomes of them when it stops."""

import asyncio

from PySide6.QtWidgets import QMessageBox

from gtdesk.abilities import Ability
from gtdesk.desk import Desk, stores
from gtdesk.gui import dialogs
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.preferences import Preference
from gtdesk.i18n import _

RUNS_ENGINE: Preference[dict[str, bool]] = Preference("engine/by_store", {})


def is_on(desk: Desk) -> bool:
    """Whether this window runs the tasks. A shared store needs opting in: laptops sleep."""
    can_run = desk.can_write and not desk.why_not(Ability.RUN_TASKS)
    return can_run and RUNS_ENGINE.get().get(desk.name, stores.is_local(desk))


def remember(desk: Desk, on: bool) -> None:
    RUNS_ENGINE.set(RUNS_ENGINE.get() | {desk.name: on})


def start_if_on(live: LiveDesk) -> None:
    if live.engine is None and is_on(live.desk):
        live.start_engine()


async def switch(live: LiveDesk, on: bool) -> None:
    if on:
        remember(live.desk, on)
        if live.engine is None:
            live.start_engine()
    elif await may_stop(live):
        remember(live.desk, on)
        await live.stop_engine()


async def may_stop(live: LiveDesk) -> bool:
    """Ask what is to become of running tasks. False if the user would rather go on."""
    running = live.engine.running_tasks if live.engine else []
    if not running or live.choice.sample:
        return True
    live.window.bring_to_front()
    labels = "\n".join(live.desk.catalogue[task.type_id].label for task in running)
    answer = await dialogs.choose(
        live.window,
        _("Tasks are still running:\n{tasks}").format(tasks=labels),
        _("A task that is stopped now runs again at the next start."),
        [_("Wait"), _("Stop now")],
    )
    if answer == 0:
        await _wait_for_tasks(live)
    return answer is not None


async def _wait_for_tasks(live: LiveDesk) -> None:
    box = dialogs.message_box(
        live.window, QMessageBox.Icon.Information, _("Waiting for the running tasks to end…")
    )
    box.addButton(_("Stop now"), QMessageBox.ButtonRole.RejectRole)
    ways_out = [
        asyncio.ensure_future(live.stop_engine(wait=True)),
        asyncio.ensure_future(dialogs.accepted(box)),
    ]
    await asyncio.wait(ways_out, return_when=asyncio.FIRST_COMPLETED)
    for way in ways_out:
        way.cancel()
    await asyncio.gather(*ways_out, return_exceptions=True)
