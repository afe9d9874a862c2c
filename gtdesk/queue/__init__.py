"""The task queue: what a task type is, what a task's code may do, and the task table."""

from gtdesk.queue.codes import Cause, Priority, Queue, State, TaskId
from gtdesk.queue.entities import Entity
from gtdesk.queue.task import (
    Duplicates,
    Link,
    Run,
    Schedule,
    Task,
    TaskType,
    Transactions,
    task_type,
)

__all__ = [
    "Cause",
    "Duplicates",
    "Entity",
    "Link",
    "Priority",
    "Queue",
    "Run",
    "Schedule",
    "State",
    "Task",
    "TaskId",
    "TaskType",
    "Transactions",
    "task_type",
]
