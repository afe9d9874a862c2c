"""GT's tasks: copied into the mirror, created and deleted."""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import UTC, timedelta
from typing import Annotated

from pydantic import BaseModel
from sqlalchemy import Connection, select

from gtdesk import clock
from gtdesk.attached import mirroring, queueing
from gtdesk.attached.settings import TASK_NAMES
from gtdesk.attached.website.copier import FOR_COMMANDS, Copier, Resource
from gtdesk.attached.website.replies import (
    MaskedText,
    Moment,
    by_name,
    in_order,
    parsed,
    sent_as,
)
from gtdesk.errors import DeskError
from gtdesk.i18n import counted
from gtdesk.queue import Priority, State, TaskId
from gtdesk.queue.rows import NewTask, is_running_error
from gtdesk.queue.selection import is_among
from gtdesk.store.records import records
from gtdesk.store.schema.tasks import task

# GT takes a new task's type only by its name.
_NAMES = {
    15: "TOKEN_USER_REGISTRATION_PURGE",
    16: "PURGE_EXPIRED_ACCESS_TOKEN",
    20: "GTNET_SERVER_STATUS_CHECK",
    22: "GTNET_EXCHANGE_LOG_AGGREGATION",
    23: "GTNET_EXCHANGE_SYNC",
    24: "GTNET_SETTINGS_BROADCAST",
    25: "GTNET_FUTURE_MESSAGE_DELIVERY",
    26: "GTNET_ADMIN_MESSAGE_DELIVERY",
    29: "MAIL_ROLE_MESSAGE_PURGE",
    30: "PRICE_AND_SPLIT_DIV_CALENDAR_UPDATE_THRU",
    31: "SECURITY_DIVIDEND_UPDATE_FOR_SECURITY",
    32: "SECURITY_SPLIT_UPDATE_FOR_SECURITY",
    33: "CURRENCY_CHANGED_ON_TENANT_OR_PORTFOLIO",
    34: "CURRENCY_CHANGED_ON_TENANT_AND_PORTFOLIO",
    35: "SECURITY_LOAD_HISTORICAL_INTRA_PRICE_DATA",
    36: "HOLDINGS_SECURITY_REBUILD",
    37: "REBUILD_HOLDING_CASHACCOUNT_DEPOSIT_OUT_DATED_CURRENCY_PAIR_PRICE",
    38: "CHECK_RELOAD_SECURITY_ADJUSTED_HISTORICAL_PRICES",
    39: "REBUILD_HOLDINGS_ALL_OR_SINGLE_TENANT",
    40: "LOAD_EMPTY_CURRENCYPAIR_HISTORYQUOTES",
    41: "COPY_SOURCE_ACCOUNT_TO_DEMO_ACCOUNTS",
    42: "CREATE_STOCK_EXCHANGE_CALENDAR_BY_INDEX",
    43: "PERIODICALLY_DIVIDEND_UPDATE_CHECK",
    44: "CHECK_INACTIVE_SECURITY_AND_DIVIDEND_INTEREST",
    45: "LOAD_ECB_CURRENCY_EXCHANGE_RATES",
    46: "MONITOR_HISTORICAL_PRICE_DATA",
    47: "MONITOR_INTRADAY_PRICE_DATA",
    48: "UDF_USER_0_FILL_PERSISTENT_FIELDS_WITH_VALUES",
    49: "RESET_CONNECTOR_RETRY_COUNTERS",
    50: "ALGO_ALARM_INDICATOR_EVALUATION",
    52: "STANDING_ORDER_EXECUTION",
    53: "CREATE_STOCK_EXCHANGE_CALENDAR_BY_RULE_SET",
    54: "HOLD_TABLE_CONSISTENCY_CHECK",
    55: "HOLD_DAILY_TOTAL_UPDATE",
    56: "FUNDAMENTAL_DATA_LOAD",
    57: "UDF_USER_SUGGEST_VALUES",
}
_LATER_NAMES, _RENAMED_IN = {TaskId.FILL_FIELDS: "UDF_FILL_VALUES"}, (0, 38, 3)
_PRIORITIES = by_name({f"PRIO_{each.name}": each.value for each in Priority}, Priority.NORMAL.value)
_STATES = in_order(
    "PROG_WAITING PROG_PROCESSED PROG_FAILED PROG_TASK_NOT_FOUND PROG_RUNNING PROG_INTERRUPTED"
    " PROG_TIMEOUT PROG_ZOMBIE PROG_ZOMBIE_CLEANED"
)


