"""Writes the pages of docs/ that list the declared task types, settings and grants.

uv run python -m scripts.write_reference
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from gtdesk import formats
from gtdesk.attached import grant_script
from gtdesk.desk import settings
from gtdesk.queue import Duplicates, Queue, TaskType, cron_words
from gtdesk.queue.catalogue import TASK_SOURCES, Catalogue
from gtdesk.settings import Setting
from gtdesk.settings.setting import SettingTable

DOCS = Path(__file__).parents[1] / "docs"
NOTICE = "<!-- Written by scripts/write_reference.py from the declarations. -->"

DUPLICATES = {
    Duplicates.ALLOWED: None,
    Duplicates.ONE_WAITING: "joins a waiting twin",
    Duplicates.ONE_UNFINISHED: "joins a waiting twin, and its schedule a running one",
    Duplicates.COVERED_BY_RUN: "a success drops waiting twins",
}


def pages() -> dict[Path, str]:
    return {
        DOCS / "tasks.md": _page(_tasks()),
        DOCS / "settings-list.md": _page(_settings()),
        DOCS / "grants.md": _page(_grants()),
    }


def _grants() -> Iterator[str]:
    script = grant_script.script("grafioschtrader", "gtdesk", "a long password", manages_tasks=True)
    yield "# The account on a GT server"
    yield (
        "The wizard writes this script with your names. For a viewer, leave out `INSERT, DELETE`."
        " See [Attaching](attaching.md#accounts)."
    )
    yield f"```sql\n{script}```"


def _tasks() -> Iterator[str]:
    types = list(Catalogue(*TASK_SOURCES))
    yield "# Task types"
    yield "Schedules are defaults, in UTC. *Object* is the name that `task add --entity` takes."
    yield _table(
        ["Id", "Task", "Object", "Schedule", "Priority", "Timeout", "Notes"],
        [_task_row(type_) for type_ in types if type_.work is not None],
    )
    yield "## Types that only GT runs"
    yield "They are shown by name. A due one ends as *Task not found* and blocks nothing."
    yield _table(["Id", "Task"], [(type_.id, type_.title) for type_ in types if not type_.work])


def _task_row(type_: TaskType) -> Sequence[object]:
    schedule = type_.schedule
    notes = [
        type_.queue is Queue.LANGUAGE_MODEL and "language-model queue",
        type_.interruptible and "can be interrupted",
        type_.needs_network and "needs the network",
        not type_.creatable and "queued by the desk only",
        schedule and schedule.off_in_copy and "not scheduled in a copy",
        DUPLICATES[type_.duplicates],
    ]
    return (
        type_.id,
        f"**{type_.title}.** {type_.description}",
        ", ".join(f"`{entity.name}`" if entity else "none" for entity in type_.entities),
        cron_words.describe(schedule.expression) if schedule else "",
        type_.priority.label,
        formats.duration(type_.timeout),
        "; ".join(note for note in notes if note),
    )


def _settings() -> Iterator[str]:
    yield "# All settings"
    yield "An import replaces those marked † and keeps the others. See [Settings](settings.md)."
    for group in settings.groups():
        yield f"## {group.title}"
        yield _table(["Key", "Default", "Values", "Meaning"], map(_setting_row, group.settings))


def _setting_row(setting: Setting[Any]) -> Sequence[object]:
    default = str(setting.default).lower() if type(setting.default) is bool else setting.default
    choices = ", ".join(f"`{value}` {text}" for value, text in setting.choices)
    return (
        f"`{setting.key}`" + (" †" if setting.table is SettingTable.GT else ""),
        "" if default == "" else f"`{default}`",
        "{} to {}".format(*setting.limits) if setting.limits else choices,
        f"**{setting.title}.** {setting.explanation}",
    )


def _table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(headers), "|---" * len(headers) + "|", *map(line, rows)])


def _page(blocks: Iterable[str]) -> str:
    return "\n\n".join([NOTICE, *blocks]) + "\n"


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
