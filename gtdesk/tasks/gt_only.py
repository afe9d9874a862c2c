"""Task types that only a GT server runs. The monitor shows them by name."""

from gtdesk.i18n import N_
from gtdesk.queue import TaskId, TaskType

GT_ONLY = (
    TaskType(TaskId.IMPORT_GTNET_SECURITIES.value, title=N_("GTNet security import")),
    TaskType(TaskId.LOAD_FUNDAMENTALS.value, title=N_("Load fundamental data")),
    TaskType(TaskId.MOVE_OWNERSHIP.value, title=N_("Move ownership")),
)
