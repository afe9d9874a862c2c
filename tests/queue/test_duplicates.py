from datetime import timedelta

from gtdesk import clock
from gtdesk.engine.supervisor import RunReport
from gtdesk.market import pairs
from gtdesk.queue import Cause, Priority, State
from gtdesk.queue.entities import CLIENT
from gtdesk.queue.outcomes import RunOutcome
from gtdesk.tasks.prices import LOAD_RATES
from tests.support import sample_tasks as sample
from tests.support.running import all_tasks, dispatcher_of, queue, row_of


def start_next(desk):
    """Claim a task, and return the function that ends it."""
    dispatcher = dispatcher_of(desk)
    (claimed,) = dispatcher.turn([]).claimed
    dispatcher.may_claim = False
    return lambda state: dispatcher.turn([RunReport(claimed, outcome=RunOutcome(state, ""))])


def waiting(desk):
    return [row.id for row in all_tasks(desk) if row.state is State.WAITING]


def test_a_twin_joins_the_waiting_task_and_lends_it_its_urgency(desk):
    first = queue(desk, sample.waits_once, CLIENT, 1)

    assert queue(desk, sample.waits_once, "tenant", 1, priority=Priority.HIGH) == first
    assert row_of(desk, first).priority is Priority.HIGH
    assert queue(desk, sample.waits_once, CLIENT, 2) != first


def test_a_twin_neither_delays_work_nor_takes_a_persons_time(local_desk):
    later = clock.now() + timedelta(hours=1)

    queue(local_desk, sample.waits_once, due_at=later)
    queue(local_desk, sample.waits_once)
    queue(local_desk, sample.waits_once, due_at=later, cause=Cause.PERSON)

    assert len(waiting(local_desk)) == 3


def test_a_running_task_stands_in_for_its_schedule_but_not_for_news(local_desk):
    running = queue(local_desk, sample.runs_alone)
    start_next(local_desk)

    assert queue(local_desk, sample.runs_alone, cause=Cause.SCHEDULE) == running
    assert queue(local_desk, sample.runs_alone, cause=Cause.CHANGE) != running


def test_a_success_drops_only_what_was_due_when_it_started(desk):
    queue(desk, sample.covers_its_twins)
    queue(desk, sample.covers_its_twins, CLIENT, 1)
    tomorrow = queue(desk, sample.covers_its_twins, due_at=clock.now() + timedelta(days=1))
    end = start_next(desk)
    clock.set_offset(timedelta(minutes=-5))  # another desk, whose clock is slow
    meanwhile = queue(desk, sample.covers_its_twins)
    clock.set_offset(timedelta())

    end(State.EXECUTED)

    assert waiting(desk) == [tomorrow, meanwhile]


def test_a_run_for_one_client_covers_no_other_and_a_failure_none(local_desk):
    *_, everyone, other = (
        queue(local_desk, sample.covers_its_twins, *scope)
        for scope in [(CLIENT, 1)] * 3 + [(), (CLIENT, 2)]
    )

    start_next(local_desk)(State.FAILED)
    assert len(waiting(local_desk)) == 4
    start_next(local_desk)(State.EXECUTED)
    assert waiting(local_desk) == [everyone, other]


def test_a_subject_queues_a_task_as_it_is_declared(desk):
    with desk.store.write() as db:
        pairs.ensure_pair(db, "USD", "CHF")

    (load,) = all_tasks(desk)
    assert (load.type, load.priority) == (LOAD_RATES, Priority.VERY_LOW)
