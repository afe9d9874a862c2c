"""The recorded notifications: listing, retrying and deleting them."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from datetime import UTC, datetime, time, timedelta

from sqlalchemy import ColumnElement, Connection, delete, func, select, true, update

from gtdesk import clock
from gtdesk.alerts.codes import RETRIABLE, UNDER_WAY, NotificationStatus
from gtdesk.alerts.settings import RETENTION, Retention
from gtdesk.store.records import records
from gtdesk.store.schema.alerts import notification, strategy
from gtdesk.store.schema.market import security

ALWAYS_KEPT_DAYS = 10  # they keep the same alert from being sent again

_IS_FINISHED = notification.c.status.not_in(UNDER_WAY)


@dataclass(frozen=True)
class Notification:
    id: int
    client_id: int
    context: str | None
    security_name: str | None
    signalled_at: datetime
    details: str | None
    status: str
    channels: str | None
    failures: int
    next_attempt_at: datetime | None
    in_inbox_at: datetime | None
    mailed_at: datetime | None
    error: str | None

    @property
    def can_be_retried(self) -> bool:
        return self.status in RETRIABLE

    @property
    def can_be_deleted(self) -> bool:
        return self.status not in UNDER_WAY and self.signalled_at < _days_ago(ALWAYS_KEPT_DAYS)


def listed(db: Connection, since: datetime | None = None) -> list[Notification]:
    """The newest first."""
    name = func.coalesce(notification.c.security_name, security.c.name).label("security_name")
    names = [field.name for field in fields(Notification)]
    rows = records(
        db,
        select(*(name if each == "security_name" else notification.c[each] for each in names))
        .outerjoin_from(notification, security, security.c.id == notification.c.security_id)
        .where(notification.c.signalled_at >= since if since else true())
        .order_by(notification.c.signalled_at.desc(), notification.c.id.desc()),
    )
    return [Notification(**row) for row in rows]


def retry(db: Connection, notification_id: int) -> None:
    """Deliver again, to the present recipient, on the channels that are not finished."""
    db.execute(
        update(notification)
        .where(notification.c.id == notification_id, notification.c.status.in_(RETRIABLE))
        .values(
            status=NotificationStatus.PENDING, failures=0, next_attempt_at=None, recipient_id=None
        )
    )


def remove(db: Connection, notification_ids: Collection[int]) -> None:
    """Delete those of the notifications that `can_be_deleted`."""
    db.execute(delete(notification).where(notification.c.id.in_(notification_ids), _may_go()))


def delete_expired(db: Connection) -> int:
    return db.execute(delete(notification).where(_is_expired(db))).rowcount


def _is_expired(db: Connection) -> ColumnElement[bool]:
    days, most = Retention.parse(RETENTION.read(db))
    newest_first = (notification.c.signalled_at.desc(), notification.c.id.desc())
    place = func.row_number().over(partition_by=notification.c.client_id, order_by=newest_first)
    ranked = select(notification.c.id, place.label("place")).subquery()
    is_surplus = notification.c.id.in_(select(ranked.c.id).where(ranked.c.place > most))
    is_old = notification.c.signalled_at < _days_ago(days)
    is_orphan = notification.c.strategy_id.not_in(select(strategy.c.id))
    return (_may_go() & (is_old | is_surplus)) | (is_orphan & _IS_FINISHED)


def _may_go() -> ColumnElement[bool]:
    is_recent = notification.c.signalled_at >= _days_ago(ALWAYS_KEPT_DAYS)
    return _IS_FINISHED & ~is_recent


def _days_ago(days: int) -> datetime:
    """Counted from midnight, so that notifications grow old only once a day."""
    return datetime.combine(clock.today() - timedelta(days=days), time.min, UTC)