class _SentTask(BaseModel):
    id: int = sent_as("idTaskDataChange")
    type_id: int = sent_as("taskAsId")
    type_name: str | None = sent_as("idTask", exclude=True)  # None if GT does not know the type
    entity: str | None = None
    entity_id: int | None = sent_as("idEntity", default=None)
    argument: str | None = sent_as("oldValueString", default=None)
    priority: Annotated[int, _PRIORITIES] = sent_as("executionPriority")
    state: Annotated[int, _STATES] = sent_as("progressStateType")
    created_at: Moment = sent_as("creationTime")
    due_at: Moment = sent_as("earliestStartTime")
    started_at: Moment | None = sent_as("execStartTime", default=None)
    ended_at: Moment | None = sent_as("execEndTime", default=None)
    failure_code: str | None = sent_as("failedMessageCode", default=None)
    short_trace: MaskedText | None = sent_as("failedStackTrace", default=None)


def _keep(db: Connection, sent: list[_SentTask]) -> None:
    theirs = {each.id: each.model_dump() for each in sent}
    ours = {row["id"]: row for row in records(db, select(task))}
    if changed := [row for id_, row in theirs.items() if row != ours.get(id_)]:
        mirroring.keep(db, changed)
    if gone := ours.keys() - theirs.keys():
        mirroring.retire(db, gone)
    names = names_seen(db) | {each.type_id: each.type_name for each in sent if each.type_name}
    TASK_NAMES.write(db, json.dumps(names))


# An older copy would make a queue that works look as if it stood still.
TASKS = Resource(
    "taskdatachange", list[_SentTask], _keep, timedelta(minutes=1), grace=timedelta(minutes=1)
)
JUST_NOW = replace(TASKS, lasts=timedelta(seconds=5), grace=timedelta())


def names_seen(db: Connection) -> dict[int, str]:
    """By number, the types that this server has named, and therefore knows."""
    return {int(id_): name for id_, name in json.loads(TASK_NAMES.read(db)).items()}


def add(copier: Copier, new_tasks: Sequence[NewTask]) -> list[int]:
    """Returns each row's id, or that of a waiting duplicate. GT takes them one by one."""
    queueing.require_known(new_tasks)
    copier.session.require_room(len(new_tasks) + 1, FOR_COMMANDS)
    copier.renew(JUST_NOW, FOR_COMMANDS)
    with copier.store.read() as db:
        later = _LATER_NAMES if copier.session.version >= _RENAMED_IN else {}
        names = _NAMES | later | names_seen(db)
        for new_task in new_tasks:
            queueing.twin_of(db, new_task)  # its refusals come before anything is sent
    ids: list[int] = []
    for new_task in new_tasks:
        try:
            with copier.store.read() as db:
                twin = queueing.twin_of(db, new_task)
            ids.append(twin or _create(copier, new_task, names[new_task.type.id]))
        except DeskError as error:
            if not ids:
                raise
            done = counted("{n} task was queued before.", "{n} tasks were queued before.", len(ids))
            raise DeskError(f"{error} {done}") from None
    return ids


def remove(copier: Copier, task_ids: Collection[int]) -> None:
    """None is deleted if one is running. GT passes over one that has just started."""
    copier.session.require_room(len(task_ids) + 2, FOR_COMMANDS)
    copier.renew(JUST_NOW, FOR_COMMANDS)
    _refuse_if_any(copier, task_ids, State.RUNNING)
    try:
        for task_id in task_ids:
            copier.session.call("DELETE", f"taskdatachange/{task_id}", FOR_COMMANDS)
    finally:
        copier.outdate(TASKS)
    copier.renew(TASKS, FOR_COMMANDS)
    _refuse_if_any(copier, task_ids, *State)


def _refuse_if_any(copier: Copier, task_ids: Collection[int], *states: State) -> None:
    theirs = select(task.c.id).where(is_among(task.c.id, task_ids), task.c.state.in_(states))
    with copier.store.read() as db:
        if (found := db.scalar(theirs)) is not None:
            raise is_running_error(found)


def _create(copier: Copier, new_task: NewTask, type_name: str) -> int:
    due_at = max(clock.now(), new_task.due_at or clock.now()).astimezone(UTC)
    body = {
        "idTask": type_name,
        "entity": new_task.entity,
        "idEntity": new_task.entity_id,
        "oldValueString": new_task.argument,
        "earliestStartTime": f"{due_at:%Y-%m-%d %H:%M:%S}",
    }
    try:
        reply = copier.session.call("POST", "taskdatachange", FOR_COMMANDS, json=body)
        created = parsed(reply, _SentTask)
    except DeskError:
        copier.outdate(TASKS)  # it may have arrived all the same
        raise
    with copier.lock_of(TASKS), copier.store.write() as db:
        mirroring.keep(db, [created.model_dump()])
    return created.id
