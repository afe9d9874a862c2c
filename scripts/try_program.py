"""Does the main job with an installed or built GT Desk, as a new user with no Python on the PATH.

    uv run python -m scripts.try_program PROGRAM [--window] [--tasks] [--servers]

`--window` needs Xvfb. It opens the window, sees it paint every section and run a task, and ends it.
`--tasks` runs every task type against loopback servers.
`--servers` needs PostgreSQL, MariaDB and sshd. It runs a task on the first, and attaches to the
second directly and through the third.
"""

import argparse
import json
import os
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from gtdesk.gui.shell.sections import SECTIONS
from scripts.trial import Trial, expect
from scripts.try_tasks import run_every_task_type
from tests.support import FAMILY, family
from tests.support.mariadb import MariaDbServer
from tests.support.postgres import PostgresServer
from tests.support.screen import virtual_screen, wait_until
from tests.support.sshd import Sshd


def do_main_job(trial: Trial) -> None:
    trial.call("--version")
    trial.call("import", FAMILY / family.DRIFTED_DUMP)
    trial.call("run", "--until-idle")
    expect(json.loads(trial.call("check", "--json", exits=1)), "the check lists deviations")
    trial.call("task", "add", 39)
    trial.call("run", "--until-idle")
    trial.call("check")


def use_window(trial: Trial) -> None:
    trial.call("task", "add", 54)
    with virtual_screen() as screen, trial.running(screen=screen) as window:
        wait_until(screen.shows_an_executed_task, window)
        wait_until(lambda: newest_task(trial, 54)["status"] == "EXECUTED", window)
        visit_sections(screen.display)


def newest_task(trial: Trial, type_id: int) -> dict[str, object]:
    return next(task for task in trial.tasks() if task["type"] == type_id)


def visit_sections(display: str) -> None:
    """Each loads its own modules, which a build may lack."""
    steps = ["mousemove", "640", "20"]
    for number in range(len(SECTIONS), 0, -1):
        steps += ["key", f"ctrl+{number}", "sleep", "1"]
    subprocess.run(["xdotool", *steps], env=os.environ | {"DISPLAY": display}, check=True)


def use_servers(trial: Trial) -> None:
    with PostgresServer() as postgres, postgres.database() as address:
        shared = replace(trial, options=("--db", address))
        shared.call("task", "add", 54)
        expect("Executed" in shared.call("run", "--until-idle"), "a task runs on PostgreSQL")
    drifted = family.sql_of(family.DRIFTED_DUMP)
    with MariaDbServer() as mariadb, mariadb.database(rows=drifted) as name:
        attached = replace(trial, options=("--db", mariadb.address(name)))
        expect(json.loads(attached.call("check", "--json", exits=1)), "a GT server is checked")
        with Sshd() as sshd:
            sshd.furnish(trial.home)
            tunnelled = replace(attached, options=(*attached.options, "--ssh", sshd.target))
            tunnelled.call("check", exits=1)
            expect(sshd.logins(), "it is checked through SSH")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    for option in ("--window", "--tasks", "--servers"):
        parser.add_argument(option, action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="gtdesk-trial-") as home:
        trial = Trial(given.program.resolve(), Path(home))
        do_main_job(trial)
        if given.window:
            use_window(trial)
        if given.tasks:
            run_every_task_type(trial.program, trial.home)
        if given.servers:
            use_servers(trial)
    print(f"{given.program} does its job.")


if __name__ == "__main__":
    main()
