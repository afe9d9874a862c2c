"""How far two figures may differ and still count as the same."""

from dataclasses import dataclass

import numpy as np

from gtdesk.store.columns import Array


@dataclass(frozen=True)
class Tolerance:
    absolute: float = 0.0
    relative: float = 0.0

    def exceeded(self, expected: Array, actual: Array) -> Array:
        if expected.dtype.kind != "f":
            return np.asarray(expected != actual)
        allowed = np.maximum(self.absolute, self.relative * np.abs(expected))
        agrees = np.abs(actual - expected) <= allowed
        return np.asarray(~(agrees | (np.isnan(expected) & np.isnan(actual))))


EXACT = Tolerance()
AMOUNT = Tolerance(absolute=1e-6, relative=1e-9)
QUANTITY = Tolerance(absolute=1e-6, relative=1e-6)
SPLIT_FACTOR = Tolerance(absolute=1e-8, relative=1e-6)
OLD_AMOUNT = Tolerance(absolute=0.005, relative=AMOUNT.relative)  # GT V0.36 rounds its sums
# Sums of doubles miss zero slightly, the more so the larger their terms.
FLOAT_NOISE = Tolerance(absolute=1e-9, relative=1e-13)

# These are relative.
DIVIDEND_UNITS = 1e-6  # spreadsheets save a long fraction with fewer digits
ORDER_AMOUNT = 0.02  # the bank's costs and exchange rate differ from a standing order's estimate
INTRADAY_MOVE = 0.03  # how far a last price may lie outside the range of the closes
