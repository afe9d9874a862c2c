from datetime import date
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gtdesk.calendars.defaults import MAIN_EXCHANGES
from gtdesk.calendars.rule_format import MOST_BYTES, MOST_RULES, Malformed, parse
from gtdesk.calendars.rules import RuleKind, Rules

PARENT = """
rules:
  - {name: Friday, type: EASTER_RELATIVE, offset: -2}
  - {name: Spring, type: NTH_WEEKDAY, month: 5, nth: -1, dayOfWeek: MONDAY}
  - {name: Charter, type: FIXED, month: 7, day: 4, observance: NEAREST_WEEKDAY, validFrom: 2020}
additionalClosures: [2027-10-15]
"""
CHILD = """
rules:
  - {name: Ascension, type: EASTER_RELATIVE, offset: 39}
openDates: [2027-05-31]
"""


def closed(rules, year):
    return [f"{day:%m-%d}" for day in rules.closures(date(year, 1, 1), date(year, 12, 31))]


def one_rule(keys):
    return f"rules:\n  - {{name: Holiday, type: {keys}}}\n"


def problems(text):
    with pytest.raises(Malformed) as raised:
        parse(text)
    return [(problem.line, problem.text) for problem in raised.value.problems]


@pytest.mark.parametrize(
    ("keys", "year", "days"),
    [
        ("FIXED, month: 7, day: 4", 2025, ["07-04"]),
        ("FIXED, month: 2, day: 29", 2024, ["02-29"]),
        ("FIXED, month: 2, day: 29", 2027, []),
        ("FIXED, month: 7, day: 4, halfDay: true", 2025, []),
        ("FIXED, month: 7, day: 4, validFrom: 2025, validTo: 2025", 2025, ["07-04"]),
        ("FIXED, month: 7, day: 4, validFrom: 2025", 2024, []),
        ("FIXED, month: 7, day: 4, validTo: 2024", 2025, []),
        ("FIXED, month: 07, day: 08", 2025, ["07-08"]),  # no octal numbers
        ("NTH_WEEKDAY, month: 11, nth: 4, dayOfWeek: THURSDAY", 2026, ["11-26"]),
        ("NTH_WEEKDAY, month: 5, nth: -1, dayOfWeek: MONDAY", 2026, ["05-25"]),
        ("NTH_WEEKDAY, month: 5, nth: 5, dayOfWeek: MONDAY", 2027, ["05-31"]),
        ("NTH_WEEKDAY, month: 5, nth: 5, dayOfWeek: MONDAY", 2026, []),
        ("WEEKLY, dayOfWeek: SUNDAY", 2026, []),
        ("EASTER_RELATIVE, offset: -2", 2026, ["04-03"]),
        ("ORTHODOX_EASTER_RELATIVE, offset: -2", 2026, ["04-10"]),
        ("HIJRI, month: 10, day: 1", 2024, ["04-10"]),
        ("HIJRI, month: 10, day: 1, offsetTolerance: 1", 2024, ["04-09", "04-10", "04-11"]),
        ("HIJRI, month: 10, day: 3", 2000, ["01-10", "12-29"]),
        ("HIJRI, month: 9, day: 30", 2023, []),  # that Ramadan had 29 days
        ("HIJRI, month: 10, day: 1", 2099, []),  # past the tables
        ("EXPLICIT_DATES, dates: [2026-03-02, 2026-03-07, 2027-03-02]", 2026, ["03-02"]),
    ],
)
def test_each_type_of_rule(keys, year, days):
    assert closed(parse(one_rule(keys)), year) == days


def test_a_weekly_rule_closes_each_such_day():
    days = closed(parse(one_rule("WEEKLY, dayOfWeek: FRIDAY")), 2026)
    assert (len(days), days[0], days[-1]) == (52, "01-02", "12-25")


@pytest.mark.parametrize(
    ("observance", "of_saturday", "of_sunday"),
    [
        ("NONE", [], []),
        ("NEAREST_WEEKDAY", ["07-03"], ["07-05"]),
        ("SUNDAY_TO_MONDAY", [], ["07-05"]),
        ("NEXT_MONDAY", ["07-06"], ["07-05"]),
        ("NEXT_WEEKDAY", ["07-06"], ["07-05"]),
    ],
)
def test_observances(observance, of_saturday, of_sunday):
    rules = parse(one_rule(f"FIXED, month: 7, day: 4, observance: {observance}"))
    assert (closed(rules, 2026), closed(rules, 2027)) == (of_saturday, of_sunday)


def test_substitutes_do_not_chain():
    rule = "  - {{name: Feast, type: FIXED, month: 7, day: {}, observance: NEXT_MONDAY}}\n"
    assert closed(parse("rules:\n" + rule.format(4) + rule.format(5)), 2026) == ["07-06"]


def test_a_day_moved_into_the_adjacent_year_counts_and_cannot_be_opened():
    text = one_rule("FIXED, month: 1, day: 1, observance: NEAREST_WEEKDAY")
    assert closed(parse(text + "openDates: [2021-12-31]"), 2021) == ["01-01", "12-31"]


