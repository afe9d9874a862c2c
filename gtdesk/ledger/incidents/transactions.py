"""Names the transactions behind steps.

A transaction leaves its marks in up to two tables. A cause is named only if all of them fit.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from itertools import combinations, pairwise
from math import isclose

from gtdesk.ledger.arrays import by_id
from gtdesk.ledger.book import Book
from gtdesk.ledger.codes import TRADES, TRANSFERS, HoldingTable, TransactionType
from gtdesk.ledger.incidents.codes import IncidentCause
from gtdesk.ledger.incidents.model import Booked, Diagnosis, Explanation, Place, Series, Steps
from gtdesk.ledger.incidents.steps import COLUMN_OF_TYPE, Differences

# Among more transactions of one account, kind and day, only single ones and the whole are tried.
MOST_COMBINED = 6
AMOUNT_ROUNDING = 0.051  # some banks round to five cents
SAME_DAYS_PRICES = 0.1  # relative; how far two trades of one day may lie apart

_TYPE_OF_COLUMN = {
    "interest": TransactionType.INTEREST,
    "fees": TransactionType.FEE,
    "dividends": TransactionType.DIVIDEND,
}
_SIGNS = {TransactionType.WITHDRAWAL: -1, TransactionType.DEPOSIT: 1}


def explain_transactions(
    found: Differences, book: Book, bookings: Sequence[Booked]
) -> list[Explanation]:
    """Take the steps that transactions account for. `bookings` are those of the steps' days."""
    search = _Search(found, book, bookings)
    return _with_legs_joined([*search.absent(), *search.of_trades(), *search.of_cash()])


def cash_place(booking: Booked) -> Place:
    series = Series(HoldingTable.BALANCES, booking.cash_account_id or 0)
    return Place(series, COLUMN_OF_TYPE[booking.type], booking.day)


def _position_place(booking: Booked) -> Place:
    series = Series(HoldingTable.POSITIONS, booking.security_account_id or 0, booking.security_id)
    return Place(series, "units", booking.day)


def _marks(bookings: Iterable[Booked], sign: int = 1) -> Steps:
    """What these transactions add to the holdings."""
    marks: defaultdict[Place, float] = defaultdict(float)
    for booking in bookings:
        place = cash_place(booking)
        marks[place] += sign * booking.amount
        if booking.type in TRANSFERS:
            deposits = place.series._replace(table=HoldingTable.DEPOSITS)
            marks[Place(deposits, "deposit", booking.day)] += sign * booking.amount
        elif booking.type in TRADES:
            marks[_position_place(booking)] += sign * booking.units * booking.per_point
    return marks


def _fits(booking: Booked) -> bool | None:
    """Whether the amount follows from the other figures; None where it never does."""
    if booking.per_unit is None:
        return None
    return abs(booking.units * booking.per_unit + booking.fixed - booking.amount) <= AMOUNT_ROUNDING


def _is_second_trade(booking: Booked, as_held: Booked) -> bool:
    """Whether the surplus is a like trade with a price or costs of its own."""
    if booking.per_unit is None or not _fits(booking) or _fits(as_held):
        return False
    units, amount = as_held.units - booking.units, as_held.amount - booking.amount
    worth = units * booking.per_unit + booking.fixed
    return units * booking.units > 0 and isclose(amount, worth, rel_tol=SAME_DAYS_PRICES)


