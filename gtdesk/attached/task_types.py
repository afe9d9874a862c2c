"""The task types as one server knows them. On V0.36 any other would block its queue."""

from dataclasses import replace
from datetime import timedelta

from sqlalchemy import Table
from sqlalchemy.sql.util import find_tables

from gtdesk.attached.features import AFTER_0_36, WITH_CHECK, WITH_RULE_SETS, Features
from gtdesk.market.connectors.gt_names import GT_CONNECTORS, connector_number
from gtdesk.queue import Entity, TaskId, TaskType
from gtdesk.queue.entities import SECURITY
from gtdesk.store.schema.fields import fill
from gtdesk.store.schema.holdings import daily_total
from gtdesk.store.schema.users import access_token

# The numbers of GT V0.36, some of which GT Desk has no name for.
ALWAYS_KNOWN = frozenset((15, 20, *range(22, 27), *range(29, 53), 80, 90, 100))
KNOWN_SINCE: dict[int, tuple[int, ...]] = {
    TaskId.CALENDAR_BY_RULES: WITH_RULE_SETS,
    TaskId.CHECK_HOLDINGS: WITH_CHECK,
    TaskId.DAILY_TOTALS: (0, 38, 1),
    TaskId.DELETE_EXPIRED_ACCESS_TOKENS: (0, 39),
    TaskId.PROPOSE_VALUES: (0, 39),
    TaskId.LOAD_FUNDAMENTALS: (0, 39),
}
KNOWN_WITH: dict[int, Table] = {
    TaskId.DELETE_EXPIRED_ACCESS_TOKENS: access_token,
    TaskId.DAILY_TOTALS: daily_total,
    TaskId.PROPOSE_VALUES: fill,
}

# These need a number from their row, which the desk does not read.
NOT_REPEATABLE = frozenset(
    (TaskId.IMPORT_GTNET_SECURITIES, TaskId.MOVE_OWNERSHIP, TaskId.SPIN_OFF, 90, 100)
)
# Given any other number, GT resets the counters of all connectors.
CONNECTOR_NUMBERS = frozenset(map(connector_number, GT_CONNECTORS))
INTERRUPTIBLE = frozenset((TaskId.UPDATE_PRICES, TaskId.EVALUATE_ALERTS, TaskId.EXECUTE_ORDERS))
INTERRUPTIBLE_LATER = INTERRUPTIBLE | {TaskId.FILL_FIELDS, TaskId.PROPOSE_VALUES}
# A living GT ends these in time. It lets any other task run for ever, and holds up the rest.
TIMEOUT_MINUTES: dict[int, int] = {
    TaskId.UPDATE_PRICES: 60,
    TaskId.EVALUATE_ALERTS: 30,
    TaskId.EXECUTE_ORDERS: 30,
    TaskId.PROPOSE_VALUES: 30,
}
LONGEST_RUN_MINUTES = 180


def is_known(features: Features, type_id: int) -> bool:
    return (
        type_id in ALWAYS_KNOWN
        or type_id in features.types_run
        or (type_id in KNOWN_SINCE and features.version >= KNOWN_SINCE[type_id])
        or (type_id in KNOWN_WITH and features.has_table(KNOWN_WITH[type_id]))
    )


def as_on_server(features: Features, type_: TaskType) -> TaskType:
    """The type without our code and schedule, so that nothing here could ever run it."""
    is_later = features.version >= AFTER_0_36
    entities = (None, SECURITY) if type_.id == TaskId.LOAD_FUNDAMENTALS else type_.entities
    if type_.id == TaskId.FILL_FIELDS and not is_later:  # V0.36 fills all fields at once
        entities = (None,)
    entities = tuple(e for e in entities if e is None or not features.lacking(tables_of(e)))
    is_declared = type_.work is not None or type_.id == TaskId.LOAD_FUNDAMENTALS
    return replace(
        type_,
        work=None,
        schedule=None,
        needs_network=False,
        timeout=timedelta(minutes=TIMEOUT_MINUTES.get(type_.id, LONGEST_RUN_MINUTES)),
        server_runs_it=is_known(features, type_.id) and type_.id not in NOT_REPEATABLE,
        creatable=type_.creatable and is_declared and bool(entities),
        entities=entities,
        object_ids=CONNECTOR_NUMBERS if type_.id == TaskId.RESET_COUNTERS else None,
        interruptible=type_.id in (INTERRUPTIBLE_LATER if is_later else INTERRUPTIBLE),
    )


def tables_of(entity: Entity) -> list[Table]:
    return [table for table in find_tables(entity.listing) if isinstance(table, Table)]
