"""The alerts' vocabulary, with GT's numbers and names."""

from enum import IntEnum, StrEnum

from gtdesk.codes import Code
from gtdesk.i18n import N_, _


class AlertKind(Code):
    PRICE = 65, N_("Price limit")
    HOLDING = 66, N_("Holding gain or loss")
    PERIOD = 67, N_("Period gain or loss")
    AVERAGE = 69, N_("Moving average")
    RSI = 70, N_("RSI threshold")
    EXPRESSION = 71, N_("Expression")


class Alarm(IntEnum):
    """What a notification is about. A holding's price limits are `PRICE`."""

    PRICE = 1
    HOLDING = 7
    PERIOD = 8
    AVERAGE = 9
    RSI = 10
    EXPRESSION = 11


class Outcome(StrEnum):
    RUNNING = "RUNNING"
    EVALUATED = "EVALUATED"
    PARTIAL = "PARTIAL"
    UNAVAILABLE = "UNAVAILABLE"


class NotificationStatus(StrEnum):
    """How far a notification's delivery is."""

    PENDING = "PENDING"
    SENDING = "SENDING"
    RETRY = "RETRY"
    DELIVERED = "DELIVERED"
    FAILED = "FAILED"
    REVIEW_REQUIRED = "REVIEW_REQUIRED"
    CANCELLED = "CANCELLED"


class AlertChannels(StrEnum):
    INBOX = "INTERNAL_MAIL"
    EMAIL = "EXTERNAL_MAIL"
    BOTH = "INTERNAL_AND_EXTERNAL_MAIL"


UNDER_WAY = (NotificationStatus.PENDING, NotificationStatus.SENDING, NotificationStatus.RETRY)
RETRIABLE = (NotificationStatus.FAILED, NotificationStatus.REVIEW_REQUIRED)

_LABELS: dict[str, str] = {
    Outcome.RUNNING: N_("Running"),
    Outcome.EVALUATED: N_("Evaluated"),
    Outcome.PARTIAL: N_("Partly evaluated"),
    Outcome.UNAVAILABLE: N_("Unavailable"),
    NotificationStatus.PENDING: N_("Pending"),
    NotificationStatus.SENDING: N_("Sending"),
    NotificationStatus.RETRY: N_("To be retried"),
    NotificationStatus.DELIVERED: N_("Delivered"),
    NotificationStatus.FAILED: N_("Failed"),
    NotificationStatus.REVIEW_REQUIRED: N_("Review required"),
    NotificationStatus.CANCELLED: N_("Cancelled"),
    AlertChannels.INBOX: N_("Inbox"),
    AlertChannels.EMAIL: N_("E-mail"),
    AlertChannels.BOTH: N_("Inbox and e-mail"),
}


def label(name: str | None) -> str:
    """Of an outcome, a status or channels. One that only GT knows stays as it is."""
    return _(_LABELS[name]) if name in _LABELS else name or ""
