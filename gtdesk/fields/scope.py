"""The securities that a field applies to, with the facts that rules and models may see."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from sqlalchemy import Connection, Select, select, union

from gtdesk.fields.definitions import Definition
from gtdesk.market.codes import Category, InstrumentKind
from gtdesk.store.records import records
from gtdesk.store.schema.accounts import watchlist, watchlist_member
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.calendars import exchange
from gtdesk.store.schema.market import asset_class, security
from gtdesk.store.schema.users import user
from gtdesk.users.administrators import SYSTEM_USER_ID


@dataclass(frozen=True)
class SecurityFacts:
    category: Category
    kind: InstrumentKind
    id: int
    name: str
    isin: str | None
    ticker: str | None
    currency: str
    mic: str | None
    active_until: date
    is_private: bool


_SECURITIES: Select[*tuple[Any, ...]] = (
    select(
        asset_class.c.category,
        asset_class.c.instrument_kind.label("kind"),
        security.c.id,
        security.c.name,
        security.c.isin,
        security.c.ticker,
        security.c.currency,
        exchange.c.mic,
        security.c.active_until,
        security.c.private_client_id.is_not(None).label("is_private"),
    )
    .join_from(security, exchange)
    .join_from(security, asset_class)
    .order_by(security.c.id)
)


def securities(db: Connection, field: Definition) -> list[SecurityFacts]:
    """By id: those that the owner's client watches or has traded; for a general field, all."""
    query = _SECURITIES.where(
        asset_class.c.category.in_(field.categories), asset_class.c.instrument_kind.in_(field.kinds)
    )
    if field.owner_id != SYSTEM_USER_ID:
        home = select(user.c.client_id).filter_by(id=field.owner_id).scalar_subquery()
        watched = (
            select(watchlist_member.c.instrument_id)
            .join(watchlist)
            .where(watchlist.c.client_id == home)
        )
        traded = select(transaction.c.security_id).where(transaction.c.client_id == home)
        query = query.where(security.c.id.in_(union(watched, traded)))
    return [
        SecurityFacts(
            category=Category(row.pop("category")), kind=InstrumentKind(row.pop("kind")), **row
        )
        for row in records(db, query)
    ]
