"""What each kind of alert makes of a quote. No store is involved."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Protocol

from gtdesk import formats
from gtdesk.alerts import expressions
from gtdesk.alerts import terms as given
from gtdesk.alerts.codes import Alarm, AlertKind
from gtdesk.alerts.holding import Holding
from gtdesk.alerts.indicators import indicator
from gtdesk.alerts.terms import Terms
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.market.prices import Quote
from gtdesk.rounding import significant

DOWN, UP = -1, 1
WARM_UP = 50  # closes that an indicator sees beyond its period

_DIGITS = 8  # binary noise must not decide whether a value is on a bound

_TEXTS = {
    (Alarm.PRICE, DOWN): N_("The price fell below {bound}."),
    (Alarm.PRICE, UP): N_("The price rose above {bound}."),
    (Alarm.HOLDING, DOWN): N_("The holding has lost {value} % of its cost."),
    (Alarm.HOLDING, UP): N_("The holding has gained {value} % on its cost."),
    (Alarm.PERIOD, DOWN): N_("The price has fallen by {value} % since {name}."),
    (Alarm.PERIOD, UP): N_("The price has risen by {value} % since {name}."),
    (Alarm.AVERAGE, DOWN): N_("The price fell below {name}, which is {bound}."),
    (Alarm.AVERAGE, UP): N_("The price rose above {name}, which is {bound}."),
    (Alarm.RSI, DOWN): N_("{name} fell below {bound}, to {value}."),
    (Alarm.RSI, UP): N_("{name} rose above {bound}, to {value}."),
    (Alarm.EXPRESSION, 0): N_("This holds: {name}."),
}


class MarketData(Protocol):
    """What is known beside the quote. It is asked only for what an alert needs."""

    @property
    def today(self) -> date: ...

    @property
    def split_factor(self) -> float:
        """How many units one has become since the alert's terms were set."""

    def closes(self, count: int) -> Sequence[float]:
        """The last stored ones, oldest first."""

    def close_until(self, day: date) -> tuple[date, float] | None: ...

    def holding(self) -> Holding: ...


@dataclass(frozen=True)
class Signal:
    alarm: Alarm
    direction: int
    value: float = 0
    bound: float = 0
    name: str = ""

    @property
    def text(self) -> str:
        """In the language of whoever reads it now."""
        value, bound = (
            formats.number(round(self.value, 2)),
            formats.number(float(f"{self.bound:.8g}")),
        )
        return _(_TEXTS[self.alarm, self.direction]).format(
            value=value, bound=bound, name=self.name
        )


@dataclass
class Evaluation:
    """Collects what one check of an alert finds.

    A side is -1, 0 or 1 for below, at or above a bound. `before` has those of the last check and
    `sides` the new ones, by GT's key of each bound.
    """

    before: Mapping[str, int]
    sides: dict[str, int] = field(default_factory=dict)
    signals: list[Signal] = field(default_factory=list)
    shortfall: str | None = None  # why a part could not be judged

    def crossing(self, key: str, wanted: Signal) -> None:
        """Add the signal if the value has moved past its bound since the last check."""
        distance = round(wanted.value - wanted.bound, _DIGITS)
        side = self.sides[key] = (distance > 0) - (distance < 0)
        if side == wanted.direction and self.before.get(key, side) != side:
            self.signals.append(wanted)

    def limits(self, terms: Terms, price: float, prefix: str = "") -> None:
        for bound, key, direction in ((given.LOWER, "LOWER", DOWN), (given.UPPER, "UPPER", UP)):
            if bound in terms:
                self.crossing(prefix + key, Signal(Alarm.PRICE, direction, price, terms[bound]))

    def percentages(self, terms: Terms, alarm: Alarm, change: float, name: str = "") -> None:
        for bound, direction in ((given.LOSS, DOWN), (given.GAIN, UP)):
            if bound in terms and round(change * direction, _DIGITS) >= terms[bound]:
                self.signals.append(Signal(alarm, direction, abs(change), name=name))


def judge(
    kind: AlertKind, terms: Terms, quote: Quote, market: MarketData, sides: Mapping[str, int]
) -> Evaluation:
    """Evaluate an alert on a quote. Raises `DeskError` if data that it needs is missing."""
    result = Evaluation(sides)
    _JUDGES[kind](result, terms, quote, market)
    return result


def _price(result: Evaluation, terms: Terms, quote: Quote, market: MarketData) -> None:
    result.limits(terms, quote.price)


def _holding(result: Evaluation, terms: Terms, quote: Quote, market: MarketData) -> None:
    if not (holding := market.holding()).is_open:
        raise DeskError(_("The client does not hold this security."))
    result.limits(terms, quote.price, "HOLDING_")
    if (change := holding.gain_percent(quote.price)) is not None:
        result.percentages(terms, Alarm.HOLDING, change)
    elif given.GAIN in terms or given.LOSS in terms:
        result.shortfall = _("The holding has cost nothing, so it has no gain in percent.")


def _period(result: Evaluation, terms: Terms, quote: Quote, market: MarketData) -> None:
    start = market.today - timedelta(days=terms[given.DAYS])
    day, close = market.close_until(start) or (start, 0)
    if close <= 0:
        raise DeskError(_("There is no close on or before {day}.").format(day=start))
    result.percentages(terms, Alarm.PERIOD, (quote.price / close - 1) * 100, str(day))


def _average(result: Evaluation, terms: Terms, quote: Quote, market: MarketData) -> None:
    name, period = terms[given.AVERAGE], terms[given.PERIOD]
    average = indicator(name, market.closes(period + WARM_UP), period)
    direction = UP if terms[given.DIRECTION] == "ABOVE" else DOWN
    result.crossing(
        "MA", Signal(Alarm.AVERAGE, direction, quote.price, average, f"{name}({period})")
    )


def _rsi(result: Evaluation, terms: Terms, quote: Quote, market: MarketData) -> None:
    period = terms[given.RSI_PERIOD]
    rsi = indicator("RSI", market.closes(period + WARM_UP), period)
    for bound, key, direction in (
        (given.RSI_LOWER, "RSI_LOWER", DOWN),
        (given.RSI_UPPER, "RSI_UPPER", UP),
    ):
        if bound in terms:
            result.crossing(key, Signal(Alarm.RSI, direction, rsi, terms[bound], f"RSI({period})"))


def _expression(result: Evaluation, terms: Terms, quote: Quote, market: MarketData) -> None:
    """Evaluate an expression on figures converted to the units of the day it was written.

    Its own numbers cannot be adjusted for a split, since nothing tells which of them are prices.
    """
    text, factor = terms[given.EXPRESSION], market.split_factor
    prices = (quote.price, quote.previous_close, quote.open, quote.high, quote.low)
    values = [each and _scaled(each, factor) for each in prices]
    values.append(quote.volume and _scaled(quote.volume, 1 / factor))
    figures = dict(zip(expressions.NAMES, values, strict=True))
    closes = [_scaled(each, factor) for each in market.closes(expressions.CLOSES)]
    if expressions.Expression(text).holds(figures, closes):
        result.signals.append(Signal(Alarm.EXPRESSION, 0, name=text))


def _scaled(figure: float, factor: float) -> float:
    return significant(figure * factor)


_JUDGES: dict[AlertKind, Callable[[Evaluation, Terms, Quote, MarketData], None]] = {
    AlertKind.PRICE: _price,
    AlertKind.HOLDING: _holding,
    AlertKind.PERIOD: _period,
    AlertKind.AVERAGE: _average,
    AlertKind.RSI: _rsi,
    AlertKind.EXPRESSION: _expression,
}
