from types import SimpleNamespace

from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit, QMessageBox

from gtdesk.desk import connectors, histories
from gtdesk.gui.connectors.feeds import InstrumentFeeds
from gtdesk.gui.connectors.health import ConnectorsView
from gtdesk.gui.connectors.price_chart import PriceChart
from gtdesk.gui.forms import FormDialog
from gtdesk.market.codes import Feed
from gtdesk.market.connectors.csv_file import CSV
from gtdesk.market.connectors.twelve_data import TWELVE_DATA
from gtdesk.market.splits import Split
from gtdesk.store.schema.feeds import bankruptcy
from tests.support.forms import enter
from tests.support.ledger import day, travel_to
from tests.support.market import Market, weekdays
from tests.support.providers import TWELVE_DATA_KEY
from tests.support.running import eventually, work_off_here
from tests.support.window import cells, choose, click, dialog, go_to, open_window, select_row

LACKING = SimpleNamespace(id="gt.datafeed.finanzench", feeds=(Feed.HISTORY,))


def statuses(view):
    return dict(zip(cells(view.table, "name"), cells(view.table, "status"), strict=True))


async def test_instruments_of_a_lacking_connector_are_switched(local_desk, providers, monkeypatch):
    travel_to(12, hour=10)
    monkeypatch.delenv("GTDESK_TWELVE_DATA_KEY")
    market = Market(local_desk, providers)
    suggested = market.share("A", weekdays(2, 11), LACKING, ticker="A")
    typed, left = (market.share(name, weekdays(2, 11), LACKING) for name in "BC")
    market.trade(market.client(), left, 2, 1, 100)
    market.rebuild()

    async with open_window(local_desk, runs_engine=False) as window:
        go_to(window, "data", "connectors")
        view = await eventually(lambda: window.findChild(ConnectorsView))
        await eventually(lambda: cells(view.feeds.table, "instrument") == ["A", "B", "C"])
        assert statuses(view)["Finanzen CH"] == "Only in GT"

        click(view, "Switch connector…")
        form = await dialog(window, FormDialog)
        connector, _feeds, symbols = form.form.fields
        choose(connector, "Twelve Data")
        symbols.grid.setCurrentCell(1, 1)
        QTest.keyClicks(symbols.grid.findChild(QLineEdit), "B")
        click(form, "Switch")
        await eventually(lambda: statuses(view)["Twelve Data"] == "Key missing")
        await eventually(lambda: cells(view.feeds.table, "instrument") == ["C"])

        click(view, "Twelve Data key…")
        form = await dialog(window, FormDialog)
        form.form.fields[0].line.setText(TWELVE_DATA_KEY)
        click(form, "Save")
        await eventually(lambda: statuses(view)["Twelve Data"] == "No failure")

        del providers.symbols["A"]
        work_off_here(local_desk)
        await eventually(lambda: statuses(view)["Twelve Data"] == "Partly failing")
        assert [len(market.stored(each)) for each in (suggested, typed, left)] == [0, 8, 0]
        await select_row(view.table, TWELVE_DATA.id)
        await select_row(view.feeds.table, (suggested, Feed.HISTORY))
        assert cells(view.feeds.table, "cause")[0] == "Twelve Data does not know the symbol A."
        click(view, "Load again")
        await eventually(lambda: market.waiting() == [35])
        assert market.failures(suggested) == 0


async def test_an_instruments_chart_and_connectors(local_desk, providers):
    travel_to(12, hour=10)
    market = Market(local_desk, providers)
    id_ = market.security(name="Share", closes={2: 40.0, 3: 40.0, 6: 10.0, 9: 10.0, 11: 10.0})
    market.holiday(4)
    histories.change_splits(local_desk, id_, added=[Split(day(6), 1, 4)])

    async with open_window(local_desk, runs_engine=False) as window:
        view = go_to(window, "data", "securities").current
        await select_row(view.owners.table, id_)
        view.ui.tabs.setCurrentWidget(tab := view.findChild(PriceChart))
        await eventually(lambda: tab.chart)
        drawn = {item.name(): len(item.xData) for item in tab.chart.plot.listDataItems()}
        assert drawn == {"Closing price": 7, "Gap": 2, "Split": 1}
        assert "for which GT Desk has adjusted the closes" in tab.ui.summary.text()

        view.ui.tabs.setCurrentWidget(view.splits)
        await select_row(view.splits.table, day(6))
        for answer, change, close in (("Undo it", "10 to 40", 40), ("Adjust them", "40 to 10", 10)):
            click(view.splits, "Earlier closes…")
            box = await dialog(window, QMessageBox)
            assert f"from {change}. The next close is 10." in box.text()
            click(box, answer)
            await eventually(lambda close=close: market.stored(id_)[day(2)] == close)

        await enter(window, view.owners.edit_action, {"Bankrupt": True})
        assert market.rows(bankruptcy, "security_id") == [(id_,)]

        view.ui.tabs.setCurrentWidget(tab := view.findChild(InstrumentFeeds))
        await eventually(lambda: tab.table.rows)
        click(tab, "Edit…")
        form = await dialog(window, FormDialog)
        history, symbol = form.form.fields[:2]
        choose(history, "CSV")
        click(form, "Save")
        await eventually(lambda: "full path" in form.ui.problem.text())
        symbol.line.setText(f"{providers.address}/a.csv?token=hunter2")
        click(form, "Save")
        await eventually(lambda: cells(tab.table, "symbol")[0].endswith("a.csv?token=***"))
        assert connectors.feeds_of(local_desk, id_)[0].listing.connector is CSV
        assert 35 in market.waiting()
