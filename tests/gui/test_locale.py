"""Numbers and days in the window follow the user's locale; exports do not."""

from datetime import UTC, date, datetime

import pytest
from PySide6.QtCore import QDate
from PySide6.QtWidgets import QCalendarWidget

from gtdesk import formats, i18n
from gtdesk.gui.forms import DateField, NumberField
from gtdesk.gui.shell import appearance
from gtdesk.gui.table import Column, Listed, Shape, export
from gtdesk.gui.table.model import RowModel
from gtdesk.store.paging import Query

DAY = date(2026, 4, 22)


@pytest.fixture
def live_in(qapp, monkeypatch):
    def choose(locale):
        monkeypatch.setenv("GTDESK_LOCALE", locale)
        appearance.LANGUAGE.set("en")
        appearance.apply(qapp)

    return choose


@pytest.mark.parametrize(
    ("locale", "money", "day", "short"),
    [
        ("de_CH", "-8'826.60", "22.04.2026", "22.4.26"),
        ("de_DE", "-8.826,60", "22.04.2026", "22.4.26"),
        ("en_US", "-8,826.60", "04/22/2026", "4/22/26"),
        ("fr_FR", "-8\u202f826,60", "22/04/2026", "22/4/26"),
        ("C", "-8,826.60", "2026-04-22", "22.4.26"),
    ],
)
def test_what_is_shown_can_be_typed_and_exports_stay(live_in, locale, money, day, short):
    live_in(locale)
    column = Column("day", "Date", lambda row: row)

    assert formats.money(-8826.6).replace("’", "'") == money  # Qt's versions differ in the mark
    assert column.text_of(DAY) == day
    assert i18n._("No close on {day}.").format(day=DAY) == f"No close on {day}."
    assert export.as_clipboard_text([column], [DAY]) == "2026-04-22\n"
    amount, when = NumberField("Amount"), DateField("Date")
    amount.line.setText(money)
    assert amount.value == -8826.6
    for text in (day, short, "2026-04-22"):
        when.line.setText(text)
        assert when.value == DAY


@pytest.mark.parametrize("year", [1960, 9999])
def test_a_time_far_from_now_can_be_shown_and_exported(year):
    moment, column = datetime(year, 6, 15, tzinfo=UTC), Column("at", "Time", lambda row: row)

    assert f"{year}-06-1" in formats.moment(moment)
    assert datetime.fromisoformat(export.as_clipboard_text([column], [moment]).strip()) == moment


def test_the_last_moment_of_the_calendar_can_be_shown_east_of_greenwich(live_in_zone):
    live_in_zone("EET-2")

    assert formats.minute(datetime.max.replace(tzinfo=UTC)) == "9999-12-31 23:59"


def test_a_search_and_an_acknowledgement_understand_the_locale(live_in):
    live_in("de_CH")
    assert formats.as_stored("22.4.26") == "2026-04-22"
    assert formats.as_stored(formats.money(8826.65)) == "8826.65"
    shown = f"{formats.money(1234.5)} {formats.day(DAY)}"
    assert i18n.untranslated(shown) == i18n.untranslated("1,234.50 2026-04-22")


def test_a_day_is_picked_from_a_calendar():
    field = DateField("Date", DAY)
    field.pick_action.trigger()
    calendar = field.line.findChild(QCalendarWidget)
    assert calendar.selectedDate() == QDate(2026, 4, 22)

    calendar.clicked.emit(QDate(2026, 4, 7))

    assert field.value == date(2026, 4, 7)
    assert not calendar.isVisible()


def test_names_sort_naturally_and_a_column_has_even_decimals():
    names = ["Zurich", "Fund 10", "Ärzte", "fund 2", "Bau"]
    shape = Shape([Column("name", "Name", str)], key=str)
    ordered = Listed(lambda desk: names).rows(None, Query(sort_key="name"), shape)
    assert ordered == ["Ärzte", "Bau", "fund 2", "Fund 10", "Zurich"]

    model = RowModel(Shape([Column("price", "Price", float, even_decimals=True)], key=float))
    model.set_rows([7, 52.5, 1.125])
    assert [model.index(row, 0).data() for row in range(3)] == ["7.000", "52.500", "1.125"]
