"""What sources have delivered and did not fit, with the answers that people gave."""

from datetime import date

from sqlalchemy import BigInteger, Column, TypedColumns

from gtdesk.store.schema.base import Origin, reference, table
from gtdesk.store.schema.market import instrument, security


class _HeldClose(TypedColumns):
    """A day's prices as they were delivered."""

    instrument_id: Column[int] = reference(
        "id_securitycurrency", instrument.c.id, cascade=True, primary_key=True
    )
    day: Column[date] = Column("date", primary_key=True)
    close: Column[float]
    open: Column[float | None]
    high: Column[float | None]
    low: Column[float | None]
    volume: Column[int | None] = Column(BigInteger)
    source: Column[int] = Column("create_type")
    held_on: Column[date]
    doubt: Column[int]
    lacked_factor: Column[float]  # of the splits for which the whole delivery was not adjusted
    factor: Column[float]  # by which rescaling divides it further
    answer: Column[int | None]


held_close = table("desk_held_close", _HeldClose, origin=Origin.DERIVED)


class _HeldSplit(TypedColumns):
    security_id: Column[int] = reference(
        "id_securitycurrency", security.c.id, cascade=True, primary_key=True
    )
    day: Column[date] = Column("split_date", primary_key=True)
    old_units: Column[int] = Column("from_factor")
    new_units: Column[int] = Column("to_factor")
    held_on: Column[date]
    doubt: Column[int]
    affects_past: Column[bool]  # the earlier closes may be adjusted for it
    answer: Column[int | None]


held_split = table("desk_held_split", _HeldSplit, origin=Origin.DERIVED)
