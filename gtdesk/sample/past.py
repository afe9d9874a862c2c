"""Invents the runs of the sample's last weeks, at the times of the real schedules."""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count
from typing import NamedTuple

from sqlalchemy import Connection, func, insert, select

from gtdesk import clock
from gtdesk.i18n import _, counted
from gtdesk.queue import Cause, Entity, State, TaskId, cron
from gtdesk.queue.catalogue import declared_type
from gtdesk.queue.settings import RETENTION_DAYS
from gtdesk.sample.clients import SAVERS
from gtdesk.sample.market import DAY, IN_FRANCS, SHARES, SILENT
from gtdesk.store.schema.tasks import task, task_cause, task_run

DAYS = 28


class InventedRun(NamedTuple):
    type_id: TaskId
    at: datetime
    seconds: float
    result: str
    state: State = State.EXECUTED
    is_partial: bool = False
    about: tuple[Entity, int] | None = None
    cause: Cause = Cause.SCHEDULE


def weeks_of_runs(until: datetime, silent_since: datetime) -> list[InventedRun]:
    """With an outage of the provider, a slow day, and the trouble with some instruments."""
    runs = list(_routine(until))
    updates = [at for at, run in enumerate(runs) if run.type_id is TaskId.UPDATE_PRICES]
    names = ", ".join(share.name for share in SILENT)
    trouble = _("Failed, as the log explains: {instruments}.").format(instruments=names)
    for index in updates:
        if (run := runs[index]).at >= silent_since:
            result = f"{_loaded(len(SHARES) - len(SILENT))} {trouble}"
            runs[index] = run._replace(result=result, is_partial=True)
    hung, slow = runs[updates[9]], runs[updates[15]]
    runs[updates[9]] = hung._replace(
        state=State.TIMEOUT,
        seconds=declared_type(TaskId.UPDATE_PRICES).timeout.total_seconds(),
        result=_("Stopped because it ran past its timeout."),
    )
    runs[updates[15]] = slow._replace(seconds=slow.seconds * 9)
    return runs


def failed_for_a_full_disk(type_id: TaskId, about: tuple[Entity, int], at: datetime) -> InventedRun:
    sentence = _("The store {store} cannot be used: {cause}.")
    cause = sentence.format(store="sample.db", cause="database or disk is full")
    return InventedRun(type_id, at, 0.2, cause, State.FAILED, about=about, cause=Cause.CHANGE)


def record(db: Connection, runs: list[InventedRun]) -> None:
    """One after the other, as a queue would have run them."""
    RETENTION_DAYS.write(db, DAYS + 1)
    ids = count((db.scalar(select(func.max(task.c.id))) or 0) + 1)
    note = _("Sample: an invented run")
    tasks, summaries, causes = [], [], []
    free_at = clock.now() - 2 * DAYS * DAY
    for task_id, run in zip(ids, sorted(runs, key=lambda run: run.at), strict=False):
        started_at = max(run.at, free_at)
        free_at = started_at + timedelta(seconds=run.seconds)
        shared = {
            "type_id": int(run.type_id),
            "entity": run.about and run.about[0].name,
            "entity_id": run.about and run.about[1],
            "state": int(run.state),
            "started_at": started_at,
            "ended_at": free_at,
        }
        queued = {"created_at": run.at, "due_at": run.at}
        priority = int(declared_type(run.type_id).priority)
        tasks.append(shared | queued | {"id": task_id, "priority": priority})
        summaries.append(
            shared | {"task_id": task_id, "summary": run.result, "is_partial": run.is_partial}
        )
        causes.append({"task_id": task_id, "kind": int(run.cause), "note": note})
    for table, rows in ((task, tasks), (task_run, summaries), (task_cause, causes)):
        db.execute(insert(table), rows)


def _routine(until: datetime) -> Iterator[InventedRun]:
    clients = counted("{n} client", "{n} clients", len(SAVERS))
    fields = counted("{n} field queued", "{n} fields queued", 1)
    usual = {
        TaskId.UPDATE_PRICES: (15, _loaded(len(SHARES))),
        TaskId.EXECUTE_ORDERS: (0.3, _("No standing order is due")),
        TaskId.REVIEW_POSITIONS: (0.5, _("Nothing new to report")),
        TaskId.CHECK_HOLDINGS: (0.8, f"{clients}, {counted('{n} deviation', '{n} deviations', 0)}"),
        TaskId.DAILY_TOTALS: (1.2, f"{clients}, {counted('{n} day', '{n} days', len(SAVERS))}"),
        TaskId.FILL_FIELDS: (0.4, counted("{n} field queued", "{n} fields queued", 0)),
        TaskId.DELIVER_ANNOUNCEMENTS: (0.1, _("Nothing to deliver")),
    }
    chance = random.Random(0)
    for type_id, (seconds, result) in usual.items():
        for at in _daily_times(type_id, until):
            yield InventedRun(type_id, at, seconds * chance.uniform(0.85, 1.2), result)
            if type_id is TaskId.FILL_FIELDS:
                yield InventedRun(TaskId.PROPOSE_VALUES, at, 0.1, fields, cause=Cause.TASK)


def _daily_times(type_id: TaskId, until: datetime) -> list[datetime]:
    schedule, at, of_last_day = declared_type(type_id).schedule, until - DAY, []
    while schedule and (at := cron.next_time(schedule.expression, at)) <= until:
        of_last_day.append(at)
    return [at - ago * DAY for ago in reversed(range(DAYS)) for at in of_last_day]


def _loaded(securities: int) -> str:
    instruments = securities + len(IN_FRANCS) * (len(IN_FRANCS) - 1)
    return _("{closes} for {instruments}.").format(
        closes=counted("{n} close", "{n} closes", instruments),
        instruments=counted("{n} instrument", "{n} instruments", instruments),
    )
