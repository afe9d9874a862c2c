"""User-defined fields of securities, their values, and where each value came from."""

from datetime import date, datetime

from sqlalchemy import BigInteger, Column, TypedColumns

from gtdesk.store.schema.base import instant, reference, serial, table, text
from gtdesk.store.schema.market import security
from gtdesk.store.schema.users import user

OF_SECURITY = "Security"


class _Field(TypedColumns):
    id = serial("id_udf_metadata")
    owner_id: Column[int | None] = reference("id_user", user.c.id, cascade=True)
    general_kind: Column[int | None] = Column("udf_special_type")
    name: Column[str] = text("description", 24)
    help: Column[str | None] = text("description_help", 80)
    data_type: Column[int] = Column("udf_data_type")
    size: Column[str | None] = text("field_size", 20)
    position: Column[int] = Column("ui_order", default=0)


field = table("udf_metadata", _Field)


class _SecurityField(TypedColumns):
    id: Column[int] = reference("id_udf_metadata", field.c.id, cascade=True, primary_key=True)
    category_bits: Column[int] = Column("category_types", BigInteger)
    kind_bits: Column[int] = Column("spec_invest_instruments", BigInteger)
    source: Column[int] = Column("fill_source", default=0)
    rule: Column[str | None] = text("fill_rule", 1000)
    rule_version: Column[int] = Column("fill_rule_version", default=0)
    period_months: Column[int | None] = Column("fill_period")


security_field = table("udf_metadata_security", _SecurityField)


class _FieldValues(TypedColumns):
    """One user's values for one object: a JSON object with a key `f<id>` for each field."""

    entity: Column[str] = text("entity", 20, primary_key=True)
    entity_id: Column[int] = Column("id_entity", primary_key=True, autoincrement=False)
    owner_id: Column[int] = reference("id_user", user.c.id, cascade=True, primary_key=True)
    json: Column[str] = text("json_values")


field_values = table("udf_data", _FieldValues)


class _Fill(TypedColumns):
    """What a fill source last said about one field of one security."""

    field_id: Column[int] = reference(
        "id_udf_metadata", security_field.c.id, cascade=True, primary_key=True
    )
    security_id: Column[int] = reference("id_entity", security.c.id, cascade=True, primary_key=True)
    source: Column[int] = Column("fill_source")
    state: Column[int] = Column("fill_state")
    rule_version: Column[int]
    checked_at: Column[datetime] = instant("checked_time")
    value: Column[str | None] = text("filled_value")
    source_url: Column[str | None] = text("source_url", 2048)
    excerpt: Column[str | None] = text("evidence", 500)
    as_of: Column[date | None] = Column("as_of_date")
    note: Column[str | None] = text("verify_note", 100)


fill = table("udf_data_fill", _Fill)
