"""Whatever a parser is given, it returns a usable value or raises a `DeskError`.

The suite tries the same few inputs each time. GTDESK_FUZZ=50 tries 50 times as many new ones.
"""

import math
import os
from collections import Counter
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gtdesk.calendars.defaults import MAIN_EXCHANGES
from gtdesk.calendars.rule_format import parse
from gtdesk.csv_files.files import decoded
from gtdesk.csv_files.notation import AS_THE_FILE_SHOWS
from gtdesk.errors import DeskError
from gtdesk.fields.templates import PLACEHOLDERS, Template
from gtdesk.formulas import Formula
from gtdesk.imports.staging import stage
from gtdesk.market.price_files import read_prices
from gtdesk.queue import cron, cron_words
from gtdesk.statements.reading import read_statement
from tests.support import csv_files, scripts
from tests.support.world import RULES

FACTOR = int(os.environ.get("GTDESK_FUZZ", 1))
NOW = datetime(2026, 12, 31, 23, 59, 59, tzinfo=UTC)

PIECES = [
    *"'\"`\\()[]{}<>,;:.|&*?!#%^=+-/_~@ \t\r\n\0",
    *("", "0", "-1", "7", "31", "60", "1e99", "1e999", "9" * 20, "9" * 5000, "0x1F", "NaN", "NULL"),
    *("0000-00-00", "0001-01-01", "9999-12-31", "2026-02-30", " 24:00", " 23:59:60", "L", "SUN"),
    *("é", "ß", "İ", "²", "٣", "１", "\x85", "\xa0", "\u2028", "\ufeff", "\udcff", "😀"),  # noqa: RUF001
]


@st.composite
def damaged(draw, samples):
    """A sample in which a few places hold an odd piece, or a part of the sample, instead."""
    text = sample = draw(st.sampled_from(samples))
    places = st.sampled_from(range(len(sample) + 1))
    parts = st.builds(lambda at, length: sample[at:][:length], places, st.integers(1, 30))
    for _ in range(draw(st.sampled_from((1, 1, 2, 5)))):
        at, lost = draw(places), draw(st.sampled_from((0, 0, 1, 2, 10)))
        piece = draw(st.sampled_from(PIECES) | parts) * draw(st.sampled_from((*[1] * 20, 3, 200)))
        text = text[:at] + piece + text[at + lost :]
    return text


def as_saved(text):
    return text.encode(errors="surrogateescape")


def read_script(text, folder):
    (folder / "staging.db").unlink(missing_ok=True)
    (folder / "script.sql").write_bytes(as_saved(text))
    assert stage(folder / "script.sql", folder / "staging.db").clients


def read_schedule(text, _folder):
    assert cron.next_time(text, NOW) > NOW
    assert all(cron_words.describe(text, timedelta(hours=hours)) for hours in (-11, 0, 5.75))


def read_template(text, _folder):
    facts = dict.fromkeys(PLACEHOLDERS, "Nestlé SA (Reg.)") | {"mic": "XSWX"}
    assert len(Template(text).value(facts, str) or "") < 1_000_000


def read_rule_set(text, _folder):
    rules = parse(text)
    for year in (1900, 2026, 2100):
        assert all(day.year == year for day in rules.closures(date(year, 1, 1), date(year, 12, 31)))


def read_formula(text, _folder):
    assert math.isfinite(Formula(text, ["a", "u"]).value({"a": 1250.5, "u": 0}))


def read_price_file(text, _folder):
    assert all(0 < each.close < math.inf for each in read_prices(decoded(as_saved(text))).closes)


def read_transaction_file(text, _folder):
    items = read_statement(decoded(as_saved(text)), AS_THE_FILE_SHOWS).items
    assert all(math.isfinite(item.amount) for item in items)


DEPOSITS = {scripts.TRANSACTION: [scripts.deposit(1), scripts.deposit(2, r"'it\'s'")]}
PARSERS = {
    read_script: (20, [scripts.export(DEPOSITS), scripts.dump(DEPOSITS)]),
    read_schedule: (
        200,
        ["0 7,22 * * *", "0 15 06 * * ?", "*/5 1-3 L JAN-MAR FRI-SUN", "0 0 12 29 2 MON"],
    ),
    read_template: (
        200,
        [
            "[mic=XSWX] https://x.example/{name|legal|ascii|slug(-)|lower}\n{isin}",
            "# note\n{mic|map(XSWX=SW,XETR=DE)|upper}/{ticker|urlencode}",
        ],
    ),
    read_rule_set: (50, [RULES, *(each.rule_text for each in MAIN_EXCHANGES)]),
    read_formula: (
        200,
        ["MAX(9, ROUND(a * 0.0025, 2)) ^ 2 % 7", "IF(a > 1e3 && !(u = 0), SQRT(a) / u, -LOG(a))"],
    ),
    read_price_file: (
        200,
        [
            'Date,Open,Close,Volume\n03/30/2026,1.5,"1,234.50",1e3\n"Mar 31, 2026",,2,0\n',
            "Datum;Schlusskurs\r\n30.03.26 17:30;1'234,50\r\n2026-03-31T09:00:00Z;(2,5)\r\n",
        ],
    ),
    read_transaction_file: (100, [csv_files.ENGLISH, csv_files.GERMAN]),
}


@pytest.mark.timeout(180 * FACTOR)
@pytest.mark.parametrize("read", PARSERS)
def test_damaged_input_is_read_or_refused(read, tmp_path):
    tries, samples = PARSERS[read]
    outcomes = Counter()

    @settings(
        max_examples=tries * FACTOR,
        derandomize=FACTOR == 1,
        deadline=None,
        database=None,
        suppress_health_check=[HealthCheck.too_slow],
    )
    @given(damaged(samples))
    def attempt(text):
        try:
            read(text, tmp_path)
            outcomes["read"] += 1
        except DeskError:
            outcomes["refused"] += 1

    for sample in samples:
        read(sample, tmp_path)
    attempt()
    assert len(outcomes) == 2, outcomes
