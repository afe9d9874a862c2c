"""The form that derives a security's prices from those of other instruments."""

from typing import Any

from gtdesk.desk import instruments
from gtdesk.desk.gateway import Seen
from gtdesk.desk.instruments import SecurityRow
from gtdesk.gui.forms import ChoiceField, Field, FormDialog, TextField
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.i18n import _
from gtdesk.market.derived import BASE, FURTHER, LONGEST_FORMULA, Derivation


async def ask_derivation(live: LiveDesk, row: SecurityRow) -> None:
    old = await live.call(instruments.derivation_of, row.id)
    names = await live.call(instruments.instrument_names)
    offered = [(id_, name) for id_, name in names.items() if id_ != row.id]
    inputs, text = old or ({}, None)

    def choice(label: str, variable: str, nothing: str = "") -> ChoiceField[int]:
        return ChoiceField(label, [(None, nothing), *offered], inputs.get(variable), optional=True)

    base = choice(_("Derived from (o)"), BASE, _("Not derived"))
    formula = TextField(_("Formula"), text, optional=True, limit=LONGEST_FORMULA)
    formula.explanation = _("Such as o * 32.15 * p. Without one, the prices of o are copied.")
    further = {each: choice(_("Instrument {name}").format(name=each), each) for each in FURTHER}
    details: list[Field[Any]] = [formula, *further.values()]
    explanation = _(
        "{name} gets a close on each day on which all of these instruments have one. Closes that"
        " you entered stay, and the others are replaced."
    ).format(name=row.security.name)
    dialog = FormDialog(
        live, _("Derive prices"), (base, *details), action=_("Save"), explanation=explanation
    )
    seen = Seen(old)

    def follow_base() -> None:
        for field in details:
            dialog.form.set_visible(field, base.current is not None)
        dialog.fit()

    async def save() -> None:
        new = None
        if base.entered is not None:
            bound = {name: id_ for name, field in further.items() if (id_ := field.entered)}
            new = Derivation({BASE: base.entered, **bound}, formula.entered)
        await live.call(instruments.save_derivation, row.id, new, seen=seen)

    base.changed.connect(follow_base)
    follow_base()
    await dialog.submit(save)
