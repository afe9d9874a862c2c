"""Input far past a stated limit is refused within a cap on memory and on processor time."""

import gzip
import os
import sys
import zipfile
from contextlib import closing

import pytest

from gtdesk.calendars.rule_format import parse
from gtdesk.csv_files.files import text_in
from gtdesk.csv_files.notation import AS_THE_FILE_SHOWS
from gtdesk.fields.templates import Template
from gtdesk.formulas import Formula
from gtdesk.imports.staging import stage
from gtdesk.market.price_files import read_prices
from gtdesk.statements.reading import read_statement
from tests.support.capped import CappedChild
from tests.support.csv_files import HEADER

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs its caps and sparse files")

GIGABYTE = 2**30
INSERT = b"INSERT INTO `role` (`id_role`) VALUES ("


@pytest.fixture(scope="module")
def child():
    with closing(CappedChild()) as child:
        yield child


@pytest.fixture
def file(tmp_path):
    def write(content, size=None):
        """Zeros, which take no room on the disk, fill it up to `size`."""
        (tmp_path / "input").write_bytes(content)
        os.truncate(tmp_path / "input", size or len(content))
        return tmp_path / "input"

    return write


@pytest.fixture
def refuses(child):
    def check(cause, function, *arguments):
        assert cause in child.refusal(function, *arguments)

    return check


def test_the_cap_on_memory_holds(child):
    with pytest.raises(MemoryError):
        child.refusal(bytearray, GIGABYTE)


def test_unpacked_size(refuses, file, tmp_path):
    refuses("more than 32 GB", stage, file(INSERT, 33 * GIGABYTE), tmp_path / "plain.db")

    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("gt_data.sql", INSERT)
        archive.getinfo("gt_data.sql").file_size = 33 * GIGABYTE
    refuses("more than 32 GB", stage, tmp_path / "export.zip", tmp_path / "packed.db")


def test_packing_ratio(refuses, file, tmp_path):
    bomb = gzip.compress(b"SET @a = '%s';\n" % (b"x" * 50) * 2**16) * 2000
    refuses("more than 200 times", stage, file(bomb), tmp_path / "gzip.db")

    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("gt_data.sql", b"SET a;\n" * 2**22)
    refuses("more than 200 times", stage, tmp_path / "export.zip", tmp_path / "zip.db")


def test_statement_length(refuses, file, tmp_path):
    refuses("longer than 64 MB", stage, file(INSERT, 8 * GIGABYTE), tmp_path / "staging.db")


def test_size_of_a_csv_file(refuses, file):
    refuses("at most 10 MB", text_in, file(b"Date;Close\n", 8 * GIGABYTE))
    refuses("at most 50,000 lines", read_prices, "Date;Close\n" + "1;2\n" * 2_400_000)
    refuses("at most 10,000 lines", read_statement, HEADER + "1\n" * 4_900_000, AS_THE_FILE_SHOWS)
    refuses("cell is too long", read_prices, 'Date;Close\n"' + "1" * 9_000_000)


def test_length_of_a_formula_and_a_rule(refuses):
    refuses("at most 500 characters", Formula, "1+" * 10**7 + "1", [])
    refuses("at most 1000 characters", Template, "{name}" * 10**7)


def test_size_and_aliases_of_a_rule_set(refuses):
    rule = "- {name: A, type: FIXED, month: 1, day: 1}\n"
    refuses("at most 65,535 bytes", parse, "rules:\n" + rule * 10**6)
    refuses("at most 300 rules", parse, "rules:\n" + rule * 1500)

    laughs = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 40)]
    refuses("cannot use aliases", parse, "\n".join(["l0: &l0 [ha]", *laughs]))
