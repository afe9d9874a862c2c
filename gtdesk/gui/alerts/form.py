"""The form of an alert. Its kind decides which parameters it shows."""

from contextlib import suppress
from typing import Any

from gtdesk.alerts.codes import AlertKind
from gtdesk.alerts.definitions import Alert
from gtdesk.alerts.scope import AlertScope
from gtdesk.alerts.terms import EXPRESSION, PARAMETERS, AlertParameter
from gtdesk.errors import DeskError
from gtdesk.gui.forms import (
    ChoiceField,
    Field,
    FlagField,
    FormDialog,
    IntegerField,
    NumberField,
    TextField,
    choices_of,
)
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.i18n import N_, _

_EXPLANATIONS = {
    AlertKind.PRICE: N_(
        "Fires when the price falls below the lower limit or rises above the upper one."
        " The first check only notes where the price stands."
    ),
    AlertKind.HOLDING: N_(
        "Fires daily while the open position’s gain or loss on its cost is at least this much,"
        " and when the price crosses a limit. One value is enough."
    ),
    AlertKind.PERIOD: N_(
        "Fires daily while the price has gained or lost at least this much within these days."
    ),
    AlertKind.AVERAGE: N_("Fires when the price crosses the average of this many closes."),
    AlertKind.RSI: N_(
        "Fires when the relative strength index of the closes falls below the lower threshold"
        " or rises above the upper one."
    ),
    AlertKind.EXPRESSION: N_(
        "Fires daily while the expression is true. It may use price, prevClose, open, high, low,"
        " volume, SMA(n), EMA(n) and RSI(n), as in: price < SMA(200) AND RSI(14) < 30"
    ),
}


class AlertForm(FormDialog):
    def __init__(
        self, live: LiveDesk, old: Alert | None, clients: dict[int, str], securities: dict[int, str]
    ) -> None:
        self._id = old.id if old else 0
        self._units_remark = old.units_remark if old else None
        self._scope = old.scope if old else AlertScope.SECURITY
        self.client = ChoiceField(_("Client"), clients.items(), old.client_id if old else None)
        self.security = ChoiceField[int](
            _("Security"), [(None, ""), *securities.items()], old.security_id if old else None
        )
        self.kind = ChoiceField(_("Type"), choices_of(AlertKind), old.kind if old else None)
        self.active = FlagField(_("Active"), old is None or old.is_active)
        in_order = (*PARAMETERS[AlertKind.PERIOD], *(p for ps in PARAMETERS.values() for p in ps))
        self.terms = {each: _field(each, old) for each in dict.fromkeys(in_order)}
        super().__init__(
            live,
            _("Edit alert") if old else _("New alert"),
            [self.client, self.security, self.kind, *self.terms.values(), self.active],
            action=_("Save"),
        )
        for fixed in (self.client, self.security):
            fixed.widget.setEnabled(old is None)
        self.ui.explanation.show()
        self.ui.form_area.addWidget(self.ui.explanation)  # below, so that no field moves with it
        self.ui.form_area.setSpacing(12)
        self.kind.changed.connect(self._follow_kind)
        self._follow_kind()
        self.resize(580, 400)

    def draft(self) -> Alert:
        entered = {each.key: self.terms[each].entered for each in PARAMETERS[self.kind.value]}
        parameters = {key: str(value) for key, value in entered.items() if value is not None}
        return Alert(
            client_id=self.client.value,
            security_id=self.security.value,
            kind=self.kind.value,
            parameters=parameters,
            is_active=self.active.value,
            id=self._id,
        )

    def _follow_kind(self) -> None:
        for parameter, field in self.terms.items():
            self.form.set_visible(field, parameter in PARAMETERS[self.kind.value])
        text = _(_EXPLANATIONS[self.kind.value])
        if self._units_remark and self.kind.value is AlertKind.EXPRESSION:
            advice = _("If you change it, write all its prices and volumes in today’s units.")
            text = f"{self._units_remark} {advice}\n\n{text}"
        if self._scope is AlertScope.ASSET_CLASS:
            text += " " + _("A change applies to all securities of the asset class.")
        elif self._scope is AlertScope.WATCHLIST:
            text += " " + _("A change applies to all securities on the watchlist.")
        self.ui.explanation.setText(text)


def _field(parameter: AlertParameter, old: Alert | None) -> Field[Any]:
    title, value = _(parameter.title), parameter.usual
    if old is not None and parameter in PARAMETERS[old.kind]:
        stored = old.parameters.get(parameter.key)
        value = stored if parameter is EXPRESSION else None  # a faulty one is there to be mended
        with suppress(DeskError):
            value = parameter.parsed(stored) if stored else None
    field: Field[Any]
    if parameter.choices:
        return ChoiceField(title, [(key, _(text)) for key, text in parameter.choices], value)
    if parameter.type is str:
        field = TextField(title, value)
    else:
        number_field = IntegerField if parameter.type is int else NumberField
        field = number_field(title, value, optional=parameter.is_bound)
    field.check = parameter.parsed
    return field
