"""The rebuilds that are still to come or have failed, and the incidents that they are about."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, func, select

from gtdesk.ledger.codes import HoldingTable
from gtdesk.ledger.incidents.codes import IncidentCause
from gtdesk.ledger.incidents.model import ClientIncident
from gtdesk.queue import TaskId, failures
from gtdesk.queue.codes import FAILURES, UNFINISHED, State
from gtdesk.queue.entities import PORTFOLIO, entity_named
from gtdesk.queue.failures import Attention
from gtdesk.store.schema.accounts import portfolio
from gtdesk.store.schema.tasks import task

MOST_LINKED = 1_000

_IS_REBUILD = task.c.type_id.in_(
    (
        TaskId.CURRENCY_CHANGED,
        TaskId.ALL_CURRENCIES_CHANGED,
        TaskId.REBUILD_POSITIONS,
        TaskId.REBUILD_DEPOSITS,
        TaskId.REBUILD_HOLDINGS,
    )
)


class PendingRebuilds:
    """A failure counts until the same task has succeeded."""

    def __init__(self, db: Connection) -> None:
        query = (
            select(*task.c["id", "type_id", "state", "entity", "entity_id"], portfolio.c.client_id)
            .outerjoin_from(task, portfolio, portfolio.c.id == task.c.entity_id)
            .where(_IS_REBUILD, task.c.state.in_((*UNFINISHED, *FAILURES)))
        )
        rows = db.execute(query.order_by(task.c.id.desc()).limit(MOST_LINKED)).all()
        attention = failures.attention_of(db, [row.id for row in rows if row.state in FAILURES])
        self._rows = [row for row in rows if attention.get(row.id) is not Attention.RESOLVED]

    def about(self, incident: ClientIncident) -> list[int]:
        """The row ids of those that would clear it."""
        return [row.id for row in self._rows if _covers(row, incident)]


def last_rebuild(db: Connection) -> datetime | None:
    """When the latest rebuild ended. A failed one counts, as it may have rebuilt some clients."""
    ended = select(func.max(task.c.ended_at))
    return db.scalar(ended.where(_IS_REBUILD, task.c.state.in_((State.EXECUTED, State.FAILED))))


def _covers(row: Any, incident: ClientIncident) -> bool:
    diagnosis = incident.diagnosis
    if diagnosis.cause is IncidentCause.GT_MISCALCULATES:
        return False
    if row.type_id == TaskId.REBUILD_POSITIONS:
        is_in_positions = diagnosis.series and diagnosis.series.table is HoldingTable.POSITIONS
        has_cash = diagnosis.bookings or diagnosis.as_held
        return bool(is_in_positions and not has_cash and row.entity_id == diagnosis.instrument_id)
    if row.type_id == TaskId.REBUILD_DEPOSITS:
        return diagnosis.cause is IncidentCause.RATE_CHANGED
    if entity_named(row.entity) is PORTFOLIO:
        return bool(row.client_id == incident.client_id)
    return row.entity_id in (None, incident.client_id)
