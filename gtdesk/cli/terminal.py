"""Keeps text from steering the terminal. Names and traces are written by other people."""

import io
import re
from typing import TextIO

# Control characters but tab and line ends, and those that reorder the text around them.
_STEERING = re.compile(r"(?!\r\n)[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def visible(text: str) -> str:
    """With each such character spelled out, as in `\\x1b`."""
    return _STEERING.sub(lambda found: ascii(found[0])[1:-1], text)


class PlainOutput(io.TextIOBase):
    """Stands in for standard output or error. It has no `buffer` or `fileno` to get around it."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return self._stream.encoding

    def write(self, text: str) -> int:
        self._stream.write(visible(text))
        return len(text)

    def flush(self) -> None:
        self._stream.flush()

    def isatty(self) -> bool:
        return self._stream.isatty()
