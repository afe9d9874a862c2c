"""Reads a file into a checked SQLite file with our schema. No store is touched."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date, tzinfo
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Table, delete, exists, func, insert, literal, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.schema import CreateTable

from gtdesk.i18n import _
from gtdesk.imports import alert_nodes, gt_version, references, server_zone, shared_fields
from gtdesk.imports.dialects import EXPORT
from gtdesk.imports.refusal import UnusableFile, unusable_at
from gtdesk.imports.script import Grant, Insert, Script
from gtdesk.imports.source import open_sql
from gtdesk.imports.statements import statements
from gtdesk.imports.values import UNSETTLED, RowReader
from gtdesk.market.generic import documents
from gtdesk.store.base import driver_of
from gtdesk.store.bulk import insert_stored
from gtdesk.store.copying import count_rows, scratch_database
from gtdesk.store.masking import MASK, TOKEN_PARAMETER
from gtdesk.store.schema import metadata
from gtdesk.store.schema.base import Origin, PlainText, origin_of
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.flyway import gt_migration
from gtdesk.store.schema.holdings import balance, deposit, position
from gtdesk.store.schema.market import period_price, price
from gtdesk.store.schema.tasks import task
from gtdesk.store.schema.users import client, role, user, user_role

Progress = Callable[[float], None]  # may raise to give up

GT_TABLES = {t.name: t for t in metadata.sorted_tables if origin_of(t) is Origin.GT}
READ_TABLES = GT_TABLES | shared_fields.TABLES


@dataclass
class Kept:
    connectors: int = 0  # the instruments that have kept one
    closes: int = 0
    with_other_splits: int = 0  # the securities whose closes do not fit the export


@dataclass
class Contents:
    """What a file held."""

    is_export: bool = False
    version: gt_version.Version | None = None
    has_end_mark: bool = False
    has_holdings: bool = False
    has_old_layout: bool = False
    clients: int = 0
    rows: int = 0
    securities_without_prices: int = 0
    corrected_values: int = 0
    times_on_other_days: int = 0  # after their conversion from the server's zone
    shared_values: int = 0
    ownerless_values: int = 0
    kept: Kept = field(default_factory=Kept)  # of the store that the file replaces
    skipped_tables: set[str] = field(default_factory=set)
    skipped_columns: set[str] = field(default_factory=set)
    loose_rows: Counter[str] = field(default_factory=Counter)  # see `references.settle_export`
    switched_off_nodes: set[int] = field(default_factory=set)
    spin_offs: dict[int, set[date]] = field(default_factory=dict)  # their days, by parent


def stage(
    path: Path,
    staging: Path,
    progress: Progress = lambda fraction: None,
    *,
    zone: tzinfo | None = None,
) -> Contents:
    """Create `staging` from the export or dump at `path`, or raise `UnusableFile`.

    `zone` is that of the dumped database. If it is needed and not given, this raises `ZoneNeeded`.
    """
    contents, script = Contents(), Script()
    with scratch_database(staging) as db:
        with loading(db), open_sql(path, progress) as read:
            _load_all(db, script.inserts(statements(read)), contents)
        gt_version.refuse_too_old(contents.version)
        contents.is_export, contents.has_end_mark = script.dialect is EXPORT, script.has_end_mark
        contents.clients = count_rows(db, client)
        if not contents.clients:
            raise UnusableFile(_("The file holds no GT client."))
        if script.grant is not None:
            _grant(db, script.grant)
        if contents.is_export:
            contents.loose_rows = references.settle_export(db)
        if dangling := references.first_dangling(db):
            raise _dangling_refusal(path, dangling, lambda fraction: progress(1))
        if script.has_utc_times and (contents.version or ()) < server_zone.WITHOUT_TIMESTAMPS:
            contents.times_on_other_days = server_zone.settle(db, zone)
        adapt(db, contents)
    return contents


@contextmanager
def loading(db: Connection) -> Iterator[None]:
    """Create the tables for the block to fill, and then their indexes, which is faster."""
    for table in metadata.sorted_tables:
        db.execute(CreateTable(table))
    shared_fields.create_tables(db)
    yield
    for table in metadata.sorted_tables:
        for index in table.indexes:
            index.create(db)


def _load_all(db: Connection, inserts: Iterator[Insert], contents: Contents) -> None:
    databases, reader = set(), None
    for found in inserts:
        if found.table == gt_migration.name:
            _note_version(found, contents)
        elif found.table in READ_TABLES:
            databases.add(found.database)
            if len(databases) > 1:
                raise unusable_at(
                    found.statement.line, _("The dump holds several databases; dump only GT’s.")
                )
            try:
                if reader is None or reader.layout != found.layout:
                    reader = _new_reader(found, contents)
                _load(db, reader, found)
                contents.switched_off_nodes |= alert_nodes.switched_off_in(found)
            except UnusableFile:
                _blame_version(inserts, contents)
                raise
        else:
            contents.skipped_tables.add(found.table)


def _new_reader(found: Insert, contents: Contents) -> RowReader:
    table = READ_TABLES[found.table]
    reader = RowReader(table, found)
    contents.skipped_columns.update(f"{table.name}.{name}" for name in reader.unknown)
    if table is balance and balance.c.finance_costs.name not in (found.columns or ()):
        contents.has_old_layout = True
    return reader


def _load(db: Connection, reader: RowReader, found: Insert) -> None:
    driver = driver_of(db)
    for batch, rows in reader.batches(found):
        before = driver.total_changes
        try:
            insert_stored(db, reader.table, reader.columns, rows)
        except IntegrityError as error:
            raise unusable_at(
                batch.line_of(driver.total_changes - before),
                _("A row of {table} repeats an earlier one in {columns}.").format(
                    table=found.table, columns=str(error.orig).rpartition(": ")[2]
                ),
            ) from None


def _note_version(found: Insert, contents: Contents) -> None:
    known = [contents.version] if contents.version else []
    contents.version = max([*known, *gt_version.versions_in(found)], default=None)


def _blame_version(rest: Iterator[Insert], contents: Contents) -> None:
    """After an error, read on to the migration history, and refuse the file if it is too old."""
    with suppress(UnusableFile):
        for found in rest:
            if found.table == gt_migration.name:
                _note_version(found, contents)
            elif contents.version is not None:
                break
    gt_version.refuse_too_old(contents.version)


def _grant(db: Connection, grant: Grant) -> None:
    if not db.scalar(select(exists().where(user.c.id == grant.user_id))):
        raise unusable_at(
            grant.line,
            _("The file lacks user {id}, whom it names as administrator.").format(id=grant.user_id),
        )
    granted = select(literal(grant.user_id), role.c.id).where(role.c.name.in_(grant.roles))
    db.execute(
        insert(user_role).prefix_with("OR IGNORE").from_select(["user_id", "role_id"], granted)
    )


def _dangling_refusal(
    path: Path, dangling: references.Dangling, progress: Progress
) -> UnusableFile:
    """Reads the file again to find the line, which is cheaper than remembering every row's."""
    table = dangling.column.table
    cause = _("A row of {table} refers to {target} {id}, which the file lacks.").format(
        table=table.name, target=dangling.target, id=dangling.value
    )
    with open_sql(path, progress) as read:
        for found in Script().inserts(statements(read)):
            if found.table == table.name:
                reader = RowReader(table, found)
                index = [column.name for column in reader.columns].index(dangling.column.name)
                for batch, rows in reader.batches(found):
                    for number, row in enumerate(rows):
                        if row[index] == dangling.value:
                            return unusable_at(batch.line_of(number), cause)
    return UnusableFile(cause)


