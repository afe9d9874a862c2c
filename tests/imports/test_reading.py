"""Files as GT and MariaDB write them, and as people pass them on."""

import gzip
import io
import zipfile
from datetime import UTC, date, datetime, time

import pytest
from sqlalchemy import exists, select

from gtdesk import clock
from gtdesk.desk import asset_classes
from gtdesk.errors import DeskError
from gtdesk.imports import statements
from gtdesk.queue import State
from gtdesk.store.schema.bookings import standing_order, transaction
from gtdesk.store.schema.calendars import closed_day, exchange
from gtdesk.store.schema.market import instrument, price
from gtdesk.store.schema.tasks import task
from gtdesk.users.administrators import main_administrator
from tests.support.scripts import (
    TRANSACTION,
    VERSIONS,
    column_of,
    deposit,
    dump,
    export,
    import_script,
    rows_of,
)

INSTRUMENT = "securitycurrency(id_securitycurrency, dtype, note, url_history_extend, s_timestamp)"
TASK = "task_data_change(id_task_data_change, id_task, execution_priority, progress_state)"
NOTES = [
    "it's",
    "C:\\",
    "C:\\temp\\x",
    "\\'",
    "two\r\nlines",
    "'), (1, 'x');",
    "\\', \\'",
    "NULL",
    "",
    "Zürich 🙂 -- /* ;",
]


def as_gt_exports(text):
    return "'" + text.replace("'", "\\'").replace("\n", "\\n").replace("\r", "\\r") + "'"


def as_mariadb_dumps(text):
    return as_gt_exports(text.replace("\\", "\\\\"))


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize(("form", "quote"), [(export, as_gt_exports), (dump, as_mariadb_dumps)])
def test_texts_arrive_as_they_were_written(local_desk, tmp_path, form, quote):
    rows = [f"{n}, 'S', {quote(note)}, {quote(note)}, NULL" for n, note in enumerate(NOTES)]

    import_script(local_desk, tmp_path, form({INSTRUMENT: rows}))

    assert column_of(local_desk, instrument.c.note) == NOTES
    assert column_of(local_desk, instrument.c.history_symbol) == NOTES


@pytest.mark.parametrize(
    "pack",
    [
        lambda sql: sql,
        lambda sql: b"\xef\xbb\xbf" + sql.replace(b"\n", b"\r\n"),
        lambda sql: sql.rstrip(),
        gzip.compress,
        lambda sql: zipped({"gt_data.sql": sql}),
        lambda sql: zipped({"my backup.sql": sql}),
        lambda sql: zipped(
            {
                "data/gt_ddl.sql": "CREATE TABLE `tenant` (\n  `id_tenant` int\n);",
                "data/gt_data.sql": sql,
                "data/broken_history_connectors.txt": "None.",
                "__MACOSX/data/._gt_data.sql": b"\0\5",
            }
        ),
    ],
    ids=["plain", "windows", "no last newline", "gzip", "zip", "renamed", "zipped folder"],
)
def test_the_wrapping_makes_no_difference(local_desk, tmp_path, pack):
    script = export({TRANSACTION: [deposit(1, r"'Zürich\nBern'")]}).encode()

    import_script(local_desk, tmp_path, pack(script), name="any name")

    assert column_of(local_desk, transaction.c.note) == ["Zürich\nBern"]
    assert column_of(local_desk, transaction.c.amount) == [100]


@pytest.mark.parametrize("block", [1, 7, 50])
def test_statements_are_found_wherever_a_block_ends(monkeypatch, block):
    script = (
        "/*M!999999\\- enable the sandbox mode */ \n-- a comment;\n\nUSE `gt`;\n"
        "DELIMITER ;;\nCREATE PROCEDURE p() BEGIN\nINSERT INTO t VALUES (1);\nEND ;;\n"
        "DELIMITER ;\nINSERT INTO t VALUES\n(';'),\n(2);\n-- Dump completed"
    )
    monkeypatch.setattr(statements, "BLOCK", block)

    found = statements.statements(io.StringIO(script).read)

    assert [(statement.line, statement.text) for statement in found] == [
        (4, "USE `gt`;\n"),
        (10, "INSERT INTO t VALUES\n(';'),\n(2);\n"),
    ]


