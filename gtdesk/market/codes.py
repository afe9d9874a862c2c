"""The market's vocabulary, with GT's numbers."""

from collections.abc import Iterable
from enum import IntEnum

from gtdesk.codes import Code, OpenCode
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _


class Source(OpenCode):
    """Where a price comes from. Splits and dividends know only `CONNECTOR` and `USER`."""

    CONNECTOR = 0, N_("Connector")
    CARRIED_OVER = 1, N_("Carried over")
    IMPORT = 2, N_("Imported")
    INTERPOLATED = 3, N_("Interpolated")
    CALCULATED = 4, N_("Calculated")
    USER = 5, N_("Entered by hand")
    PREVIOUS_CLOSE = 6, N_("Previous close")
    UNKNOWN = -1, N_("Unknown")


class Category(OpenCode):
    EQUITIES = 0, N_("Equities")
    FIXED_INCOME = 1, N_("Fixed income")
    MONEY_MARKET = 2, N_("Money market")
    COMMODITIES = 3, N_("Commodities")
    REAL_ESTATE = 4, N_("Real estate")
    MULTI_ASSET = 5, N_("Multi-asset")
    CONVERTIBLE_BOND = 6, N_("Convertible bonds")
    CREDIT_DERIVATIVE = 7, N_("Credit derivatives")
    CURRENCY_PAIR = 8, N_("Currency pairs")
    CASH = 11, N_("Cash")
    FOREIGN_CASH = 12, N_("Foreign cash")
    UNKNOWN = -1, N_("Unknown")


class InstrumentKind(OpenCode):
    DIRECT = 0, N_("Direct investment")
    ETF = 1, N_("ETF")
    MUTUAL_FUND = 2, N_("Mutual fund")
    PENSION_FUND = 3, N_("Pension fund")
    CFD = 4, N_("CFD")
    FOREX = 5, N_("Forex")
    ISSUER_RISK = 6, N_("Product with issuer risk")
    INDEX = 10, N_("Index, not investable")
    UNKNOWN = -1, N_("Unknown")


BOND_CATEGORIES = (Category.FIXED_INCOME, Category.CONVERTIBLE_BOND)
MARGIN_KINDS = (InstrumentKind.CFD, InstrumentKind.FOREX)


class Payments(Code):
    """How often a security pays a dividend or interest."""

    NONE = 0, N_("None")
    YEARLY = 1, N_("Yearly")
    HALF_YEARLY = 2, N_("Half-yearly")
    QUARTERLY = 4, N_("Quarterly")
    MONTHLY = 12, N_("Monthly")
    IRREGULAR = 99, N_("Irregular")

    @classmethod
    def _missing_(cls, value: object) -> "Payments":
        return cls.IRREGULAR


class Feed(Code):
    """What a connector delivers. An instrument has a connector and a counter for each."""

    HISTORY = 0, N_("Price history")
    QUOTE = 1, N_("Last price")
    SPLITS = 2, N_("Splits")
    DIVIDENDS = 3, N_("Dividends")


class Doubt(IntEnum):
    """Why closes or a split do not fit what is known."""

    JUMP = 1
    OTHER_UNITS = 2
    PARTLY_ADJUSTED = 3
    MAYBE_UNADJUSTED = 4
    OTHER_BASIS = 5
    FAR_FROM_TRADES = 6
    UNUSUAL_RATIO = 10
    LISTED_TWICE = 11
    CONTRADICTED = 12
    ONLY_ANNOUNCED = 13


class PriceAnswer(Code):
    """What a person says to closes or a split that do not fit."""

    USE = 1, N_("Use them")
    RESCALE = 2, N_("Rescale them")
    LEAVE_OUT = 3, N_("Leave them out")
    SPLIT = 10, N_("A split")
    SPIN_OFF = 11, N_("A spin-off")
    IGNORE = 12, N_("Ignore it")

    @property
    def word(self) -> str:
        """As the command line spells it."""
        return self.name.lower().replace("_", "-")


CLOSE_ANSWERS = (PriceAnswer.USE, PriceAnswer.RESCALE, PriceAnswer.LEAVE_OUT)


def answer_named(word: str, among: Iterable[PriceAnswer]) -> PriceAnswer:
    by_word = {each.word: each for each in among}
    if word not in by_word:
        raise DeskError(_("The answer is one of {answers}.").format(answers=", ".join(by_word)))
    return by_word[word]
