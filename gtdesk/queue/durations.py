"""How long tasks usually take: the median of their latest successful runs.

Runs for one object are not compared with those for all, which rightly take longer.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from statistics import median_low

from sqlalchemy import Connection

from gtdesk.queue import history, kinds
from gtdesk.queue.codes import State
from gtdesk.queue.history import PastRun

FEWEST_FOR_USUAL, MOST_FOR_USUAL = 5, 20
# A run is far slower than usual if it takes this many times as long.
SLOW_FACTOR = 3
SLOW_BY_AT_LEAST = timedelta(seconds=1)
RUNS_READ = 200  # enough to find the runs for all among those for one object


def usual_durations(db: Connection) -> dict[int, timedelta]:
    """By type id: the longer of its two usual times. A type with too few runs is left out."""
    type_ids = {type_id for _state, type_id in kinds.states_and_types(db)}
    by_type = {type_id: _usual_by_scope(db, type_id) for type_id in type_ids}
    return {type_id: max(usual.values()) for type_id, usual in by_type.items() if usual}


def usual_duration(db: Connection, type_id: int, *, for_all: bool) -> timedelta | None:
    return _usual_by_scope(db, type_id).get(for_all)


def is_far_slower(duration: timedelta | None, usual: timedelta | None) -> bool:
    if duration is None or usual is None:
        return False
    return duration > max(usual * SLOW_FACTOR, usual + SLOW_BY_AT_LEAST)


def usual_before_each(runs: Iterable[PastRun]) -> Iterator[timedelta | None]:
    """What was usual when each of these runs of one type began."""
    recent: defaultdict[bool, deque[timedelta]] = defaultdict(lambda: deque(maxlen=MOST_FOR_USUAL))
    for run in runs:
        before = recent[run.entity_id is None]
        yield _median(before)
        if run.state is State.EXECUTED:
            before.append(run.duration)


def _usual_by_scope(db: Connection, type_id: int) -> dict[bool, timedelta]:
    """The key says whether the runs were for all objects."""
    taken: defaultdict[bool, list[timedelta]] = defaultdict(list)
    for run in history.successes(db, type_id, RUNS_READ):
        taken[run.entity_id is None].append(run.duration)
    medians = {for_all: _median(times[-MOST_FOR_USUAL:]) for for_all, times in taken.items()}
    return {for_all: median for for_all, median in medians.items() if median is not None}


def _median(durations: Sequence[timedelta]) -> timedelta | None:
    return median_low(durations) if len(durations) >= FEWEST_FOR_USUAL else None