def test_the_exporting_user_administers_and_defaults_fill_what_is_missing(local_desk, tmp_path):
    system_user = {"user_role(id_user, id_role)": ["0, 5"]}

    import_script(local_desk, tmp_path, export(system_user))

    with local_desk.store.read() as db:
        assert main_administrator(db).nickname == "owner"
    assert asset_classes.listed(local_desk)


def test_a_source_written_as_true_is_protected_like_a_users_entry(local_desk, tmp_path):
    prices = "historyquote(id_history_quote, id_securitycurrency, date, close, create_type)"
    rows = [
        f"{n}, 1, '2020-01-0{n}', 1.5, {code}" for n, code in enumerate(["true", "false", 1], 1)
    ]

    script = export({INSTRUMENT: ["1, 'C', NULL, NULL, NULL"], prices: rows})
    import_script(local_desk, tmp_path, script)

    assert column_of(local_desk, price.c.source) == [5, 0, 1]


def test_a_closed_day_written_as_true_is_a_users_unless_a_rule_yields_it(local_desk, tmp_path):
    tables = {
        "trading_calendar_rule_set(id_trading_calendar_rule_set, name, rule_yaml)": [
            "1, 'Rules', 'rules: [{name: Labour Day, type: FIXED, month: 5, day: 1}]'"
        ],
        "stockexchange(id_stockexchange, name, time_close, time_zone,"
        " id_trading_calendar_rule_set)": ["1, 'SIX', '17:30:00', 'Europe/Zurich', 1"],
        "trading_days_minus(id_stockexchange, trading_date_minus, create_type)": [
            f"1, '2020-05-0{day}', true" for day in (1, 4)
        ],
    }

    import_script(local_desk, tmp_path, export(tables))

    assert column_of(local_desk, closed_day.c.source) == [1, 5]


def test_a_time_is_utc_and_a_zero_date_is_none_or_the_default(local_desk, tmp_path):
    zero, started = "'0000-00-00 00:00:00'", clock.now()
    quoted = [f"1, 'C', NULL, NULL, {zero}", "2, 'C', NULL, NULL, '2020-07-01 13:30:00'"]
    created = {TASK.replace(")", ", creation_time)"): [f"1, 39, 20, 2, {zero}"]}

    import_script(local_desk, tmp_path, dump({INSTRUMENT: quoted, **created}))

    quoted_at = datetime(2020, 7, 1, 13, 30, tzinfo=UTC)
    assert column_of(local_desk, instrument.c.quoted_at) == [None, quoted_at]
    assert column_of(local_desk, task.c.created_at)[0] >= started


def test_days_and_times_are_stored_as_queries_spell_them(local_desk, tmp_path):
    tables = {
        "stockexchange(id_stockexchange, name, time_close, time_zone)": ["1, 'X', '17:30', 'UTC'"],
        INSTRUMENT: ["1, 'C', NULL, NULL, '2020-07-01 13:30:00.5'"],
        TRANSACTION: [deposit(1, day="'0999-01-02'")],
    }

    import_script(local_desk, tmp_path, dump(tables))

    with local_desk.store.read() as db:
        for condition in (
            exchange.c.closes_at == time(17, 30),
            instrument.c.quoted_at == datetime(2020, 7, 1, 13, 30, 0, 500_000, UTC),
            transaction.c.day == date(999, 1, 2),
        ):
            assert db.scalar(select(exists().where(condition)))


