"""The dialogs that choose connectors: for one instrument, for many, and a connector's key."""

from collections.abc import Iterable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from gtdesk.desk import connectors
from gtdesk.desk.connectors import Assignment
from gtdesk.desk.gateway import Seen
from gtdesk.errors import DeskError
from gtdesk.gui.forms import ChoiceField, Field, FormDialog, SetField, TextField, choices_of
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.i18n import _
from gtdesk.market.codes import Feed
from gtdesk.market.connectors import Connector, connector_name
from gtdesk.market.feeds import Listing

SYMBOL_LENGTH = 254


class SymbolsField(Field[dict[int, str]]):
    """A symbol for each of some instruments. One whose symbol is left empty is left out."""

    def __init__(self, label: str) -> None:
        self.grid = QTableWidget(0, 2)
        super().__init__(label, self.grid)
        self._listings: list[Listing] = []
        self._needs_symbol: list[bool] = []
        self.grid.setMinimumSize(500, 230)
        self.grid.setEditTriggers(QTableWidget.EditTrigger.AllEditTriggers)
        self.grid.setTabKeyNavigation(False)
        self.grid.verticalHeader().hide()
        self.grid.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.grid.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)

    def offer(
        self, connector: Connector, listings: Sequence[Listing], symbols: dict[int, str]
    ) -> None:
        # Those with a symbol to check come first, or a few pairs would push them out of sight.
        self._listings = sorted(listings, key=lambda each: not each.needs_symbol(connector))
        self._needs_symbol = [each.needs_symbol(connector) for each in self._listings]
        self.grid.setHorizontalHeaderLabels([_("Instrument"), _symbol_label(connector)])
        self.grid.setRowCount(len(listings))
        for row, listing in enumerate(self._listings):
            name, symbol = QTableWidgetItem(listing.name), QTableWidgetItem(symbols[listing.id])
            name.setFlags(Qt.ItemFlag.ItemIsEnabled)
            if not self._needs_symbol[row]:
                symbol.setText(_("needs none"))
                symbol.setFlags(Qt.ItemFlag.NoItemFlags)
            self.grid.setItem(row, 0, name)
            self.grid.setItem(row, 1, symbol)

    def _read(self) -> dict[int, str]:
        self.grid.setCurrentCell(-1, -1)  # ends the typing in a cell
        symbols = {}
        for row, listing in enumerate(self._listings):
            cell = self.grid.item(row, 1)
            if not self._needs_symbol[row]:
                symbols[listing.id] = ""
            elif cell and cell.text().strip():
                symbols[listing.id] = cell.text()
        if not symbols:
            raise DeskError(_("Enter a symbol for at least one instrument."))
        return symbols


async def switch(live: LiveDesk, chosen: Sequence[Listing]) -> None:
    listings = list({each.id: each for each in chosen}.values())
    known = await live.call(connectors.available)
    usable = [each for each in known.values() if any(map(each.serves, listings))]
    suggestions = {
        each: await live.call(connectors.suggested_symbols, each, [one.id for one in listings])
        for each in usable
    }
    connector = ChoiceField(_("Connector"), [(each, each.name) for each in usable])
    is_unfed = all(each.connector is None for each in chosen)
    feeds = SetField(
        _("Use it for"), choices_of(Feed), list(Feed) if is_unfed else [e.feed for e in chosen]
    )
    symbols = SymbolsField(_("Symbols"))
    symbols.explanation = _(
        "Check the suggestions. An instrument without a symbol stays as it is; “Find symbol…”"
        " looks one up by its ISIN or name."
    )

    def follow_connector() -> None:
        new = connector.value
        for feed, box in feeds.boxes.items():
            box.setVisible(feed in new.feeds)
        symbols.offer(new, list(filter(new.serves, listings)), suggestions[new])

    async def save() -> None:
        if not (wanted := feeds.value.intersection(connector.value.feeds)):
            raise DeskError(_("Tick what the connector is to deliver."))
        await live.call(connectors.switch, connector.value, wanted, symbols.value)

    explanation = _("Stored prices are replaced only by what the new connector delivers.")
    fields = (connector, feeds, symbols)
    dialog = FormDialog(
        live, _("Switch connector"), fields, action=_("Switch"), explanation=explanation
    )
    connector.changed.connect(follow_connector)
    follow_connector()
    await dialog.submit(save)


