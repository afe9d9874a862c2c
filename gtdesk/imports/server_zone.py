"""Takes back the shift that a dump gives to the times of GT before V0.37.2.

GT writes UTC digits into TIMESTAMP columns, which the database takes for times of its own zone.
A dump converts them to UTC a second time. A transaction's booking day is a DATE and stays as it
is, so a time on another day gives the shift away.
"""

from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from sqlalchemy import Connection, func, select, update

from gtdesk.errors import DeskError
from gtdesk.i18n import _, counted
from gtdesk.store.schema import metadata
from gtdesk.store.schema.base import UtcDateTime
from gtdesk.store.schema.bookings import transaction

WITHOUT_TIMESTAMPS = (0, 37, 2)
OFFSETS = [timedelta(minutes=15 * quarters) for quarters in range(-12 * 4, 14 * 4 + 1)]

_NO_TIMESTAMP = ("verificationtoken",)  # its one time was always a DATETIME
_IS_ON_ANOTHER_DAY = func.date(transaction.c.booked_at) != transaction.c.day


class ZoneNeeded(DeskError):
    """The dump can be imported once the zone of its database is given."""


def zone_names() -> list[str]:
    return [*sorted(available_timezones()), *map(_offset_text, OFFSETS)]


def zone_named(name: str) -> tzinfo:
    """From a name such as Asia/Tokyo, or an offset such as +09:00."""
    with suppress(ValueError):
        return datetime.strptime(name, "%z").tzinfo or UTC
    try:
        return ZoneInfo(name)
    except (ValueError, OSError, ZoneInfoNotFoundError):
        raise DeskError(
            _("{name} is no time zone such as Europe/Zurich or +09:00.").format(name=name)
        ) from None


def settle(db: Connection, zone: tzinfo | None) -> int:
    """Convert all times of a staging file, and return how many still contradict their day.

    Without a zone, a contradiction raises `ZoneNeeded`.
    """
    if zone is not None:
        _convert(db, zone)
    count = db.scalar(select(func.count()).where(_IS_ON_ANOTHER_DAY)) or 0
    if count and zone is None:
        cause = counted(
            "The time of {n} transaction is not on its booking day: the dump has shifted all times"
            " by the time zone of GT’s database.",
            "The times of {n} transactions are not on their booking days: the dump has shifted all"
            " times by the time zone of GT’s database.",
            count,
        )
        raise ZoneNeeded(f"{cause} {_fitting_offsets(db)}".strip())
    return count


def _offset_text(offset: timedelta) -> str:
    hours, minutes = divmod(abs(offset) // timedelta(minutes=1), 60)
    return f"{'-' if offset < timedelta() else '+'}{hours:02}:{minutes:02}"


def _fitting_offsets(db: Connection) -> str:
    """A sentence, or nothing if no single offset fits, as with summer time."""
    times = db.execute(select(transaction.c.booked_at, transaction.c.day))
    since_midnight = [at - datetime.combine(day, time(), UTC) for at, day in times]
    least, beyond = -min(since_midnight), timedelta(days=1) - max(since_midnight)
    fitting = [_offset_text(each) for each in OFFSETS if least <= each < beyond]
    if len(fitting) > 1:
        return _("Offsets from {least} to {most} fit.").format(least=fitting[0], most=fitting[-1])
    return _("The offset {offset} fits.").format(offset=fitting[0]) if fitting else ""


def _convert(db: Connection, zone: tzinfo) -> None:
    def as_gt_wrote(stored: str | None) -> str | None:
        if stored is not None:
            with suppress(OverflowError):
                local = datetime.fromisoformat(stored).replace(tzinfo=UTC).astimezone(zone)
                return local.replace(tzinfo=None).isoformat(" ", "microseconds")
        return stored

    driver = db.connection.driver_connection
    assert driver is not None
    driver.create_function("as_gt_wrote", 1, as_gt_wrote, deterministic=True)
    for table in metadata.sorted_tables:
        times = [column for column in table.c if isinstance(column.type, UtcDateTime)]
        if times and table.name not in _NO_TIMESTAMP:
            db.execute(update(table).values({each: func.as_gt_wrote(each) for each in times}))
