"""The window on a GT server."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from PySide6.QtWidgets import QMessageBox

from gtdesk import clock
from gtdesk.desk import Desk
from gtdesk.desk.stores import ServerAddress
from gtdesk.gui.forms import FormDialog
from gtdesk.gui.monitor.task_form import TaskForm
from gtdesk.gui.stores import engine_switch
from gtdesk.gui.widgets import ActionButton
from gtdesk.queue import Queue, State
from tests.support.gt_server import PASSWORD, GtRest, Tunnel, only_later, only_old
from tests.support.running import eventually
from tests.support.window import (
    adding,
    button,
    cells,
    choose,
    click,
    dialog,
    fill,
    go_to,
    menu_action,
    offered,
    open_window,
    pick_file,
    saved_preferences,
    select_row,
    showing,
    verdict_of,
    workspace,
)


@pytest.fixture(autouse=True)
def quick_polls(gt, monkeypatch):
    monkeypatch.setattr("gtdesk.attached.mirror.POLL_SECONDS", 0.2)


async def log_in(window, rest):
    form = await dialog(window, FormDialog)
    for field, text in zip(
        form.form.fields, (rest.url, rest.EMAIL, rest.PASSWORD, rest.CODE), strict=True
    ):
        field.line.setText(text)
    click(form, "Log in")


@only_old
async def test_an_administrator_connects_watches_and_interrupts(gt, local_desk):
    gt.task(45, ago=timedelta(hours=2))
    gt.sql("UPDATE gt_net SET server_online = 2 WHERE id_gt_net = 2")
    running = gt.task(30, State.RUNNING.value)
    account = ServerAddress.at(gt.administrator)
    with closing(Tunnel(gt.mariadb.port)) as tunnel, GtRest(gt).serving() as rest:
        async with open_window(local_desk, runs_engine=False) as window:
            wizard = await adding(window, "GT server, by its database")
            fill(wizard.kind, host="127.0.0.1", port=tunnel.port, database=gt.name)
            fill(wizard.kind, user=account.user, password=PASSWORD)
            assert "you may create and delete" in await verdict_of(wizard)
            click(wizard, "Save and open")
            await showing(window, "127.0.0.1 – GT Desk")
            page, banners = workspace(window).page, workspace(window).banners
            strip, announced = page.health, []
            window.notified.connect(lambda *words: announced.append(words))
            await eventually(lambda: strip.ui.engine.text() == "The server runs the tasks")
            assert workspace(window).live.engine is None
            engine_switch.remember(workspace(window).live.desk, True)
            assert not engine_switch.is_on(workspace(window).live.desk)

            await select_row(page.table, running)
            page.table.interrupt_action.trigger()
            await log_in(window, rest)
            await eventually(lambda: cells(page.table, "state")[0] == "Interrupted")

            peers = go_to(window, "gtnet").current
            await select_row(peers.table, 2)
            await eventually(peers.check.isEnabled)
            assert not peers.set_up.isEnabled()
            peers.check.trigger()
            told = await dialog(window, QMessageBox)
            assert told.text() == "https://***@peer.example.org: Online."
            told.accept()
            go_to(window, "monitor")

            await eventually(lambda: workspace(window).live.report)
            tunnel.cut()
            await eventually(lambda: banners.outage.isVisible() and not strip.isEnabled())
            gt.task(52, State.FAILED.value, trace="No close")
            gt.task(39, State.WAITING.value, ago=timedelta(hours=1))
            tunnel.is_up = True
            await eventually(lambda: len(page.table.rows) == 4 and strip.isEnabled())
            assert not banners.outage.isVisible()
            await eventually(
                lambda: any(
                    "problem" in headline or "No close" in text for headline, text in announced
                )
            )

            gt.sql("DELETE FROM task_data_change WHERE progress_state != 0")
            await eventually(lambda: "while nothing runs" in banners.problem.ui.text.text())
            await eventually(lambda: strip.ui.engine.text() == "The server needs a look")
            assert len(rest.calls) == 3
    assert "same" not in saved_preferences()


@only_old
async def test_task_49_is_given_one_of_gts_connectors_by_its_name(gt):
    with Desk.open(gt.administrator) as desk:
        async with open_window(desk) as window:
            table = go_to(window, "monitor").table
            await eventually(table.create_action.isEnabled)
            table.create_action.trigger()
            form = await dialog(window, TaskForm)
            choose(form.type, "(49)")
            choose(form.entity, "Connector")
            assert not any("CSV" in name for name in offered(form.object))
            choose(form.object, "SIX Swiss Exchange")
            click(form, "Create")
            await eventually(lambda: len(table.rows) == 1)
            assert table.rows[0].object_label == "SIX Swiss Exchange"
    assert gt.tasks() == [(49, "IFeedConnector", 113890, 0)]


@only_later
async def test_a_viewer_checks_and_copies_and_is_told_why_not_more(gt, tmp_path):
    proposing = gt.task(57, entity="Tenant", entity_id=7)
    with Desk.open(gt.copier) as desk:
        async with open_window(desk) as window:
            assert "(view only)" in window.windowTitle()
            assert not workspace(window).page.table.create_action.isEnabled()
            monitor = workspace(window).page
            monitor.ui.tabs.setCurrentIndex(Queue.LANGUAGE_MODEL)
            await select_row(monitor.table, proposing)
            assert not monitor.model_use.isVisible()
            sidebar = workspace(window).ui.navigation
            shown = {sidebar.item(row).text() for row in range(sidebar.count())}
            assert shown.isdisjoint({"Schedules", "Data"})
            for path in (
                *(("File", entry) for entry in ("Import…", "Back up…", "Restore…")),
                *(("File", f"{way} transactions…") for way in ("Import", "Export")),
                *(("File", f"{way} prices…") for way in ("Import", "Export")),
                ("Engine", "Run this store’s tasks here"),
            ):
                action = menu_action(window, *path)
                assert not action.isEnabled()
                assert "GT server" in action.toolTip()

            view = go_to(window, "holdings", "deviations").current
            await eventually(button(view, "Check now").isEnabled)
            click(view, "Check now")
            await eventually(lambda: "30 entries deviate" in view.ui.verdict.text())
            with gt.without_a_security_of(7):
                click(view, "Check now")
                await eventually(lambda: "1 client is unchecked." in view.ui.verdict.text())
            assert "30 entries" in view.ui.verdict.text()
            assert "(7) cannot be checked: Security 9999" in view.ui.remark.text()

            menu_action(window, "File", "Copy to a local store…").trigger()
            await pick_file(window, tmp_path / "copy.db")
            click(await dialog(window, QMessageBox), "Open the copy")
            await showing(window, "copy.db – GT Desk")
    assert len(gt.tasks()) == 1


@only_old
async def test_a_servers_prices_messages_and_settings_are_read(gt):
    clock.travel_to(datetime(2022, 12, 29, 9, tzinfo=UTC))
    note = (
        "INSERT INTO mail_send_recv (id_mail_send_recv, send_recv, id_user_from, id_user_to,"
        " subject, message) VALUES (900, 'R', 0, 1, 'Feed down', 'http://x/?apikey=SECRET')"
    )
    with gt.changed(note, "DELETE FROM mail_send_recv"), Desk.open(gt.administrator) as desk:
        async with open_window(desk) as window:
            prices = go_to(window, "insights", "prices").current
            await eventually(lambda: cells(prices.table, "name") == ["Without a connector"])
            choose(prices.grouping, "By stock exchange")
            await eventually(lambda: "Currency pairs" in cells(prices.table, "name"))

            inbox = go_to(window, "messages").current
            await select_row(inbox.table, 900)
            await eventually(lambda: "apikey=***" in inbox.ui.reader.toPlainText())
            assert not inbox.findChildren(ActionButton)

            parameters = go_to(window, "settings").table
            await eventually(lambda: "Use GTNet" in cells(parameters, "title"))
        assert gt.sql("SELECT * FROM mail_send_recv_read_del") == ()