def test_a_child_inherits_rules_and_years_but_not_the_two_lists():
    parent = parse(PARENT + "authoritativeThrough: 2027\nopenDates: [2026-04-03]")
    child = parse(CHILD + "authoritativeFrom: 2026").extending(parent)

    assert closed(parent, 2027) == ["03-26", "05-31", "07-05", "10-15"]
    assert closed(child, 2027) == ["03-26", "05-06", "07-05"]
    assert "04-03" in set(closed(child, 2026)) - set(closed(parent, 2026))
    assert closed(child, 2025) == closed(child, 2028) == []


def test_a_text_saved_on_windows_reads_the_same():
    assert parse("\ufeff" + PARENT.replace("\n", "\r\n")) == parse(PARENT)
    assert parse("# nothing yet") == Rules()


@pytest.mark.parametrize(
    ("text", "line", "says"),
    [
        ("note: x\nrule: []", 2, "“rule” is unknown"),
        ("note: x\nnote: y", 2, "given twice"),
        ("- a list", 1, "keys with values"),
        ("rules: none", 1, "Write a list"),
        ("note: x\nrules: [\n", 2, "not valid YAML"),
        ("rules:\n\t- x", 2, "not valid YAML"),
        ("note: x\nnote2: \x00", 2, "not valid YAML"),
        ("authoritativeFrom: 2030\nauthoritativeThrough: 2020", 2, "end before"),
        ("authoritativeFrom: 1899", 1, "1900 to 2100"),
        ("openDates: [2026-02-30]", 1, "no date"),
        ("openDates: [20260203]", 1, "no date"),
        ("openDates: [2026-02-03]\nadditionalClosures: [2026-02-03]", 2, "listed twice"),
        ("openDates:\n  - 2026-02-03\n  - 2026-02-03", 3, "listed twice"),
        ("rules:\n  - {type: WEEKLY}", 2, "name, dayOfWeek"),
        (one_rule("LUNAR"), 2, "one of FIXED"),
        (one_rule("FIXED, month: 2, day: 30"), 2, "never has a day 30"),
        (one_rule("FIXED, month: 2, day: 3, colour: red"), 2, "“colour” is unknown"),
        (one_rule("FIXED, month: 2, day: 3, validFrom: 2021, validTo: 2020"), 2, "end before"),
        (one_rule("NTH_WEEKDAY, month: 2, nth: 0, dayOfWeek: MONDAY"), 2, "1 to 5"),
        (one_rule("EASTER_RELATIVE, offset: 101"), 2, "-100 to 100"),
        (one_rule("HIJRI, month: 1, day: 1, offsetTolerance: 6"), 2, "0 to 5"),
        (one_rule("EXPLICIT_DATES, dates: []"), 2, "value for dates"),
        ("note: &a x\nrules: [*a]", 2, "aliases"),
        ("note: x\nrules: !%ed%a0%80 []", 2, "not valid YAML"),
        ("rules:\n  " + "- " * 9 + "x", 2, "too deeply"),
        pytest.param("#" * (MOST_BYTES + 1), 1, "at most 65,535 bytes", id="long"),
        pytest.param("rules:" + "\n- {}" * (MOST_RULES + 1), 302, "300 rules", id="many"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, line, says):
    ((found_line, found),) = problems(text)
    assert found_line == line
    assert says in found


def test_all_mistakes_are_reported_at_once():
    text = PARENT.replace("-2", "early").replace("MONDAY", "Monday").replace("10-15", "15-10")
    assert [line for line, _text in problems(text)] == [3, 4, 6]


PIECES = [
    *("rules", "note", "name", "type", "month", "day", "nth", "dates", "offset", "openDates"),
    *("validTo", "halfDay", "authoritativeFrom", "dayOfWeek", "MONDAY", *RuleKind.__members__),
    *("0", "-1", "31", "2100", "9" * 5000, "2026-02-03", "0000-00-00", "null", "true", "٣"),
    *(": ", ", ", "- ", "? ", "\n", "\n  ", "\r", "\t", "\x85", "\u2028", "\ufeff", "\ud800"),
    *("[", "]", "{", "}", "'", '"', "#", "|", ">", "&a ", "*a", "<<", "---\n", "%", "\\", "\\U"),
    *("!!python/object:os.x ", "!!null ", "!!seq ", "!%ff ", "!%ed%a0%80 ", "!<", "!"),
]
pieces = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@st.composite
def damaged_sets(draw):
    text = draw(st.sampled_from([PARENT, CHILD, MAIN_EXCHANGES[0].rule_text]))
    start = draw(st.integers(0, len(text)))
    return text[:start] + draw(pieces) + text[start + draw(st.integers(0, 12)) :]


def gives_days_or_problems(text):
    try:
        rules = parse(text)
    except Malformed as error:
        lines = [problem.line for problem in error.problems]
    else:
        return all(isinstance(closed(rules, year), list) for year in (1900, 2026, 2100))
    return 1 <= min(lines) <= max(lines) <= len(text.splitlines()) + 1


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.text() | pieces | damaged_sets())
def test_no_text_crashes_or_stalls_the_parser(text):
    assert gives_days_or_problems(text)


def test_nor_does_any_piece_repeated_thousands_of_times():
    for start, piece in product(("", "rules: ["), PIECES):
        assert gives_days_or_problems(start + piece * (20_000 // len(piece))), piece
