"""Reads a model's answer, and checks it against the page that it names."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from gtdesk.fields import filters, numbers
from gtdesk.fields.codes import DataType
from gtdesk.fields.page_text import collapsed
from gtdesk.fields.pages import WebPage
from gtdesk.fields.scope import SecurityFacts
from gtdesk.fields.value_types import ValueType
from gtdesk.i18n import _
from gtdesk.web_guard import PageRefused

EXCERPT_LENGTH = 500
SHORTEST_NAME = 3
_DATE_FORMATS = ("%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y")


@dataclass(frozen=True)
class Answer:
    value: str
    source_url: str
    excerpt: str
    as_of: date | None


def json_object(text: str) -> dict[str, Any]:
    """The object in a model's text, even amid prose or a code fence. Numbers stay text."""
    text = text.rpartition("</think>")[2]
    try:
        found, _end = json.JSONDecoder(parse_float=str, parse_int=str).raw_decode(
            text, text.index("{")
        )
    except (ValueError, RecursionError):
        return {}
    return dict(found)


def parse(text: str) -> Answer | None:
    """None if the model found nothing, or its text is no answer."""
    given = {
        name: each.strip() for name, each in json_object(text).items() if isinstance(each, str)
    }
    if not given.get("value"):
        return None
    try:
        as_of = date.fromisoformat(given.get("asOfDate", ""))
    except ValueError:
        as_of = None
    excerpt = collapsed(given.get("excerpt", ""))
    return Answer(given["value"], given.get("sourceUrl", ""), excerpt, as_of)


def verified(
    answer: Answer, security: SecurityFacts, wanted: ValueType, fetch: Callable[[str], WebPage]
) -> Answer:
    """The answer, if its page makes it plausible. Raises `PageRefused` with the reason if not."""
    is_url = wanted.data_type is DataType.URL
    value = _valid(answer.value if is_url else _number(answer.value), wanted)
    if not 0 < len(answer.excerpt) <= EXCERPT_LENGTH:
        raise PageRefused(_("The excerpt is missing or too long."))
    source = fetch(answer.source_url)
    if not _is_about(source.text, security):
        raise PageRefused(_("The source does not name the security."))
    if answer.excerpt not in source.text:
        raise PageRefused(_("The excerpt is not on the source page."))
    if is_url:
        target = source if value == answer.source_url else fetch(value)
        if not _is_about(target.text, security):
            raise PageRefused(_("The proposed page does not name the security."))
        value = _valid(target.url, wanted)
    elif not _is_quoted(Decimal(value), answer.excerpt, source.text):
        raise PageRefused(_("The value is not in the excerpt."))
    as_of = answer.as_of if answer.as_of and _shows(source.text, answer.as_of) else None
    return Answer(value, source.url, answer.excerpt, as_of)


def _number(text: str) -> str:
    number = numbers.parse(text.removesuffix("%"))
    return "" if number is None else f"{number:f}"


def _valid(text: str, wanted: ValueType) -> str:
    if (value := wanted.valid(text)) is None:
        raise PageRefused(_("The value does not fit the field."))
    return value


def _is_about(text: str, security: SecurityFacts) -> bool:
    if security.isin:
        return security.isin in text
    name = filters.legal(security.name)
    if not security.ticker or len(name) < SHORTEST_NAME:
        return False
    has_ticker = re.search(rf"(?<!\w){re.escape(security.ticker)}(?!\w)", text)
    return has_ticker is not None and name.casefold() in text.casefold()


def _is_quoted(number: Decimal, excerpt: str, text: str) -> bool:
    """Whether the number stands in the page at the place of the excerpt.

    Numbers are read from the page, since an excerpt may begin or end in the middle of one.
    """
    for value, start, end in numbers.tokens(text):
        around = text[max(end - len(excerpt), 0) : start + len(excerpt)]
        if value == number and excerpt in around:
            return True
    return False


def _shows(text: str, day: date) -> bool:
    return any(day.strftime(form) in text for form in _DATE_FORMATS)
