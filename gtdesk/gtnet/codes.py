"""GTNet's vocabulary, with GT's numbers."""

from enum import StrEnum

from gtdesk.codes import Code, OpenCode
from gtdesk.i18n import N_


class MessageCode(OpenCode):
    """A message's code."""

    PING = 0, N_("Ping")
    HANDSHAKE = 1, N_("Handshake")
    HANDSHAKE_ACCEPTED = 2, N_("Handshake accepted")
    HANDSHAKE_REJECTED = 3, N_("Handshake rejected")
    NOT_IN_LIST = 4, N_("Not in the list of peers")
    REFRESH = 5, N_("Token refresh")
    REFRESH_ACCEPTED = 6, N_("Token refresh accepted")
    REFRESH_REJECTED = 7, N_("Token refresh rejected")
    LIST_REQUEST = 10, N_("Server list request")
    LIST = 11, N_("Server list")
    LIST_REJECTED = 12, N_("Server list refused")
    LIST_REVOKED = 13, N_("Server list withdrawn")
    GOING_OFFLINE = 20, N_("Going offline")
    PROCESSED = 21, N_("Processed")
    DEFERRED = 22, N_("An administrator will decide")
    ERROR = 23, N_("Error")
    MAINTENANCE = 24, N_("Maintenance")
    DISCONTINUATION = 25, N_("Discontinuation")
    MAINTENANCE_CANCELLED = 26, N_("Maintenance cancelled")
    DISCONTINUATION_CANCELLED = 27, N_("Discontinuation cancelled")
    SETTINGS_CHANGED = 28, N_("Settings changed")
    DAILY_LIMIT = 29, N_("Daily limit used up")
    ADMIN_MESSAGE = 30, N_("Admin message")
    DATA_REQUEST = 50, N_("Data request")
    DATA_ACCEPTED = 52, N_("Data request accepted")
    DATA_REJECTED = 53, N_("Data request rejected")
    DATA_REVOKED = 54, N_("Exchange revoked")
    QUOTE_QUERY = 60, N_("Last price query")
    QUOTES = 61, N_("Last prices")
    QUOTE_PUSH = 62, N_("Last prices pushed")
    QUOTES_TAKEN = 63, N_("Last prices taken")
    TOO_MANY_QUOTES = 64, N_("Too many last prices asked for")
    SYNC = 70, N_("Exchange sync")
    SYNC_REPLY = 71, N_("Exchange sync reply")
    HISTORY_QUERY = 80, N_("History query")
    HISTORY = 81, N_("Historical prices")
    HISTORY_PUSH = 82, N_("Historical prices pushed")
    HISTORY_TAKEN = 83, N_("Historical prices taken")
    TOO_MUCH_HISTORY = 84, N_("Too many histories asked for")
    COVERAGE_QUERY = 85, N_("History coverage query")
    COVERAGE = 86, N_("History coverage")
    LOOKUP = 90, N_("Security look-up")
    LOOKUP_FOUND = 91, N_("Security found")
    LOOKUP_NOT_FOUND = 92, N_("Security not found")
    LOOKUP_REJECTED = 93, N_("Security look-up refused")
    BATCH_LOOKUP = 94, N_("Look-up of several securities")
    BATCH_LOOKUP_FOUND = 95, N_("Securities found")
    UNKNOWN = -1, N_("Unknown message")


CANCELLATIONS = {
    MessageCode.MAINTENANCE: MessageCode.MAINTENANCE_CANCELLED,
    MessageCode.DISCONTINUATION: MessageCode.DISCONTINUATION_CANCELLED,
}
ANNOUNCEMENTS = (*CANCELLATIONS, *CANCELLATIONS.values())
# These are tried until they arrive, and keep their time stamp meanwhile.
RETRIED = (*ANNOUNCEMENTS, MessageCode.ADMIN_MESSAGE)
# These count against a peer's daily limit.
COUNTED = (
    *(MessageCode.LIST_REQUEST, MessageCode.DATA_REQUEST, MessageCode.SYNC),
    *(
        MessageCode.QUOTE_QUERY,
        MessageCode.QUOTE_PUSH,
        MessageCode.HISTORY_QUERY,
        MessageCode.HISTORY_PUSH,
    ),
    *(MessageCode.COVERAGE_QUERY, MessageCode.LOOKUP, MessageCode.BATCH_LOOKUP),
)
# An administrator answers these, so they stay open for a while.
REQUESTS = (MessageCode.LIST_REQUEST, MessageCode.DATA_REQUEST)


