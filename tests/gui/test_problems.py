"""The Problems section, and the strip, badge, banner and notices that derive from its list."""

import asyncio
from datetime import timedelta

import pytest
from PySide6.QtWidgets import QMessageBox
from sqlalchemy import update

from gtdesk import clock, paths
from gtdesk.desk import changes
from gtdesk.desk.incident_details import Course
from gtdesk.gui.problems.notices import NoticesDialog
from gtdesk.gui.widgets.course_chart import CourseChart
from gtdesk.market.connectors.yahoo import YAHOO
from gtdesk.queue import State
from gtdesk.store.schema.market import instrument
from gtdesk.store.schema.tasks import task
from tests.problems.test_data_problems import DAYS, held, unapplied_split
from tests.problems.test_task_problems import TIMEOUT, ran
from tests.support.forms import submit
from tests.support.ledger import Builder, day, travel_to
from tests.support.notices import receiver
from tests.support.running import eventually, work_off_here
from tests.support.window import button, cells, click, dialog, go_to, open_window, workspace


async def test_from_all_is_well_to_a_notice_a_repair_and_back(local_desk):
    async with open_window(local_desk) as window:
        notices = []
        window.notified.connect(lambda *notice: notices.append(notice))
        verdict = workspace(window).page.health.ui.verdict
        await eventually(lambda: verdict.text() == "All is well")
        verdict.click()
        page = workspace(window).page
        await eventually(lambda: "holdings, prices" in page.table.placeholder.ui.advice.text())

        failed = ran(local_desk, 54, State.FAILED, timedelta(), short_trace=TIMEOUT.format(5))
        await eventually(lambda: cells(page.table, "severity") == ["Warning"])
        assert [headline for headline, _detail in notices] == ["A task has failed"]
        assert workspace(window).ui.navigation.item(1).text() == "Problems (1)"
        assert workspace(window).standing.headline == "1 warning"
        await eventually(page.details.isVisible)
        click(page.details, "Show details")
        await eventually(
            lambda: [r.id for r in workspace(window).page.table.selected()] == [failed]
        )

        go_to(window, "problems")
        await eventually(button(page.details, "Run again").isEnabled)
        click(page.details, "Run again")
        await eventually(lambda: page.ui.verdict.text() == "All is well")
        assert len(notices) == 1
        assert page.outcome.isVisible()
        assert page.outcome.text().startswith("Repaired: Holdings check (54) has failed.")


async def test_a_critical_problem_has_a_banner_a_chart_and_a_repair_that_is_followed(local_desk):
    travel_to(16, hour=9)
    build = Builder(local_desk)
    _own, (_current, dead) = held(build, DAYS, DAYS[:3], connector=YAHOO.id)
    build.execute(update(instrument).filter_by(id=dead).values(history_failures=4))
    async with open_window(local_desk, runs_engine=False) as window:
        banner = workspace(window).banners.problem
        await eventually(banner.isVisible)
        assert banner.ui.text.text() == f"{YAHOO.name} has failed too often for Share 1."
        click(banner, "Show problems")
        page = workspace(window).page
        await eventually(lambda: page.details.chart and page.details.ui.repair.isEnabled())
        assert not banner.isVisible()

        click(page.details, "Reset the counters and load")
        await eventually(lambda: "Waits for an engine" in page.details.ui.progress.text())
        assert not page.details.ui.repair.isEnabled()
        click(page.details, "Acknowledge")
        await eventually(lambda: "Acknowledged" in cells(page.table, "severity"))
        assert not page.outcome.isVisible()


async def test_opening_the_section_shows_the_latest_incident_with_its_chart(
    local_desk, monkeypatch
):
    for name in ("LEAST_REST_SECONDS", "LONGEST_REST_SECONDS"):
        monkeypatch.setattr(f"gtdesk.gui.problems.watcher.{name}", 600)
    travel_to(16, hour=9)
    async with open_window(local_desk, runs_engine=False) as window:
        verdict = workspace(window).page.health.ui.verdict
        await eventually(lambda: verdict.text() == "All is well")
        unapplied_split(Builder(local_desk))

        page = go_to(window, "problems")
        await eventually(lambda: page.details.chart)
        assert "Share 0" in page.details.chart.caption.text()
        assert button(page.details, "Rebuild the holdings of Share 0").isVisible()


@pytest.mark.parametrize("helps", [True, False])
async def test_a_repair_is_judged_only_by_a_later_check(local_desk, monkeypatch, helps):
    for name in ("LEAST_REST_SECONDS", "LONGEST_REST_SECONDS"):
        monkeypatch.setattr(f"gtdesk.gui.problems.watcher.{name}", 600)
    travel_to(16, hour=9)
    unapplied_split(build := Builder(local_desk))
    async with open_window(local_desk, runs_engine=False) as window:
        page = go_to(window, "problems")
        progress = page.details.ui.progress
        await eventually(lambda: page.details.chart and page.details.ui.repair.isEnabled())
        click(page.details, "Rebuild the holdings of Share 0")
        await eventually(lambda: "Waits" in progress.text())
        if helps:
            await asyncio.to_thread(work_off_here, local_desk)
        else:
            build.execute(update(task).values(state=State.EXECUTED, ended_at=clock.now()))
        await eventually(lambda: progress.text() == "Checking…")

        click(page, "Check now")

        await eventually(lambda: page.outcome.isVisible() or "still there" in progress.text())
        assert page.outcome.isVisible() == helps


async def test_an_incident_looks_alike_in_both_sections_and_is_repaired_once(local_desk):
    travel_to(16, hour=9)
    unapplied_split(Builder(local_desk))
    async with open_window(local_desk, runs_engine=False) as window:
        view = go_to(window, "holdings", "deviations").current
        await eventually(view.repair_action.isEnabled)
        assert cells(view.table, "date") == ["2026-03-05"]
        badge = view.table.rows_model.columns[0].badge(view.table.rows[0])
        click(view, "Repair")
        await eventually(lambda: not view.repair_action.isEnabled())

        page = go_to(window, "problems", f"HOLDINGS_DEVIATE:{view.table.rows[0].key}")
        await eventually(lambda: "Rebuild holdings of a" in page.details.ui.progress.text())
        assert not page.details.ui.repair.isEnabled()
        assert page.table.rows_model.columns[0].badge(page.table.selected()[0]) == badge
    assert changes.page(local_desk)[0].subject == "Rebuild holdings of a security (36) · Share 0"


@pytest.mark.parametrize(("stored", "lines"), [(500, [500, 1000]), (989, [-11])])
def test_a_chart_shows_the_difference_where_two_lines_would_look_like_one(stored, lines):
    chart = CourseChart(Course("", [day(2), day(3)], [1000, stored], [1000, 1000]))
    assert [each.yData[-1] for each in chart.plot.listDataItems()] == lines


async def test_the_window_tests_saves_and_uses_an_address_for_notices(local_desk):
    ran(local_desk, 54, State.FAILED, timedelta())
    with receiver() as hook:
        async with open_window(local_desk, runs_engine=False) as window:
            click(go_to(window, "problems"), "Notices…")
            form = await dialog(window, NoticesDialog)
            form.field.editor.setPlainText(hook.apprise)
            click(form, "Send a test")
            click(await dialog(window, QMessageBox), "OK")
            assert await submit(form) is None
            await eventually(lambda: len(hook.notices) == 2)
    assert "This is a test" in hook.notices[0]["message"]
    assert hook.notices[1]["message"] == "Warning: A task has failed: Holdings check (54)"
    assert "json://" not in (paths.config_folder() / "window.ini").read_text()
