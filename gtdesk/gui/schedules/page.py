"""Every schedule in plain words, with its last outcome and its next run."""

from operator import attrgetter

from gtdesk import formats
from gtdesk.desk import schedules
from gtdesk.desk.schedules import ScheduleRow, ScheduleState
from gtdesk.generated.schedules import Ui_Schedules
from gtdesk.gui import timers
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.monitor.columns import PARTIAL, STATE_BADGES
from gtdesk.gui.schedules.form import ScheduleForm
from gtdesk.gui.stores import copies
from gtdesk.gui.table import Badge, Column, DataTable, Listed, Shape
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import ActionButton, Banner, SearchField
from gtdesk.gui.widgets.page import Page
from gtdesk.i18n import N_, _, counted
from gtdesk.queue.listing import status_label

MINUTE_MILLISECONDS = 60_000
SCHEDULE_BADGES = {
    ScheduleState.ON: None,
    ScheduleState.SWITCHED_OFF: Badge("power-off", Tone.WARNING),
    ScheduleState.OFF_IN_COPY: Badge("content-copy", Tone.WARNING),
    ScheduleState.NOTHING_TO_DO: Badge("sleep", Tone.MUTED),
}


def _next_run(row: ScheduleRow) -> str:
    return formats.moment(row.next_run_at) if row.state is ScheduleState.ON else row.state.label


def _last_outcome(row: ScheduleRow) -> str:
    if (run := row.last_run) is None:
        return _("Has not run yet")
    return f"{status_label(run.state, run.is_partial)} · {formats.minute(run.started_at)}"


def _last_badge(row: ScheduleRow) -> Badge | None:
    if (run := row.last_run) is None:
        return None
    badge = PARTIAL if run.is_partial else STATE_BADGES[run.state]
    return (
        Badge(badge.icon, Tone.MUTED)
        if badge.tone is Tone.BAD and not run.is_open_failure
        else badge
    )


COLUMNS: list[Column[ScheduleRow]] = [
    Column(
        "type",
        N_("Task"),
        attrgetter("type.id"),
        width=235,
        text=attrgetter("type.label"),
        stretches=True,
    ),
    Column("local", N_("Local time"), attrgetter("in_local_words"), width=175, wraps=True),
    Column("utc", N_("UTC"), attrgetter("in_utc_words"), width=175, wraps=True),
    Column("expression", N_("Cron expression"), attrgetter("expression"), hidden=True),
    Column(
        "next",
        N_("Next run"),
        attrgetter("next_run_at"),
        width=165,
        text=_next_run,
        badge=lambda row: SCHEDULE_BADGES[row.state],
    ),
    Column("last", N_("Last run"), _last_outcome, width=235, badge=_last_badge),
]


class SchedulesPage(Page):
    """A link's target is a task type's id."""

    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live)
        self.ui = Ui_Schedules()
        self.ui.setupUi(self)
        remedy = (_("Let this desk take over"), live.slot(self._take_over))
        self.copy_notice = Banner("content-copy", remedy if live.can_write else None)
        shape = Shape(COLUMNS, key=attrgetter("type.id"))
        self.table = DataTable(live, "schedules", _("Schedules"), shape, Listed(schedules.overview))
        self.ui.table_area.addWidget(self.copy_notice)
        self.ui.table_area.addWidget(self.table, 1)
        self._add_actions()
        self.table.activated.connect(lambda: self.edit_action.trigger())
        self.table.selection_changed.connect(self._follow_selection)
        self._follow_selection()
        Refresher(self, live, self._note_copy)
        timers.every(self, MINUTE_MILLISECONDS, self.table.refresh)

    def show_target(self, target: object) -> None:
        self.table.select(target)

    def _add_actions(self) -> None:
        add = self.table.add_row_action
        self.run_action = add(_("Run now"), self._run_now, icon="play", shortcut="Ctrl+R")
        self.edit_action = add(
            _("Edit…"), self._edit, when=lambda rows: len(rows) == 1, icon="pencil-outline"
        )
        self.switch_action = add(_("Switch off"), self._switch, icon="power")
        self.last_run_action = add(
            _("Show last run"),
            self._show_last_run,
            when=lambda rows: len(rows) == 1 and rows[0].last_run is not None,
            icon="arrow-right",
            writes=False,
        )
        self.ui.tools.addWidget(SearchField(self.table.search))
        for action in (self.last_run_action, self.switch_action, self.edit_action):
            self.ui.tools.addWidget(ActionButton(action))
        self.ui.tools.addWidget(ActionButton(self.run_action, primary=True))

    def _follow_selection(self) -> None:
        rows = self.table.selected()
        self.switch_action.setText(_("Switch on") if _are_off(rows) else _("Switch off"))
        lines = [_("Select a schedule to see what its task does, to change it or to run it now.")]
        if len(rows) == 1:
            lines = [_(rows[0].type.description)]
            if (run := rows[0].last_run) and run.summary:
                lines.append(_("Last result: {result}").format(result=run.summary[:300]))
        self.ui.description.setText("\n".join(lines))

    async def _note_copy(self) -> None:
        held = await self.live.call(schedules.count_off_in_copy)
        notice = counted(
            "This store is a copy of another installation, so {n} schedule that books, deletes"
            " or spends is off.",
            "This store is a copy of another installation, so {n} schedules that book, delete"
            " or spend are off.",
            held,
        )
        self.copy_notice.say(notice if held else None)

    async def _take_over(self) -> None:
        if await copies.may_take_over(self):
            await self.live.call(schedules.take_over)

    async def _run_now(self, rows: list[ScheduleRow]) -> None:
        if await copies.may_run(self.live, self, (row.type for row in rows)):
            for row in rows:
                await self.live.call(schedules.run_now, row.type.id)

    async def _edit(self, rows: list[ScheduleRow]) -> None:
        form = ScheduleForm(self.live, rows[0])
        await form.submit(form.save)

    async def _switch(self, rows: list[ScheduleRow]) -> None:
        for row in rows:
            await self.live.call(schedules.switch, row.type.id, on=_are_off(rows))

    async def _show_last_run(self, rows: list[ScheduleRow]) -> None:
        if run := rows[0].last_run:
            self.live.show_page("monitor", run.task_id)


def _are_off(rows: list[ScheduleRow]) -> bool:
    return bool(rows) and not any(row.switched_on for row in rows)