class MessageParameter(StrEnum):
    KINDS = "entityKinds"
    STARTS_AT = "fromDateTime"
    ENDS_AT = "toDateTime"
    CLOSES_ON = "closeStartDate"


class Reason(StrEnum):
    """Why a message was refused, as the protocol spells it."""

    UNKNOWN_CODE = "UNKNOWN_MESSAGE_CODE"
    NO_HANDLER = "NO_HANDLER"
    INVALID = "ENVELOPE_INVALID"
    TOO_LARGE = "PAYLOAD_TOO_LARGE"
    CLOCK_SKEW = "CLOCK_SKEW_EXCEEDED"
    DOMAIN_MISMATCH = "DOMAIN_MISMATCH"
    MISSING_PAYLOAD = "HANDSHAKE_MISSING_PAYLOAD"
    MISSING_TOKEN = "HANDSHAKE_MISSING_TOKEN"
    ALREADY_ESTABLISHED = "HANDSHAKE_ALREADY_ESTABLISHED"
    MISSING_KINDS = "MISSING_ENTITY_KINDS"
    NOT_ACCEPTING = "NOT_ACCEPTING"
    NOT_A_HUB = "NOT_PUSH_OPEN"
    NO_GRANT = "NO_GRANT"
    NO_ORIGINAL = "ORIGINAL_MESSAGE_NOT_FOUND"
    COOLING_OFF = "COOLING_OFF_ACTIVE"
    DAILY_LIMIT = "DAILY_LIMIT_EXCEEDED"
    DUPLICATE = "DUPLICATE_DELIVERY"


class ExchangeKind(OpenCode):
    """A kind of data. The names are the protocol's."""

    LAST_PRICE = 0, N_("Last prices")
    HISTORICAL_PRICES = 1, N_("Historical prices")
    SECURITY_METADATA = 2, N_("Security details")
    UNKNOWN = -1, N_("Unknown")


PRICE_KINDS = (ExchangeKind.LAST_PRICE, ExchangeKind.HISTORICAL_PRICES)


class Accepts(OpenCode):
    CLOSED = 0, N_("Not served")
    OPEN = 1, N_("Served")
    PUSH_OPEN = 2, N_("Served as a hub")
    UNKNOWN = -1, N_("Unknown")


class ServiceState(OpenCode):
    NONE = 0, N_("Not known")
    OPEN = 1, N_("In service")
    CLOSED = 2, N_("Closed")
    MAINTENANCE = 3, N_("In maintenance")
    UNKNOWN = -1, N_("Unknown")


class OnlineStatus(OpenCode):
    UNKNOWN = 0, N_("Unknown")
    ONLINE = 1, N_("Online")
    OFFLINE = 2, N_("Offline")
    OUT_OF_SERVICE = 3, N_("Out of service")


class Direction(OpenCode):
    SENT = 0, N_("Sent")
    RECEIVED = 1, N_("Received")
    UNKNOWN = -1, N_("Unknown")


class Delivery(OpenCode):
    """The delivery status of a message, summed up over all its targets."""

    PENDING = 0, N_("Pending")
    DELIVERED = 1, N_("Delivered")
    FAILED = 2, N_("Failed")
    UNKNOWN = -1, N_("Unknown")


class AttemptStatus(OpenCode):
    QUEUED = 0, N_("Queued")
    WAITING_FOR_HANDSHAKE = 1, N_("Waiting for handshake")
    RETRYABLE = 2, N_("Retryable failure")
    DELIVERED = 3, N_("Delivered")
    OUT_OF_SERVICE = 4, N_("Peer out of service")
    EXPIRED = 5, N_("Expired")
    REFUSED = 100, N_("Refused for good")  # GT has no such status, and would try for ever
    UNKNOWN = -1, N_("Unknown")


OPEN_ATTEMPTS = (AttemptStatus.QUEUED, AttemptStatus.WAITING_FOR_HANDSHAKE, AttemptStatus.RETRYABLE)


class LogPeriod(Code):
    SINGLE = 0, N_("Single exchange")
    DAY = 1, N_("Day")
    WEEK = 2, N_("Week")
    MONTH = 3, N_("Month")
    YEAR = 4, N_("Year")
