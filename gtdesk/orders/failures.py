"""Executions that failed. They are kept until retried or dismissed, and sent to the client."""

from collections.abc import Collection, Sequence
from datetime import date, datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from gtdesk import clock, formats
from gtdesk.i18n import _, counted, written_for
from gtdesk.ledger.codes import TransactionType
from gtdesk.ledger.facts import Facts
from gtdesk.messages.codes import MessageType
from gtdesk.messages.sending import notify
from gtdesk.orders.terms import Order, SecurityTerms
from gtdesk.store.records import records
from gtdesk.store.schema.accounts import account
from gtdesk.store.schema.bookings import order_failure, standing_order
from gtdesk.users.administrators import User, main_administrator
from gtdesk.users.directory import users_of_client

REFUSAL_LENGTH, TRACE_LENGTH = 2000, 4096
MOST_LISTED = 12  # of one message; so many always fit


class OrderFailure(NamedTuple):
    id: int
    order_id: int
    day: date
    refusal: str | None
    trace: str | None
    created_at: datetime

    @property
    def reason(self) -> str:
        return self.refusal or _("An unexpected error occurred.")


def failures_where(db: Connection, *conditions: ColumnElement[bool]) -> list[OrderFailure]:
    """Oldest first."""
    query = select(*order_failure.c[OrderFailure._fields]).where(*conditions)
    return [
        OrderFailure(**row) for row in records(db, query.order_by(*order_failure.c["day", "id"]))
    ]


def of_order(db: Connection, order_id: int) -> list[OrderFailure]:
    return failures_where(db, order_failure.c.order_id == order_id)


def recorded_since(db: Connection, moment: datetime) -> list[OrderFailure]:
    return failures_where(db, order_failure.c.created_at >= moment)


class OrderOutline(NamedTuple):
    id: int
    client_id: int
    title: str


def outlines_of(db: Connection, order_ids: Collection[int]) -> list[OrderOutline]:
    """From few tables, so that it also runs on a GT server."""
    theirs = select(*standing_order.c["id", "client_id", "transaction_type"], account.c.name)
    rows = records(db, theirs.join(account).where(standing_order.c.id.in_(order_ids)))
    return [
        OrderOutline(
            id=row["id"],
            client_id=row["client_id"],
            title=f"{TransactionType(row['transaction_type']).label} ({row['name']})",
        )
        for row in rows
    ]


def record(
    db: Connection, order: Order, day: date, refusal: str | None, trace: str | None = None
) -> OrderFailure:
    values = {"order_id": order.id, "day": day} | _cause(refusal, trace)
    added = db.scalars(insert(order_failure).returning(order_failure.c.id), values).one()
    return failures_where(db, order_failure.c.id == added)[0]


def renew(db: Connection, failure: OrderFailure, refusal: str) -> None:
    db.execute(update(order_failure).filter_by(id=failure.id), _cause(refusal, None))


def forget(db: Connection, failure_ids: Collection[int]) -> None:
    db.execute(delete(order_failure).where(order_failure.c.id.in_(failure_ids)))


def recipients_of(db: Connection, client_id: int) -> list[User]:
    """The client's users or, if it has none, the main administrator."""
    return users_of_client(db, client_id) or [main_administrator(db)]


def notify_client(
    db: Connection, client_id: int, failed: Sequence[tuple[Order, OrderFailure]]
) -> None:
    facts = Facts(db)
    for reader in recipients_of(db, client_id):
        with written_for(reader.locale):
            lines = [
                f"{formats.day(failure.day)}, {title_of(order, facts)}: {failure.reason}"
                for order, failure in failed[:MOST_LISTED]
            ]
            if more := len(failed[MOST_LISTED:]):
                lines.append(counted("{n} more date failed.", "{n} more dates failed.", more))
            advice = _("An administrator can retry these dates under Data, Standing orders.")
            subject = _("A standing order could not be executed")
            body = "\n".join([*lines, "", advice])
            notify(db, reader, MessageType.STANDING_ORDER_FAILED, subject, body)


def title_of(order: Order, facts: Facts) -> str:
    """Such as "Purchase Apple (Savings USD)"."""
    terms, what = order.terms, order.transaction_type.label
    if isinstance(terms, SecurityTerms):
        what += f" {facts.security(terms.security_id).name}"
    return f"{what} ({facts.account(order.cash_account_id).name})"


def _cause(refusal: str | None, trace: str | None) -> dict[str, object]:
    return {
        "refusal": refusal and refusal[:REFUSAL_LENGTH],
        "trace": trace and trace[-TRACE_LENGTH:],
        "created_at": clock.now(),
    }
