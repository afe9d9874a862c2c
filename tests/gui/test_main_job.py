"""The main job, clicked through with real workers."""

import csv
from pathlib import Path

import PySide6
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QMessageBox

from gtdesk.desk import daily_values, holdings, overview
from gtdesk.gui.widgets.progress import ProgressDialog
from gtdesk.queue import State
from gtdesk.store.schema.market import price
from tests.support import FAMILY
from tests.support.family import DRIFTED_DUMP, DUMP, ONE_CLIENT_EXPORT, load_family
from tests.support.running import all_tasks, eventually
from tests.support.window import (
    cells,
    choose,
    click,
    dialog,
    go_to,
    open_window,
    pick_file,
    showing,
    workspace,
)


def drop(window, path):
    dragged = QMimeData()
    dragged.setUrls([QUrl.fromLocalFile(str(path))])
    # Qt 6.12 deprecates the QPoint that older versions require.
    point = QPointF if PySide6.__version_info__ >= (6, 12) else QPoint
    for kind in (QDragEnterEvent, QDropEvent):
        buttons = (Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
        event = kind(point(400, 300), Qt.DropAction.CopyAction, dragged, *buttons)
        QApplication.sendEvent(window, event)


async def read_and_close(window):
    box = await dialog(window, QMessageBox)
    text = box.text()
    click(box, "OK")
    return text


async def test_import_find_deviations_rebuild_and_check_clean(local_desk, tmp_path):
    async with open_window(local_desk) as window:
        monitor = go_to(window, "monitor")
        await eventually(monitor.welcome.isVisible)
        click(monitor, "Import…")
        await pick_file(window, FAMILY / DRIFTED_DUMP)
        assert "Imported 4 clients" in await read_and_close(window)
        await eventually(lambda: cells(monitor.table, "state") == ["Executed"] * 2)
        assert not monitor.welcome.isVisible()

        view = go_to(window, "holdings", "deviations").current
        table, entries = view.table, view.pane.entries
        await eventually(lambda: "30 entries deviate" in view.ui.verdict.text())
        exxon = next(row for row in table.rows if "Exxon Mobil" in row.summary)
        go_to(window, "holdings", ("deviations", exxon.key))
        await eventually(
            lambda: view.pane.chart and "Exxon Mobil" in view.pane.chart.caption.text()
        )
        view.pane.setCurrentIndex(1)
        await eventually(lambda: cells(entries, "security") == ["Exxon Mobil"] * exxon.entries)

        choose(view.client, "Household 7")
        await eventually(lambda: "17 entries deviate" in view.ui.verdict.text())
        table.selectAll()
        await eventually(lambda: len(entries.rows) == 17)
        click(view, "Export as CSV…")
        await pick_file(window, tmp_path / "found.csv")
        await eventually(lambda: len(records(tmp_path / "found.csv")) == 17)
        assert {row["Client"] for row in records(tmp_path / "found.csv")} == {"Household 7"}

        click(view, "Client report…")
        click(await dialog(window, QMessageBox), "PDF")
        await pick_file(window, report := tmp_path / "report.pdf")
        await eventually(lambda: report.exists() and report.read_bytes().startswith(b"%PDF"))

        click(view, "Repair")
        await eventually(lambda: "This client’s holdings agree" in view.ui.verdict.text())
        choose(view.client, "All clients")
        await eventually(lambda: "13 entries deviate" in view.ui.verdict.text())
        click(view, "Repair all")
        await eventually(lambda: "All holdings agree" in view.ui.verdict.text())
        assert table.rows == []
        repairs = go_to(window, "holdings", "repairs").current.table
        await eventually(lambda: set(cells(repairs, "state")) == {"Repaired, and checked again"})

    assert {row.state for row in all_tasks(local_desk)} == {State.EXECUTED}
    assert holdings.check_now(local_desk) == []


def records(path: Path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines())) if path.exists() else []


