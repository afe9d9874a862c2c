"""The dialog that finds a security's symbol, shows its closes, and uses it for all feeds."""

from operator import attrgetter
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QVBoxLayout

from gtdesk.desk import connectors, symbol_search
from gtdesk.desk.symbol_search import FoundSymbol, PreviewLine, SymbolPreview
from gtdesk.errors import DeskError
from gtdesk.gui.connectors.badges import TROUBLED, WORKING
from gtdesk.gui.forms import FormDialog, TextField
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Column, DataTable, Listed, Shape
from gtdesk.gui.widgets import plain_label
from gtdesk.i18n import N_, _
from gtdesk.questions import require_confirmation


def _verdict(line: PreviewLine) -> str:
    if not (line.close and line.traded_at):
        return ""
    return _("Far apart") if line.is_off else _("Fits")


CANDIDATES = Shape[FoundSymbol](
    [
        Column("connector", N_("Connector"), attrgetter("connector.name"), width=160),
        Column("symbol", N_("Symbol"), attrgetter("match.symbol"), width=170),
        Column("exchange", N_("Stock exchange"), attrgetter("match.exchange"), width=130),
        Column("name", N_("Name"), attrgetter("match.name"), stretches=True),
    ],
    key=lambda row: (row.connector.id, row.match.symbol),
)
PREVIEW = Shape[PreviewLine](
    [
        Column("day", N_("Date"), attrgetter("day"), width=160),
        Column("close", N_("Closing price"), attrgetter("close"), numeric=True, width=170),
        Column("traded", N_("Your trade"), attrgetter("traded_at"), numeric=True, width=130),
        Column(
            "verdict",
            N_("Status"),
            _verdict,
            badge=lambda line: (TROUBLED if line.is_off else WORKING) if _verdict(line) else None,
            stretches=True,
        ),
    ],
    key=attrgetter("day"),
)


class SymbolSearch(FormDialog):
    def __init__(self, live: LiveDesk, security_id: int, name: str, text: str) -> None:
        self.text = TextField(_("ISIN or name"), text)
        super().__init__(
            live, _("Find symbol"), [self.text], action=_("Use for all feeds"), explanation=name
        )
        self._security_id = security_id
        self._found: list[FoundSymbol] = []
        self._previews: dict[FoundSymbol, SymbolPreview] = {}
        self._lines: list[PreviewLine] = []
        self.candidates = DataTable(
            live, "symbols", _("Symbols"), CANDIDATES, Listed(lambda desk: self._found)
        )
        self.preview = DataTable(
            live, "symbol-preview", _("Preview"), PREVIEW, Listed(lambda desk: self._lines)
        )
        self.caption = plain_label(role="muted")
        self.search_button = QPushButton(_("Search"), autoDefault=False)
        self.search_button.clicked.connect(live.slot(self._search))
        self.text.line.installEventFilter(self)
        self.candidates.selection_changed.connect(live.slot(self._follow_selection))
        self._say(self.preview, _("Select a symbol"))
        self._lay_out()

    @classmethod
    async def ask(cls, live: LiveDesk, security_id: int, name: str) -> None:
        dialog = cls(
            live, security_id, name, await live.call(symbol_search.search_text, security_id)
        )
        dialog.search_button.click()
        await dialog.submit(dialog._use)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """In the search field, Enter searches and does not save."""
        is_key = isinstance(event, QKeyEvent) and event.type() is QEvent.Type.KeyPress
        if is_key and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):  # type: ignore[attr-defined]
            self.search_button.click()
            return True
        return False

    def _lay_out(self) -> None:
        row, column = QHBoxLayout(), QVBoxLayout()
        row.addWidget(self.form, 1)
        row.addWidget(self.search_button, 0, Qt.AlignmentFlag.AlignTop)
        column.addLayout(row)
        for part in (self.candidates, self.caption, self.preview):
            column.addWidget(part)
        self.setMinimumWidth(780)
        self.candidates.setMinimumHeight(170)
        self.preview.setMinimumHeight(200)
        self.ui.form_area.addLayout(column, 1)

    async def _search(self) -> None:
        if not self.form.is_valid():
            return
        self._found = []
        self._say(self.candidates, _("Searching…"))
        self.search_button.setEnabled(False)
        try:
            found = await self._live.call(symbol_search.search, self._security_id, self.text.value)
        finally:
            self.search_button.setEnabled(True)
        self._found = found.candidates
        advice = _("Try a part of the name, or the ticker.")
        self._say(self.candidates, _("Nothing found"), advice)
        self.show_problem(" ".join(found.troubles) or None)

    async def _follow_selection(self) -> None:
        self._lines = []
        self.caption.clear()
        if len(selected := self.candidates.selected()) != 1:
            self._say(self.preview, _("Select a symbol"))
            return
        self.show_problem(None)
        self._say(self.preview, _("Loading…"))
        try:
            preview: SymbolPreview | DeskError = await self._preview_of(selected[0])
        except DeskError as error:
            preview = error
        if self.candidates.selected() != selected:
            return
        if isinstance(preview, DeskError):
            self._say(self.preview, _("This symbol does not fit"), str(preview))
        else:
            caption = _("The last closes in {currency}, and those of the days of your last trades")
            self.caption.setText(caption.format(currency=preview.currency))
            self._lines = preview.lines
            self.preview.refresh()

    async def _preview_of(self, chosen: FoundSymbol) -> SymbolPreview:
        if chosen not in self._previews:
            self._previews[chosen] = await self._live.call(
                symbol_search.preview, self._security_id, chosen.connector, chosen.match.symbol
            )
        return self._previews[chosen]

    async def _use(self) -> None:
        if len(selected := self.candidates.selected()) != 1:
            raise DeskError(_("Select a symbol"))
        connector, match = selected[0]
        if any(line.is_off for line in (await self._preview_of(selected[0])).lines):
            question = _("The closes of {symbol} lie far from your trades. Use it all the same?")
            require_confirmation(question.format(symbol=match.symbol))
        symbols = {self._security_id: match.symbol}
        await self._live.call(connectors.switch, connector, connector.feeds, symbols)

    @staticmethod
    def _say(table: DataTable[Any], title: str, advice: str = "") -> None:
        """Reload the table, which says this if it is empty."""
        table.when_empty = lambda: table.placeholder.say(title, advice)
        table.refresh()
