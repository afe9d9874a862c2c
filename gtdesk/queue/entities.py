"""The kinds of object that a task can be about, and their names."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, Select, literal, select, union_all

from gtdesk.i18n import N_
from gtdesk.store.schema.accounts import portfolio
from gtdesk.store.schema.calendars import exchange, rule_set
from gtdesk.store.schema.fields import field, security_field
from gtdesk.store.schema.market import currency_pair, security
from gtdesk.store.schema.users import client, user

ENTITIES: list["Entity"] = []  # each adds itself, so that a task's module may declare one too


@dataclass(frozen=True, eq=False)
class Entity:
    """`name` is GT's, as the task table holds it. `listing` selects each object's id and name."""

    name: str
    title: str
    listing: Select[int, str]

    def __post_init__(self) -> None:
        ENTITIES.append(self)

    def names(self, db: Connection, ids: Collection[int] | None = None) -> dict[int, str]:
        """Names by id, in alphabetical order."""
        id_column, name_column = self.listing.selected_columns
        query = self.listing if ids is None else self.listing.where(id_column.in_(ids))
        return dict(db.execute(query.order_by(name_column)).all())


CLIENT = Entity("Tenant", N_("Client"), select(client.c.id, client.c.name))
PORTFOLIO = Entity(
    "Portfolio",
    N_("Portfolio"),
    select(portfolio.c.id, client.c.name + " / " + portfolio.c.name).join_from(portfolio, client),
)
SECURITY = Entity("Security", N_("Security"), select(security.c.id, security.c.name))
CURRENCY_PAIR = Entity(
    "Currencypair",
    N_("Currency pair"),
    select(currency_pair.c.id, currency_pair.c.from_currency + "/" + currency_pair.c.to_currency),
)
EXCHANGE = Entity("Stockexchange", N_("Stock exchange"), select(exchange.c.id, exchange.c.name))
RULE_SET = Entity(
    "TradingCalendarRuleSet", N_("Calendar rule set"), select(rule_set.c.id, rule_set.c.name)
)
FIELD = Entity(
    "UDFMetadataSecurity",
    N_("Field"),
    select(field.c.id, field.c.name + " (" + user.c.nickname + ")")
    .select_from(field.join(security_field).join(user))
    .where(field.c.general_kind.is_(None)),
)


def fixed_listing(names: Mapping[int, str]) -> Select[int, str]:
    """The `listing` of objects that are not in the store."""
    rows = (select(literal(id_).label("id"), literal(names[id_]).label("name")) for id_ in names)
    table = union_all(*rows).subquery()
    return select(table.c.id, table.c.name)


SYNC_MODE = Entity("SyncMode", N_("Sync mode"), fixed_listing({0: "Incremental", 1: "Full"}))


def entity_named(name: str | None) -> Entity | None:
    """Case does not count: GT writes both `Tenant` and `tenant`."""
    wanted = (name or "").lower()
    return next((entity for entity in ENTITIES if entity.name.lower() == wanted), None)
