"""The questions that keep an imported copy from acting as its original."""

from collections.abc import Iterable

from PySide6.QtWidgets import QWidget

from gtdesk.desk import schedules
from gtdesk.gui import dialogs
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.i18n import _
from gtdesk.queue import TaskType


async def may_take_over(parent: QWidget) -> bool:
    detail = _(
        "Do this only if the original installation no longer runs. This desk will then execute"
        " standing orders, delete old data, and may send e-mail and act in GTNet. If both"
        " run, all of that happens twice."
    )
    return await dialogs.confirm(parent, _("Let this desk take over?"), detail, _("Take over"))


async def may_run(live: LiveDesk, parent: QWidget, types: Iterable[TaskType]) -> bool:
    """In a copy, confirm the task types that book, delete or spend. False if declined."""
    risky = sorted({type_.label for type_ in types if type_.books_deletes_or_spends})
    if not risky or not await live.call(schedules.is_copy):
        return True
    warning = _("This task books, deletes or spends, and the original may do the same.")
    detail = "\n".join([*risky, "", warning])
    return await dialogs.confirm(parent, _("Run it on this copy?"), detail, _("Run now"))
