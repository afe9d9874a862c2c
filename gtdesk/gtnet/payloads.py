"""The payloads about prices, and the rules by which a peer's figures are believed."""

import math
from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from typing import Annotated, Any, Generic, NamedTuple, Self, TypeVar

from pydantic import AfterValidator, Field, PlainSerializer

from gtdesk.gtnet.parameters import in_utc
from gtdesk.gtnet.wire import WireModel
from gtdesk.market.prices import Close, Quote

CLOCK_SKEW = timedelta(minutes=5)

Moment = Annotated[
    datetime, AfterValidator(in_utc), PlainSerializer(lambda at: f"{at:%Y-%m-%dT%H:%M:%SZ}")
]
Failures = Annotated[int, Field(ge=0, le=32767)]


class InstrumentKey(NamedTuple):
    """How peers name a security (ISIN and currency) or a currency pair."""

    isin: str | None
    currency: str
    to_currency: str | None


class InstrumentItem(WireModel):
    isin: str | None = None
    currency: str = ""
    to_currency: Annotated[str | None, Field(alias="toCurrency")] = None

    @classmethod
    def about(cls, key: InstrumentKey, **fields: Any) -> Self:
        return cls(**key._asdict(), **fields)

    @property
    def key(self) -> InstrumentKey:
        return InstrumentKey(self.isin, self.currency, None if self.isin else self.to_currency)


class QuoteItem(InstrumentItem):
    at: Annotated[Moment | None, Field(alias="timestamp")] = None
    open: float | None = None
    high: float | None = None
    low: float | None = None
    last: float | None = None
    volume: int | float | None = None

    def as_quote(self, now: datetime) -> Quote | None:
        """The item as a quote, or None if it has no valid price or lies in the future."""
        if (price := _price(self.last)) is None or self.at is None or self.at > now + CLOCK_SKEW:
            return None
        day = (_price(self.open), _price(self.high), _price(self.low), _volume(self.volume))
        return Quote(price, self.at, None, *day)

    def is_newer(self, than: datetime | None, earliest: datetime | None = None) -> bool:
        """Compare by whole seconds, since the protocol carries no fractions."""
        if self.at is None or (earliest and self.at < earliest):
            return False
        return than is None or self.at.replace(microsecond=0) > than


class Record(WireModel):
    day: Annotated[date | None, Field(alias="date")] = None
    open: float | None = None
    high: float | None = None
    low: float | None = None
    close: float | None = None
    volume: int | float | None = None


class HistoryItem(InstrumentItem):
    first_day: Annotated[date | None, Field(alias="fromDate")] = None
    last_day: Annotated[date | None, Field(alias="toDate")] = None
    records: list[Record] | None = None
    wants_push: Annotated[bool | None, Field(alias="wantsToReceive")] = None
    wants_from: Annotated[date | None, Field(alias="wantsDataFromDate")] = None

    @classmethod
    def holding(cls, key: InstrumentKey, closes: list[Close]) -> Self:
        records = [Record(**close._asdict()) for close in closes]
        return cls.about(key, first_day=closes[0].day, last_day=closes[-1].day, records=records)

    def closes(self, first: date, last: date) -> list[Close]:
        """Those within the range, oldest first, up to the first day whose close is no price."""
        by_day = {record.day: record for record in self.records or () if record.day}
        closes = []
        for day in sorted(day for day in by_day if first <= day <= last):
            record = by_day[day]
            if (close := _price(record.close)) is None:
                break
            rest = (_price(record.open), _price(record.high), _price(record.low))
            closes.append(Close(day, close, *rest, _volume(record.volume)))
        return closes


class CoverageItem(InstrumentItem):
    is_available: Annotated[bool, Field(alias="available")] = False
    first_day: Annotated[date | None, Field(alias="minDate")] = None
    last_day: Annotated[date | None, Field(alias="maxDate")] = None
    closes: Annotated[int, Field(alias="recordCount")] = 0


Listed = TypeVar("Listed", bound=InstrumentItem)


class InstrumentLists(WireModel, Generic[Listed]):
    securities: Sequence[Listed] = ()
    pairs: Annotated[Sequence[Listed], Field(alias="currencypairs")] = ()
    accepted: Annotated[int | None, Field(alias="acceptedCount")] = None
    earliest: Annotated[Moment | None, Field(alias="minAcceptableTimestamp")] = None

    @classmethod
    def of(cls, items: Iterable[Listed], **fields: Any) -> Self:
        listed = list(items)
        securities = [item for item in listed if item.isin]
        return cls(securities=securities, pairs=[i for i in listed if not i.isin], **fields)

    @property
    def items(self) -> list[Listed]:
        return [*self.securities, *self.pairs]


Quotes = InstrumentLists[QuoteItem]
Histories = InstrumentLists[HistoryItem]
Coverages = InstrumentLists[CoverageItem]


class OfferItem(InstrumentItem):
    sends_quotes: Annotated[bool, Field(alias="lastpriceSend")] = False
    sends_history: Annotated[bool, Field(alias="historicalSend")] = False
    quote_failures: Annotated[Failures | None, Field(alias="retryIntraLoad")] = None
    quoted_at: Annotated[Moment | None, Field(alias="sTimestamp")] = None
    history_failures: Annotated[Failures | None, Field(alias="retryHistoryLoad")] = None
    first_day: Annotated[date | None, Field(alias="historyMinDate")] = None
    last_day: Annotated[date | None, Field(alias="historyMaxDate")] = None
    ohl_percent: Annotated[float | None, Field(alias="ohlPercentage", allow_inf_nan=False)] = None


class Offers(WireModel):
    since: Annotated[Moment | None, Field(alias="sinceTimestamp")] = None
    items: Sequence[OfferItem] = ()


class DataRequest(WireModel):
    kinds: Annotated[Sequence[Any], Field(alias="entityKinds")] = ()


def _price(value: float | None) -> float | None:
    return value if value is not None and 0 < value < math.inf else None


def _volume(value: float | None) -> int | None:
    return int(value) if value is not None and 0 < value < 2**63 else None
