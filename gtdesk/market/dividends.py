"""What a security distributes. A client's booking of it is the ledger's matter."""

import math
from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.market.codes import Source
from gtdesk.market.currencies import known_currency
from gtdesk.market.splits import factor_since, splits_of
from gtdesk.store.records import records
from gtdesk.store.schema.market import dividend


class Distribution(NamedTuple):
    ex_day: date
    pay_day: date | None
    amount: float  # per unit of the ex-day
    currency: str


class StoredDividend(NamedTuple):
    id: int
    paid: Distribution
    source: Source


def dividends_of(db: Connection, security_id: int) -> list[StoredDividend]:
    theirs = select(*dividend.c[("id", "source", *Distribution._fields)])
    return [
        StoredDividend(id=row.pop("id"), source=Source(row.pop("source")), paid=Distribution(**row))
        for row in records(db, theirs.filter_by(security_id=security_id))
    ]


def save_dividend(
    db: Connection,
    security_id: int,
    paid: Distribution,
    dividend_id: int | None = None,
    source: Source = Source.USER,
) -> None:
    """Add a dividend, or replace the one with `dividend_id`."""
    if not 0 < paid.amount < math.inf:
        raise DeskError(_("The amount must be greater than zero."))
    if paid.pay_day is not None and paid.pay_day < paid.ex_day:
        raise DeskError(_("A dividend cannot be paid before its ex-date."))
    former = db.scalar(select(dividend.c.currency).filter_by(id=dividend_id))
    values = paid._asdict() | {
        "security_id": security_id,
        "currency": known_currency(paid.currency, former),
        "adjusted_amount": paid.amount / factor_since(splits_of(db, security_id), paid.ex_day),
        "source": int(source),
    }
    twin = select(dividend.c.id).filter_by(
        security_id=security_id, ex_day=paid.ex_day, amount=paid.amount
    )
    if db.scalar(twin.where(dividend.c.id.is_distinct_from(dividend_id))) is not None:
        raise DeskError(_("This dividend is already recorded."))
    if dividend_id is None:
        db.execute(insert(dividend).values(values))
    elif not db.execute(update(dividend).filter_by(id=dividend_id).values(values)).rowcount:
        raise DeskError(_("This dividend no longer exists."))


def delete_dividends(db: Connection, dividend_ids: Collection[int]) -> None:
    db.execute(delete(dividend).where(dividend.c.id.in_(dividend_ids)))
