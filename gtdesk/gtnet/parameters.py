"""The values in a message's parameters, which are all text."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime

from gtdesk.gtnet.codes import PRICE_KINDS, ExchangeKind, MessageParameter

Parameters = Mapping[str, str]

YEARS = range(1900, 9000)  # beyond them, sums of dates could overflow


def in_utc(moment: datetime) -> datetime:
    """A time without a zone is UTC. Raises `ValueError` for an absurd one."""
    if moment.year not in YEARS:
        raise ValueError("the year is out of range")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def of_window(starts_at: datetime, ends_at: datetime) -> Parameters:
    return {
        MessageParameter.STARTS_AT: _spelled(starts_at),
        MessageParameter.ENDS_AT: _spelled(ends_at),
    }


def window(parameters: Parameters) -> tuple[datetime, datetime] | None:
    starts_at = _moment(parameters.get(MessageParameter.STARTS_AT, ""))
    ends_at = _moment(parameters.get(MessageParameter.ENDS_AT, ""))
    return (starts_at, ends_at) if starts_at and ends_at and starts_at < ends_at else None


def of_closing_day(day: date) -> Parameters:
    return {MessageParameter.CLOSES_ON: day.isoformat()}


def closing_day(parameters: Parameters) -> date | None:
    moment = _moment(parameters.get(MessageParameter.CLOSES_ON, "")[:10])
    return moment.date() if moment else None


def of_kinds(kinds: Iterable[ExchangeKind]) -> Parameters:
    return {MessageParameter.KINDS: ",".join(kind.name for kind in kinds)}


def kinds(parameters: Parameters) -> list[ExchangeKind]:
    """The kinds of data that the parameters name. As in GT, naming none means all."""
    listed = parameters.get(MessageParameter.KINDS, "").strip()
    return kinds_named(listed.split(",")) if listed else list(PRICE_KINDS)


def kinds_named(names: Iterable[object]) -> list[ExchangeKind]:
    """GT writes a kind as its name, its number, or an object with its name."""
    spelled = {str(each.get("name") if isinstance(each, dict) else each).strip() for each in names}
    return [kind for kind in PRICE_KINDS if spelled & {kind.name, str(kind.value)}]


def _spelled(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")


def _moment(text: str) -> datetime | None:
    with suppress(ValueError):
        return in_utc(datetime.fromisoformat(text))
    return None
