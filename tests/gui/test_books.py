"""A private investor's look at their own books."""

import pytest
from PySide6.QtWidgets import QLabel

from gtdesk.desk import fields, owners
from gtdesk.gui import theme
from gtdesk.ledger.owners import Client
from tests.support.fields import COST, OWNER, add_shares
from tests.support.forms import fill, form_of, shown
from tests.support.ledger import Builder, day, travel_to
from tests.support.running import eventually
from tests.support.window import cells, choose, click, go_to, open_window, workspace


@pytest.fixture
def build(local_desk):
    travel_to(12, hour=12)
    build = Builder(local_desk)
    own = build.client(name="Family")
    share = build.security(name="Share", closes=dict.fromkeys(range(2, 13), 50))
    fund = build.security(name="Fund", closes={3: 100, 10: 110.5})
    build.deposit(own, 2, 1000)
    build.trade(own, share, 3, 10, 50)
    build.trade(own, fund, 3, 1, 100)
    build.trade(own, share, 11, -4, 50)
    build.rebuild()
    build.update_totals()
    return build


async def test_positions_and_daily_values_mark_estimates_and_lead_to_the_price(build):
    async with open_window(build.desk, runs_engine=False) as window:
        view = go_to(window, "holdings", "positions").current
        view.day.line.setText("10.3.26")
        await eventually(lambda: view.total.ui.total.text() == "CHF 1,010.50")
        await eventually(lambda: cells(view.table, "value") == ["110.50", "500.00", "400.00"])
        assert cells(view.table, "close") == ["110.50", "50.00", ""]
        assert "Value in CHF" in [each.title for each in view.table.rows_model.columns]
        view.day.line.setText("9.3.26")
        await eventually(lambda: view.total.ui.total.text() == "≈ CHF 1,000.00")
        await eventually(lambda: cells(view.table, "day") == ["2026-03-03", "2026-03-09", ""])

        view = go_to(window, "holdings", "daily_values").current
        await eventually(lambda: "Most often missing: Fund." in view.total.ui.remarks.text())
        await eventually(view.missing_action.isEnabled)
        assert cells(view.table, "remark")[1] == "Estimated. The price of Fund is missing."
        marks = [each for each in view.chart.plot.listDataItems() if each.opts["symbol"]]
        assert [list(each.yData) for each in marks] == [[1010.5]]  # the 10th stands alone
        click(view, "Show what is missing")
        await eventually(lambda: workspace(window).live.page_key == "data")
        securities = workspace(window).page.current.owners.table
        await eventually(lambda: [row.security.name for row in securities.selected()] == ["Fund"])
        assert cells(securities, "close") == ["110.50", "50.00"]

        travel_to(41)
        go_to(window, "holdings")
        click(view, "1 month")
        await eventually(lambda: cells(view.table, "day")[-1] == "2026-03-10")


async def test_holdings_open_on_a_client_that_has_a_portfolio(build):
    owners.save_client(build.desk, Client("Admin", "CHF"))
    async with open_window(build.desk, runs_engine=False) as window:
        view = go_to(window, "holdings", "positions").current
        await eventually(lambda: view.scope.current)
        assert view.scope.combo.currentText() == "Family (CHF)"


async def test_transactions_are_filtered_and_a_sale_shows_what_is_held(build):
    async with open_window(build.desk, runs_engine=False) as window:
        view = go_to(window, "data", "transactions").current
        await eventually(lambda: view.filters.security.combo.count() == 3)
        choose(view.filters.security, "Share")
        await eventually(lambda: cells(view.table, "units") == ["4", "10"])
        view.filters.last.line.setText("10.3.26")
        await eventually(lambda: cells(view.table, "units") == ["10"])
        assert cells(view.table, "account")[0].startswith("Portfolio")
        view.filters.clear()
        view.filters.account.combo.setCurrentIndex(2)
        await eventually(lambda: len(view.table.rows) == 3)

        form = await form_of(window, view.new_action, {"Type": "Sale", "Date": day(10)})
        fill(form, {"Security": "Share"})
        assert shown(form)["Quantity"].widget.width() > 300
        assert "Held at the end of 2026-03-10: 10" in texts_of(form)
        fill(form, {"Quantity": 2, "Price": 50})
        amount = shown(form)["Change of balance"]
        await eventually(lambda: amount.hint == "100.00")
        assert amount.line.palette().placeholderText().color() == theme.colour(theme.Tone.PLAIN)
        fill(form, {"Type": "Dividend", "Date": day(12)})
        assert "Held at the end of 2026-03-12: 6" in texts_of(form)
        fill(form, {"Ex-date": day(11)})
        assert "Held at the end of 2026-03-10: 10" in texts_of(form)


async def test_the_users_own_fields_are_offered_as_columns(local_desk):
    add_shares(local_desk)
    field_id = fields.save(local_desk, COST)
    first = fields.values(local_desk, field_id)[0]
    fields.enter(local_desk, field_id, first.security.id, "1.5")
    async with open_window(local_desk, runs_engine=False) as window:
        table = go_to(window, "data", ("securities", first.security.id)).current.owners.table
        await eventually(table.selected)
        assert table.rows_model.columns[-1].title != "Cost"  # it is not the administrator's
        workspace(window).live.act_as(OWNER, local_desk.acting_nickname)
        await eventually(lambda: table.rows_model.columns[-1].title == "Cost")
        table.column_settings.set_visible(f"field-{field_id}", True)
        await eventually(lambda: "1.5" in cells(table, f"field-{field_id}"))
        assert table.column_settings.visible()[-1].title == "Cost"
        await eventually(lambda: [row.id for row in table.selected()] == [first.security.id])


def texts_of(form):
    return [each.text() for each in form.findChildren(QLabel) if each.isVisible()]


async def test_an_earlier_close_and_its_rate_are_one_remark(build):
    own = build.client(name="Abroad")
    build.pair("USD", "CHF", {3: 0.9})
    build.trade(own, build.security("USD", closes={3: 10}), 3, 1, 10)
    build.rebuild()
    async with open_window(build.desk, runs_engine=False) as window:
        view = go_to(window, "holdings", "positions").current
        await eventually(lambda: "An earlier close and rate." in cells(view.table, "remark"))
