"""Understands the statements of an export or dump, and tells whether the file is whole."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from gtdesk.i18n import _
from gtdesk.imports.dialects import DUMP, EXPORT, Dialect
from gtdesk.imports.refusal import UnusableFile, excerpt, unusable_at
from gtdesk.imports.statements import SqlStatement, foreign
from gtdesk.store.schema.users import user_role

BATCH_ROWS = 1000  # few enough to stay in the processor's cache
MOST_COLUMNS = 1017  # InnoDB's limit

_NAME = r"""(?:[`"]?\w+[`"]?\.)?(?P<table>`[^`\n]+`|"[^"\n]+"|\w+)"""
_INSERT = re.compile(
    rf"(?:INSERT(?: IGNORE| DELAYED|\s)*?|REPLACE)\s+INTO\s+{_NAME}"
    r"(?P<gap>\s*+)(?:\((?P<columns>[^()]*+)\))?\s*+VALUES\s*+",
    re.IGNORECASE,
)
_ANY_INSERT = re.compile(r"(?:^|;)[ \t]*+(?:INSERT|REPLACE)\s", re.IGNORECASE | re.MULTILINE)
_CREATE_TABLE = re.compile(rf"CREATE TABLE (?:IF NOT EXISTS )?{_NAME}\s*\(", re.IGNORECASE)
_COLUMN_DEFINITION = re.compile(r"""^[ \t]*+(?:[`"]([^`"\n]+)[`"]|([a-z_][a-z0-9_]*)) """, re.M)
_DELETION = re.compile(r"(?:DELETE|TRUNCATE)\b", re.IGNORECASE)
_EMPTYING = re.compile(rf"(?:DELETE FROM|TRUNCATE(?: TABLE)?) {_NAME};", re.IGNORECASE)
_GRANT = re.compile(
    rf"INSERT INTO {user_role.name} \([\w, ]+\) SELECT \w+, (?P<user>\d{{1,9}}) FROM \w+"
    r" WHERE \w+ IN ?\((?P<roles>[^)]*)\);"
)
_EXPORT_OPENING = "SET @old_sql_mode = @@SESSION"
_DUMP_OPENING = "SET @OLD_SQL_MODE="
_DUMP_CLOSING = re.compile(r"SET SQL_MODE=(?:IFNULL\()?@OLD_SQL_MODE")
_SETS_UTC = re.compile(r"""SET TIME_ZONE ?= ?['"]\+00:00""", re.IGNORECASE)
# Dump tools write a binary value or a bit in these ways too.
_ENCODED = r"[bBxX]'\w*+'|_binary 0x\w*+|UNHEX\('\w*+'\)|CONV\('[01]++', 2, 10\) \+ 0"


@dataclass(frozen=True)
class Batch:
    """Some rows of an INSERT, as they are written."""

    literals: list[list[str]]  # column by column
    statement: SqlStatement
    positions: list[int]

    def line_of(self, row: int) -> int:
        return self.statement.line_at(self.positions[row])


@dataclass(frozen=True)
class Insert:
    database: str | None
    table: str
    columns: tuple[str, ...] | None  # None if the file does not tell
    dialect: Dialect
    statement: SqlStatement
    values_start: int

    @property
    def layout(self) -> tuple[object, ...]:
        return self.table, self.columns, self.dialect

    def batches(self, wanted: Sequence[bool]) -> Iterator[Batch]:
        """The rows, with the values of those columns for which `wanted` is true."""
        text, position = self.statement.text, self.values_start
        match_row, width = _row_pattern(self.dialect, tuple(wanted)).match, sum(wanted)
        while position < len(text):
            literals: list[str] = []
            positions: list[int] = []
            while position < len(text) and len(positions) < BATCH_ROWS:
                if (row := match_row(text, position)) is None:
                    raise self._unreadable(position, len(wanted))
                literals += row.groups("NULL")
                positions.append(position)
                position = row.end()
            yield Batch([literals[at::width] for at in range(width)], self.statement, positions)

    def _unreadable(self, position: int, count: int) -> UnusableFile:
        return unusable_at(
            self.statement.line_at(position),
            _("A row of {table} is damaged or does not have {count} values.").format(
                table=self.table, count=count
            ),
        )


@lru_cache(maxsize=256)
def _row_pattern(dialect: Dialect, wanted: tuple[bool, ...]) -> re.Pattern[str]:
    """One match per row is several times faster than one per value.

    NULL leaves its group empty. It must match in one way only, or a damaged row would take ages.
    """
    value = rf"[0-9A-Za-z_.+-]++|{dialect.string}|{_ENCODED}"
    kept, skipped = rf"(?:NULL|(?!NULL[\s,)])({value}))", f"(?:{value})"
    values = r",\s*+".join(kept if is_wanted else skipped for is_wanted in wanted)
    return re.compile(rf"\(\s*+{values}\s*+\)\s*+(?:,\s*+(?=\()|;\s*+\Z)", re.ASCII)


@dataclass(frozen=True)
class Grant:
    """An export's last INSERT, which gives the exporting user these roles."""

    user_id: int
    roles: list[str]
    line: int


class Script:
    """What a file says about itself is known once `inserts` has run to its end."""

    def __init__(self) -> None:
        self.dialect = DUMP
        self.grant: Grant | None = None
        self.has_end_mark = False
        self.has_utc_times = False  # the dump has converted its TIMESTAMP columns
        self._is_inside_dump = False
        self._filled: set[str] = set()
        self._database: str | None = None
        self._definitions: dict[str, tuple[str, ...]] = {}

    def inserts(self, statements: Iterable[SqlStatement]) -> Iterator[Insert]:
        last = None
        for last in statements:
            if head := _INSERT.match(last.text):
                yield self._insert(last, head)
            else:
                self._note(last)
        if last is None:
            raise UnusableFile(_("The file is empty or holds only comments."))
        if self._is_inside_dump or (self.dialect is EXPORT and self.grant is None):
            raise unusable_at(
                last.line_at(len(last.text) - 1),
                _("The file is cut off: its closing statements are missing."),
            )

    def _insert(self, statement: SqlStatement, head: re.Match[str]) -> Insert:
        if (swallowed := statement.text.find("\nINSERT ")) >= 0:
            raise _unreadable(statement, swallowed)
        table = _bare(head["table"])
        self._filled.add(table)
        columns = self._definitions.get(table)
        if head["columns"] is not None:
            columns = tuple(map(_bare, head["columns"].split(",", MOST_COLUMNS)))
            if not head["gap"] and head[0].endswith(" \n"):
                self.dialect = EXPORT  # only GT lays out its statements like this
        if columns and (len(columns) > MOST_COLUMNS or len(set(columns)) < len(columns)):
            raise _unreadable(statement, 0)
        return Insert(self._database, table, columns, self.dialect, statement, head.end())

    def _note(self, statement: SqlStatement) -> None:
        text = statement.text
        if grant := _GRANT.match(text):
            roles = re.findall(r"'(\w+)'", grant["roles"])
            self.grant = Grant(int(grant["user"]), roles[:10], statement.line)
            self.has_end_mark = True
        elif creation := _CREATE_TABLE.match(text):
            definitions = _COLUMN_DEFINITION.findall(text, creation.end())
            self._definitions[_bare(creation["table"])] = tuple(
                _bare(quoted or plain) for quoted, plain in definitions
            )
        elif _DELETION.match(text):
            # A dump may empty a table before it fills it. Any other deletion would be lost.
            if not (emptying := _EMPTYING.match(text)) or _bare(emptying["table"]) in self._filled:
                raise foreign(statement.line, text)
        elif text.startswith("USE "):
            self._database = _bare(text[4:].rstrip("; \t\n"))
        elif text.startswith(_EXPORT_OPENING):
            self.dialect = EXPORT
        elif _DUMP_OPENING in text:
            self._is_inside_dump = True
        elif _DUMP_CLOSING.search(text):
            self._is_inside_dump, self.has_end_mark = False, True
        elif _SETS_UTC.search(text):
            self.has_utc_times = True
        if stray := _ANY_INSERT.search(text, grant.end() - 1 if grant else 0):
            raise _unreadable(statement, stray.start())


def _bare(name: str) -> str:
    return excerpt(name.strip().strip('`"').lower(), 64)


def _unreadable(statement: SqlStatement, position: int) -> UnusableFile:
    return unusable_at(
        statement.line_at(position),
        _("The statement “{text}” cannot be read.").format(text=excerpt(statement.text)),
    )
