"""How values are written for people, the same in both faces. Times are local."""

import math
from datetime import datetime, timedelta

from gtdesk.i18n import localised


def moment(value: datetime | None) -> str:
    return "" if value is None else value.astimezone().strftime("%Y-%m-%d %H:%M:%S")


def minute(value: datetime | None) -> str:
    return moment(value).rpartition(":")[0]


def duration(value: timedelta | None) -> str:
    if value is None:
        return ""
    seconds = max(value.total_seconds(), 0)
    if 0 < seconds < 0.1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 10:
        return localised(f"{seconds:.1f} s")
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"


def share(value: float | None) -> str:
    """As a percentage that is never rounded up, so that 100 % means all."""
    return "" if value is None else localised(f"{math.floor(value * 1000) / 10:.1f} %")


def money(value: float | None) -> str:
    return "" if value is None else localised(f"{value:z,.2f}")


def amount(value: float) -> str:
    """Money as it was booked: two decimals, or the more that a currency such as BTC has."""
    return money(value) if round(value, 2) == round(value, 8) else number(value)


def number(value: float | None) -> str:
    """A quantity, price or rate: as many of eight decimals as it needs."""
    return "" if value is None else localised(f"{value:z,.8f}".rstrip("0").rstrip("."))