def test_the_statements_of_one_table_may_name_other_columns(local_desk, tmp_path):
    swapped = TRANSACTION.replace("cashaccount_amount, note", "note, cashaccount_amount")
    tables = {
        TRANSACTION: [deposit(1, "'1'", amount="2")],
        swapped: [deposit(2, "3", amount="'4'")],
    }

    import_script(local_desk, tmp_path, dump(tables))

    assert column_of(local_desk, transaction.c.amount) == [2, 3]
    assert column_of(local_desk, transaction.c.note) == ["1", "4"]


def test_a_dump_without_an_end_mark_is_said_to_have_none(local_desk, tmp_path):
    compact = "".join(line for line in dump().splitlines(True) if not line.startswith(("-", "/")))

    for script, is_said in ((dump(), False), (compact, True)):
        summary = import_script(local_desk, tmp_path, script, replace=True)
        assert any("no end mark" in line for line in summary.lines) is is_said


def test_unknown_tables_and_columns_are_counted(local_desk, tmp_path):
    script = dump({"tax_year(id, doc)": ["1, 0x"], "release_note(id)": ["1"]})

    summary = import_script(local_desk, tmp_path, script)

    assert "Skipped 2 tables and 1 column that GT Desk does not use." in summary.lines


def test_no_secret_reaches_the_store(local_desk, tmp_path):
    url = "'https://me:hunter2@feed.example/eod?s=AAPL&api_token=abc123'"
    named = {"globalparameters(property_name, property_string)": ["'tokenThis', 'peer-token'"]}
    in_hex = "0x" + url.strip("'").encode().hex()
    script = dump({INSTRUMENT: [f"1, 'S', {in_hex}, {url}, NULL"], **named})

    import_script(local_desk, tmp_path, script)

    assert column_of(local_desk, instrument.c.history_symbol) == [
        "https://***@feed.example/eod?s=AAPL&api_token=***"
    ]
    stored = repr(rows_of(local_desk))
    assert "$2a$" not in stored
    assert "peer-token" not in stored
    assert "hunter2" not in stored


def test_an_export_may_name_an_instrument_that_it_left_out_but_not_in_a_transaction(
    local_desk, tmp_path
):
    orders = (
        "standing_order(id_standing_order, dtype, id_tenant, transaction_type, id_cash_account,"
        " repeat_unit, valid_from, valid_to)"
    )
    purchases = (
        "standing_order_security(id_standing_order, id_securitycurrency, id_security_account)"
    )
    payments = "standing_order_cashaccount(id_standing_order, id_currency_pair, cashaccount_amount)"
    loose = {
        purchases: ["1, 999, 1001"],
        payments: ["2, 998, 50.0"],
        orders: [f"{n}, 'S', 7, 4, 1001, 1, '2020-01-01', '2030-01-01'" for n in (1, 2)],
    }
    trade = {TRANSACTION.replace("note", "id_securitycurrency"): [deposit(1, "999")]}
    for script in (dump(loose), export(trade)):
        with pytest.raises(DeskError, match=r" 99[89], which the file lacks"):
            import_script(local_desk, tmp_path, script)

    summary = import_script(local_desk, tmp_path, export(loose))

    assert column_of(local_desk, standing_order.c.id) == [2]
    assert sum("Left out or unlinked 1 row of standing_order_" in s for s in summary.lines) == 2


def test_tasks_are_left_out_while_they_had_their_old_numbers(local_desk, tmp_path):
    history = {TASK: [f"1, 9, 20, {State.EXECUTED.value}"]}

    import_script(local_desk, tmp_path, dump({**history, VERSIONS: ["1, '0.36.0', 1"]}))
    assert 9 not in column_of(local_desk, task.c.type_id)

    script = dump({**history, VERSIONS: ["1, '0.9.0', 1", "2, '0.36.1', 1", "3, NULL, 1"]})
    import_script(local_desk, tmp_path, script, replace=True)
    assert 9 in column_of(local_desk, task.c.type_id)
