"""The asset classes."""

from collections.abc import Hashable
from operator import attrgetter

from gtdesk.desk import asset_classes
from gtdesk.desk.gateway import Seen
from gtdesk.gui.forms import ChoiceField, TextField, choices_of
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Column, Listed, Shape
from gtdesk.gui.widgets.list_editor import ListEditor, ListSpec, ask_and_save
from gtdesk.i18n import N_, _, counted
from gtdesk.market.asset_classes import AssetClass
from gtdesk.market.codes import Category, InstrumentKind

NAME_LENGTH = 64
NEW = AssetClass(Category.EQUITIES, InstrumentKind.DIRECT, "", "")

ASSET_CLASSES = ListSpec[AssetClass](
    name="asset-classes",
    title=N_("Asset classes"),
    shape=Shape(
        [
            Column("category", N_("Category"), attrgetter("category"), width=200),
            Column("name", N_("Subcategory"), attrgetter("name"), stretches=True),
            Column("kind", N_("Kind of instrument"), attrgetter("instrument_kind"), width=240),
        ],
        key=attrgetter("id"),
    ),
    new=N_("New asset class…"),
    empty=(N_("No asset classes"), N_("Every security needs one. Add the first.")),
    delete=asset_classes.delete,
    delete_question=lambda n: counted("Delete {n} asset class?", "Delete {n} asset classes?", n),
)


class AssetClassesView(ListEditor[AssetClass]):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live, ASSET_CLASSES, Listed(asset_classes.listed), self._ask)

    async def _ask(self, row: AssetClass | None) -> Hashable:
        old = row or NEW
        category = ChoiceField(_("Category"), choices_of(Category), old.category)
        english = TextField(_("Subcategory in English"), old.english, limit=NAME_LENGTH)
        german = TextField(_("Subcategory in German"), old.german, optional=True, limit=NAME_LENGTH)
        kind = ChoiceField(_("Kind of instrument"), choices_of(InstrumentKind), old.instrument_kind)
        kind.explanation = _("CFD and forex are margin instruments: only their gain is valued.")

        seen = Seen(row)

        async def save() -> int:
            names = (english.value, german.entered or "")
            edited = AssetClass(category.value, kind.value, *names, old.id)
            return await self._live.call(asset_classes.save, edited, seen=seen)

        title = _("Edit asset class") if row else _("New asset class")
        return await ask_and_save(self._live, title, [category, english, german, kind], save)
