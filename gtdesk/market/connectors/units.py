"""Turns a provider's figures into prices in major units."""

import math
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any, Literal, NamedTuple

from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.market.feeds import Listing
from gtdesk.market.prices import Close
from gtdesk.rounding import PRICE_DIGITS, significant

_MAJOR_UNITS = {
    **dict.fromkeys(("GBp", "GBX"), ("GBP", 100)),
    **dict.fromkeys(("ZAc", "ZAX"), ("ZAR", 100)),
    "ILA": ("ILS", 100),
    "KWF": ("KWD", 1000),
}


Figure = float | Literal[""] | None


class Units(NamedTuple):
    """The currency of a provider's figures, and how many of them make one unit of it."""

    currency: str
    divisor: int

    @classmethod
    def of(cls, listing: Listing, quoted_in: str | None) -> "Units":
        if listing.pair or listing.is_index or not quoted_in:
            return cls(listing.currency, 1)
        if quoted_in in _MAJOR_UNITS:
            return cls(*_MAJOR_UNITS[quoted_in])
        return cls(quoted_in.upper(), 1)

    @classmethod
    def for_prices(cls, listing: Listing, quoted_in: str | None) -> "Units":
        """Like `of`, but raises `DeskError` if that is not the instrument's currency."""
        units = cls.of(listing, quoted_in)
        if units.currency != listing.currency:
            raise DeskError(
                _("{symbol} is quoted in {theirs}, but the security is in {ours}.").format(
                    symbol=listing.symbol, theirs=units.currency, ours=listing.currency
                )
            )
        return units

    def price(self, figure: Any) -> float | None:
        value = positive(figure)
        return value and significant(value / self.divisor, PRICE_DIGITS)

    def closes(self, rows: Iterable[tuple[date, Any, Any, Any, Any, Any]]) -> list[Close]:
        """From day, close, open, high, low and volume. A row without a close is left out."""
        return [
            Close(
                day=day,
                close=value,
                open=self.price(open_),
                high=self.price(high),
                low=self.price(low),
                volume=count(volume),
            )
            for day, close, open_, high, low, volume in rows
            if (value := self.price(close))
        ]


def rows_of(days: Sequence[date], *columns: Sequence[Figure] | None) -> list[Any]:
    """The rows for `Units.closes`, from parallel arrays. Raises `ValueError` if they differ in
    length.
    """
    present = ([None] * len(days) if column is None else column for column in columns)
    return list(zip(days, *present, strict=True))


def positive(figure: Any) -> float | None:
    value = float(figure or 0)
    return value if 0 < value < math.inf else None


def count(figure: Any) -> int | None:
    value = positive(figure)
    return round(value) if value else None
