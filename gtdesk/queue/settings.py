"""The queue's settings."""

from gtdesk.i18n import N_
from gtdesk.settings import Setting, SettingTable

TITLE = N_("Tasks")

PARALLEL_MODEL_RUNS = Setting(
    "gt.ai.task.parallel",
    3,
    title=N_("Language-model runs at a time"),
    explanation=N_("How many tasks of the language-model queue may run side by side."),
    limits=(1, 16),
)

RETENTION_DAYS = Setting(
    "gt.task.data.days.preserve",
    10,
    title=N_("Days to keep finished tasks"),
    explanation=N_(
        "A task is deleted with its log this many days after its end. Its summary is kept a year."
    ),
    table=SettingTable.GT,
    limits=(1, 36500),
    former_keys=("g.task.data.days.preserve",),
)
