"""A security's splits."""

from collections.abc import Hashable
from datetime import date
from functools import partial
from operator import attrgetter

from gtdesk import formats
from gtdesk.desk import Desk, gateway, histories
from gtdesk.desk.histories import AroundSplit, SplitRow
from gtdesk.gui import dialogs
from gtdesk.gui.data.columns import number_column
from gtdesk.gui.data.details import DetailList, Owner
from gtdesk.gui.forms import ChoiceField, DateField, IntegerField
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Column, Listed, Shape
from gtdesk.gui.widgets.list_editor import ListSpec, ask_and_save
from gtdesk.i18n import N_, _, counted
from gtdesk.market.splits import Split


def _remove(desk: Desk, rows: list[SplitRow], adjust_closes: bool = False) -> None:
    removed = [row.split for row in rows]
    histories.change_splits(desk, rows[0].security_id, removed=removed, adjust_closes=adjust_closes)


def _effect(split: Split, around: AroundSplit, *, undo: bool) -> str:
    """A paragraph with the figures that show whether restating the closes is right."""
    if around.last_before is None:
        return ""
    factor = split.new_units / split.old_units
    restated = around.last_before * factor if undo else around.last_before / factor
    text = _("That would take the last close before the split from {now} to {restated}.").format(
        now=_rounded(around.last_before), restated=_rounded(restated)
    )
    if around.first_after is not None:
        text += " " + _("The next close is {close}.").format(close=_rounded(around.first_after))
    return f"\n\n{text}"


def _rounded(close: float) -> str:
    return formats.number(float(f"{close:.6g}"))


SPLITS = ListSpec[SplitRow](
    name="splits",
    title=N_("Splits"),
    shape=Shape(
        [
            Column("day", N_("Date"), attrgetter("split.day")),
            number_column("old_units", N_("Units before"), "split.old_units"),
            number_column("new_units", N_("Units after"), "split.new_units"),
            Column("source", N_("Source"), attrgetter("split.source")),
        ],
        key=attrgetter("split.day"),
    ),
    order=("day", True),
    new=N_("New split…"),
    empty=(N_("No splits"), N_("A split changes the quantity that every client holds.")),
    delete=_remove,
    delete_question=lambda n: counted("Delete {n} split?", "Delete {n} splits?", n),
    delete_detail=N_("The holdings of this security are rebuilt."),
)


class Splits(DetailList[SplitRow]):
    """A security's splits. The user can overrule whether the closes count as adjusted."""

    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live, SPLITS)
        restate = self.table.add_row_action(
            _("Earlier closes…"), self._restate, when=lambda rows: len(rows) == 1
        )
        self.add_button(restate)

    def _source_of(self, owner: Owner) -> Listed[SplitRow]:
        return Listed(partial(histories.split_rows, security_id=owner.id))

    async def _ask(self, owner: Owner, row: SplitRow | None) -> Hashable:
        old = row.split if row else None
        day = DateField(_("Date"), old.day if old else None)
        day.explanation = _("The first day of trading in the new units.")
        before = IntegerField(_("Units before"), old.old_units if old else 1)
        after = IntegerField(_("Units after"), old.new_units if old else None)
        answers = [
            (None, _("Let their figures decide")),
            (True, _("Adjust them for this change")),
            (False, _("Leave them: they reflect it already")),
        ]
        if await self._live.call(histories.period_prices, owner.id):
            del answers[0]  # a period's price has no step on the day of a split that could tell
        adjust = ChoiceField[bool](_("Earlier closes"), answers, optional=True)
        adjust.explanation = _("Every stored close and period price must be in today’s units.")
        has_closes = await self._live.call(histories.first_price_day, owner.id) is not None

        async def save() -> date:
            await self._live.call(
                histories.change_splits,
                owner.id,
                added=[Split(day.value, before.value, after.value)],
                removed=[old] if old else [],
                adjust_closes=adjust.entered,
            )
            return day.value

        fields = (day, before, after, adjust) if has_closes else (day, before, after)
        title = _("Edit split") if row else _("New split")
        return await ask_and_save(self._live, title, fields, save, owner.name)

    async def _restate(self, rows: list[SplitRow]) -> None:
        (row,) = rows
        around = await self._live.call(histories.around_split, row)
        if around.by_desk:
            question, action = _("Undo the adjustment of the closes before {day}?"), _("Undo it")
            advice = _(
                "GT Desk has adjusted them for this split. Undo that only if their source had"
                " adjusted them already."
            )
        else:
            question, action = _("Adjust the closes before {day}?"), _("Adjust them")
            advice = _(
                "GT Desk has not adjusted them for this split, but their source may have. Adjust"
                " them only if they are as traded."
            )
        detail = advice + _effect(row.split, around, undo=around.by_desk)
        if await dialogs.confirm(self, question.format(day=row.split.day), detail, action):
            await self._live.call(histories.restate_closes, row, adjust=not around.by_desk)

    async def _delete(self, rows: list[SplitRow]) -> None:
        first_close = await self._live.call(histories.first_price_day, rows[0].security_id)
        if first_close is None or all(row.split.day <= first_close for row in rows):
            await super()._delete(rows)
            return
        detail = _("If the earlier closes were adjusted for it, that can be undone as well.")
        if len(rows) == 1:
            around = await self._live.call(histories.around_split, rows[0])
            detail += _effect(rows[0].split, around, undo=True)
        names, _counts = await self._live.call(gateway.preview_deletion, _remove, rows)
        answer = await dialogs.choose(
            self,
            SPLITS.delete_question(len(rows)),
            "\n".join([*names, "", detail]),
            [_("Delete, and keep the closes"), _("Delete, and undo the adjustment")],
        )
        if answer is not None:
            await self._live.call(_remove, rows, adjust_closes=answer == 1)
