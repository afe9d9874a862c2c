"""Reads one snapshot of a server into a staging file, as the importer does with a dump."""

from pathlib import Path

import sqlalchemy
from pymysql.constants import ER
from sqlalchemy import Connection, insert, literal, select
from sqlalchemy.exc import DBAPIError, IntegrityError

from gtdesk.attached import reading
from gtdesk.attached.features import Features
from gtdesk.attached.server import Server
from gtdesk.i18n import _
from gtdesk.imports import alert_nodes, references
from gtdesk.imports.refusal import UnusableFile
from gtdesk.imports.staging import READ_TABLES, Contents, Progress, adapt, loading
from gtdesk.store.copying import count_rows, scratch_database
from gtdesk.store.schema.users import client

# Not every version that can be copied has these tables.
LATER_TABLES = frozenset(
    """
    ai_request_log algo_alert_evaluation_state algo_alert_state bankrupt_security entity_limit
    gt_net_maintenance_window hold_daily_total hold_daily_total_state oauth_authorization
    tenant_ai_provider trading_calendar_rule_set udf_data_fill udf_data_shared
    udf_metadata_subscription user_access_token
    """.split()  # noqa: SIM905
)


def stage(server: Server, features: Features, staging: Path, progress: Progress) -> Contents:
    contents = Contents(has_end_mark=True, has_old_layout=features.has_old_layout)
    tables = list(filter(features.has_table, READ_TABLES.values()))
    with scratch_database(staging) as db:
        with loading(db), server.read() as source:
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


def left_out(server: Server, features: Features) -> list[str]:
    """The tables that a copy lacks, without those that this version of GT never had."""
    with server.read() as db:
        return [
            name
            for name in features.lacking(READ_TABLES.values())
            if name not in LATER_TABLES or (not features.has_old_layout and _may_exist(db, name))
        ]


def _may_exist(db: Connection, name: str) -> bool:
    """Only an account that could read a table is told that there is none."""
    try:
        db.execute(select(literal(1)).select_from(sqlalchemy.table(name)).limit(0)).close()
    except DBAPIError as error:
        return error.orig is None or error.orig.args[0] != ER.NO_SUCH_TABLE
    return True
