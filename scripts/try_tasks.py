"""Has a program run every task type, with all that the tasks talk to on loopback.

The store is furnished by the code of this checkout. Only the program runs tasks.
"""

import os
from pathlib import Path

import pytest

from gtdesk import clock
from gtdesk.desk import Desk, alerts, gtnet
from gtdesk.gtnet.codes import OnlineStatus
from gtdesk.queue import TaskType
from gtdesk.queue.entities import CLIENT, CURRENCY_PAIR, SECURITY
from scripts.trial import Trial, expect
from tests.support import family
from tests.support.calendars import closed, exchange_named
from tests.support.gtnet import is_open, peer_row
from tests.support.messages import tell
from tests.support.running import queue
from tests.support.screen import private_environment, wait_until
from tests.support.world import APPLE, HOUSEHOLD, PAIRS, World, family_world

OBJECTS = ((None, None), (SECURITY, APPLE), (CURRENCY_PAIR, PAIRS[0]), (CLIENT, HOUSEHOLD))


def run_every_task_type(program: Path, home: Path) -> None:
    with pytest.MonkeyPatch.context() as monkeypatch:
        for name in [name for name in os.environ if name.startswith("GTDESK_")]:
            monkeypatch.delenv(name)
        for name in ("PYTHON_KEYRING_BACKEND", "GTDESK_LOOPBACK_ONLY"):
            monkeypatch.setenv(name, private_environment(home)[name])
        with Desk.open(home / "tasks.db") as desk:
            family.load_family(desk)
            with family_world(desk, monkeypatch, home, until=clock.today()) as world:
                ours = {name: os.environ[name] for name in os.environ if name.startswith("GTDESK_")}
                trial = Trial(program, home, ("--db", "tasks.db"), ours)
                work_off_all_types(trial, desk)
                check_what_arrived(world)
                answer_a_peer(trial, world)


def work_off_all_types(trial: Trial, desk: Desk) -> None:
    """The types come from the catalogue, so a new one is run too."""
    types = [type_ for type_ in desk.catalogue if type_.is_runnable]
    for type_ in types:
        queue(desk, type_, *object_for(type_))
    alerts.evaluate_now(desk)
    tell(desk)
    trial.call("run", "--until-idle")
    executed = {task["type"] for task in trial.tasks() if task["status"] == "EXECUTED"}
    for type_ in types:
        expect(type_.id in executed, f"task {type_.label} is executed")


def object_for(type_: TaskType) -> tuple[object, object]:
    fitting = [(entity, id_) for entity, id_ in OBJECTS if entity in type_.entities]
    expect(fitting, f"OBJECTS in {__file__} has one for task {type_.label}")
    return fitting[0]


def check_what_arrived(world: World) -> None:
    """A task can succeed without reaching its library, so each must have left its trace."""
    paths = " ".join(request.path for request in world.providers.requests)
    agents = " ".join(asked.headers["User-Agent"] for asked in world.model.asked)
    feasts = closed(world.desk, exchange_named(world.desk, "By rules").id, year=2022)
    for is_so, expectation in (
        ("/chart/AAPL" in paths, "yfinance asks for prices"),
        ("/time_series" in paths, "Twelve Data is asked"),
        ("eurofxref" in paths, "the ECB is asked"),
        ("bond.csv" in paths, "a CSV file is loaded"),
        ("OpenAI" in agents, "OpenAI's SDK asks the model"),
        ("Anthropic" in agents, "Anthropic's SDK asks the model"),
        ("07-08" in feasts, "hijridate finds the Day of Arafat"),
        (world.mail.emails, "an e-mail is sent"),
    ):
        expect(is_so, expectation)


def answer_a_peer(trial: Trial, world: World) -> None:
    with trial.running("run") as engine:
        port = gtnet.setup(world.desk).port
        wait_until(lambda: is_open(port), engine)
        said = gtnet.check_status(world.peer, [world.id_at_peer])
    expect(
        peer_row(world.peer, world.id_at_peer).status is OnlineStatus.ONLINE,
        f"aiohttp answers a peer's ping\n{said}",
    )
