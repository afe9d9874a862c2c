from datetime import date

import pytest

from gtdesk.csv_files.files import MOST_MEGABYTES, text_in
from gtdesk.csv_files.notation import DateOrder, DecimalMark, Notation
from gtdesk.csv_files.table import MOST_LINES
from gtdesk.errors import DeskError
from gtdesk.market.price_files import read_prices
from gtdesk.market.prices import Close

CLOSES = [Close(date(2026, 3, 2), 1234.5, volume=1000), Close(date(2026, 3, 13), 1.234)]


@pytest.mark.parametrize(
    "text",
    [
        "date,close,volume\n2026-03-02,1234.5,1000\n2026-03-13,1.234,",
        "\ufeffDATE;Close;Volume\r\n02.03.2026;1.234,5;1.000\r\n;;\r\n13.3.26;1,234;\r\n\r\n",
        "Prices, daily\n\nVolumen\tSchlusskurs\tDatum\n\t1,234\t13/03/2026\n1 000\t1 234,5\t2/3/26",
        'Date, Adj Close, Close, Volume\n3/2/2026, 1, "1,234.50", "1,000"\n3/13/2026, 1, 1.234,',
        "sep=|\ndate|close|volume\n2 Mar 2026|1’234.5|1E+03|\n13-Mrz-26|1.234||\nTotal|1|1|",
        "date;close;volume\r2026-03-02T00:00:00+01:00;1234.5;1000\rMarch 13, 2026;1.234;",
    ],
)
def test_a_file_as_a_spreadsheet_saves_it_gives_the_same_closes(text):
    read = read_prices(text)
    assert (read.closes, read.problems) == (CLOSES, [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_encoding_does_not_matter(tmp_path, encoding):
    file = tmp_path / "prices.csv"
    file.write_text("Datum;Eröffnung;Schluss\n02.03.2026;1,5;2\n", encoding)
    assert read_prices(text_in(file)).closes == [Close(date(2026, 3, 2), 2, 1.5)]


def test_what_can_be_read_in_two_ways_is_asked_and_not_guessed():
    text = "date;close\n01/02/2026;1.234"
    with pytest.raises(DeskError, match=r"Line 2: 01/02/2026 .* order of dates"):
        read_prices(text)
    with pytest.raises(DeskError, match=r"Line 2: 1\.234 .* decimal mark"):
        read_prices(text, Notation(date_order=DateOrder.DAY_FIRST))

    assert read_prices(text, Notation(DecimalMark.COMMA, DateOrder.MONTH_FIRST)).closes == [
        Close(date(2026, 1, 2), 1234)
    ]


def test_each_bad_line_is_named_and_the_others_are_read():
    read = read_prices(
        "Title\ndate,close\n2026-03-02,1.5\n2026-03-02,1.5\n\n2026-02-30,1\n2026-03-04,inf\n"
        "2026-03-05,0\n2026-03-06,1,5\n2026-03-09,\n2026-03-10,1\n2026-03-10,2\n"
        '46092,1\n2026-03-11,"3\n2026-03-12,4'
    )
    assert read.closes == [Close(date(2026, 3, 2), 1.5)]
    assert read.empty_days == {10: date(2026, 3, 9)}
    assert read.problems == [
        (6, "“2026-02-30” is not a date such as 2026-03-31 or 31.03.2026."),
        (7, "“inf” is not a number."),
        (8, "The close must be greater than zero."),
        (9, "The header has 2 columns, but this line has 3."),
        (11, "The file gives different prices for 2026-03-10."),
        (12, "The file gives different prices for 2026-03-10."),
        (13, "46092 is a spreadsheet’s day number. Format the column as dates."),
        (14, "A quotation mark is left open."),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "these columns: date, close"),
        (b"date;open\n2026-03-02;1", "these columns: close"),
        (b"date;close;Close\n", "close occurs twice"),
        (b"PK\x03\x04\x81\x8d\x00\x90" * 9, "not text"),
        (b"date;close\n" + b"2026-03-02;1\n" * (MOST_LINES + 1), "at most 50,000 lines"),
        (b" " * (MOST_MEGABYTES * 1_000_000 + 1), "at most 10 MB"),
    ],
    ids=range(6),
)
def test_an_unusable_file_is_refused_with_its_cause(tmp_path, content, cause):
    file = tmp_path / "prices.csv"
    file.write_bytes(content)
    with pytest.raises(DeskError, match=cause):
        read_prices(text_in(file))


@pytest.mark.parametrize(
    ("text", "volume"),
    [
        ("Date,Open,Close,Volume\n2024-06-18,9,10.5,100\n2024-06-19,null,null,null\n", 100),
        ("Date,Close/Last,Volume,Low\n06/18/2024,$10.50,N/A,$10.00\n06/19/2024\n", None),
        ("Date,Quote\n2024-06-18,USD 10.50\n2024-06-19,.", None),
        ('"Datum","Zuletzt","Eröffn.","Vol."\n"18.06.2024","10,50","10,10","444,03K"', 444_030),
        ('"Fecha","Último","Apertura","Vol."\n"18.06.2024","10,50 US$","10,10","-"', None),
        ("Datetime,Close,Adj Close,Volume\n2024-06-18 00:00:00+08:00,10.5,10.4,100.0", 100),
        ('date;close;volume;open;high;low\n"2024-06-18";10.500;;;;', None),
        ("date;close;volume;open;high;low\n2024-06-18;10.5\n", None),
    ],
)
def test_the_files_of_the_usual_sources_are_read(text, volume):
    read = read_prices(text, currency="USD")
    assert [(each.day, each.close, each.volume) for each in read.closes] == [
        (date(2024, 6, 18), 10.5, volume)
    ]
    assert read.problems == []


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("2024-06-18,9,11,8,€10.50,1\n", "is not in GBP"),
        ("2024-06-18,9,11,8,1050 GBp,1\n", "is not in GBP"),
        ("2024-06-18,9,11,8,$10.50,1\n", "is not in GBP"),
        ("2024-06-18,9,11,8,10.5K,1\n", "is not a number"),
        ("2024-06-18,9,11,10.5,5000\n", "A cell is missing"),
        ("2024-06-18,9,11,8,10", "this line has 5"),  # the file is cut off
    ],
)
def test_a_close_that_may_be_something_else_is_a_problem(line, cause):
    read = read_prices(f"Date,Open,High,Low,Close,Volume\n{line}", currency="GBP")
    assert read.closes == []
    assert cause in read.problems[0].text


def test_gts_header_does_not_vouch_for_a_file_that_has_got_commas():
    with pytest.raises(DeskError, match="two ways"):
        read_prices("date;close;volume;open;high;low\n2024-06-18;1,083;;;;")
