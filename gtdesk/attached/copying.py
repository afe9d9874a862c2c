"""Reads one snapshot of a server into a staging file, as the importer does with a dump."""

from pathlib import Path

from sqlalchemy import insert
from sqlalchemy.exc import IntegrityError

from gtdesk.attached import reading
from gtdesk.attached.features import Features
from gtdesk.attached.server import Server
from gtdesk.i18n import _
from gtdesk.imports import alert_nodes, references
from gtdesk.imports.refusal import UnusableFile
from gtdesk.imports.staging import GT_TABLES, Contents, Progress, adapt
from gtdesk.store.copying import count_rows, scratch_database
from gtdesk.store.schema import metadata
from gtdesk.store.schema.users import client


def stage(server: Server, features: Features, staging: Path, progress: Progress) -> Contents:
    contents = Contents(has_end_mark=True, has_old_layout=features.has_old_layout)
    tables = list(filter(features.has_table, GT_TABLES.values()))
    with scratch_database(staging) as db:
        metadata.create_all(db)
        with server.read() as source:
            total, done = sum(count_rows(source, table) for table in tables), 0
            for table in tables:
                for rows in reading.batches(source, features, table):
                    try:
                        db.execute(insert(table), rows)
                    except IntegrityError as error:
                        raise UnusableFile(
                            _("A row of {table} cannot be copied: {cause}.").format(
                                table=table.name, cause=error.orig
                            )
                        ) from None
                    done += len(rows)
                    progress(done / total)
            for nodes in alert_nodes.FLAGGED.values():
                if all(map(features.has, nodes.c)):
                    contents.switched_off_nodes |= set(
                        source.scalars(alert_nodes.switched_off(nodes))
                    )
        if dangling := references.first_dangling(db):
            raise UnusableFile(
                _(
                    "A row of {table} refers to {target} {id}, which the server lacks or hides."
                ).format(
                    table=dangling.column.table.name, target=dangling.target, id=dangling.value
                )
            )
        contents.clients = count_rows(db, client)
        adapt(db, contents)
    return contents
