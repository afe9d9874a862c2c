"""Small exports and dumps written out by tests, and what a store holds afterwards."""

from sqlalchemy import select

from gtdesk.desk.importing import import_file
from gtdesk.store.schema import metadata
from gtdesk.store.schema.base import Origin, origin_of
from gtdesk.store.schema.tasks import task

_BASICS = {
    "tenant(id_tenant, tenant_name, currency)": ["7, 'Family', 'CHF'"],
    "role(id_role, rolename)": ["5, 'ROLE_ADMIN'", "6, 'ROLE_USER'"],
    "user(id_user, id_tenant, nickname, password)": [
        "0, NULL, 'zero', 'none'",
        "2, 7, 'spouse', '$2a$hash'",
        "3, 7, 'owner', '$2a$hash'",
    ],
    "portfolio(id_portfolio, id_tenant, name, currency)": ["101, 7, 'Bank', 'CHF'"],
    "securitycashaccount(id_securitycash_account, id_tenant, id_portfolio, dtype, name)": [
        "1001, 7, 101, 'C', 'Cash'"
    ],
    "cashaccount(id_securitycash_account, currency)": ["1001, 'CHF'"],
}
TRANSACTION = (
    "transaction(id_transaction, id_tenant, id_cash_account, transaction_type, tt_date,"
    " cashaccount_amount, note)"
)
VERSIONS = "flyway_schema_history(installed_rank, version, success)"


def deposit(number, note="NULL", *, account=1001, day="'2020-01-02'", amount="1.0E2"):
    return f"{number}, 7, {account}, 1, {day}, {amount}, {note}"


def export(tables=None):
    """One client and `tables`, which maps "table(columns)" to rows, as GT lays them out."""
    inserts = _inserts(tables, "INSERT INTO `{}`({}) VALUES \n{};\n")
    return (
        f"SET @old_sql_mode = @@SESSION.sql_mode;\n{inserts}"
        "INSERT INTO user_role (id_role, id_user) SELECT id_role, 3 FROM role WHERE rolename"
        " IN('ROLE_ADMIN', 'ROLE_ALLEDIT', 'ROLE_USER');SET SESSION sql_mode = @old_sql_mode;\n"
    )


def dump(tables=None):
    inserts = _inserts(tables, "INSERT INTO `{}` ({}) VALUES\n{};\n")
    return (
        "-- MariaDB dump\n/*!40101 SET @OLD_SQL_MODE=@@SQL_MODE, SQL_MODE='' */;\n"
        f"{inserts}/*!40101 SET SQL_MODE=@OLD_SQL_MODE */;\n"
    )


def shifted_dump(version="0.36.5"):
    """GT wrote 00:30 in winter and in summer, on a database in Zurich."""
    booking = "id_transaction, id_tenant, id_cash_account, transaction_type, cashaccount_amount"
    tables = {
        VERSIONS: [f"1, '{version}', 1"],
        f"transaction({booking}, tt_date, transaction_time)": [
            "1, 7, 1001, 1, 5, '2020-01-02', '2020-01-01 23:30:00'",
            "2, 7, 1001, 1, 5, '2020-07-02', '2020-07-01 22:30:00'",
        ],
        "task_data_change(id_task_data_change, id_task, execution_priority, progress_state,"
        " exec_end_time)": ["1, 30, 20, 1, '2020-07-01 03:54:00'"],
    }
    return "/*!40103 SET TIME_ZONE='+00:00' */;\n" + dump(tables)


def import_script(desk, folder, script, name="gt_data.sql", **options):
    path = folder / name
    path.write_bytes(script.encode() if isinstance(script, str) else script)
    return import_file(desk, path, **options)


def rows_of(desk, tables=None):
    """Every row of the store, or of `tables`, in a form that compares."""
    with desk.store.read() as db:
        return {
            table.name: [*map(tuple, db.execute(select(table).order_by(*table.primary_key)))]
            for table in tables or metadata.sorted_tables
        }


def restored_rows_of(desk):
    """Without the restore's own entry, which ends the history."""
    rows = rows_of(desk)
    assert "Restore" in rows["desk_change"].pop()
    return rows


def gt_rows_of(desk):
    """What a file without fields determines: not the tasks, nor the ids of the seeded fields."""
    ours = (task.name, "udf_metadata", "udf_metadata_security")
    tables = [t for t in metadata.sorted_tables if origin_of(t) is Origin.GT and t.name not in ours]
    return rows_of(desk, tables)


def column_of(desk, column):
    with desk.store.read() as db:
        return db.scalars(select(column).order_by(*column.table.primary_key)).all()


def _inserts(tables, layout):
    script = ""
    for head, rows in {**_BASICS, **(tables or {})}.items():
        table, _, columns = head.rstrip(")").partition("(")
        quoted = ", ".join(f"`{column}`" for column in columns.split(", "))
        script += layout.format(table, quoted, ",\n".join(f"({row})" for row in rows))
    return script
