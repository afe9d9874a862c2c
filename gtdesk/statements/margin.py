"""Tells which margin position a line opens, closes or finances, which GT's files do not say.

An opening moves only its costs. A closing also moves its gain, and that names both the opening's
price and the position's value per point.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from gtdesk import formats
from gtdesk.csv_files.report import LineQuestion
from gtdesk.i18n import _
from gtdesk.ledger.codes import TRADES, TransactionType
from gtdesk.ledger.drafts import BookingRefused
from gtdesk.ledger.facts import Facts
from gtdesk.ledger.validation import Lot
from gtdesk.rounding import UNIT_DECIMALS, significant
from gtdesk.statements.answers import AnswerNeeded, Answers
from gtdesk.statements.reading import StatementLine
from gtdesk.store.schema.bookings import transaction

ROUND_DIGITS = 2  # contracts have values per point such as 1, 25 or 100,000
MOST_DIGITS = 10
OPENS = "new"  # the answer for a line that closes nothing


@dataclass(eq=False)
class MarginPosition:
    """`price` is the opening's, as it was booked, and `open_units` are today's units."""

    opening: int | StatementLine  # the id of a stored one
    type: int
    day: date
    price: float
    open_units: float
    cash_account_id: int
    per_point: float | None
    closed_on: date = date.max

    @property
    def answer(self) -> str:
        return f"T{self.opening}" if isinstance(self.opening, int) else str(self.opening.place)

    @property
    def title(self) -> str:
        return _("{type} of {day} at {price}").format(
            type=TransactionType(self.type).label, day=self.day, price=formats.number(self.price)
        )


class MarginReading(NamedTuple):
    position: MarginPosition
    remark: str = ""
    question: LineQuestion | None = None  # by which the user may choose another position


class _Fit(NamedTuple):
    position: MarginPosition
    per_point: float | None
    digits: int  # that the value per point needs; 0 for one that is known


class MarginReader:
    """Reads the new lines of one security in one security account."""

    def __init__(
        self, db: Connection, facts: Facts, security_id: int, lots: Iterable[Lot], answers: Answers
    ) -> None:
        self._facts = facts
        self._traded = facts.security(security_id)
        self._answers = answers
        trades = (transaction.c.security_id == security_id, transaction.c.type.in_(TRADES))
        values = select(func.coalesce(transaction.c.value_per_point, 1)).where(*trades)
        self._per_points: set[float] = set(
            db.scalars(values.filter_by(connected_id=None).distinct())
        )
        closings = select(transaction.c.connected_id, func.max(transaction.c.day)).where(*trades)
        last_closed = dict(db.execute(closings.group_by(transaction.c.connected_id)).all())
        self._positions = [
            MarginPosition(
                opening.id or 0,
                opening.type,
                opening.day,
                opening.price or 0,
                open_units,
                opening.cash_account_id,
                opening.value_per_point or 1,
                date.max if open_units > 0 else last_closed.get(opening.id, date.max),
            )
            for opening, open_units in lots
        ]

    def read(
        self, lines: Mapping[StatementLine, int], linked: Mapping[str, int | StatementLine]
    ) -> Iterator[tuple[StatementLine, MarginReading | BookingRefused]]:
        """`lines` have their cash accounts, and `linked` has the opening of each link."""

        def turn(item: StatementLine) -> tuple[object, ...]:
            is_cost = item.type not in TRADES
            return is_cost, item.moment.date(), linked.get(item.link) is not item, item.moment

        readings: dict[StatementLine, MarginReading | BookingRefused] = {}
        for item in sorted(lines, key=turn):
            read = self._trade if item.type in TRADES else self._finance_cost
            try:
                readings[item] = read(item, lines[item], linked.get(item.link))
            except BookingRefused as refusal:
                readings[item] = refusal
        unknown = [each for each in self._positions if each.per_point is None]
        for position in unknown:
            if len(self._per_points) == 1:
                (position.per_point,) = self._per_points
            elif isinstance(position.opening, StatementLine):
                question = _("What is one point of {security} worth? The file does not tell.")
                readings[position.opening] = AnswerNeeded(
                    question.format(security=self._traded.name), LineQuestion(_("Value per point"))
                )
        yield from readings.items()

    def _trade(
        self, item: StatementLine, cash_account_id: int, opening: int | StatementLine | None
    ) -> MarginReading:
        day, answer = item.moment.date(), self._answers.choice(item)
        units = self._traded.units_today(item.units, day)
        fits = [
            fit
            for each in self._positions
            if opening in (None, each.opening)
            and each.type != item.type
            and each.day <= day
            and round(each.open_units - units, UNIT_DECIMALS) >= 0
            and (fit := self._fit(item, each))
        ]
        may_open = opening in (None, item) and self._explains(item, 0)
        offered = {fit.position.answer: fit for fit in fits}
        if may_open and (not fits or answer not in (None, *offered)):
            return self._open(item, cash_account_id)
        likely = [fit for fit in fits if fit.digits == 0] or [
            fit for fit in fits if fit.digits <= ROUND_DIGITS
        ]
        if answer in offered:
            chosen = offered[answer]
        elif len(likely) == 1 and not may_open:
            (chosen,) = likely
        elif fits:
            raise _which_position(fits, may_open)
        else:
            raise BookingRefused(
                _("No open position of {security} explains this amount.").format(
                    security=self._traded.name
                )
            )
        position = chosen.position
        self._learn(position, chosen.per_point)
        position.open_units = round(position.open_units - units, UNIT_DECIMALS)
        if not position.open_units:
            position.closed_on = day
        return MarginReading(position, _("Closes: {position}").format(position=position.title))

    def _open(self, item: StatementLine, cash_account_id: int) -> MarginReading:
        day = item.moment.date()
        position = MarginPosition(
            item,
            item.type,
            day,
            item.price or 0,
            self._traded.units_today(item.units, day),
            cash_account_id,
            None,
        )
        self._learn(position, item.value_per_point or self._answers.number(item))
        self._positions.append(position)
        return MarginReading(position)

    def _finance_cost(
        self, item: StatementLine, cash_account_id: int, opening: int | StatementLine | None
    ) -> MarginReading:
        """No balance or holding depends on the position, so of several the latest is proposed."""
        day = item.moment.date()
        open_then = [each for each in self._positions if each.day <= day <= each.closed_on]
        likely = (
            [each for each in self._positions if each.opening == opening]
            or [each for each in open_then if each.cash_account_id == cash_account_id]
            or open_then
        )
        if not likely:
            raise BookingRefused(_("Finance costs need an open margin position to belong to."))
        offered = {each.answer: each for each in open_then}
        position = offered.get(self._answers.choice(item) or "", max(likely, key=lambda p: p.day))
        if len(likely) == 1:
            return MarginReading(position, _("For: {position}").format(position=position.title))
        remark = _("For one of several open positions: {position}").format(position=position.title)
        choices = {answer: each.title for answer, each in offered.items()}
        return MarginReading(
            position, remark, LineQuestion(_("Position"), choices, position.answer)
        )

    def _learn(self, position: MarginPosition, per_point: float | None) -> None:
        if per_point:
            position.per_point = per_point
            self._per_points.add(per_point)

    def _fit(self, item: StatementLine, position: MarginPosition) -> _Fit | None:
        """The value per point with which the line closes this position, if there is one."""
        since = self._traded.factor_since
        splits_between = since(position.day) / since(item.moment.date())
        sign = 1 if item.type is TransactionType.SELL else -1
        points = sign * (item.units or 0) * ((item.price or 0) - position.price / splits_between)
        if not round(points, UNIT_DECIMALS):
            return _Fit(position, None, 0) if self._explains(item, 0) else None
        for known in [position.per_point] if position.per_point else sorted(self._per_points):
            if self._explains(item, points * known):
                return _Fit(position, known, 0)
        implied = (item.amount / (item.rate or 1) + _costs(item)) / points
        if position.per_point or implied <= 0 or self._explains(item, 0):
            return None
        rounded = ((significant(implied, digits), digits) for digits in range(1, MOST_DIGITS))
        fitting = (each for each in rounded if self._explains(item, points * each[0]))
        return next((_Fit(position, *each) for each in fitting), None)

    def _explains(self, item: StatementLine, gain: float) -> bool:
        amount = (gain - _costs(item)) * (item.rate or 1)
        return abs(amount - item.amount) <= 1.5 * self._facts.precision.smallest_unit(item.currency)


def _costs(item: StatementLine) -> float:
    return (item.cost or 0) + (item.tax or 0)


def _which_position(fits: list[_Fit], may_open: bool) -> AnswerNeeded:
    with_value = _("{position}, at {value} per point")
    choices = {OPENS: _("None: it opens a position")} if may_open else {}
    for position, per_point, _digits in fits:
        valued = with_value.format(position=position.title, value=formats.number(per_point))
        choices[position.answer] = valued if per_point else position.title
    return AnswerNeeded(
        _("Which position does this line close?"), LineQuestion(_("Position"), choices)
    )
