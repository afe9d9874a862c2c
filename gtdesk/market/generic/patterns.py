"""A definition's regular expressions. They come from a file, so each use has a time limit."""

from collections.abc import Iterator
from contextlib import contextmanager

import regex

from gtdesk.errors import DeskError
from gtdesk.i18n import _

MOST_SECONDS = 2.0


def search(pattern: str, text: str, *, across_lines: bool = False) -> regex.Match[str] | None:
    with _in_time(pattern):
        flags = regex.DOTALL if across_lines else 0
        return regex.search(pattern, text, flags, timeout=MOST_SECONDS)


def matches(pattern: str, text: str) -> bool:
    with _in_time(pattern):
        return regex.fullmatch(pattern, text, timeout=MOST_SECONDS) is not None


def remove(pattern: str, text: str) -> str:
    with _in_time(pattern):
        return regex.sub(pattern, "", text, timeout=MOST_SECONDS)


def split(pattern: str, text: str) -> list[str]:
    with _in_time(pattern):
        return regex.split(pattern, text, timeout=MOST_SECONDS)


@contextmanager
def _in_time(pattern: str) -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        sentence = _("The regular expression “{pattern}” takes too long. Simplify it.")
        raise DeskError(sentence.format(pattern=pattern)) from None
