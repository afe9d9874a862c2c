"""Imports a GT export or dump: all of it, or nothing."""

from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path

from sqlalchemy import Connection

from gtdesk.abilities import Ability
from gtdesk.changes import history
from gtdesk.csv_files.files import is_csv
from gtdesk.desk import gateway
from gtdesk.desk.desk import Desk, seed_defaults
from gtdesk.desk.swapping import IsCancelled, OnProgress, SwapProgress, staging_file, swap
from gtdesk.errors import DeskError
from gtdesk.gtnet.copies import adopt_import
from gtdesk.i18n import N_, _, counted
from gtdesk.imports.carrying_over import carry_over, note_spin_offs
from gtdesk.imports.child_process import stage_in_process
from gtdesk.imports.refusal import UnusableFile
from gtdesk.imports.server_zone import zone_named
from gtdesk.imports.staging import Contents, securities_without_prices, stage
from gtdesk.imports.unfinished import end_unfinished
from gtdesk.ledger import invalidation
from gtdesk.market import adjustment, feeds
from gtdesk.market.codes import Feed
from gtdesk.queue import TaskType
from gtdesk.settings import IS_IMPORTED_COPY
from gtdesk.store import ReadOnlyStore
from gtdesk.store.copying import count_rows, scratch_database
from gtdesk.store.schema import metadata
from gtdesk.store.schema.base import Origin, origin_of
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.market import instrument, price
from gtdesk.store.schema.tasks import task
from gtdesk.store.schema.users import client
from gtdesk.tasks.ledger import CHECK_HOLDINGS, DAILY_TOTALS, REBUILD_HOLDINGS
from gtdesk.tasks.prices import UPDATE_PRICES


class StoreNotEmpty(DeskError):
    """The import would discard data, and `replace` was not given."""


@dataclass(frozen=True)
class ImportSummary:
    file_name: str
    contents: Contents
    discarded: str | None
    backup: Path | None
    ended_tasks: int
    queued: tuple[TaskType, ...]

    @property
    def lines(self) -> list[str]:
        """Translated sentences, the headline first."""
        contents = self.contents
        lines = [
            _("Imported {clients} and {rows} from {file}.").format(
                clients=counted("{n} client", "{n} clients", contents.clients),
                rows=counted("{n} row", "{n} rows", contents.rows),
                file=self.file_name,
            )
        ]
        if contents.skipped_tables or contents.skipped_columns:
            lines.append(
                _("Skipped {tables} and {columns} that GT Desk does not use.").format(
                    tables=counted("{n} table", "{n} tables", len(contents.skipped_tables)),
                    columns=counted("{n} column", "{n} columns", len(contents.skipped_columns)),
                )
            )
        if self.backup is not None:
            lines.append(
                _("Replaced {data}; a backup is at {file}.").format(
                    data=self.discarded, file=self.backup
                )
            )
        if (kept := contents.kept).connectors or kept.closes:
            lines.append(
                _("Kept {closes}, and the connectors of {instruments}.").format(
                    closes=counted("{n} close", "{n} closes", kept.closes),
                    instruments=counted("{n} instrument", "{n} instruments", kept.connectors),
                )
            )
        return [*lines, *self.cautions, *next_steps(self.ended_tasks, self.queued)]

    @property
    def lacks_prices(self) -> bool:
        return self.contents.is_export and bool(self.contents.securities_without_prices)

    @property
    def cautions(self) -> list[str]:
        """Those of `lines` that say what was left out, changed or in doubt."""
        contents = self.contents
        cautions = [
            _(
                "Left out or unlinked {rows} of {table}, for naming an instrument or user that"
                " the export lacks."
            ).format(rows=counted("{n} row", "{n} rows", count), table=table)
            for table, count in sorted(contents.loose_rows.items())
        ]
        if contents.corrected_values:
            cautions.append(
                counted(
                    "Corrected {n} value in the holdings that GT miscalculates.",
                    "Corrected {n} values in the holdings that GT miscalculates.",
                    contents.corrected_values,
                )
            )
        if contents.kept.with_other_splits:
            cautions.append(
                counted(
                    "The closes of {n} security were not kept, as the export has other splits.",
                    "The closes of {n} securities were not kept, as the export has other splits.",
                    contents.kept.with_other_splits,
                )
            )
        if contents.times_on_other_days:
            cautions.append(
                counted(
                    "The time of {n} transaction is still not on its booking day. Is the time zone"
                    " right?",
                    "The times of {n} transactions are still not on their booking days. Is the time"
                    " zone right?",
                    contents.times_on_other_days,
                )
            )
        if contents.shared_values:
            cautions.append(
                counted(
                    "{n} value of a shared field now belongs to the field’s owner alone.",
                    "{n} values of shared fields now belong to each field’s owner alone.",
                    contents.shared_values,
                )
            )
        if contents.ownerless_values:
            cautions.append(
                counted(
                    "Left out {n} value of a shared field that has no user here.",
                    "Left out {n} values of shared fields that have no user here.",
                    contents.ownerless_values,
                )
            )
        if not contents.has_end_mark:
            cautions.append(_("The file has no end mark, so nothing shows whether it is whole."))
        if self.lacks_prices:
            cautions.append(
                counted(
                    "GT exports no prices of active securities: {n} security has none, so its days"
                    " get no value. Set it up in Data > Connectors, or import a server backup.",
                    "GT exports no prices of active securities: {n} securities have none, so their"
                    " days get no value. Set them up in Data > Connectors, or import a server"
                    " backup.",
                    contents.securities_without_prices,
                )
            )
        return cautions


