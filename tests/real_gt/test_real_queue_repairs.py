"""Problems of a running GT's queue, each repaired and checked again."""

from datetime import timedelta

import pytest

from gtdesk.desk import tasks
from gtdesk.queue import State
from tests.support.real_gt import Administrator

HOUR = timedelta(hours=1)


def test_a_failed_task_is_run_again(real_gt):
    trace = "java.lang.IllegalStateException: no luck"
    real_gt.task(49, State.FAILED.value, "IFeedConnector", 100228, ago=HOUR, trace=trace)
    admin = Administrator(real_gt)
    (failed,) = admin.sees("TASK_FAILED")
    assert admin.repairs(failed) == [(49, 100228)]
    assert admin.sees("TASK_FAILED") == []


def test_a_missed_daily_task_is_run_now(real_gt):
    real_gt.keep("task_data_change")
    real_gt.sql("DELETE FROM task_data_change")
    real_gt.task(15, ago=48 * HOUR)
    admin = Administrator(real_gt)
    (missed,) = admin.sees("SCHEDULE_MISSED")
    assert admin.repairs(missed) == [(15, None)]
    assert admin.sees("SCHEDULE_MISSED") == []


def test_deleting_a_task_of_an_unknown_type_frees_the_queue(real_gt):
    real_gt.keep("task_data_change")
    real_gt.sql("DELETE FROM task_data_change")
    real_gt.task(77, State.WAITING.value, ago=HOUR)
    admin = Administrator(real_gt)
    behind = tasks.add(admin.desk, 49, *tasks.connector_object(admin.desk, 49, "fred"))
    with pytest.raises(AssertionError, match="still in state 0"):
        real_gt.wait_for(behind, seconds=20)
    (stopped,) = admin.sees("STOPPED")
    admin.repairs(stopped)
    real_gt.wait_for(behind)
    assert admin.sees("STOPPED") == []
