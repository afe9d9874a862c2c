import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime

from gtdesk import clock
from gtdesk.desk import fields, language_models, tasks
from gtdesk.fields import limits
from gtdesk.fields.providers import GEMINI, OPENAI
from gtdesk.queue import State
from tests.support.fields import COST, ISINS, LINK, NESTLE, OWNER, add_share, add_shares
from tests.support.models import NOTHING, token_of
from tests.support.running import (
    all_tasks,
    dispatcher_of,
    eventually,
    performed_here,
    reaches,
    row_of,
    running_engine,
)


def model_fields(desk, names):
    return [fields.save(desk, replace(COST, name=name, rule=name)) for name in names]


async def test_three_runs_go_side_by_side_and_an_interrupt_ends_only_one(shares, model):
    may_answer = threading.Event()
    model.script = lambda asked: may_answer.wait(120) and NOTHING
    model.add_key(shares)
    ids = model_fields(shares, "ABCD")

    def contexts():
        return sorted(asked.question["context"] for asked in model.asked)

    clock.travel_to(datetime(2027, 1, 11, 13, 1, tzinfo=UTC))  # far from any schedule
    async with running_engine(shares, grace_seconds=2):
        try:
            a, b, c = (fields.ask_model(shares, id_) for id_ in ids[:3])
            await eventually(lambda: len(model.asked) == 3, 120)
            a_again = fields.ask_model(shares, ids[0])
            assert fields.ask_model(shares, ids[0]) == a_again
            d = fields.ask_model(shares, ids[3])

            fields.save(shares, LINK)
            await reaches(shares, all_tasks(shares)[-1].id, State.EXECUTED)
            assert contexts() == ["A", "B", "C"]
            assert row_of(shares, d).state is State.WAITING

            # Amid a request. A run that took longer than the grace period would be a zombie.
            tasks.interrupt(shares, b)
            await reaches(shares, b, State.INTERRUPTED)
            await eventually(lambda: contexts() == ["A", "B", "C", "D"])
            states = [row_of(shares, id_).state for id_ in (a, c, a_again)]
            assert states == [State.RUNNING, State.RUNNING, State.WAITING]
        finally:
            may_answer.set()
        for id_ in (a, c, d, a_again):
            await reaches(shares, id_, State.EXECUTED)
        assert row_of(shares, a_again).started_at >= row_of(shares, a).ended_at
        assert language_models.user_uses(shares)[0].used == len(model.asked) == 10

        # Three workers get their first answers at once, and race for the one request that is left.
        together = threading.Barrier(3, timeout=60)
        model.script = lambda asked: (asked.isin == ISINS[NESTLE] and together.wait(), NOTHING)[1]
        language_models.set_user_limit(shares, OWNER, 14)
        for id_ in [fields.ask_model(shares, id_, again=True) for id_ in ids[:3]]:
            assert "(14) is reached" in (await reaches(shares, id_, State.FAILED)).summary
        assert len(model.asked) == 14


def test_limits_hold_exactly_under_parallel_runs(desk, model, served, monkeypatch):

    def slowly(count):  # widens the gap between counting and logging, which the lock must cover
        return lambda db, id_: (count(db, id_), time.sleep(0.01))[0]

    monkeypatch.setattr(limits, "used_by_user", slowly(limits.used_by_user))
    add_shares(desk)
    for id_ in range(4, 9):
        add_share(desk, id_, f"Fund {id_}")
    model.add_key(desk, OPENAI, daily_limit=4)
    model.add_key(desk, GEMINI)
    language_models.set_user_limit(desk, OWNER, 11)
    for field_id in model_fields(desk, "ABC"):
        fields.ask_model(desk, field_id)
    claimed = dispatcher_of(desk).turn([]).claimed

    with ThreadPoolExecutor(3) as threads:
        reports = list(threads.map(lambda task: performed_here(desk, task), claimed))

    assert len(reports) == 3
    assert any("(11) is reached" in report.outcome.summary for report in reports)
    tokens = [asked.token for asked in model.asked]
    assert (tokens.count(token_of(OPENAI)), tokens.count(token_of(GEMINI))) == (4, 7)
