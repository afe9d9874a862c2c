from datetime import timedelta

from gtdesk import clock
from gtdesk.desk import insights, tasks
from tests.support.history import failed, ran

DAY = timedelta(days=1)


def test_insights_join_summaries_without_a_row_and_rows_without_a_summary(desk):
    outlived = failed(desk, 102, 1, "3 of 9 loads failed.", ago=40 * DAY)
    tasks.delete(desk, [outlived])
    own = failed(desk, 102, 2, "4 of 9 loads failed.", argument="PART", ago=3 * DAY)
    again = failed(desk, 102, 2, "4 of 9 loads failed.", argument="PART", ago=2 * DAY)
    of_gt = failed(desk, 102, 3, "java.io.IOException\n\tat Feed", by_gt=True, ago=DAY)
    tasks.acknowledge(desk, [of_gt])

    timeline = insights.timeline(desk, None)
    loads, java = insights.failure_groups(desk, None)

    assert (list(timeline.runs), timeline.news) == ([outlived, own, again, of_gt], {own, again})
    assert list(insights.timeline(desk, clock.now() - 1.5 * DAY).runs) == [of_gt]
    assert (loads.cause, loads.count, loads.open_count) == ("4 of 9 loads failed.", 3, 2)
    assert round((loads.last_at - loads.first_at) / DAY) == 38
    assert java.cause == "GT stopped with IOException."
    assert (java.open_count, java.last_task_id) == (0, of_gt)
    assert insights.failure_groups(desk, clock.now() - 30 * DAY)[0].count == 2
    assert set(insights.scopes_of(desk, [loads], None)) == {
        (102, "Tenant", 1, None),
        (102, "Tenant", 2, "PART"),
    }


def test_a_run_is_slow_only_beside_enough_runs_of_its_own_scope(local_desk):
    for number, seconds in enumerate([10, 90, 10, 11, 9, 29, 31]):
        ran(local_desk, 101, 1, seconds=seconds, ago=(9 - number) * DAY, by_gt=number % 2)
    ran(local_desk, 101, seconds=500)

    runs = insights.durations(local_desk, 101)

    assert len(runs) == 8
    assert [timed.run.duration.seconds for timed in runs if timed.is_slow] == [31]
