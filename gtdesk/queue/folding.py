"""Lets one line of the monitor stand for equal tasks."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from gtdesk.queue.codes import State
from gtdesk.queue.history import pattern_of
from gtdesk.queue.listing import TaskRow

FEWEST_FOLDED = 3


@dataclass(frozen=True, kw_only=True)
class Fold(TaskRow):
    """Several tasks, with the properties of the first."""

    key: Hashable
    members: tuple[TaskRow, ...]
    count: int  # it may have more tasks than were read
    is_mixed: bool = False  # they have only their status in common


def fold_of(rows: Sequence[TaskRow], key: Hashable, count: int, *, is_mixed: bool = False) -> Fold:
    return Fold(**vars(rows[0]), key=key, members=tuple(rows), count=count, is_mixed=is_mixed)


def likeness(row: TaskRow) -> Hashable:
    """Tasks are equal if type and status are, and their results differ at most in numbers."""
    if row.state is State.RUNNING or isinstance(row, Fold):
        return row.id
    return row.type.id, row.state, row.attention, row.is_partial, pattern_of(row.summary or "")


def gathered(rows: Iterable[TaskRow]) -> list[list[TaskRow]]:
    """Equal tasks together, in the order of each group's first."""
    groups: dict[Hashable, list[TaskRow]] = {}
    for row in rows:
        groups.setdefault(likeness(row), []).append(row)
    return list(groups.values())


def folded(rows: Iterable[TaskRow], before: Iterable[TaskRow] = ()) -> Iterator[TaskRow]:
    """Neighbours that are equal become a fold.

    It keeps the key of a fold in `before` that it continues, so that a view leaves it open.
    """
    keys = {
        (member.id, member.state): line.key
        for line in before
        if isinstance(line, Fold) and not line.is_mixed
        for member in line.members
    }
    used: set[Hashable] = set()
    for _likeness, neighbours in groupby(rows, likeness):
        equal = list(neighbours)
        if len(equal) < FEWEST_FOLDED:
            yield from equal
            continue
        known = (keys.get((row.id, row.state)) for row in equal)
        key = next((each for each in known if each and each not in used), None) or object()
        used.add(key)
        yield fold_of(equal, key, len(equal))


def unfolded(lines: Iterable[TaskRow]) -> list[TaskRow]:
    """The tasks of these lines, each once."""
    rows = (row for line in lines for row in (line.members if isinstance(line, Fold) else [line]))
    return list({row.id: row for row in rows}.values())
