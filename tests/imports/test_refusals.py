"""A bad file is refused with its cause and line, and the store stays as it was."""

import bz2
import gzip
import io
import lzma
import random
import tracemalloc
import zipfile
from contextlib import suppress

import pytest

from gtdesk.desk.importing import import_file
from gtdesk.errors import DeskError
from gtdesk.imports import source, statements
from gtdesk.imports.script import BATCH_ROWS, Script
from tests.support import FAMILY
from tests.support.scripts import (
    TRANSACTION,
    VERSIONS,
    deposit,
    dump,
    export,
    import_script,
    rows_of,
)

GOOD = {TRANSACTION: [deposit(1), deposit(2, r"'it\'s'")]}


@pytest.fixture
def refusal(local_desk, tmp_path):
    """The sentence with which a script is refused."""

    def refuse(script):
        before = rows_of(local_desk)
        with pytest.raises(DeskError) as refused:
            import_script(local_desk, tmp_path, script, replace=True)
        assert rows_of(local_desk) == before
        assert "\n" not in str(refused.value)
        return str(refused.value)

    return refuse


@pytest.mark.parametrize("form", [export, dump])
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (deposit(9, amount="'much'"), "'much' is not a valid value for transaction.cashaccount"),
        (deposit(9, amount="NaN"), "NaN is not a valid value"),
        (deposit(2**31), "2147483648 is not a valid value"),
        (deposit(9, day="'2020-02-30'"), "is not a valid value for transaction.tt_date"),
        (deposit(9, day="'0000-00-00'"), "transaction.tt_date must have a value"),
        (deposit(9, amount="NULL"), "transaction.cashaccount_amount must have a value"),
        (deposit(1, "'again'"), "repeats an earlier one in transaction.id_transaction"),
        (deposit(9, account=4711), "refers to cashaccount 4711, which the file lacks"),
        ("9, 7, 1001", "does not have 7 values"),
        (deposit(9, "LOAD_FILE('notes.txt')"), "is damaged"),
    ],
)
def test_a_bad_row_is_named_by_its_line(refusal, form, row, cause):
    script = form({TRANSACTION: [deposit(1), row, deposit(3)]})
    line = script.splitlines().index(f"({row}),") + 1

    sentence = refusal(script)

    assert f"Line {line}: " in sentence
    assert cause in sentence


def test_a_bad_value_is_found_far_down_a_statement(refusal):
    rows = [deposit(number) for number in range(1, 2 * BATCH_ROWS)]
    rows[-2] = bad = deposit(0, amount="much")
    script = dump({TRANSACTION: rows})

    assert f"Line {script.splitlines().index(f'({bad}),') + 1}: much is not" in refusal(script)


