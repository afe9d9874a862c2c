from datetime import date, timedelta

import pytest

from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets.chart import DAY, TimeChart, seconds


@pytest.mark.parametrize("days", [4, 14, 30, 58, 120])
def test_some_weeks_get_several_dates_that_have_room(days):
    chart, first = TimeChart("Test"), date(2026, 11, 3)
    axis = chart.plot.getAxis("bottom")

    spacing, ticks = axis.tickValues(*seconds([first, first + timedelta(days)]), 900)[0]

    labels = axis.tickStrings(ticks, 1, spacing)
    assert 4 <= len(labels) <= 9
    assert seconds(map(date.fromisoformat, labels)) == ticks


def test_a_single_day_stands_among_others_and_unnamed_marks_stay_out_of_the_legend():
    chart = TimeChart("Test")
    chart.add_marks("", [date(2026, 11, 3)], [1], Tone.GOOD)
    chart.plot.autoRange()

    first, last = chart.plot.viewRange()[0]
    assert last - first >= 4 * DAY
    assert not chart.plot.legend.items


def test_the_legend_stays_in_one_line_above_the_data():
    chart, days = TimeChart("Test"), [date(2026, 11, 3), date(2026, 11, 9)]
    chart.resize(600, 200)
    for names in ("AB", "ABCD"):
        chart.clear()
        for name in names:
            chart.add_line(name, days, [2, 1])
        chart.grab()

        labels = [label.sceneBoundingRect() for _sample, label in chart.plot.legend.items]
        assert len({label.top() for label in labels}) == 1
        assert 0 < labels[0].bottom() <= chart.plot.getViewBox().sceneBoundingRect().top() + 1


def test_eight_years_in_a_small_chart_get_more_than_one_label():
    chart = TimeChart("Quantity")
    axis = chart.plot.getAxis("bottom")

    ((spacing, ticks),) = axis.tickValues(*seconds([date(2014, 9, 1), date(2023, 3, 1)]), 380)

    assert axis.tickStrings(ticks, 1, spacing) == ["2016", "2018", "2020", "2022"]
