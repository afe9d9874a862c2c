"""The companies that a security has spun off."""

from collections.abc import Hashable
from functools import partial
from operator import attrgetter

from gtdesk.desk import instruments, price_questions
from gtdesk.desk.gateway import Seen
from gtdesk.desk.price_questions import SpinOffRow
from gtdesk.gui.data.details import DetailList, Owner
from gtdesk.gui.forms import ChoiceField, DateField, NoteField
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Column, Listed, Shape
from gtdesk.gui.widgets.list_editor import ListSpec, ask_and_save
from gtdesk.i18n import N_, _, counted
from gtdesk.market.spin_offs import SpinOff

SPIN_OFFS = ListSpec[SpinOffRow](
    name="spin-offs",
    title=N_("Spin-offs"),
    shape=Shape(
        [
            Column("day", N_("Ex-date"), attrgetter("spin_off.day")),
            Column("new_security", N_("New security"), attrgetter("new_security"), width=220),
            Column("note", N_("Note"), attrgetter("spin_off.note"), stretches=True),
        ],
        key=attrgetter("id"),
    ),
    order=("day", True),
    new=N_("New spin-off…"),
    empty=(
        N_("No spin-offs"),
        N_("Providers list a spin-off as a split. Record it here, and no quantity changes."),
    ),
    delete=price_questions.delete_spin_offs,
    delete_question=lambda n: counted("Delete {n} spin-off?", "Delete {n} spin-offs?", n),
    delete_detail=N_("The splits and closes are loaded again. What clients have booked stays."),
)


class SpinOffs(DetailList[SpinOffRow]):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live, SPIN_OFFS)

    def _source_of(self, owner: Owner) -> Listed[SpinOffRow]:
        return Listed(partial(price_questions.spin_off_rows, security_id=owner.id))

    async def _ask(self, owner: Owner, row: SpinOffRow | None) -> Hashable:
        old = row.spin_off if row else None
        day = DateField(_("Ex-date"), old.day if old else None)
        day.explanation = _("The first day of trading without the new company.")
        known = await self._live.call(instruments.security_rows)
        others = sorted((each.security.name, each.id) for each in known if each.id != owner.id)
        offered = [(None, _("Not named")), *((id_, name) for name, id_ in others)]
        new = ChoiceField(
            _("New security"), offered, old.new_security_id if old else None, optional=True
        )
        new.explanation = _("Book the units that a client has received as a purchase.")
        note = NoteField(old.note if old else None)
        seen = Seen(old)

        async def save() -> None:
            entered = SpinOff(day.value, new.entered, note.entered or None)
            await self._live.call(
                price_questions.save_spin_off, owner.id, entered, row.id if row else None, seen=seen
            )

        title = _("Edit spin-off") if row else _("New spin-off")
        return await ask_and_save(self._live, title, (day, new, note), save, owner.name)
