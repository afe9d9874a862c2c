import pytest

from gtdesk.desk import csv_imports
from gtdesk.desk.csv_imports import Keep
from tests.support.ledger import Builder


@pytest.fixture
def build(local_desk):
    return Builder(local_desk)


@pytest.fixture
def load(build, tmp_path):
    def load(owner, text, keep=Keep.GOOD_LINES, **options):
        file = tmp_path / "march.csv"
        file.write_text(text, "utf-8", newline="")
        return csv_imports.import_transactions(
            build.desk, file, owner.securities, keep=keep, **options
        )

    return load