class _Search:
    def __init__(self, found: Differences, book: Book, bookings: Sequence[Booked]) -> None:
        self._found = found
        self._book = book
        self._at: defaultdict[Place, list[Booked]] = defaultdict(list)
        for booking in bookings:
            for place in _marks([booking]):
                self._at[place].append(booking)
        # Where a moved transaction may be, by column and whole amount.
        self._by_amount: defaultdict[tuple[str, int], list[Place]] = defaultdict(list)
        self._by_day: defaultdict[tuple[str, date], list[Place]] = defaultdict(list)
        for place, step in sorted(found.steps.items()):
            self._by_amount[place.column, round(step)].append(place)
            self._by_day[place.column, place.day].append(place)

    def absent(self) -> Iterator[Explanation]:
        """Transactions that the holdings have elsewhere, or not at all."""
        for place in self._open_places():
            for booking in self._at[place]:
                if place in self._found.steps and (explanation := self._single(booking, place)):
                    yield explanation
            for group in _groups(self._at[place]):
                if place in self._found.steps and self._shows(marks := _marks(group, -1)):
                    yield self._named(IncidentCause.TRANSACTION_NOT_APPLIED, marks, group)

    def of_trades(self) -> Iterator[Explanation]:
        """Quantities that are off, with their cash."""
        for place in self._open_places():
            if place.column != "units" or self._is_undecidable(place):
                continue
            if explanation := self._changed_trade(place) or self._removed_trade(place):
                yield explanation

    def of_cash(self) -> Iterator[Explanation]:
        """Amounts that are off while all quantities agree."""
        places = [each for each in self._open_places() if each.column in COLUMN_OF_TYPE.values()]
        # One wrong row makes a step that the next row takes back.
        spikes = {
            place
            for first, second in pairwise(places)
            if first[:2] == second[:2] and self._found.has(second, -self._found.steps[first])
            for place in (first, second)
        }
        for place in places:
            is_lost = place.column == "trades" and self._open("units", place.day)
            if place not in spikes and not is_lost and (explanation := self._amount(place)):
                yield explanation

    def _single(self, booking: Booked, place: Place) -> Explanation | None:
        unnamed = replace(booking, id=None, connected_id=None)
        twins = [each for each in self._at[place] if _marks([each]) == _marks([booking])]
        for as_held in self._elsewhere(unnamed):
            if self._shows(marks := _instead(as_held, booking)):
                return self._named(IncidentCause.TRANSACTION_MOVED, marks, twins, as_held)
        if self._shows(marks := _marks([booking], -1)):
            return self._named(IncidentCause.TRANSACTION_NOT_APPLIED, marks, twins)
        return None

    def _elsewhere(self, booking: Booked) -> Iterator[Booked]:
        """The same transaction on other days and accounts that have such a step, nearest first."""
        own, whole = cash_place(booking), round(booking.amount)
        places = [own] + [
            place
            for amount in (whole - 1, whole, whole + 1)
            for place in self._by_amount[own.column, amount]
            if place in self._found.steps and self._currency(place) == self._currency(own)
        ]
        places.sort(key=lambda each: (each.series != own.series, abs(each.day - booking.day)))
        for place in places:
            paid = replace(booking, day=place.day, cash_account_id=place.series.account_id)
            if booking.type not in TRADES:
                yield paid
                continue
            accounts = [
                each.series.account_id
                for each in self._open("units", place.day)
                if each.series.security_id == booking.security_id
            ]
            for account_id in (booking.security_account_id, *accounts):
                yield replace(paid, security_account_id=account_id)
        if not booking.amount and booking.type in TRADES:  # the cash need not show it
            for place in self._open_places():
                if place.series == _position_place(booking).series:
                    yield replace(booking, day=place.day)

    def _is_undecidable(self, place: Place) -> bool:
        """A margin trade's amount does not tell a smaller one from a second one that is gone."""
        return any(
            each.per_unit is None
            and each.units * self._found.steps[place] > 0
            and cash_place(each) in self._found.steps
            for each in self._at[place]
        )

    def _changed_trade(self, place: Place) -> Explanation | None:
        step, fitting = self._found.steps[place], []
        for booking in self._at[place]:
            as_held = replace(
                booking,
                id=None,
                units=booking.units + step / booking.per_point,
                amount=booking.amount + self._found.steps.get(cash_place(booking), 0.0),
            )
            is_same_side = as_held.units * booking.units > self._found.slack[place.series]
            # If the amount agrees, only its not fitting the quantity shows that this was changed.
            has_evidence = as_held.amount != booking.amount or _fits(as_held) is not False
            if is_same_side and has_evidence and not self._is_taken_back(place):
                fitting.append((booking, as_held))
        if fitting and all(_is_second_trade(*each) for each in fitting):
            return None
        return self._changed(fitting)

    def _removed_trade(self, place: Place) -> Explanation | None:
        step = self._found.steps[place]
        payments = self._open("trades", place.day)
        if len(payments) > 1:
            owner = self._portfolio(place)
            payments = [each for each in payments if self._portfolio(each) == owner]
        if len(payments) != 1 or self._is_taken_back(place):
            return None
        as_held = Booked(
            TransactionType.BUY if step > 0 else TransactionType.SELL,
            place.day,
            payments[0].series.account_id,
            self._found.steps[payments[0]],
            place.series.account_id,
            place.series.security_id,
            step,
        )
        return self._named(IncidentCause.TRANSACTION_REMOVED, _marks([as_held]), (), as_held)

    def _amount(self, place: Place) -> Explanation | None:
        step = self._found.steps[place]
        type_ = _TYPE_OF_COLUMN.get(place.column, TRANSFERS[step > 0])
        removed = Booked(type_, place.day, place.series.account_id, step)
        if not step or (place.column != "trades" and not self._shows(_marks([removed]))):
            return None
        fitting = [
            (booking, replace(booking, id=None, amount=booking.amount + step))
            for booking in self._at[place]
            if (booking.amount + step) * _SIGNS.get(booking.type, 0) >= 0
        ]
        if place.column == "dividends" and step > 0 and fitting:
            # Several securities often pay on one day, so this may as well be a removed dividend.
            fitting = [each for each in fitting if not _fits(each[0])]
            if not fitting:
                return None
        if fitting or place.column == "trades":
            return self._changed(fitting)
        return self._named(IncidentCause.TRANSACTION_REMOVED, _marks([removed]), (), removed)

    def _changed(self, fitting: list[tuple[Booked, Booked]]) -> Explanation | None:
        """Of these transactions, each with its former self, one was changed."""
        fitting = [each for each in fitting if _fits(each[1])] or fitting
        if not fitting:
            return None
        booking, as_held = fitting[0]
        marks, bookings = _instead(as_held, booking), [each[0] for each in fitting]
        return self._named(IncidentCause.TRANSACTION_CHANGED, marks, bookings, as_held)

    def _named(
        self,
        cause: IncidentCause,
        marks: Steps,
        bookings: Sequence[Booked],
        as_held: Booked | None = None,
    ) -> Explanation:
        main = bookings[0] if bookings else as_held
        assert main is not None
        which = ",".join(str(each.id) for each in bookings)
        if as_held:
            which += f"@{as_held.cash_account_id}:{as_held.security_id}:{as_held.day}"
            which += f":{as_held.amount:z.2f}:{as_held.units:z.6g}"
        is_in_positions = main.type in TRADES and _position_place(main) in marks
        diagnosis = Diagnosis(
            cause,
            series=(_position_place if is_in_positions else cash_place)(main).series,
            bookings=tuple(bookings),
            as_held=as_held,
            instrument_id=main.security_id,
        )
        return Explanation(f"{cause.name}:{which}", diagnosis, self._found.take(marks))

    def _shows(self, marks: Steps) -> bool:
        return any(marks.values()) and all(self._found.has(*mark) for mark in marks.items())

    def _is_taken_back(self, place: Place) -> bool:
        """Whether another step of this series undoes it, as around one wrong row."""
        step = self._found.steps[place]
        return any(
            other.series == place.series and self._found.has(other, -step)
            for other in self._by_amount["units", round(-step)]
        )

    def _open_places(self) -> list[Place]:
        return sorted(self._found.steps)

    def _open(self, column: str, day: date) -> list[Place]:
        return [place for place in self._by_day[column, day] if place in self._found.steps]

    def _currency(self, place: Place) -> str:
        return str(by_id(self._book.accounts, place.series.account_id)["currency"])

    def _portfolio(self, place: Place) -> int:
        return int(by_id(self._book.accounts, place.series.account_id)["portfolio_id"])


