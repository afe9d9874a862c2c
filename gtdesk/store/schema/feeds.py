"""What the connectors keep beside the prices."""

from datetime import date, datetime

from sqlalchemy import BigInteger, Column, TypedColumns, UniqueConstraint

from gtdesk.store.schema.base import Origin, instant, reference, serial, table, text
from gtdesk.store.schema.market import instrument, security


class _EcbRate(TypedColumns):
    """Units of a currency for one euro."""

    day: Column[date] = Column("date", primary_key=True)
    currency: Column[str] = text("currency", 3, primary_key=True)
    rate: Column[float]


ecb_rate = table("ecb_exchange_rates", _EcbRate)


class _ArchivedPrice(TypedColumns):
    """Prices of a former connector, adjusted for the splits up to `archived_on`."""

    id = serial("id_historyquote_legacy")
    instrument_id: Column[int] = reference("id_securitycurrency", instrument.c.id, cascade=True)
    archived_on: Column[date] = Column("transfer_date")
    day: Column[date] = Column("date")
    close: Column[float]
    open: Column[float | None]
    high: Column[float | None]
    low: Column[float | None]
    volume: Column[int | None] = Column(BigInteger)
    source: Column[int | None] = Column("create_type")


archived_price = table(
    "historyquote_legacy", _ArchivedPrice, UniqueConstraint("instrument_id", "day"), reuses_ids=True
)


class _Bankruptcy(TypedColumns):
    id = serial("id_bankrupt_security")
    security_id: Column[int] = reference(
        "id_securitycurrency", security.c.id, cascade=True, unique=True
    )


bankruptcy = table("bankrupt_security", _Bankruptcy)


class _ReflectedSplit(TypedColumns):
    """A split for which a security's stored closes are adjusted."""

    security_id: Column[int] = reference(
        "id_securitycurrency", security.c.id, cascade=True, primary_key=True
    )
    day: Column[date] = Column("split_date", primary_key=True)
    old_units: Column[int] = Column("from_factor")
    new_units: Column[int] = Column("to_factor")
    by_desk: Column[bool]  # their source had not adjusted them


reflected_split = table("desk_reflected_split", _ReflectedSplit, origin=Origin.DERIVED)


class _FeedFailure(TypedColumns):
    """Why the latest download failed. A success deletes the row."""

    instrument_id: Column[int] = reference(
        "id_securitycurrency", instrument.c.id, cascade=True, primary_key=True
    )
    feed: Column[int] = Column("feed", primary_key=True, autoincrement=False)
    failed_at: Column[datetime] = instant("failed_at")
    cause: Column[str] = text("cause")


feed_failure = table("desk_feed_failure", _FeedFailure, origin=Origin.DERIVED)


class _HistoryUpdate(TypedColumns):
    """The last day for which the connector has answered, with a close or without."""

    instrument_id: Column[int] = reference(
        "id_securitycurrency", instrument.c.id, cascade=True, primary_key=True
    )
    last_day: Column[date]


history_update = table("desk_history_update", _HistoryUpdate, origin=Origin.DERIVED)


class _FormerSource(TypedColumns):
    """A feed has had another connector or symbol."""

    instrument_id: Column[int] = reference(
        "id_securitycurrency", instrument.c.id, cascade=True, primary_key=True
    )
    feed: Column[int] = Column("feed", primary_key=True, autoincrement=False)
    has_data: Column[bool]  # what that delivered is still stored
    dropped_on: Column[date | None]  # closes that were archived until then never come back


former_source = table("desk_former_source", _FormerSource, origin=Origin.DERIVED)
