"""The vocabulary of fields and language models, with GT's numbers."""

from enum import IntEnum

from gtdesk.codes import Code
from gtdesk.i18n import N_


class FillSource(Code):
    MANUAL = 0, N_("Manual")
    TEMPLATE = 1, N_("Template")
    LOOKUP = 2, N_("Lookup")
    MODEL = 3, N_("Language model")

    @classmethod
    def _missing_(cls, value: object) -> "FillSource":
        return cls.MANUAL


class DataType(Code):
    TEXT = 7, N_("Text")
    URL = 20, N_("Web address")
    NUMBER = 1, N_("Decimal number")
    INTEGER = 4, N_("Whole number")
    DATE = 10, N_("Date")
    MOMENT = 8, N_("Date and time")
    FLAG = 13, N_("Yes or no")

    @classmethod
    def _missing_(cls, value: object) -> "DataType":
        return cls.TEXT

    @property
    def sources(self) -> tuple[FillSource, ...]:
        """What may fill a field of this type."""
        match self:
            case DataType.URL:
                return tuple(FillSource)
            case DataType.TEXT:
                return FillSource.MANUAL, FillSource.TEMPLATE
            case DataType.NUMBER | DataType.INTEGER:
                return FillSource.MANUAL, FillSource.MODEL
        return (FillSource.MANUAL,)


class FillState(IntEnum):
    APPLIED = 0
    NOT_FOUND = 1
    LOCKED = 2
    PROPOSED = 3
    REJECTED = 4
    DISCARDED = 5
    POSTPONED = 100  # not GT's: the model could not answer, so the others are asked first


class GeneralKind(Code):
    """The fields that user 0 keeps for everyone."""

    YIELD_TO_MATURITY = 1, N_("Yield to maturity")
    EARNINGS_LINK = 2, N_("Yahoo earnings link")
    NEXT_EARNINGS = 3, N_("Next earnings date")
    YAHOO_SYMBOL = 4, N_("Yahoo symbol")
    STATISTICS_LINK = 5, N_("Yahoo statistics link")


class Purpose(IntEnum):
    RULE = 1
    VALUE = 2
    KEY_TEST = 3


class RequestStatus(IntEnum):
    SENT = 0
    ANSWERED = 1
    FAILED = 2
