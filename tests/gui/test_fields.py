from datetime import date

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from gtdesk import i18n
from gtdesk.gui.forms import ChoiceField, DateField, Form, NumberField, TextField


def typed(field, text):
    field.line.setText(text)
    return field


@pytest.mark.parametrize(
    ("language", "text", "value"),
    [
        ("en", "1234.5", 1234.5),
        ("en", "-1'234,50", -1234.5),
        ("en", "1.234", 1.234),
        ("en", "0,125", 0.125),
        ("de", "1,234", 1.234),
        ("en", "1,234.5", 1234.5),
        ("de", "-1.234.567,80", -1234567.8),
    ],
)
def test_a_number_takes_either_decimal_mark(language, text, value):
    i18n.set_language(language)
    assert typed(NumberField("Amount"), text).value == value


@pytest.mark.parametrize(
    ("language", "text"), [("en", "1,234"), ("de", "1.234"), ("en", "1.234,5"), ("en", "nan")]
)
def test_a_doubtful_number_is_refused(language, text):
    i18n.set_language(language)
    assert typed(NumberField("Amount"), text).problem()


def test_a_date_is_iso_or_dotted_but_never_guessed():
    assert typed(DateField("Day"), "1.2.2026").value == date(2026, 2, 1)
    assert typed(DateField("Day"), "2026-02-01").value == date(2026, 2, 1)
    assert typed(DateField("Day"), "01/02/2026").problem()


def test_a_form_checks_the_fields_that_it_shows():
    name, note = TextField("Name", limit=3), TextField("Note", optional=True)
    form = Form([name, note])
    assert not form.is_valid()
    assert typed(name, "long").problem() == "Enter at most 3 characters."
    form.set_visible(name, False)
    assert form.is_valid()


@pytest.mark.parametrize(("text", "chosen"), [("six", "SIX Swiss Exchange"), ("Exchange", None)])
def test_typing_part_of_a_choice_selects_it_if_no_other_matches(text, chosen):
    names = [*(f"Exchange {number}" for number in range(12)), "SIX Swiss Exchange"]
    field = ChoiceField("Exchange", zip(names, names, strict=True))
    field.combo.setEditText(text)

    QTest.keyClick(field.combo, Qt.Key.Key_Return)

    assert (None if field.problem() else field.value) == chosen