def _instead(as_held: Booked, booking: Booked) -> Steps:
    """The steps if the holdings have one in place of the other."""
    held, due = _marks([as_held]), _marks([booking])
    steps = {place: held.get(place, 0.0) - due.get(place, 0.0) for place in held | due}
    return {
        place: step for place, step in steps.items() if step or (place in held) != (place in due)
    }


def _groups(bookings: list[Booked]) -> Iterator[Sequence[Booked]]:
    if len(bookings) <= MOST_COMBINED:
        for size in range(2, len(bookings)):
            yield from combinations(bookings, size)
    if len(bookings) > 1:
        yield bookings


def _with_legs_joined(explanations: list[Explanation]) -> list[Explanation]:
    """The same thing done to both legs of a transfer is one cause."""
    waiting: dict[tuple[object, ...], Explanation] = {}
    joined = []
    for each in explanations:
        diagnosis = each.diagnosis
        leg = diagnosis.bookings[0] if diagnosis.bookings else diagnosis.as_held
        if leg is not None and leg.type in TRANSFERS:
            if leg.id is None:  # of a removed one only the amount tells
                own, other = (leg.day, round(leg.amount, 2)), (leg.day, round(-leg.amount, 2))
            else:
                own, other = (leg.day, leg.id), (leg.day, leg.connected_id or 0)
            if first := waiting.pop((diagnosis.cause, *other), None):
                bookings = first.diagnosis.bookings + diagnosis.bookings
                first.diagnosis = replace(first.diagnosis, bookings=bookings)
                first.steps |= each.steps
                continue
            waiting[diagnosis.cause, *own] = each
        joined.append(each)
    return joined
