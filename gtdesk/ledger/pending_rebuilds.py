"""Tells which findings a waiting or running rebuild is about to fix."""

from datetime import datetime

from sqlalchemy import Connection, func, select

from gtdesk.ledger.book import SCOPES, HoldingFinding
from gtdesk.ledger.codes import HoldingTable
from gtdesk.queue import TaskId
from gtdesk.queue.codes import UNFINISHED, State
from gtdesk.queue.entities import PORTFOLIO, entity_named
from gtdesk.store.schema.accounts import portfolio
from gtdesk.store.schema.tasks import task

_IS_REBUILD = task.c.type_id.in_(
    (
        TaskId.CURRENCY_CHANGED,
        TaskId.ALL_CURRENCIES_CHANGED,
        TaskId.REBUILD_POSITIONS,
        TaskId.REBUILD_DEPOSITS,
        TaskId.REBUILD_HOLDINGS,
    )
)
_CONVERTED = [scope.converted for scope in SCOPES]


class PendingRebuilds:
    def __init__(self, db: Connection) -> None:
        self._client_ids: set[int | None] = set()  # None: all
        self._security_ids: set[int | None] = set()
        self._of_deposits = False
        pending = select(*task.c["type_id", "entity", "entity_id"], portfolio.c.client_id)
        pending = pending.outerjoin_from(task, portfolio, portfolio.c.id == task.c.entity_id)
        for row in db.execute(pending.where(_IS_REBUILD, task.c.state.in_(UNFINISHED))):
            if row.type_id == TaskId.REBUILD_POSITIONS:
                self._security_ids.add(row.entity_id)
            elif row.type_id == TaskId.REBUILD_DEPOSITS:
                self._of_deposits = True
            elif entity_named(row.entity) is not PORTFOLIO:
                self._client_ids.add(row.entity_id)
            elif row.client_id is not None:
                self._client_ids.add(row.client_id)

    def will_fix(self, found: HoldingFinding) -> bool:
        return not found.by_gt_rule and (
            bool(self._client_ids & {None, found.client_id})
            or (found.table is HoldingTable.POSITIONS and found.security_id in self._security_ids)
            or (self._of_deposits and found.column in _CONVERTED)
        )


def last_rebuild(db: Connection) -> datetime | None:
    """When the latest rebuild ended. A failed one counts, as it may have rebuilt some clients."""
    ended = select(func.max(task.c.ended_at))
    return db.scalar(ended.where(_IS_REBUILD, task.c.state.in_((State.EXECUTED, State.FAILED))))
