"""Changes of an ISIN, and spin-offs."""

from datetime import date

from sqlalchemy import Column, TypedColumns

from gtdesk.store.schema.base import reference, serial, table, text
from gtdesk.store.schema.market import security


class _SecurityAction(TypedColumns):
    id = serial("id_security_action")
    kind: Column[int] = Column("action_type", default=0)
    security_id: Column[int] = reference("id_security_old", security.c.id, cascade=True)
    new_security_id: Column[int | None] = reference("id_security_new", security.c.id)
    day: Column[date] = Column("action_date")
    note: Column[str | None] = text("note", 1024)
    # Of the split as which the connector lists a spin-off.
    listed_factor: Column[float | None] = Column("provider_split_factor")
    # How the source that is named here delivers the closes before a spin-off.
    basis: Column[int | None] = Column("history_basis")
    history_factor: Column[float | None]
    history_connector: Column[str | None] = text("history_connector", 35)
    history_symbol: Column[str | None] = text("history_url_extend", 254)
    is_applied: Column[bool] = Column("history_basis_applied", default=False)


security_action = table("security_action", _SecurityAction)
