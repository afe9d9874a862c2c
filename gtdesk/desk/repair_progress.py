"""How far the repair of an incident has come: from its task's waiting to the check after it."""

from collections.abc import Collection, Mapping
from enum import Enum, auto
from typing import NamedTuple

from gtdesk.i18n import _
from gtdesk.ledger.incidents.keeping import RepairRecord
from gtdesk.queue import State
from gtdesk.queue.listing import TaskRow


class RepairStage(Enum):
    """Of several tasks, the one whose stage comes first here speaks for all."""

    RUNNING = auto()
    WAITING = auto()
    FAILED = auto()
    NOT_CLEARED = auto()
    CHECKING = auto()
    CLEARED = auto()

    @property
    def is_under_way(self) -> bool:
        return self in (RepairStage.RUNNING, RepairStage.WAITING, RepairStage.CHECKING)


class RepairProgress(NamedTuple):
    stage: RepairStage
    text: str
    task_id: int | None = None  # None if the task has been deleted


def progress_of(
    task_ids: Collection[int], records: Collection[RepairRecord], rows: Mapping[int, TaskRow]
) -> RepairProgress | None:
    """`task_ids` are unfinished or failed, whoever queued them."""
    stages = [_of_task(rows[id_]) for id_ in sorted(task_ids, reverse=True) if id_ in rows]
    stages += [of_record(record, rows.get(record.task_id)) for record in records]
    return min(stages, key=lambda each: each.stage.value, default=None)


def of_record(record: RepairRecord, row: TaskRow | None) -> RepairProgress:
    task_id = row.id if row else None
    if record.is_cleared:
        return RepairProgress(RepairStage.CLEARED, _("Repaired, and checked again"), task_id)
    if row and row.state is not State.EXECUTED:
        return _of_task(row)
    if row and record.checked_at is None:
        return RepairProgress(RepairStage.CHECKING, _("Rebuilt. Waits for the check"), task_id)
    text = _("The check after the repair has found it again.")
    if record.checked_at is None:
        text = _("The repair’s task has been deleted.")
    return RepairProgress(RepairStage.NOT_CLEARED, text, task_id)


def _of_task(row: TaskRow) -> RepairProgress:
    if row.state is State.RUNNING:
        stage, text = RepairStage.RUNNING, row.state.label
    elif row.state is State.WAITING:
        stage, text = RepairStage.WAITING, row.waits_for or row.state.label
    else:
        stage, text = RepairStage.FAILED, ". ".join(filter(None, (row.state.label, row.summary)))
    return RepairProgress(stage, f"{row.type.label}: {text}", row.id)
