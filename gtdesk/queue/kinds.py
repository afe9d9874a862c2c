"""Which pairs of state and type the task table holds, in one index probe per pair.

Naming them in a query lets the database go straight to a few rows among a million.
"""

from sqlalchemy import Connection, func, select

from gtdesk.store.schema.tasks import task

_known, _other = task.alias("known"), task.alias("other")
_OTHERS = select(_other.c.id).order_by(_other.c.state, _other.c.type_id).limit(1)
_NEXT_TYPE = _OTHERS.where(_other.c.state == _known.c.state, _other.c.type_id > _known.c.type_id)
_NEXT_STATE = _OTHERS.where(_other.c.state > _known.c.state)

_first = select(_OTHERS.scalar_subquery().label("id")).cte("heads", recursive=True)
_heads = _first.union_all(
    select(func.coalesce(_NEXT_TYPE.scalar_subquery(), _NEXT_STATE.scalar_subquery())).join_from(
        _first, _known, _known.c.id == _first.c.id
    )
)
_KINDS = select(task.c.state, task.c.type_id).where(task.c.id.in_(select(_heads.c.id)))


def states_and_types(db: Connection) -> list[tuple[int, int]]:
    return [(state, type_id) for state, type_id in db.execute(_KINDS)]