async def edit(live: LiveDesk, instrument_id: int) -> None:
    listings = [row.listing for row in await live.call(connectors.feeds_of, instrument_id)]
    if not listings:
        return
    known = await live.call(connectors.available)
    suggestions = {
        each.id: (await live.call(connectors.suggested_symbols, each, [instrument_id]))[
            instrument_id
        ]
        for each in known.values()
    }
    pairs = {each: _fields_for(each, known.values()) for each in listings}
    fields = [field for both in pairs.values() for field in both]
    dialog = FormDialog(
        live, _("Connectors"), fields, action=_("Save"), explanation=listings[0].name
    )

    def follow(listing: Listing, *, suggests: bool = True) -> None:
        choice, symbol = pairs[listing]
        connector = known.get(choice.current or "")
        is_asked = listing.needs_symbol(connector) if connector else bool(choice.current)
        dialog.form.set_visible(symbol, is_asked)
        symbol.hint = _symbol_label(connector)
        if suggests:
            is_former = choice.current == listing.connector_id
            symbol.suggest(
                listing.symbol if is_former else suggestions.get(choice.current or "", "")
            )
        dialog.fit()

    def share_symbol(source: Listing) -> None:
        """A symbol is typed once, for all feeds with that connector."""
        chosen, typed = pairs[source]
        suggestions[chosen.current or ""] = typed.line.text()
        for choice, symbol in pairs.values():
            if choice.current == chosen.current:
                symbol.suggest(typed.line.text())

    seen = Seen([connectors.assignment_of(each) for each in listings])

    async def save() -> None:
        assignments = [
            Assignment(instrument_id, listing.feed, choice.entered, symbol.line.text())
            for listing, (choice, symbol) in pairs.items()
        ]
        await live.call(connectors.assign, assignments, seen=seen)

    for listing, (choice, symbol) in pairs.items():
        choice.changed.connect(partial(follow, listing))
        symbol.line.textEdited.connect(lambda text, source=listing: share_symbol(source))
        follow(listing, suggests=False)
    await dialog.submit(save)


async def ask_for_key(live: LiveDesk, connector: Connector) -> None:
    key = TextField(_("Key"), optional=True, secret=True)
    if await live.call(connectors.has_key, connector):
        key.hint = _("A key is set. Saving an empty field removes it.")
    advice = _("Get a free key at {site}. It is kept in this computer’s keyring.")
    title = _("{connector} key").format(connector=connector.name)
    explanation = advice.format(site=connector.api_key_site)
    dialog = FormDialog(live, title, [key], action=_("Save"), explanation=explanation)
    await dialog.submit(lambda: live.call(connectors.set_key, connector, key.entered or ""))


def _fields_for(listing: Listing, known: Iterable[Connector]) -> tuple[ChoiceField[str], TextField]:
    choices: list[tuple[str | None, str]] = [(None, _("No connector"))]
    choices += [(each.id, each.name) for each in known if listing.accepts(each)]
    if listing.connector_id and listing.lacks_connector:
        name = connector_name(listing.connector_id)
        choices.append((listing.connector_id, _("{connector} (only in GT)").format(connector=name)))
    choice = ChoiceField(listing.feed.label, choices, listing.connector_id, optional=True)
    symbol = TextField("", listing.symbol, optional=True, limit=SYMBOL_LENGTH)
    symbol.widget.setAccessibleName(_("Symbol for: {feed}").format(feed=listing.feed.label))
    return choice, symbol


def _symbol_label(connector: Connector | None) -> str:
    return _(connector.symbol_label if connector else Connector.symbol_label)
