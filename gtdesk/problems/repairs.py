"""What one click does about a problem. `desk.problems.repair` carries it out."""

from dataclasses import dataclass

from gtdesk.queue import Queue
from gtdesk.queue.rows import NewTask


@dataclass(frozen=True)
class Repair:
    text: str  # what it does, fit for a button


@dataclass(frozen=True)
class QueueTasks(Repair):
    tasks: tuple[NewTask, ...]


@dataclass(frozen=True)
class RunAgain(Repair):
    task_ids: tuple[int, ...]


@dataclass(frozen=True)
class InterruptTask(Repair):
    task_id: int


@dataclass(frozen=True)
class DeleteTask(Repair):
    task_id: int


@dataclass(frozen=True)
class ResumeQueue(Repair):
    queue: Queue


@dataclass(frozen=True)
class StartEngine(Repair):
    """Only a window can do that."""


@dataclass(frozen=True)
class CheckHoldings(Repair):
    pass


@dataclass(frozen=True)
class RepairIncident(Repair):
    key: str


@dataclass(frozen=True)
class RetryOrders(Repair):
    failure_ids: tuple[int, ...]


@dataclass(frozen=True)
class BackUp(Repair):
    pass


@dataclass(frozen=True)
class AnswerQuestion(Repair):
    key: str
    word: str
