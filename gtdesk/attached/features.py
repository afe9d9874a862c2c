"""What a server has and its account may do. GT's version is told by these features."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from pymysql.constants import ER
from sqlalchemy import Column, Connection, Table, delete, false, select, text
from sqlalchemy.exc import DBAPIError

from gtdesk.attached.server import Server
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.imports.gt_version import TASKS_RENUMBERED, Version, name_of, parsed
from gtdesk.queue.codes import State
from gtdesk.store.schema.bookings import standing_order
from gtdesk.store.schema.calendars import rule_set
from gtdesk.store.schema.flyway import gt_migration
from gtdesk.store.schema.holdings import balance
from gtdesk.store.schema.settings import parameter
from gtdesk.store.schema.tasks import task

WITH_RULE_SETS, WITH_CHECK = (0, 36, 3), (0, 36, 4)
AFTER_0_36: Version = (0, 37)
RENUMBERING_MARK = "g.migration.task_id_renumber_done"
# No version before the renumbering has any of these.
RENUMBERED_TYPES = range(32, 51)

# It lists only what the account has a privilege on.
_COLUMNS = text(
    "SELECT table_name, column_name, data_type, privileges, CURRENT_USER() AS account"
    " FROM information_schema.columns WHERE table_schema = DATABASE()"
)


@dataclass(frozen=True)
class Features:
    readable: frozenset[tuple[str, str]]  # table and column
    may_manage_tasks: bool = False
    version: Version = ()  # the lowest that it can be
    types_run: frozenset[int] = frozenset()
    account: str = ""  # as a GRANT statement names it

    def has(self, column: Column[Any]) -> bool:
        return (column.table.name, column.name) in self.readable

    def has_table(self, table: Table[Any]) -> bool:
        """Whether the server has the table, with every column that our rows require."""
        needed = (c for c in table.c if not c.nullable and c.default is None)
        return any(map(self.has, table.c)) and all(map(self.has, needed))

    def lacking(self, tables: Iterable[Table[Any]]) -> list[str]:
        return sorted({table.name for table in tables if not self.has_table(table)})

    @property
    def has_old_layout(self) -> bool:
        return not self.has(balance.c.finance_costs)


def features_of(server: Server) -> Features:
    """Raises `DeskError` for a database that is not GT's, or one that is too old."""
    with server.read() as db:
        columns: list[Any] = list(db.execute(_COLUMNS))
        readable = (c for c in columns if "select" in c.privileges)
        found = Features(frozenset((c.table_name, c.column_name) for c in readable))
        if not all(map(found.has, task.c)):
            raise DeskError(
                _("{server} is no GT database, or the account may not read {table}.").format(
                    server=server.place, table=task.name
                )
            )
        of_tasks = [c for c in columns if c.table_name == task.name]
        started = select(task.c.type_id).where(task.c.state != State.WAITING).distinct()
        found = replace(
            found,
            may_manage_tasks=all("insert" in c.privileges for c in of_tasks) and _may_delete(db),
            types_run=frozenset(db.scalars(started)),
            account=_as_granted(columns[0].account),
        )
        has_timestamps = any(c.data_type == "timestamp" for c in of_tasks)
        version = max([() if has_timestamps else AFTER_0_36, *_lower_bounds(db, found)])
        if version < TASKS_RENUMBERED and not _is_marked_as_renumbered(db, found):
            raise _too_old(server, version, found)
        return replace(found, version=max(version, TASKS_RENUMBERED))


def _as_granted(account: str) -> str:
    name, _at, host = account.rpartition("@")
    return "@".join("'{}'".format(part.replace("'", "''")) for part in (name, host))


def _may_delete(db: Connection) -> bool:
    """Find out by trying: no view lists a role's privileges, and SHOW GRANTS shows a hash."""
    try:
        db.exec_driver_sql(f"EXPLAIN {delete(task).where(false()).compile(db)}").close()
    except DBAPIError as error:  # the privilege is checked before the session's being read-only
        return error.orig is not None and error.orig.args[0] != ER.TABLEACCESS_DENIED_ERROR
    return True


def _lower_bounds(db: Connection, found: Features) -> Iterable[Version]:
    if found.has_table(gt_migration):
        migrated = db.scalars(select(gt_migration.c.version).where(gt_migration.c.succeeded))
        yield from (parsed(version) for version in migrated.all() if version)
    if found.types_run.intersection(RENUMBERED_TYPES):
        yield TASKS_RENUMBERED
    if found.has_table(rule_set):
        yield WITH_RULE_SETS
    if found.has(standing_order.c.quote_tolerance_days) or not found.has_old_layout:
        yield WITH_CHECK


def _is_marked_as_renumbered(db: Connection, found: Features) -> bool:
    marked = select(parameter.c.name).where(parameter.c.name == RENUMBERING_MARK)
    return found.has_table(parameter) and bool(db.scalar(marked))


def _too_old(server: Server, version: Version, found: Features) -> DeskError:
    if version:
        sentence = _(
            "{server} runs GT {version}, whose tasks have other numbers; update it to"
            " {oldest} or later."
        )
    elif found.has_table(parameter):
        sentence = _(
            "{server} runs a GT older than {oldest}, whose tasks have other numbers; update"
            " it first."
        )
    else:
        sentence = _(
            "Nothing shows that {server} runs GT {oldest} or later; let the account read {table}."
        )
    return DeskError(
        sentence.format(
            server=server.place,
            version=name_of(version),
            oldest=name_of(TASKS_RENUMBERED),
            table=parameter.name,
        )
    )
