"""What an incident opens to: its objects and costs, stored against expected, and its entries."""

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

from PySide6.QtCore import QUrl
from PySide6.QtWidgets import QHBoxLayout, QTabWidget, QTextBrowser, QVBoxLayout, QWidget

from gtdesk.abilities import Ability
from gtdesk.desk import Desk, holdings, incident_details
from gtdesk.desk.finding_rows import FindingRow
from gtdesk.desk.incident_details import Course
from gtdesk.desk.incidents import NO_REPAIR, Incident
from gtdesk.gui import theme
from gtdesk.gui.holdings.columns import ENTRIES
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.table import DataTable, Paged
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import ActionButton
from gtdesk.i18n import _, counted
from gtdesk.ledger.incidents.codes import IncidentCause
from gtdesk.store.paging import Query

if TYPE_CHECKING:
    from gtdesk.gui.widgets.course_chart import CourseChart

MOST_LINES = 200
MOST_TASKS = 3


class IncidentPane(QTabWidget):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self._live = live
        self._incident: Incident | None = None
        self._client_id: int | None = None
        self._shown: Incident | None = None
        self._links: list[tuple[str, str, object]] = []  # text, page and target
        self.facts = QTextBrowser()
        self.facts.setAccessibleName(_("Cause"))
        self.facts.setOpenLinks(False)
        self.facts.document().setDocumentMargin(10)
        self.facts.anchorClicked.connect(self._follow)
        self.chart: CourseChart | None = None
        self._cause = QHBoxLayout(self._add_tab(_("Cause")))
        self._cause.addWidget(self.facts, 1)

        self.entries = DataTable(
            live, "deviating-entries", _("Entries"), ENTRIES, Paged(self._read)
        )
        self.entries.when_empty = lambda: self.entries.placeholder.say(
            _("No entries"), _("Check the holdings again to see what deviates now.")
        )
        entries = QVBoxLayout(self._add_tab(_("Entries")))
        entries.addWidget(self.entries)
        export = ActionButton(self.entries.export_action)
        self.setCornerWidget(export)
        export.hide()
        self.currentChanged.connect(export.setVisible)
        for layout in (self._cause, entries):
            layout.setContentsMargins(0, 8, 0, 0)
        self._refresher = Refresher(self, live, self._refresh)

    def show_incident(self, incident: Incident | None, client_id: int | None) -> None:
        """Without an incident, the entries are those of all. `client_id` narrows them."""
        is_other = (incident and incident.key, client_id) != (self._key, self._client_id)
        self._incident, self._client_id = incident, client_id
        if is_other:
            self.entries.start_over()
        self._refresher.request()

    @property
    def _key(self) -> str | None:
        return self._incident.key if self._incident else None

    def _add_tab(self, title: str) -> QWidget:
        tab = QWidget()
        self.addTab(tab, title)
        return tab

    def _read(self, desk: Desk, query: Query) -> Sequence[FindingRow]:
        return holdings.kept_entries(
            desk, self._key, self._client_id, offset=query.offset, limit=query.limit
        )

    async def _refresh(self) -> None:
        incident, shown = self._incident, self._shown
        if incident is None:
            self.facts.setPlainText(_("Select one incident to see its cause."))
            self._draw(None)
        elif incident != shown:
            names = await self._live.call(holdings.names_of)
            self._write(incident, incident_details.facts(incident, names))
            if shown is None or shown.parts != incident.parts:
                self._draw(await self._live.call(incident_details.course, incident))
        self._shown = incident

    def _write(self, incident: Incident, facts: list[tuple[str, list[str]]]) -> None:
        repair = f"{incident.repair}. {incident.repair_wait}" if incident.repair else _(NO_REPAIR)
        self._links = self._links_of(incident)
        colour = theme.colour(Tone.ACTIVE).name()
        links = (
            f'<a href="{number}" style="color: {colour}">{escape(link[0])}</a>'
            for number, link in enumerate(self._links)
        )
        sections = [_section(*each) for each in (*facts, (_("Next step"), [repair]))]
        heading = f"<p><b>{escape(incident.cause.label)}</b> &nbsp; {' &nbsp; '.join(links)}</p>"
        self.facts.setHtml(heading + "".join(sections))

    def _links_of(self, incident: Incident) -> list[tuple[str, str, object]]:
        links: list[tuple[str, str, object]] = []
        own = incident.progress.task_id if incident.progress else None
        for task_id in dict.fromkeys(filter(None, (own, *incident.task_ids[-MOST_TASKS:]))):
            links.append((_("Show task {row}").format(row=task_id), "monitor", task_id))
        if self._live.why_not(Ability.KEEP_DATA):
            return links
        booked = [(p.client_id, each.id) for p in incident.parts for each in p.diagnosis.bookings]
        if booked:
            links.append((_("Show transaction"), "data", ("transactions", booked[0])))
        if incident.cause is IncidentCause.RATE_CHANGED:
            links.append((_("Show currency pair"), "data", ("pairs", incident.security)))
        elif incident.security:
            links.append((_("Show security"), "data", ("securities", incident.security)))
        return links

    def _follow(self, link: QUrl) -> None:
        _text, page, target = self._links[int(link.toString())]
        self._live.show_page(page, target)

    def _draw(self, course: Course | None) -> None:
        if self.chart is not None:
            self.chart.hide()
            self.chart.deleteLater()
            self.chart = None
        if course is not None:
            from gtdesk.gui.widgets.course_chart import CourseChart  # slow to import

            self.chart = CourseChart(course)
            self._cause.addWidget(self.chart, 1)


def _section(heading: str, lines: list[str]) -> str:
    shown = lines[:MOST_LINES]
    if more := len(lines) - len(shown):
        shown.append(counted("{n} more", "{n} more", more))
    muted = theme.colour(Tone.MUTED).name()
    body = "<br>".join(map(escape, shown))
    return f'<p><span style="color: {muted}">{escape(heading)}</span><br>{body}</p>'
