"""Chooses the tasks that clear incidents."""

from collections.abc import Collection
from datetime import timedelta
from typing import NamedTuple

from gtdesk.ledger.incidents.codes import IncidentCause
from gtdesk.ledger.incidents.model import ClientIncident
from gtdesk.queue import TaskId
from gtdesk.queue.entities import CLIENT, SECURITY

# GT starts one task in this time, however short. So many tasks are slower than one for all.
GT_PACE = timedelta(seconds=15)
MOST_TASKS_ON_GT = 8

_SPLITS = (IncidentCause.SPLIT_NOT_APPLIED, IncidentCause.SPLIT_REMOVED)


class Remedy(NamedTuple):
    type_id: TaskId
    object_id: int | None = None  # a security or a client

    @property
    def scope(self) -> tuple[str | None, int | None]:
        """The task's entity and its id."""
        entity = SECURITY if self.type_id is TaskId.REBUILD_POSITIONS else CLIENT
        return (None, None) if self.object_id is None else (entity.name, self.object_id)


def remedies(incidents: Collection[ClientIncident], *, on_gt: bool) -> dict[ClientIncident, Remedy]:
    """The task for each incident that has one. Tasks that another makes needless are left out."""
    chosen = {each: remedy for each in incidents if (remedy := narrowest(each, on_gt=on_gt))}
    rebuilt = {each.client_id for each, remedy in chosen.items() if remedy == _rebuild(each)}
    needed = {remedy for each, remedy in chosen.items() if each.client_id not in rebuilt}
    chosen |= {each: _rebuild(each) for each, remedy in chosen.items() if remedy not in needed}
    if on_gt and len(set(chosen.values())) > MOST_TASKS_ON_GT:
        return dict.fromkeys(chosen, Remedy(TaskId.REBUILD_HOLDINGS))
    return chosen


def narrowest(incident: ClientIncident, *, on_gt: bool) -> Remedy | None:
    """None for a fault of GT's on its server, where every rebuild makes it again."""
    cause = incident.diagnosis.cause
    if on_gt and cause is IncidentCause.GT_MISCALCULATES:
        return None
    # GT's task passes over an account that has no split left.
    if cause in _SPLITS and (incident.has_split_left or not on_gt):
        return Remedy(TaskId.REBUILD_POSITIONS, incident.diagnosis.instrument_id)
    # GT's task goes by time stamps, and misses the other leg of a transfer.
    if cause is IncidentCause.RATE_CHANGED and not on_gt:
        return Remedy(TaskId.REBUILD_DEPOSITS)
    return _rebuild(incident)


def _rebuild(incident: ClientIncident) -> Remedy:
    return Remedy(TaskId.REBUILD_HOLDINGS, incident.client_id)
