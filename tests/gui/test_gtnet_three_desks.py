"""Three desks, each with its engine and listener in a process of its own, and a window on one."""

import json
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import pytest

from gtdesk import clock
from gtdesk.desk import Desk, engine, gtnet_views
from gtdesk.gtnet.codes import ExchangeKind, LogPeriod, OnlineStatus
from gtdesk.gui.theme import Tone
from gtdesk.queue import Queue
from gtdesk.queue.codes import FAILURES, UNFINISHED
from tests.support.gtnet import ISIN, MONDAY, add_security, closes_of, is_open, last_price_of
from tests.support.gtnet_window import expanded
from tests.support.running import all_tasks, eventually, gtdesk
from tests.support.servers import free_port
from tests.support.window import cells, go_to, open_window

# `gtdesk run` on a clock that is told on standard input, without schedules to interfere.
ENGINE = """
import datetime, sys, threading
from gtdesk import clock
from gtdesk.cli.app import run
from gtdesk.engine.scheduler import Scheduler

def set_clock():
    clock.set_offset(datetime.timedelta(seconds=float(sys.stdin.readline())))
    print("set", file=sys.stderr, flush=True)

def follow_clock():
    while True:
        set_clock()

set_clock()
threading.Thread(target=follow_clock, daemon=True).start()
Scheduler._has_work = lambda self, entry: False
run(["--db", sys.argv[1], "run"])
"""


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@dataclass
class Instance:
    desk: Desk
    port: int
    process: subprocess.Popen

    @property
    def address(self):
        return f"http://127.0.0.1:{self.port}"

    def __call__(self, *arguments):
        assert gtdesk(self.desk.store.address, *arguments) == 0

    def follow_clock(self):
        print(clock.offset().total_seconds(), file=self.process.stdin, flush=True)
        assert self.process.stderr.readline() == "set\n"

    def settle(self):
        wait_for(lambda: not any(row.state in UNFINISHED for row in all_tasks(self.desk)))
        assert not [row.summary for row in all_tasks(self.desk) if row.state in FAILURES]


@pytest.fixture
def instances(tmp_path):
    clock.travel_to(MONDAY)
    with ExitStack() as stack:
        started = []
        for name in ("ours", "supplier", "other"):
            desk = stack.enter_context(Desk.open(tmp_path / f"{name}.db"))
            pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            command = [sys.executable, "-c", ENGINE, desk.store.address]
            process = stack.enter_context(
                subprocess.Popen(
                    command, cwd=Path(__file__).parents[2], stdout=subprocess.DEVNULL, **pipes
                )
            )
            stack.callback(process.kill)
            started.append(Instance(desk, free_port(), process))
        for each in started:
            listening = ("--listen", "--port", each.port, "--serve", "both", "--log")
            each("gtnet", "setup", "--address", each.address, *listening)
            each.follow_clock()
        wait_for(lambda: all(is_open(each.port) for each in started))
        yield started


@pytest.mark.timeout(400)
@pytest.mark.slow
async def test_three_desks_exchange_prices_and_the_window_shows_every_status(instances, capsys):
    def output_of(instance, *arguments):
        capsys.readouterr()
        instance(*arguments)
        return json.loads(capsys.readouterr().out)

    exchange_prices(*instances, output_of)
    async with open_window(instances[0].desk, runs_engine=False) as window:
        await reach_every_status(*instances, output_of, window)


