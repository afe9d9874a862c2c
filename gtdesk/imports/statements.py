"""Splits SQL text into statements.

Exports and dumps both escape line breaks inside values. So a semicolon at the end of a line ends
a statement whatever the quoting, which differs between the two.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gtdesk.i18n import _
from gtdesk.imports.refusal import UnusableFile, excerpt, unusable_at
from gtdesk.imports.source import Read

LONGEST_STATEMENT = 64 * 2**20
BLOCK = 2**20

# *+ keeps the memory flat. Debian 12's Python 3.11.2 gets it right only after an atomic group.
_GAP = re.compile(r"(?>[\s\ufeff]++|(?:--|#)[^\n]*+\n|/\*[^\n;]*\*/[ \t]*+\n)*+")
_OPENING = re.compile(
    r"--|#|/\*|(?:INSERT|REPLACE|CREATE|DROP|ALTER|SET|USE|LOCK|UNLOCK|START|BEGIN|COMMIT|DELIMITER"
    r"|CHANGE|STOP|FLUSH|TRUNCATE|DELETE)\b",
    re.IGNORECASE,
)
_LONGEST_OPENING = len("DELIMITER ")
_END = re.compile(r";[ \t]*+\n")
_END_OF_ROUTINES = re.compile(r"\nDELIMITER ;[ \t]*+\n")


@dataclass(frozen=True)
class SqlStatement:
    text: str
    line: int

    def line_at(self, position: int) -> int:
        return self.line + self.text.count("\n", 0, position)


def statements(read: Read) -> Iterator[SqlStatement]:
    """All statements but those in DELIMITER blocks, which define routines and triggers."""
    buffer, position, line = "", 0, 1
    at_end, any_found = False, False
    while True:
        start = _GAP.match(buffer, position).end()  # type: ignore[union-attr]
        line += buffer.count("\n", position, start)
        pending = len(buffer) - start
        is_routine = buffer.startswith("DELIMITER", start)
        end = (_END_OF_ROUTINES if is_routine else _END).search(buffer, start)
        is_judgeable = end or pending > _LONGEST_OPENING or (at_end and pending and not any_found)
        if is_judgeable and not _OPENING.match(buffer, start):
            raise foreign(line, buffer[start : start + 100])
        if (end.end() - start if end else pending) > LONGEST_STATEMENT:
            raise _too_long(line)
        if end:
            position, any_found = end.end(), True
            if not is_routine:
                yield SqlStatement(buffer[start:position], line)
            line += buffer.count("\n", start, position)
        elif not at_end:
            block = read(min(max(BLOCK, pending), LONGEST_STATEMENT + BLOCK - pending))
            at_end = not block
            buffer, position = buffer[start:] + (block or "\n"), 0
        elif pending:
            last_line = line + buffer[start:].rstrip().count("\n")
            raise unusable_at(last_line, _("The file is cut off in the middle of a statement."))
        else:
            return


def foreign(line: int, text: str) -> UnusableFile:
    return unusable_at(
        line,
        _("“{text}” is not part of a GT export or a MariaDB dump.").format(
            text=excerpt(text.partition("\n")[0])
        ),
    )


def _too_long(line: int) -> UnusableFile:
    return unusable_at(
        line, _("A statement is longer than {limit} MB.").format(limit=LONGEST_STATEMENT // 2**20)
    )
