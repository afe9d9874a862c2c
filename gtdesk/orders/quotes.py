"""Finds the close for an execution, and tells one that is missing from one that may still come."""

from datetime import date, timedelta

from sqlalchemy import Connection, exists, select

from gtdesk import clock
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.ledger.drafts import BookingRefused
from gtdesk.store.schema.feeds import history_update
from gtdesk.store.schema.market import instrument, period_price, price, security


class StaysDue(DeskError):
    """The date can be neither booked nor given up yet."""


def close_for(db: Connection, instrument_id: int, name: str, day: date, tolerance: int) -> float:
    """The close of the day, or of the nearest day within `tolerance` that has one.

    Raises `StaysDue` while a nearer close can still arrive, and `BookingRefused` if there is none.
    """
    for tried in _days_to_try(day, tolerance):
        is_past = tried < clock.today()
        if is_past and (close := _stored(db, instrument_id, tried)):
            return close
        if not is_past or _may_arrive(db, instrument_id, tried):
            raise StaysDue(
                _("The close of {name} for {day} is still to come.").format(name=name, day=tried)
            )
    raise BookingRefused(_("{name} has no close for {day}.").format(name=name, day=day))


def _days_to_try(day: date, tolerance: int) -> list[date]:
    step = timedelta(days=-1 if tolerance < 0 else 1)
    distances = range(1, abs(tolerance) + 1)
    return [day, *(day + step * distance * side for distance in distances for side in (1, -1))]


def _stored(db: Connection, instrument_id: int, day: date) -> float | None:
    close = select(price.c.close).filter_by(instrument_id=instrument_id, day=day)
    period = period_price.c
    covering = select(period.price).where(
        period.security_id == instrument_id, period.first_day <= day, period.last_day >= day
    )
    return db.scalar(close) or db.scalar(covering)


def _may_arrive(db: Connection, instrument_id: int, day: date) -> bool:
    """Whether a connector has yet to get past that day."""
    has_later = exists().where(price.c.instrument_id == instrument_id, price.c.day > day)
    has_ended = exists().where(security.c.id == instrument_id, security.c.active_until < day)
    was_asked = exists().where(
        history_update.c.instrument_id == instrument_id, history_update.c.last_day > day
    )
    connector = db.scalar(select(instrument.c.history_connector).filter_by(id=instrument_id))
    return bool(connector) and not db.scalar(select(has_later | has_ended | was_asked))