def exchange_prices(ours, supplier, other, output_of):
    funds = [add_security(each.desk, closes={"2026-10-28": 99.0}) for each in (ours, other)]
    closes = {"2026-10-28": 99.0, "2026-10-29": 100.6, "2026-10-30": 101.2}
    add_security(supplier.desk, closes=closes, quote=(MONDAY, 101.8))
    supplier("gtnet", "share", "all", "--send", "both")
    ours("gtnet", "share", ISIN, "--receive", "both", "--send", "both")
    other("gtnet", "share", ISIN, "--receive", "both")
    for peer in (supplier, other):
        peer("gtnet", "add", ours.address)
        for command in ("add", "handshake", "request"):
            ours("gtnet", command, peer.address)
        request = output_of(peer, "gtnet", "messages", "--json")[0]
        peer("gtnet", "answer", request["id"], "--accept")
        peer.settle()

    for consumer, fund in zip((ours, other), funds, strict=True):  # the prices travel on
        consumer.settle()
        consumer("task", "add", "30")
        consumer.settle()
        assert (closes_of(consumer.desk, fund), last_price_of(consumer.desk, fund)) == (
            closes,
            101.8,
        )
    logged = gtnet_views.statistics(ours.desk, ExchangeKind.LAST_PRICE, LogPeriod.DAY)
    roles = {(each.address, each.as_supplier, each.counts.updated) for each in logged}
    assert roles == {(supplier.address, False, 1), (other.address, True, 1)}


async def reach_every_status(ours, supplier, other, output_of, window):
    view = go_to(window, "gtnet").current
    await eventually(lambda: view.table.rows)
    details = await expanded(view, view.table.rows[0].id)
    details.setCurrentWidget(details.attempts)

    async def shown(message_id, expected):
        """`expected` has each target's status and try count."""

        def in_window():
            columns = (cells(details.attempts, key) for key in ("target", "status", "tries"))
            rows = zip(details.attempts.rows, *columns, strict=True)
            return {to: tuple(texts) for row, to, *texts in rows if row.message_id == message_id}

        wanted = {peer.address: (text, str(tries)) for peer, text, tries in expected}
        with suppress(TimeoutError):
            await eventually(lambda: in_window() == wanted)
        assert in_window() == wanted

    def announce(day):
        start, end = f"2026-11-{day}T12:00:00", f"2026-11-{day}T14:00:00"
        return output_of(ours, "gtnet", "maintenance", start, end)

    first = announce(10)
    ours.settle()
    await shown(first, [(supplier, "Delivered", 1), (other, "Delivered", 1)])
    other("gtnet", "discontinue", "2026-11-05")
    other.settle()

    other.process.send_signal(signal.SIGTERM)
    other.process.wait(60)
    ours("gtnet", "allow-handshake", supplier.address)
    expiring = announce("03")
    ours.settle()
    await shown(expiring, [(supplier, "Waiting for handshake", 0), (other, "Retryable failure", 1)])

    engine.pause(ours.desk, Queue.MAIN)
    lasting = announce(20)
    queued = output_of(ours, "gtnet", "attempts", "--json")[:2]
    assert {(each["message_id"], each["status"]) for each in queued} == {(lasting, 0)}
    await shown(lasting, [(supplier, "Queued", 0), (other, "Queued", 0)])
    clock.set_offset(clock.offset() + timedelta(days=3))
    ours.follow_clock(), supplier.follow_clock()
    engine.resume(ours.desk, Queue.MAIN)
    ours.settle()
    await shown(expiring, [(supplier, "Expired", 0), (other, "Expired", 1)])

    supplier("gtnet", "allow-handshake", ours.address)
    supplier("gtnet", "handshake", ours.address)
    ours.settle()
    await shown(lasting, [(supplier, "Delivered", 1), (other, "Peer out of service", 0)])
    details.setCurrentWidget(threads := details.threads)
    await eventually(lambda: cells(threads, "state") == ["Delivered", "Failed", "Delivered"])
    assert [each.id for each in threads.rows] == [lasting, expiring, first]
    (state,) = (each for each in threads.column_settings.visible() if each.key == "state")
    assert [state.badge(row).tone is Tone.BAD for row in threads.rows] == [False, True, False]
    assert [each.title for each in details.attempts.column_settings.visible()] == [
        *("Message timestamp", "Message code", "Target domain", "Attempt status"),
        *("Try count", "Last attempt", "Delivered at", "Last error"),
    ]
    statuses = {
        row["address"]: row["status"] for row in output_of(ours, "gtnet", "peers", "--json")
    }
    assert statuses == {
        supplier.address: OnlineStatus.ONLINE,
        other.address: OnlineStatus.OUT_OF_SERVICE,
    }
    assert len(gtnet_views.peer_rows(supplier.desk)[1].windows) == 2
