"""The currency pairs, with the rates of the selected one."""

from collections.abc import Hashable
from functools import partial
from operator import attrgetter

from gtdesk.desk import instruments
from gtdesk.desk.gateway import Seen
from gtdesk.desk.instruments import PairRow
from gtdesk.gui.connectors.tabs import add_price_tabs
from gtdesk.gui.data.details import ListWithDetails, Owner
from gtdesk.gui.data.prices import Closes
from gtdesk.gui.forms import CurrencyField, NoteField
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Column, Listed, Shape
from gtdesk.gui.widgets.list_editor import ListEditor, ListSpec, ask_and_save
from gtdesk.i18n import N_, _, counted
from gtdesk.market.pairs import Pair

PAIRS = ListSpec[PairRow](
    name="currency-pairs",
    title=N_("Currency pairs"),
    shape=Shape(
        [
            Column("name", N_("Currency pair"), attrgetter("pair.name"), width=150),
            Column("last_close", N_("Last close on"), attrgetter("last_close_on")),
            Column("note", N_("Note"), attrgetter("pair.note"), stretches=True),
        ],
        key=attrgetter("id"),
    ),
    order=("name", False),
    new=N_("New currency pair…"),
    empty=(N_("No currency pairs"), N_("A pair is added by itself when a booking needs it.")),
    delete=instruments.delete_pairs,
    delete_question=lambda n: counted("Delete {n} currency pair?", "Delete {n} currency pairs?", n),
    delete_detail=N_(
        "Its rates and places on watchlists go with it. One that"
        " transactions or standing orders need is not deleted."
    ),
)


class PairsView(ListWithDetails[PairRow]):
    def __init__(self, live: LiveDesk) -> None:
        rows = Listed(instruments.pair_rows)
        super().__init__(ListEditor(live, PAIRS, rows, partial(_ask, live)))
        self.closes = Closes(live)
        self.add_tab(self.closes.title, self.closes, self._show_closes)
        add_price_tabs(self, live, lambda row: Owner(row.id, row.pair.name))

    def _show_closes(self, row: PairRow | None) -> None:
        self.closes.show_owner(Owner(row.id, row.pair.name) if row else None)


async def _ask(live: LiveDesk, row: PairRow | None) -> Hashable:
    old = row.pair if row else Pair("", "")
    source = CurrencyField(_("From currency"), old.source)
    target = CurrencyField(_("To currency"), old.target)
    target.explanation = _("A rate is what one unit of the first currency costs in the second.")
    note = NoteField(old.note)
    for field in (source, target):
        field.widget.setEnabled(row is None)

    seen = Seen[Pair | None](old)

    async def save() -> int:
        edited = Pair(source.value, target.value, note.entered)
        return await live.call(instruments.save_pair, edited, row.id if row else None, seen=seen)

    title = _("Edit currency pair") if row else _("New currency pair")
    return await ask_and_save(live, title, [source, target, note], save)
