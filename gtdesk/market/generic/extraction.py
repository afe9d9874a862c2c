"""Finds an endpoint's figures in a reply. What does not fit the definition raises `DeskError`."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from functools import lru_cache
from typing import Any

import jmespath
from jmespath.parser import ParsedResult

from gtdesk import clock
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.market.generic import patterns
from gtdesk.market.generic.definition import Endpoint, FieldSource

Row = dict[str, Any]  # by target, as the reply has it

_PLACE = re.compile("[0-9]{1,9}")
_PATTERN_PART = re.compile(r"'([^']*)'|([A-Za-z])\2*|.")
_DIRECTIVES = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d",
    "d": "%d", "EEE": "%a", "HH": "%H", "H": "%H", "mm": "%M", "ss": "%S", "SSS": "%f",
    "X": "%z", "XXX": "%z", "Z": "%z", "%": "%%",
}  # fmt: skip
_GROUPING = {"us": ",", "plain": ",", "swiss": "'’", "german": "."}


def rows_in(endpoint: Endpoint, text: str) -> list[Row]:
    return {"json": _json_rows, "csv": _csv_rows, "html": _html_rows}[endpoint.format](
        endpoint, text
    )


def figure(endpoint: Endpoint, row: Row, target: str) -> float | None:
    value = row.get(target)
    if isinstance(value, str):
        value = re.sub(rf"[\s{_GROUPING[endpoint.numbers]}]", "", value)
        value = value.replace(",", ".") if endpoint.numbers == "german" else value
    source = next((each for name, each in endpoint.fields.items() if name == target), FieldSource())
    with suppress(TypeError, ValueError, OverflowError):
        return float(value) / float(source.divisor or 1)  # type: ignore[arg-type]
    return None


def day_of(endpoint: Endpoint, row: Row) -> date | None:
    text = str(row.get("date")).strip()
    with suppress(ValueError, OverflowError, re.error):
        if endpoint.dates == "pattern":
            return datetime.strptime(text, _directives(endpoint.date_pattern)).date()  # noqa: DTZ007
        if per_second := {"seconds": 1, "milliseconds": 1000}.get(endpoint.dates):
            return clock.from_timestamp(float(text) / per_second).date()
        return date.fromisoformat(text[:10])
    return None


def written(endpoint: Endpoint, day: date, *, is_end: bool) -> str:
    """The day as a request to this endpoint names it."""
    from babel.dates import format_datetime

    moment = datetime.combine(day, time(23, 59, 59) if is_end else time(), UTC)
    match endpoint.dates:
        case "seconds":
            return str(int(moment.timestamp()))
        case "milliseconds":
            return str(int(moment.timestamp()) * 1000)
        case "pattern":
            try:
                return format_datetime(moment, endpoint.date_pattern, locale="en")
            except (LookupError, ValueError):
                raise _not_found(endpoint.date_pattern) from None
        case "iso with time":
            return f"{day}T23:59:59" if is_end else f"{day}T00:00"
    return day.isoformat()


def parsed_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise DeskError(_("The reply is not JSON.")) from None


def value_at(data: Any, path: str) -> Any:
    """A path is dotted, and a number in it indexes an array. None if it leads nowhere."""
    return _compiled(path).search(data)


@lru_cache(maxsize=256)
def _compiled(path: str) -> ParsedResult:
    """GT's path in JMESPath. Any character may be part of a key, and so may a number alone."""
    steps = ["@"]
    for step in filter(None, path.split(".")):
        key = json.dumps(step)
        steps.append(f"not_null({key}, [{int(step)}])" if _PLACE.fullmatch(step) else key)
    return jmespath.compile(".".join(steps))


def _json_rows(endpoint: Endpoint, text: str) -> list[Row]:
    reply = parsed_json(text)
    if endpoint.status_path:
        status = value_at(reply, endpoint.status_path)
        status = status if isinstance(status, str) else json.dumps(status)
        if status != endpoint.status_ok:
            raise DeskError(_("The reply has the status {status}.").format(status=status[:80]))
    data = value_at(reply, endpoint.data_path)
    paths: dict[str, str] = {target: source.at for target, source in endpoint.fields.items()}
    if endpoint.structure == "parallel arrays":
        columns = {target: value_at(data, path) for target, path in paths.items()}
        main = "close" if "close" in paths else "last"
        count = len(_array(columns[main], f"{endpoint.data_path}.{paths[main]}"))
        return [{name: _item(each, at) for name, each in columns.items()} for at in range(count)]
    items = [data] if endpoint.structure == "object" else _array(data, endpoint.data_path)
    if endpoint.structure == "rows":
        names = _array(value_at(reply, endpoint.names_path), endpoint.names_path)
        paths = {target: str(names.index(at)) for target, at in paths.items() if at in names}
    return [{target: value_at(item, path) for target, path in paths.items()} for item in items]


def _csv_rows(endpoint: Endpoint, text: str) -> list[Row]:
    delimiter = endpoint.delimiter.replace("\\t", "\t") or ","
    lines = filter(str.strip, text.splitlines()[endpoint.header_lines :])
    return [_columns(endpoint, line.replace('"', "").split(delimiter)) for line in lines]


def _html_rows(endpoint: Endpoint, text: str) -> list[Row]:
    from bs4 import BeautifulSoup
    from soupsieve import SelectorSyntaxError

    page = BeautifulSoup(text, "html.parser")

    def text_at(selector: str) -> str | None:
        try:
            found = page.select_one(selector)
        except (SelectorSyntaxError, NotImplementedError):
            raise _not_found(selector) from None
        if found is None:
            return None
        return patterns.remove(endpoint.remove, " ".join(found.get_text().split())).strip()

    if endpoint.extraction == "selectors":
        return [{target: text_at(source.at) for target, source in endpoint.fields.items()}]
    if (content := text_at(endpoint.selector)) is None:
        raise _not_found(endpoint.selector)
    if endpoint.extraction == "split":
        return [_columns(endpoint, patterns.split(endpoint.split_at, content))]
    if not (match := patterns.search(endpoint.pattern, content)):
        raise _not_found(endpoint.pattern)
    groups = [match[0], *match.groups()]
    return [{target: _item(groups, source.at) for target, source in endpoint.fields.items()}]


def _columns(endpoint: Endpoint, cells: Sequence[str]) -> Row:
    return {target: _item(cells, source.column) for target, source in endpoint.fields.items()}


def _item(items: Any, place: object) -> Any:
    is_place = isinstance(items, list) and _PLACE.fullmatch(str(place))
    return items[at] if is_place and (at := int(str(place))) < len(items) else None


def _array(value: Any, path: str) -> list[Any]:
    if not isinstance(value, list):
        raise _not_found(path)
    return value


def _directives(java_pattern: str) -> str:
    return _PATTERN_PART.sub(
        lambda part: part[1] or _DIRECTIVES.get(part[0], part[0]), java_pattern
    )


def _not_found(place: str) -> DeskError:
    return DeskError(_("“{place}” finds nothing in the reply.").format(place=place))
