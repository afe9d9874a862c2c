"""How a delivery attempt moves from status to status, and what its message's attempts add up to."""

from collections.abc import Collection
from datetime import datetime

from gtdesk.gtnet import parameters
from gtdesk.gtnet.codes import OPEN_ATTEMPTS, AttemptStatus, Delivery, MessageCode, OnlineStatus
from gtdesk.gtnet.parameters import Parameters
from gtdesk.gtnet.peers import Peer


def has_expired(subject: MessageCode, given: Parameters, now: datetime) -> bool:
    if subject is MessageCode.MAINTENANCE:
        window = parameters.window(given)
        return window is None or window[1] < now
    if subject is MessageCode.DISCONTINUATION:
        day = parameters.closing_day(given)
        return day is None or day < now.date()
    return False


def has_begun(given: Parameters, now: datetime) -> bool:
    """Whether the announced event has begun, after which it cannot be cancelled."""
    if window := parameters.window(given):
        return window[0] <= now
    day = parameters.closing_day(given)
    return day is None or day <= now.date()


def status_without_trying(
    status: AttemptStatus, target: Peer, *, is_expired: bool
) -> AttemptStatus | None:
    """What becomes of an open attempt, or None if it is to be sent now."""
    if is_expired:
        return AttemptStatus.EXPIRED
    if target.status is OnlineStatus.OUT_OF_SERVICE:
        return AttemptStatus.OUT_OF_SERVICE
    if not target.has_token:
        has_failed = status is AttemptStatus.RETRYABLE  # the manual knows no way back from there
        return status if has_failed else AttemptStatus.WAITING_FOR_HANDSHAKE
    return status if target.is_in_maintenance else None


def delivery_of(statuses: Collection[AttemptStatus]) -> Delivery:
    if AttemptStatus.DELIVERED in statuses:
        return Delivery.DELIVERED
    is_possible = not statuses or any(status in OPEN_ATTEMPTS for status in statuses)
    return Delivery.PENDING if is_possible else Delivery.FAILED
