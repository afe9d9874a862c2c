"""A task as text for a developer. It is in English, and its secrets are masked."""

import platform
from importlib.metadata import version
from pathlib import Path

import sqlalchemy

from gtdesk.desk import tasks
from gtdesk.desk.desk import Desk
from gtdesk.store.masking import masked

LOG_LINES = 50


def bug_report(desk: Desk, task_id: int) -> str:
    details = tasks.details(desk, task_id)
    row = details.row
    with desk.read() as db:
        number = ".".join(map(str, db.dialect.server_version_info or ()))
        database = f"{db.dialect.name} {number}"
    facts = {
        "GT Desk": version("gtdesk"),
        "System": platform.platform(),
        "Python": platform.python_version(),
        "Database": f"{database}, SQLAlchemy {sqlalchemy.__version__}",
        "Task": f"{row.type.title} ({row.type.id}), row {row.id}",
        "Object": row.entity and f"{row.entity} {row.entity_id}",
        "Argument": row.argument,
        "Status": row.state.name,
        "Caused by": None if row.cause is None else row.cause.name,
        "Started": row.started_at,
        "Ended": row.ended_at,
        "Code": row.failure_code,
        "Result": row.summary,
    }
    parts = ["\n".join(f"{name}: {value}" for name, value in facts.items() if value)]
    if log := details.log[-LOG_LINES:]:
        parts.append("End of the log:\n" + "\n".join(f"{at:%H:%M:%S} {line}" for at, line in log))
    if details.trace:
        parts.append(f"Trace:\n{details.trace}")
    return masked("\n\n".join(parts)).replace(str(Path.home()), "~")
