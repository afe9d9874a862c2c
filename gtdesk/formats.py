"""How people write and read values, by `i18n.regional_format`. Times are local."""

import math
import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, timedelta

from gtdesk import clock
from gtdesk.i18n import local_day, localised, regional_format

_DAYS_EVERYWHERE = ("%Y-%m-%d", "%d.%m.%Y", "%d.%m.%y")


def day(value: date | None) -> str:
    return "" if value is None else local_day(value)


def moment(value: datetime | None) -> str:
    if value is None:
        return ""
    local = clock.local(value)
    return f"{day(local)} {local:%H:%M:%S}"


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


def in_currency(currency: str, figure: str) -> str:
    return f"{currency} {figure}".strip()


def amount(value: float) -> str:
    """Money as it was booked: two decimals, or the more that a currency such as BTC has."""
    return money(value) if round(value, 2) == round(value, 8) else number(value)


def number(value: float | None, least_decimals: int = 0) -> str:
    """A quantity, price or rate, with the decimals that it needs."""
    if value is None:
        return ""
    return localised(f"{value:z,.{max(decimals_of(value), least_decimals)}f}")


def decimals_of(value: float) -> int:
    """How many of eight decimals it needs."""
    return len(f"{value:.8f}".rstrip("0").partition(".")[2])


def parse_day(text: str) -> date | None:
    """A day as the user's locale writes it, or as 2026-04-22 or 22.4.26."""
    own = regional_format().day_pattern
    short = own if own.startswith("%Y") else own.replace("%Y", "%y")
    for pattern in (own, short, *_DAYS_EVERYWHERE, "%Y%m%d"):
        with suppress(ValueError):
            return datetime.strptime(text, pattern).date()  # noqa: DTZ007
    return None


def as_stored(word: str) -> str:
    """A day or number that was typed as it is shown, the way a database spells it."""
    if not word.isdigit() and (meant := parse_day(word)):
        return meant.isoformat()
    marks = regional_format()
    if re.fullmatch(r"-?\d[\d.,'’]*", word):
        return re.sub("['’]", "", word.replace(marks.group_mark, "")).replace(",", ".")
    return word


def natural_order(name: str) -> list[str | float]:
    """A key that sorts “Fund 2” before “Fund 10”, and “Ärzte” among the words with an A."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    parts = re.split("([0-9]+)", "".join(c for c in letters if not unicodedata.combining(c)))
    return [float(part) if place % 2 else part for place, part in enumerate(parts)]
