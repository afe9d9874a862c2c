"""The one source of the current time. It can be set, and workers follow their engine's."""

from datetime import UTC, date, datetime, timedelta

_offset = timedelta()


def now() -> datetime:
    return datetime.now(UTC) + _offset


def today() -> date:
    return now().date()


def is_future(day: date) -> bool:
    """Whether the day has begun neither in UTC nor in this computer's time zone."""
    return day > max(today(), now().astimezone().date())


def local(moment: datetime) -> datetime:
    """In this computer's time zone, or in UTC where that fails: on Windows outside 1970 to 3000."""
    try:
        return moment.astimezone()
    except (OSError, OverflowError, ValueError):
        return moment.replace(tzinfo=moment.tzinfo or UTC)


def from_timestamp(seconds: float) -> datetime:
    """Unlike `datetime.fromtimestamp`, also before 1970 on Windows."""
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)


def offset() -> timedelta:
    """How far this process's clock is ahead of the system's."""
    return _offset


def set_offset(ahead: timedelta) -> None:
    global _offset
    _offset = ahead


def travel_to(moment: datetime) -> None:
    """Let the clock run on from `moment`."""
    set_offset(moment - datetime.now(UTC))