def next_steps(ended_tasks: int, queued: tuple[TaskType, ...]) -> list[str]:
    """Sentences on what a store does and does not do now that it has become a copy."""
    lines = [
        _(
            "This store is a copy: it sends no e-mail, stays out of GTNet and runs no schedule"
            " that books, deletes or spends until you let it take over."
        )
    ]
    if ended_tasks:
        lines.append(
            counted(
                "{n} unfinished task of the original is not run.",
                "{n} unfinished tasks of the original are not run.",
                ended_tasks,
            )
        )
    if queued:
        lines.append(_("Queued: {tasks}.").format(tasks=", ".join(type_.label for type_ in queued)))
    return lines


def would_discard(desk: Desk) -> str | None:
    """A sentence on what an import would replace, or None if the store is empty."""
    with desk.store.read() as db:
        data = describe_data(db)
    return data and _(
        "The import discards {data}, with all other GT data in this store. Settings and"
        " schedules of the desk are kept, and a backup is made first. A personal export also keeps"
        " the connectors and prices of the same instruments."
    ).format(data=data)


def import_file(
    desk: Desk,
    path: Path | str,
    *,
    replace: bool = False,
    server_zone: str | None = None,
    on_progress: OnProgress | None = None,
    is_cancelled: IsCancelled | None = None,
    in_child_process: bool = False,
) -> ImportSummary:
    """Make the file's data the store's, and queue what must follow.

    `server_zone` is the answer to `ZoneNeeded`: the time zone of the dumped database.
    The callbacks are called on the calling thread, also with `in_child_process`.
    After a `DeskError` or `Cancelled` the store is as it was.
    """
    desk.require(Ability.KEEP_DATA)
    if not desk.can_write:
        raise ReadOnlyStore
    if is_csv(Path(path)):
        raise DeskError(_("Use gtdesk csv transactions or gtdesk csv prices for a CSV file."))
    with desk.store.read() as db:
        has_data = _discardable(db, replace)
    path, reporter = Path(path), SwapProgress(on_progress, is_cancelled)
    zone = None if server_zone is None else zone_named(server_zone)
    with staging_file() as staging:
        try:
            contents = (stage_in_process if in_child_process else stage)(
                path, staging, reporter.reading, zone=zone
            )
        except UnusableFile as refusal:
            raise UnusableFile(
                _("{file} was not imported. {cause}").format(file=path.name, cause=refusal)
            ) from None
        if has_data and contents.is_export:
            with desk.store.read() as db, scratch_database(staging) as staged:
                contents.kept = carry_over(db, staged)
                contents.securities_without_prices = securities_without_prices(staged)
        return import_staged(desk, staging, contents, path.name, replace=replace, reporter=reporter)


def import_staged(
    desk: Desk,
    staging: Path,
    contents: Contents,
    name: str,
    *,
    replace: bool,
    reporter: SwapProgress,
) -> ImportSummary:
    queued: tuple[TaskType, ...] = (
        (CHECK_HOLDINGS, DAILY_TOTALS) if contents.has_holdings else (REBUILD_HOLDINGS,)
    )
    tables = [table for table in metadata.sorted_tables if origin_of(table) is not Origin.OWN]
    has_data = partial(_discardable, replace=replace)
    with swap(
        desk.store, staging, tables, reporter, occasion="import", needs_backup=has_data
    ) as swapping:
        db = swapping.db
        discarded = describe_data(db)
        swapping.replace()
        seed_defaults(db)
        history.close(db)
        gateway.note_in(desk, db, N_("Import"), name)
        IS_IMPORTED_COPY.write(db, True)
        note_spin_offs(db, contents.spin_offs)
        adopt_import(db)
        ended_tasks = end_unfinished(db)
        for security_id in adjustment.follow_all_splits(db):
            invalidation.outdate_holders(db, security_id, date.min)
        if contents.is_export and (
            contents.securities_without_prices or feeds.is_in_use(db, Feed.HISTORY)
        ):
            queued = (*queued, UPDATE_PRICES)
        swapping.queue(queued, _("Import of {file}").format(file=name))
    return ImportSummary(name, contents, discarded, swapping.backup, ended_tasks, queued)


def describe_data(db: Connection) -> str | None:
    """The store's main contents in figures, or None if it has neither client nor instrument."""
    clients, instruments = count_rows(db, client), count_rows(db, instrument)
    if not (clients or instruments):
        return None
    return _("{clients}, {transactions}, {instruments}, {prices} and {tasks}").format(
        clients=counted("{n} client", "{n} clients", clients),
        instruments=counted("{n} instrument", "{n} instruments", instruments),
        transactions=counted("{n} transaction", "{n} transactions", count_rows(db, transaction)),
        prices=counted("{n} price", "{n} prices", count_rows(db, price)),
        tasks=counted("{n} task", "{n} tasks", count_rows(db, task)),
    )


def _discardable(db: Connection, replace: bool) -> str | None:
    data = describe_data(db)
    if data and not replace:
        raise StoreNotEmpty(
            _("The store already holds {data}; --replace discards them after a backup.").format(
                data=data
            )
        )
    return data
