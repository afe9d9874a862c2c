"""Translation through gettext, so that workers and messages need no Qt.

Mark whole sentences with named placeholders: `_("No client {id}.").format(id=7)`.
"""

import gettext
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date, datetime
from functools import cache, lru_cache
from typing import NamedTuple, TypeGuard

from gtdesk.paths import RESOURCES

LANGUAGES = {"en": "English", "de": "Deutsch"}

_PLACEHOLDER = re.compile(r"\{(\w+)[^}]*\}")
_DAY = re.compile(r"\b(\d{4}[-./]\d\d[-./]\d\d|\d\d[-./]\d\d[-./]\d{4})\b")


class RegionalFormat(NamedTuple):
    """How a locale writes numbers and days."""

    decimal_mark: str
    group_mark: str
    day_pattern: str = "%Y-%m-%d"


_USUAL_FORMATS = {"en": RegionalFormat(".", ","), "de": RegionalFormat(",", ".")}

_process_language = "en"
_process_format: RegionalFormat | None = None
_reader_language: ContextVar[str | None] = ContextVar("reader_language", default=None)


def language() -> str:
    return _reader_language.get() or _process_language


def regional_format() -> RegionalFormat:
    """The user's, if known. A reader of another language gets the one that is usual in it."""
    own = _process_format if language() == _process_language else None
    return own or _USUAL_FORMATS[language()]


def set_language(locale: str, regional: RegionalFormat | None = None) -> None:
    """Choose this process's language by a code or locale such as `de` or `de-CH`."""
    global _process_language, _process_format
    _process_language, _process_format = _supported(locale), regional


@contextmanager
def written_for(locale: str) -> Iterator[None]:
    """Translate for another reader, such as the recipient of a message."""
    token = _reader_language.set(_supported(locale))
    try:
        yield
    finally:
        _reader_language.reset(token)


class _Sentence(str):
    """A text with placeholders, in which a day is written as the reader does."""

    def format(self, *unnamed: object, **named: object) -> str:
        days = {key: local_day(value) for key, value in named.items() if _is_day(value)}
        return super().format(*unnamed, **named | days)


def _(text: str) -> str:
    translated = _catalogue(language()).gettext(text) if text else text
    return _Sentence(translated) if "{" in translated else translated


def ngettext(singular: str, plural: str, count: int) -> str:
    return _Sentence(_catalogue(language()).ngettext(singular, plural, count))


def N_(text: str) -> str:
    """Mark a constant for translation; `_` translates it when it is shown."""
    return text


def counted(singular: str, plural: str, count: int) -> str:
    """Translate a phrase with `{n}` in it: "1 client", "5,902 days"."""
    return ngettext(singular, plural, count).format(n=grouped(count))


def grouped(count: int) -> str:
    return localised(f"{count:,}")


def localised(english_number: str) -> str:
    """1,234.5 as the reader writes it."""
    marks = regional_format()
    return english_number.translate({ord("."): marks.decimal_mark, ord(","): marks.group_mark})


def local_day(day: date) -> str:
    # Not every system's `strftime` gives an early year its four digits.
    return day.strftime(regional_format().day_pattern.replace("%Y", f"{day.year:04}"))


@lru_cache(maxsize=4096)
def untranslated(text: str) -> str:
    """A key for a stored message that is the same in every language. It is not meant to be shown.

    Each translation in `text` is turned back into its source, and numbers and days are made alike.
    """
    for longest_part, translation, source in _translations():
        if longest_part in text:
            text = _turned_back(text, translation, source)
    text = _DAY.sub(lambda day: "-".join(sorted(re.split("[-./]", day[0]))), text)
    return re.sub(r"(?<=\d)[,'’\xa0\u202f](?=\d)", ".", text).casefold()


def _turned_back(text: str, translation: str, source: str) -> str:
    parts = _PLACEHOLDER.split(translation)
    pattern = "(.+?)".join(map(re.escape, parts[::2])) + ("" if parts[-1] else "$")

    def filled_in(found: re.Match[str]) -> str:
        values = dict(zip(parts[1::2], found.groups(), strict=True))
        return _PLACEHOLDER.sub(lambda placeholder: values.get(placeholder[1], ""), source)

    return re.sub(pattern, filled_in, text)


@cache
def _translations() -> list[tuple[str, str, str]]:
    """Each translation's longest fixed part, the translation and its source; the wordiest first."""
    pairs: list[tuple[str, str]] = []
    for compiled in sorted((RESOURCES / "translations").glob("*.mo")):
        data = compiled.read_bytes()  # gettext cannot list it, and drops the sources of plurals
        count, *tables = struct.unpack_from("<3I", data, 8)
        entries = (struct.iter_unpack("<2I", data[at : at + 8 * count]) for at in tables)
        for entry in zip(*entries, strict=True):
            sources, forms = (data[at : at + size].decode().split("\0") for size, at in entry)
            pairs += [pair for pair in zip(forms, sources, strict=False) if pair[0] != pair[1]]
    pairs.sort(key=lambda pair: -len(_PLACEHOLDER.sub("", pair[0])))
    return [(max(_PLACEHOLDER.split(pair[0])[::2], key=len), *pair) for pair in pairs]


def _is_day(value: object) -> TypeGuard[date]:
    return isinstance(value, date) and not isinstance(value, datetime)


def _supported(locale: str) -> str:
    code = locale[:2].lower()
    return code if code in LANGUAGES else "en"


@cache
def _catalogue(code: str) -> gettext.NullTranslations:
    compiled = RESOURCES / "translations" / f"{code}.mo"
    if not compiled.exists():  # English is the source language
        return gettext.NullTranslations()
    with compiled.open("rb") as file:
        return gettext.GNUTranslations(file)