def test_a_short_row_full_of_nulls_is_refused_at_once():
    columns, nulls = ", ".join(f"c{number}" for number in range(99)), ", ".join(["NULL"] * 98)
    script = io.StringIO(f"INSERT INTO t ({columns}) VALUES ({nulls});\n")
    (insert,) = Script().inserts(statements.statements(script.read))

    with pytest.raises(DeskError, match="does not have 99 values"):
        list(insert.batches([True] * 99))


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (b"", "is empty"),
        (b"\n-- nothing\n", "is empty"),
        (b"Date;Order;Transaction\n07.08.2026;0;Buy\n", "Line 1: “Date;Order;Transaction” is not"),
        (b"%PDF-1.7\xe2\xe3\0", "is not part of a GT export"),
        (b"INSERT INTO `posts` (`id`) VALUES (1);\n", "holds no GT client"),
        (b"SQLite format 3\0" + bytes(100), "restored instead"),
        (lzma.compress(b"SET a = 1;"), "unpack it first"),
        (bz2.compress(b"SET a = 1;"), "unpack it first"),
        (export().encode("utf-16"), "UTF-16"),
        (export({TRANSACTION: [deposit(1, "'Zürich'")]}).encode("cp1252"), "is not UTF-8"),
        (gzip.compress(dump().encode())[:-3], "damaged or cut off"),
        ((FAMILY / "export.zip").read_bytes()[:-30], "damaged or cut off"),
        (dump() + "DELETE FROM `tenant`;\n", "“DELETE FROM `tenant`;” is not part"),
        (dump() + "SET @a = 1; INSERT INTO `role` VALUES (9, 'x');\n", "cannot be read"),
        ("INSERT INTO `tenant` VALUES (7,'Family');\n", "with --complete-insert"),
        (dump({"role(id_role)": ["9"]}), "The column role.rolename is missing"),
        (dump({VERSIONS: ["1, '0.35.7', 1", "2, '0.36.0', 0"]}), "from GT V0.35.7"),
        (dump({"role(id_role)": ["9"], VERSIONS: ["1, '0.30.1', 1"]}), "from GT V0.30.1"),
        (f"USE `a`;\n{dump()}USE `b`;\n{dump()}", "several databases"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_an_unusable_file_is_refused_with_its_cause(refusal, script, cause):
    assert cause in refusal(script)


def test_a_missing_file_is_named(local_desk, tmp_path):
    with pytest.raises(DeskError, match=r"gone\.zip cannot be read: No such file"):
        import_file(local_desk, tmp_path / "gone.zip")


@pytest.mark.parametrize(
    ("script", "first", "last"),
    [(export(GOOD), "sql_mode;", "'ROLE_USER');"), (dump(GOOD), "*/;", "=@OLD_SQL_MODE */;")],
    ids=["export", "dump"],
)
def test_a_cut_is_noticed_wherever_it_is(script, first, last):
    for length in range(script.index(first) + len(first), script.index(last) + len(last)):
        cut = io.StringIO(script[:length])
        with pytest.raises(DeskError, match=r"Line \d+: The file is cut off"):
            list(Script().inserts(statements.statements(cut.read)))


def test_a_file_cut_between_statements_changes_nothing(refusal):
    script = dump(GOOD)
    assert "cut off" in refusal(script[: script.index("INSERT INTO `transaction`")])


@pytest.mark.parametrize("filling", [b"\n", b"1"])
def test_a_bomb_is_refused_long_before_its_end(refusal, filling):
    bomb = gzip.compress(b"INSERT INTO t VALUES (") + gzip.compress(filling * 2**23) * 1000
    tracemalloc.start()
    try:
        assert "unpacks to more than" in refusal(bomb)
        assert tracemalloc.get_traced_memory()[1] < 2**28
    finally:
        tracemalloc.stop()


def test_the_limits_hold(refusal, monkeypatch):
    monkeypatch.setattr(statements, "LONGEST_STATEMENT", 1000)
    assert "is longer than" in refusal(dump({TRANSACTION: [deposit(1, repr("x" * 1000))]}))

    monkeypatch.setattr(source, "LARGEST_UNPACKED", 5000)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("gt_data.sql", "-- padding\n" * 500)
    for script in (packed.getvalue(), gzip.compress(b"-- padding\n" * 500)):
        assert "GB of SQL" in refusal(script)


@pytest.mark.slow
def test_mutated_files_are_imported_or_refused(local_desk, tmp_path):
    chance = random.Random(36)
    pieces = [b"'", b"\\", b"(", b")", b",", b";", b"\n", b"`", b"\xff", b"\0", b"NULL", b"9", b""]
    outcomes, after = set(), rows_of(local_desk)
    for _ in range(60):
        script = bytearray(chance.choice([export, dump])(GOOD).encode())
        if chance.random() < 0.2:
            script = bytearray(gzip.compress(script, mtime=0))
        at = chance.randrange(len(script))
        script[at : at + chance.randrange(4)] = chance.choice(pieces)
        before, summary = after, None
        with suppress(DeskError):
            summary = import_script(local_desk, tmp_path, bytes(script), replace=True)
        after = rows_of(local_desk)
        assert summary is not None or after == before
        outcomes.add(summary is None)
    assert outcomes == {True, False}