def adapt(db: Connection, contents: Contents) -> None:
    """Turn GT's rows, of whichever version, into ours, and count them."""
    # YAML and numpy would slow every start.
    from gtdesk.calendars.closures import settle
    from gtdesk.ledger import gt_faults
    from gtdesk.ledger.old_layout import modernise
    from gtdesk.market import spin_offs

    if contents.version is not None and contents.version < gt_version.TASKS_RENUMBERED:
        db.execute(delete(task))
        contents.skipped_tables.add(task.name)
    if contents.has_old_layout:
        modernise(db)
    contents.corrected_values = gt_faults.correct(db).total()
    settle(db, UNSETTLED)
    alert_nodes.switch_off_below(db, contents.switched_off_nodes)
    contents.shared_values, contents.ownerless_values = shared_fields.give_to_owners(db)
    for table in GT_TABLES.values():
        _mask_token_parameters(db, table)
    documents.drop_secrets(db)
    contents.spin_offs = spin_offs.all_days(db)
    contents.rows = sum(count_rows(db, table) for table in GT_TABLES.values())
    contents.has_holdings = any(count_rows(db, table) for table in (balance, deposit, position))
    contents.securities_without_prices = securities_without_prices(db)


def securities_without_prices(db: Connection) -> int:
    traded = transaction.c.security_id
    return db.execute(
        select(func.count(traded.distinct())).where(
            ~exists().where(price.c.instrument_id == traded),
            ~exists().where(period_price.c.security_id == traded),
        )
    ).scalar_one()


def _mask_token_parameters(db: Connection, table: Table[Any]) -> None:
    """In a table of named parameters, only the name tells that a value is a token."""
    texts = [column for column in table.columns if isinstance(column.type, PlainText)]
    if masks := {column: MASK for column in texts if not column.primary_key}:
        for name in texts:
            if name.primary_key:
                db.execute(update(table).where(name == TOKEN_PARAMETER).values(masks))
