"""An acknowledged problem stays quiet until it gets worse, spreads or begins anew."""

import json
from collections.abc import Iterable
from dataclasses import replace

from sqlalchemy import Connection, delete, select

from gtdesk import clock
from gtdesk.problems.problem import Problem
from gtdesk.store.keyed import replace_row
from gtdesk.store.records import records
from gtdesk.store.schema.monitor import problem_acknowledgement as table


def applied(db: Connection, problems: Iterable[Problem]) -> list[Problem]:
    stored = {row["identity"]: row for row in records(db, select(table))}

    def is_known(problem: Problem) -> bool:
        row = stored.get(problem.identity)
        return (
            row is not None
            and problem.severity <= row["severity"]
            and (problem.since is None or problem.since <= row["made_at"])
            and set(_objects(problem)) <= set(json.loads(row["objects"]))
        )

    return [replace(each, is_acknowledged=True) if is_known(each) else each for each in problems]


def add(db: Connection, problem: Problem) -> None:
    values = {"severity": int(problem.severity), "objects": json.dumps(_objects(problem))}
    replace_row(db, table, {"identity": problem.identity}, made_at=clock.now(), **values)


def remove(db: Connection, problem: Problem) -> None:
    db.execute(delete(table).filter_by(identity=problem.identity))


def _objects(problem: Problem) -> list[str]:
    return sorted(f"{each.entity} {each.id}" for each in problem.objects)
