"""The sample, with real workers: what it shows at first, and that all of it can be repaired."""

import asyncio
import os
from datetime import UTC, datetime

import httpx
import pytest

from gtdesk import clock, web
from gtdesk.desk import gtnet_views, problems, tasks
from gtdesk.desk.sample import sample_desk
from gtdesk.queue import State, TaskId
from gtdesk.tasks.dividends import UPDATE_DIVIDENDS
from tests.support.problems import report_of
from tests.support.running import all_tasks, eventually, queue, reaches, row_of, running_engine

PLANTED = {
    "HOLDINGS_DEVIATE",
    "CONNECTOR_FAILING",
    "ORDER_FAILED",
    "DELIVERY_FAILING",
}


def kinds_in(desk):
    return {problem.kind for problem in report_of(desk).problems}


def newest(desk, type_id):
    return max((row for row in all_tasks(desk) if row.type.id == type_id), key=lambda row: row.id)


def is_idle(desk):
    return not any(row.state is State.RUNNING or row.age for row in all_tasks(desk))


@pytest.mark.parametrize("moment", [(2027, 3, 29, 0, 10), (2031, 12, 27, 23, 0)])
def test_it_opens_with_its_problems_on_any_day_and_leaves_no_key_behind(moment):
    clock.travel_to(datetime(*moment, tzinfo=UTC))
    before = dict(os.environ)

    with sample_desk() as desk:
        # No engine runs here, and the time of a backup's file does not follow the moved clock.
        assert kinds_in(desk) - {"STOPPED", "BACKUP_FAILING"} == PLANTED
        assert (clock.now() - min(row.created_at for row in all_tasks(desk))).days >= 27

    assert os.environ == before


@pytest.mark.slow
async def test_its_tasks_run_against_stand_ins_and_every_problem_can_be_repaired():
    with sample_desk() as desk:
        update, model = (newest(desk, id_).id for id_ in (TaskId.UPDATE_PRICES, 57))
        async with running_engine(desk):
            await eventually(lambda: row_of(desk, update).progress)
            tasks.interrupt(desk, update)
            await reaches(desk, update, State.INTERRUPTED)
            await eventually(lambda: is_idle(desk))
            assert row_of(desk, model).summary == "4 proposed, 1 not verified, 1 not found"
            assert newest(desk, TaskId.DELIVER_ADMIN_MESSAGES).status == "Executed in part"
            assert newest(desk, TaskId.EXECUTE_ORDERS).status == "Executed in part"
            assert kinds_in(desk) == PLANTED

            for problem in report_of(desk).problems:
                await asyncio.to_thread(problems.repair, desk, problem.repair)
            queue(desk, UPDATE_DIVIDENDS)
            await eventually(lambda: is_idle(desk))

        assert newest(desk, TaskId.UPDATE_DIVIDENDS).status == "Executed"
        assert [problem.summary for problem in report_of(desk).problems] == []
        assert newest(desk, TaskId.UPDATE_PRICES).status == "Executed"
        assert not any(each.is_open for each in gtnet_views.undelivered_attempts(desk))


def test_with_a_stand_in_no_request_reaches_a_server(monkeypatch):
    monkeypatch.setattr(web, "_stand_in", None)  # so that it is gone after the test
    web.use_stand_in(httpx.MockTransport(lambda request: httpx.Response(200, text="stand-in")))

    with web.HttpClient(mounts=web.PLAIN_HTTP_WITHOUT_PROXY) as client:
        assert client.get("http://prices.sample.example/a.csv").text == "stand-in"
        with pytest.raises(web.WebError, match="The sample does not contact"):
            client.get("https://quotes.example/a.csv")
