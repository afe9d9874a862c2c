"""Which tasks a list shows, and in what order."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    bindparam,
    exists,
    func,
    or_,
    select,
    union,
)

from gtdesk.queue import claims, kinds
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.codes import UNFINISHED, Queue, State
from gtdesk.queue.elapsed import SecondsBetween
from gtdesk.queue.entities import ENTITIES, Entity
from gtdesk.store.schema.tasks import task, task_run

SORT_KEYS: dict[str, ColumnElement[Any]] = {
    "id": task.c.id,
    "type": task.c.type_id,
    "entity": task.c.entity,
    "entity_id": task.c.entity_id,
    "priority": task.c.priority,
    "state": task.c.state,
    "created_at": task.c.created_at,
    "due_at": task.c.due_at,
    "started_at": task.c.started_at,
    "ended_at": task.c.ended_at,
    "duration": func.coalesce(SecondsBetween(task.c.started_at, task.c.ended_at), -1),
}
LONGEST_ID = 9


@dataclass(frozen=True)
class TaskFilter:
    queue: Queue | None = None
    hidden_type_ids: frozenset[int] = frozenset()
    type_ids: frozenset[int] = frozenset()  # none: all
    states: frozenset[State] = frozenset()  # none: all
    among: frozenset[int] | None = None  # ids
    finished_but: frozenset[int] | None = None  # only finished tasks, and none of these ids
    since: datetime | None = None  # started since then, or not finished
    search: str = ""
    sort_key: str = "created_at"
    descending: bool = True


def ids(db: Connection, catalogue: Catalogue, wanted: TaskFilter) -> Select[int]:
    """Selects the wanted tasks' ids in their order. Mostly an index alone can answer it."""
    return select(task.c.id).where(*_conditions(db, catalogue, wanted)).order_by(*order(wanted))


def count(db: Connection, catalogue: Catalogue, wanted: TaskFilter) -> int:
    counting = select(func.count()).select_from(task)
    return db.scalar(counting.where(*_conditions(db, catalogue, wanted))) or 0


def is_among(task_id: ColumnElement[int], task_ids: Collection[int]) -> ColumnElement[bool]:
    # Spelled out, because there may be more of them than a statement can have parameters.
    return task_id.in_(bindparam(None, list(task_ids), expanding=True, literal_execute=True))


def order(wanted: TaskFilter) -> list[ColumnElement[Any]]:
    keys = (SORT_KEYS[wanted.sort_key], task.c.id)
    return [key.desc() if wanted.descending else key for key in keys]


def position(db: Connection, catalogue: Catalogue, wanted: TaskFilter, task_id: int) -> int | None:
    """How many tasks come before this one; None if it is not among them."""
    number = func.row_number().over(order_by=order(wanted)).label("number")
    numbered = ids(db, catalogue, wanted).order_by(None).add_columns(number).subquery()
    found = db.scalar(select(numbered.c.number).where(numbered.c.id == task_id).limit(1))
    return None if found is None else int(found) - 1


def _conditions(
    db: Connection, catalogue: Catalogue, wanted: TaskFilter
) -> list[ColumnElement[bool]]:
    conditions = [_mentions(catalogue, word) for word in wanted.search.split()]
    if wanted.among is not None:
        conditions.append(is_among(task.c.id, wanted.among))
    if wanted.finished_but is not None:
        conditions += [task.c.state.not_in(UNFINISHED), ~is_among(task.c.id, wanted.finished_but)]
    if wanted.since is not None:
        recent = select(task.c.id).where(task.c.started_at >= wanted.since)
        unfinished = select(task.c.id).where(task.c.state.in_(UNFINISHED))
        conditions.append(task.c.id.in_(union(recent, unfinished)))
    is_narrowed = wanted.states or wanted.type_ids or wanted.hidden_type_ids
    if is_narrowed or wanted.queue not in (None, Queue.MAIN):
        shown = [kind for kind in kinds.states_and_types(db) if _admits(catalogue, wanted, *kind)]
        conditions.append(task.c.state.in_({state for state, _type_id in shown}))
        conditions.append(task.c.type_id.in_({type_id for _state, type_id in shown}))
    elif wanted.queue is not None:
        conditions.append(claims.in_queue(catalogue, wanted.queue))
    return conditions


def _admits(catalogue: Catalogue, wanted: TaskFilter, state: int, type_id: int) -> bool:
    return (
        (not wanted.states or State(state) in wanted.states)
        and (not wanted.type_ids or type_id in wanted.type_ids)
        and type_id not in wanted.hidden_type_ids
        and wanted.queue in (None, catalogue[type_id].queue)
    )


def _mentions(catalogue: Catalogue, word: str) -> ColumnElement[bool]:
    folded = word.casefold()
    in_result = task_run.c.summary.icontains(word, autoescape=True)
    places: list[ColumnElement[bool]] = [
        task.c.type_id.in_([type_.id for type_ in catalogue if folded in type_.label.casefold()]),
        task.c.state.in_([state for state in State if folded in state.label.casefold()]),
        task.c.failure_code.icontains(word, autoescape=True),
        task.c.short_trace.icontains(word, autoescape=True),
        exists().where(task_run.c.task_id == task.c.id, in_result).correlate(task),
        *(_is_about(entity, word) for entity in ENTITIES),
    ]
    if word.isdecimal() and len(word) <= LONGEST_ID:
        places += [column == int(word) for column in task.c["id", "type_id", "entity_id"]]
    return or_(*places)


def _is_about(entity: Entity, word: str) -> ColumnElement[bool]:
    objects = entity.listing.subquery()
    id_, name = objects.c
    # SQLite knows the case of ASCII letters only.
    spellings = sorted({word, word.lower(), word.capitalize(), word.upper()})
    named = select(id_).where(or_(*(name.icontains(each, autoescape=True) for each in spellings)))
    return task.c.entity_id.in_(named) & (func.lower(task.c.entity) == entity.name.lower())
