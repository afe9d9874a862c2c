"""When an order is scheduled, and on which day that date is executed."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from gtdesk.orders.terms import DayPosition, Order, Recurrence, RepeatUnit, WeekendAdjust

WEEKDAYS_TRIED = 10
SATURDAY = 5

IsOpen = Callable[[date], bool]


def scheduled_from(order: Order, first: date | None) -> Iterator[date]:
    """`first` and the dates after it, up to the order's end."""
    day = first
    while day is not None and day <= order.valid_until:
        yield day
        day = _following(order.recurrence, day)


def advanced(order: Order, executed_on: date) -> Order:
    """The order after its next date has been booked or given up."""
    dates = scheduled_from(order, order.next_day)
    next(dates, None)
    return replace(order, last_day=executed_on, next_day=next(dates, None))


def effective_day(scheduled: date, move: WeekendAdjust, is_open: IsOpen) -> date | None:
    """The nearest open weekday in the direction of `move`, if there is one nearby."""
    step = timedelta(days=-1 if move is WeekendAdjust.EARLIER else 1)
    days = (scheduled + step * count for count in range(2 * WEEKDAYS_TRIED))
    weekdays = [day for day in days if day.weekday() < SATURDAY]
    return next(filter(is_open, weekdays[:WEEKDAYS_TRIED]), None)


def next_day_of(edited: Order, stored: Order | None, is_open: IsOpen) -> date | None:
    """The next scheduled date of a new or edited order. An executed date never comes back."""
    start = edited.recurrence.valid_from
    if stored is None or (last := stored.last_day) is None:
        return next(scheduled_from(edited, start), None)
    earliest = last + timedelta(days=1)
    if stored.next_day is not None:
        if edited.recurrence == stored.recurrence:
            return next(scheduled_from(edited, stored.next_day), None)
        if _keeps_months(edited.recurrence, stored.recurrence):
            # Another day of the month must not execute a month twice.
            earliest = max(earliest, stored.next_day.replace(day=1))
    return next(
        (
            day
            for day in scheduled_from(edited, start)
            if day >= earliest and (effective_day(day, stored.weekend_move, is_open) or day) > last
        ),
        None,
    )


def _keeps_months(edited: Recurrence, stored: Recurrence) -> bool:
    is_same_unit = edited.repeat_unit is stored.repeat_unit is not RepeatUnit.DAYS
    return is_same_unit and edited.repeat_interval == stored.repeat_interval


def _following(recurrence: Recurrence, previous: date) -> date | None:
    interval = max(recurrence.repeat_interval, 1)
    # `relativedelta` caps the day at the month's length.
    day = {DayPosition.FIRST: 1, DayPosition.LAST: 31}.get(
        recurrence.day_position, recurrence.day_of_month
    )
    steps = {
        RepeatUnit.DAYS: relativedelta(days=interval),
        RepeatUnit.MONTHS: relativedelta(months=interval, day=day or 1),
        RepeatUnit.YEARS: relativedelta(years=interval, month=recurrence.month, day=day or 1),
    }
    try:
        return previous + steps[recurrence.repeat_unit]
    except (ValueError, OverflowError):  # after the year 9999
        return None
