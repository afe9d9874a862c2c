"""Settings: GT's global parameters, and those that only the desk has."""

from datetime import date, datetime

from sqlalchemy import Column, TypedColumns

from gtdesk.store.schema.base import Origin, instant, serial, table, text


class _Parameter(TypedColumns):
    name: Column[str] = text("property_name", 45, primary_key=True)
    number: Column[int | None] = Column("property_int")
    string: Column[str | None] = text("property_string", 100)
    day: Column[date | None] = Column("property_date")
    moment: Column[datetime | None] = instant("property_date_time")


parameter = table("globalparameters", _Parameter)


class _DeskSetting(TypedColumns):
    name: Column[str] = text("name", primary_key=True)
    json: Column[str] = text("json_value")


desk_setting = table("desk_setting", _DeskSetting, origin=Origin.OWN)


class _CsvMapping(TypedColumns):
    """What the headings and type words of one source's CSV files mean."""

    id = serial("id")
    name: Column[str] = text("name", 60, unique=True)
    kind: Column[str] = text("kind")
    signature: Column[str] = text("signature")
    headings: Column[str] = text("json_columns")
    words: Column[str] = text("json_words")


csv_mapping = table("desk_csv_mapping", _CsvMapping, origin=Origin.OWN)
