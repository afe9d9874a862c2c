"""The parameters of each kind of alert, from which its checks and its form derive."""

import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from gtdesk import formats
from gtdesk.alerts.codes import AlertKind
from gtdesk.alerts.expressions import Expression
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _


@dataclass(frozen=True)
class AlertParameter:
    """`key` is GT's, and the texts are marked with `N_`. Without `limits` a number is a price."""

    key: str
    title: str
    type: type
    _: KW_ONLY
    limits: tuple[int, int] | None = None
    choices: tuple[tuple[str, str], ...] = ()
    check: Callable[[Any], object] | None = None
    usual: Any = None  # what a new alert starts with
    is_bound: bool = False  # it may be left out, as long as another bound is given

    def parsed(self, given: object) -> Any:
        """The value of a stored text, or of what a form has read."""
        if self.type is not str:
            return self._number(str(given))
        if self.choices and given not in dict(self.choices):
            listed = ", ".join(dict(self.choices))
            raise DeskError(_("Enter one of {choices}.").format(choices=listed))
        if self.check is not None:
            self.check(given)
        return given

    def _number(self, text: str) -> float:
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if self.limits is None:
            if not 0 <= number < math.inf:
                raise DeskError(_("Enter a price that is not negative."))
            return number
        lowest, highest = self.limits
        if not (number.is_integer() and lowest <= number <= highest):
            wanted = _("Enter a whole number from {lowest} to {highest}.")
            raise DeskError(wanted.format(lowest=lowest, highest=highest))
        return int(number)


LOWER = AlertParameter("lowerValue", N_("Lower price limit"), float, is_bound=True)
UPPER = AlertParameter("upperValue", N_("Upper price limit"), float, is_bound=True)
GAIN = AlertParameter("gainPercentage", N_("Gain in %"), int, limits=(1, 500), is_bound=True)
LOSS = AlertParameter("losePercentage", N_("Loss in %"), int, limits=(1, 500), is_bound=True)
DAYS = AlertParameter("daysInPeriod", N_("Days"), int, limits=(1, 999), usual=30)
AVERAGE = AlertParameter(
    "indicatorType",
    N_("Average"),
    str,
    choices=(("SMA", N_("Simple (SMA)")), ("EMA", N_("Exponential (EMA)"))),
)
PERIOD = AlertParameter("period", N_("Period"), int, limits=(1, 999), usual=200)
DIRECTION = AlertParameter(
    "crossDirection",
    N_("Crossing"),
    str,
    choices=(("ABOVE", N_("Upwards")), ("BELOW", N_("Downwards"))),
)
RSI_PERIOD = AlertParameter("rsiPeriod", N_("Period"), int, limits=(1, 999), usual=14)
RSI_LOWER = AlertParameter(
    "lowerThreshold", N_("Lower threshold"), int, limits=(0, 100), usual=30, is_bound=True
)
RSI_UPPER = AlertParameter(
    "upperThreshold", N_("Upper threshold"), int, limits=(0, 100), usual=70, is_bound=True
)
EXPRESSION = AlertParameter("expression", N_("Expression"), str, check=Expression)

PARAMETERS = {
    AlertKind.PRICE: (LOWER, UPPER),
    AlertKind.HOLDING: (GAIN, LOSS, LOWER, UPPER),
    AlertKind.PERIOD: (DAYS, GAIN, LOSS),
    AlertKind.AVERAGE: (AVERAGE, PERIOD, DIRECTION),
    AlertKind.RSI: (RSI_PERIOD, RSI_LOWER, RSI_UPPER),
    AlertKind.EXPRESSION: (EXPRESSION,),
}

Terms = Mapping[AlertParameter, Any]  # a bound that is left out is no key


def checked(kind: AlertKind, stored: Mapping[str, str]) -> Terms:
    """The values of the texts that are stored by key. A `DeskError` names what is wrong."""
    terms = {}
    for each in PARAMETERS[kind]:
        try:
            if stored.get(each.key):
                terms[each] = each.parsed(stored[each.key])
            elif not each.is_bound:
                raise DeskError(_("This is required."))
        except DeskError as error:
            raise DeskError(f"{_(each.title)}: {error}") from None
    bounds = {each for each in PARAMETERS[kind] if each.is_bound}
    if bounds and not bounds & terms.keys():
        raise DeskError(_("This alert needs at least one limit."))
    for lower, upper in ((LOWER, UPPER), (RSI_LOWER, RSI_UPPER)):
        if terms.get(lower, -math.inf) >= terms.get(upper, math.inf):
            raise DeskError(_("The lower limit must be below the upper one."))
    return terms


def described(terms: Terms) -> str:
    if EXPRESSION in terms:
        return str(terms[EXPRESSION])
    return " · ".join(
        _(dict(each.choices)[value])
        if each.choices
        else f"{_(each.title)}: {formats.number(value)}"
        for each, value in terms.items()
    )