async def test_a_deviation_can_be_acknowledged_and_reported_again(local_desk):
    load_family(local_desk, DRIFTED_DUMP)
    async with open_window(local_desk) as window:
        view = go_to(window, "holdings", "deviations").current
        await eventually(lambda: "30 entries deviate" in view.ui.verdict.text())
        view.table.selectAll()

        click(view, "Acknowledge")
        await eventually(lambda: "acknowledged" in view.ui.verdict.text())
        assert set(cells(view.table, "state")) == {"Acknowledged"}

        view.unacknowledge_action.trigger()
        await eventually(lambda: "30 entries deviate" in view.ui.verdict.text())

        values = go_to(window, "holdings", "daily_values").current
        await eventually(lambda: values.scope.current)
        choose(values.scope, "Household 7 (CHF)")
        await eventually(lambda: "rest on 17 entries" in values.total.ui.remarks.text())


async def test_daily_values_show_totals_and_what_a_day_lacks(local_desk):
    load_family(local_desk)
    async with open_window(local_desk) as window:
        view = go_to(window, "holdings", "daily_values").current
        await eventually(lambda: view.scope.current)
        choose(view.scope, "Household 7 (CHF)")
        await eventually(lambda: "7 days lack" in view.total.ui.remarks.text())
        assert view.chart.isVisible()

        view.table.search("2015-02-09")
        await eventually(lambda: cells(view.table, "total") == ["25,104.12"])
        view.table.search("missing")
        view.ui.only_missing.setChecked(True)
        await eventually(lambda: len(view.table.rows) == 7)
        remarks = dict(zip(cells(view.table, "day"), cells(view.table, "remark"), strict=True))
        assert remarks["2022-12-23"] == "Estimated. The price of Apple is missing."
        assert remarks["2021-11-29"] == "Estimated. The exchange rate USD/CHF is missing."


async def test_a_dropped_export_replaces_only_when_confirmed_and_says_what_it_lacks(local_desk):
    load_family(local_desk, follow_ups=False)
    with local_desk.store.write() as db:
        db.execute(price.delete())  # or the import would keep them
    async with open_window(local_desk) as window:
        drop(window, FAMILY / ONE_CLIENT_EXPORT)
        question = await dialog(window, QMessageBox)
        assert "discards 4 clients" in question.text()
        click(question, "Cancel")
        drop(window, FAMILY / ONE_CLIENT_EXPORT)
        assert len(daily_values.clients(local_desk)) == 4

        click(await dialog(window, QMessageBox), "Replace")

        summary = await dialog(window, QMessageBox)
        assert "no prices of active securities" in summary.text()
        assert "This store is a copy" in summary.detailedText()
        click(summary, "Set up the prices")
        await eventually(lambda: window.workspace.live.page_key == "data")
        await eventually(lambda: holdings.last_check(local_desk).checked_at)
        assert len(daily_values.clients(local_desk)) == 1


async def test_a_cancelled_or_refused_import_changes_nothing(local_desk, tmp_path):
    (tmp_path / "empty.sql").touch()
    async with open_window(local_desk) as window:
        drop(window, FAMILY / DUMP)
        click(await dialog(window, ProgressDialog), "Cancel")
        await eventually(
            lambda: not any(d.isVisible() for d in window.findChildren(ProgressDialog))
        )

        drop(window, tmp_path / "empty.sql")

        assert "empty.sql was not imported" in await read_and_close(window)
    assert not overview.has_clients(local_desk)


async def test_the_sample_has_drift_and_a_failure_and_leaves_the_own_store_alone(local_desk):
    async with open_window(local_desk) as window:
        monitor = go_to(window, "monitor")
        await eventually(monitor.welcome.isVisible)
        click(monitor, "Try the sample")
        await showing(window, "Sample data")
        assert workspace(window).live.desk.offline
        sample_store = Path(workspace(window).live.desk.store.address)
        table = go_to(window, "monitor").table
        await eventually(lambda: "Failed" in cells(table, "state"))
        problems = go_to(window, "problems").table
        await eventually(lambda: "HOLDINGS_DEVIATE" in [row.kind for row in problems.rows])

        click(window, "Leave the sample")

        await eventually(lambda: "desk.db" in window.windowTitle())
    assert not sample_store.exists()
    assert not overview.has_clients(local_desk)
