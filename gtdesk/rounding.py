"""Every rule by which a figure is rounded before it is stored or compared."""

from decimal import ROUND_HALF_UP, Decimal
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

UNIT_DECIMALS = 8
TOTAL_DECIMALS = 2
PRICE_DIGITS = 12  # of a price that we have divided
STATED_UNITS_OFF = 1.5  # smallest units of a currency by which a bank's amount may differ from ours


def significant(value: float, digits: int = 15) -> float:
    """Without the noise of binary fractions: 33.3 times 3 is 99.9, and not just below it."""
    return float(f"{value:.{digits}g}")


def round_amount(amount: float, decimals: int) -> float:
    """Half away from zero, as a bank does, and regardless of binary noise: 1.005 is 1.01."""
    units = Decimal(repr(significant(amount))).scaleb(decimals).to_integral_value(ROUND_HALF_UP)
    return float(units.scaleb(-decimals)) + 0.0


def round_held_units(units: "NDArray[Any]") -> "NDArray[Any]":
    """Half up, as GT rounds a holding."""
    import numpy as np

    return np.asarray(np.floor(units * 10.0**UNIT_DECIMALS + 0.5) / 10.0**UNIT_DECIMALS)


def round_totals(amounts: "NDArray[Any]") -> "NDArray[Any]":
    """Half to even, as GT's SQL does, and without a negative zero."""
    import numpy as np

    return np.asarray(amounts.round(TOTAL_DECIMALS) + 0.0)
