from datetime import timedelta

from PySide6.QtCore import Qt
from sqlalchemy import update

from gtdesk import clock
from gtdesk.desk import monitor, tasks
from gtdesk.gui.monitor.columns import badge_of, result_of
from gtdesk.gui.monitor.type_filter import TypeFilterDialog
from gtdesk.gui.theme import Tone
from gtdesk.queue import State, TaskId, groups
from gtdesk.queue.entities import CLIENT
from gtdesk.store.schema.tasks import task
from tests.queue.test_diagnosis import WRAPPED
from tests.support import sample_tasks as sample
from tests.support.history import failed, ran
from tests.support.running import eventually, queue
from tests.support.window import cells, click, dialog, go_to, open_window, select_row

HOUR = timedelta(hours=1)
TIMES = "\N{MULTIPLICATION SIGN}"


async def test_waiting_tasks_push_neither_running_nor_failed_ones_away(local_desk, monkeypatch):
    monkeypatch.setattr(monitor, "MOST_WAITING_READ", 5)
    for client_id in range(3):
        failed(local_desk, 102, client_id, f"Client {client_id} broke.", ago=9 * HOUR)
        ran(local_desk, 104, ago=(8 - client_id) * HOUR)
    ran(local_desk, 101, state=State.RUNNING, ago=5 * HOUR)
    oldest, *_others = (queue(local_desk, sample.succeeds, CLIENT, id_) for id_ in range(8))
    async with open_window(local_desk, runs_engine=False) as window:
        page = go_to(window, "monitor")
        table = page.table

        await eventually(
            lambda: cells(table, "state") == ["Running", "Failed", "Waiting", "Executed"]
        )
        assert cells(table, "type")[1:3] == [f"3 {TIMES} crashes (102)", "8 waiting tasks"]
        assert page.ui.tabs.tabText(0).endswith("(1 running, 8 waiting, 3 failed)")

        await select_row(table, table.rows[1].key)
        table.acknowledge_action.trigger()
        await eventually(lambda: cells(table, "state")[-1] == "Failed, acknowledged")
        assert table.rows[-1].count == 3

        page.show_target(oldest)
        await eventually(lambda: [row.id for row in table.selected()] == [oldest])


async def test_a_fold_stays_open_and_a_task_stays_selected_when_it_joins_one(local_desk):
    first, _second = (ran(local_desk, 101, line=f"{n} days", ago=n * HOUR) for n in (3, 2))
    async with open_window(local_desk, runs_engine=False) as window:
        table = go_to(window, "monitor").table
        await select_row(table, first)

        for count in (3, 4):
            ran(local_desk, 101, line="70 days")
            await eventually(
                lambda n=count: cells(table, "type") == [f"{n} {TIMES} succeeds (101)"]
            )
            assert table.isExpanded(table.rows_model.index(0, 0))
            assert [row.id for row in table.selected()] == [first]


async def test_a_page_that_folds_to_one_line_is_followed_by_the_next(local_desk, monkeypatch):
    monkeypatch.setattr("gtdesk.gui.table.view.PAGE", 3)
    for type_id in (104, *[101] * 7):
        ran(local_desk, type_id)
    async with open_window(local_desk, runs_engine=False) as window:
        table = go_to(window, "monitor").table

        await eventually(lambda: [row.type.id for row in table.rows] == [101, 104])


async def test_a_failure_of_gt_is_told_in_words_and_its_trace_from_the_root(local_desk):
    trace = WRAPPED.replace("The feed is empty", "Status code: 429")
    task_id = failed(local_desk, 102, 7, trace, by_gt=True)
    async with open_window(local_desk, runs_engine=False) as window:
        page = go_to(window, "monitor")
        pane = page.pane.ui
        await select_row(page.table, task_id)
        await eventually(pane.trace.isVisible)

        assert cells(page.table, "result") == [
            "The provider’s request limit is reached (HTTP 429)."
        ]
        assert pane.advice.text().startswith("Wait until the limit resets.")
        assert pane.trace.toPlainText().startswith("IllegalStateException: Status code: 429")
        assert pane.trace.textCursor().atStart()
        assert pane.trace.width() > 0.9 * page.pane.width()
        assert pane.recorded.toPlainText() == trace.strip()
        for fact in ("Priority: Low", "Information object: Client", "ID entity: 7", "Earliest"):
            assert fact in pane.facts.text()


def test_a_running_task_tells_its_usual_time_and_a_waiting_one_its_age(local_desk):
    for days in range(1, 6):
        ran(local_desk, 101, seconds=40, ago=timedelta(days=days))
    fresh, hanging = (ran(local_desk, 101, state=State.RUNNING, ago=n * HOUR) for n in (0, 5))
    late, early = (queue(local_desk, sample.succeeds, due_at=clock.now() + HOUR) for _ in "12")
    with local_desk.store.write() as db:
        then = clock.now() - 2 * HOUR
        db.execute(update(task).filter_by(id=late).values(created_at=then, due_at=then))
    fresh, hanging, late, early = (
        tasks.details(local_desk, id_).row for id_ in (fresh, hanging, late, early)
    )

    assert (result_of(fresh), badge_of(fresh).tone) == ("Usually takes 40 s", Tone.ACTIVE)
    assert result_of(hanging) == "Far slower than the usual 40 s"
    assert badge_of(hanging).tone is Tone.WARNING
    assert (round(late.age / HOUR), early.age) == (2, None)


async def test_the_type_filter_ticks_by_group_and_by_search(local_desk):
    async with open_window(local_desk, runs_engine=False) as window:
        click(go_to(window, "monitor"), "Task types")
        chooser = await dialog(window, TypeFilterDialog)

        chooser.items[TaskId.CALENDAR_BY_RULES].parent().setCheckState(0, Qt.CheckState.Unchecked)
        chooser.search.setText("ecb")
        await eventually(chooser.items[TaskId.UPDATE_PRICES].isHidden)
        click(chooser, "Untick all")

        assert sorted(chooser.hidden) == [42, 45, 53]
        assert chooser.items[TaskId.SYNC].parent().isHidden()


def test_every_task_type_of_the_manual_is_in_one_group():
    grouped = [type_id for ids in groups.GROUPS.values() for type_id in ids]

    assert sorted(grouped) == sorted(set(TaskId) - {TaskId.MOVE_OWNERSHIP, TaskId.SPIN_OFF})
