"""The symbol search, the generic connectors' editor, and the form of a derived security."""

from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox

from gtdesk.desk import connectors, generic_connectors
from gtdesk.gui.connectors.feeds import InstrumentFeeds
from gtdesk.gui.connectors.generic import DefinitionEditor, GenericConnectorsView
from gtdesk.gui.connectors.symbol_search import SymbolSearch
from gtdesk.gui.data.securities import SecuritiesView
from gtdesk.gui.forms import FormDialog
from gtdesk.market.connectors.yahoo import YAHOO
from tests.support.generic import DEFINITION, generic_web
from tests.support.ledger import day, travel_to
from tests.support.market import Market, weekdays
from tests.support.providers import Listed
from tests.support.running import eventually
from tests.support.web import Reply
from tests.support.window import cells, choose, click, dialog, go_to, open_window, select_row

ISIN = "CH0038863350"


def symbols_of(desk, id_):
    return [(e.listing.connector_id, e.listing.symbol) for e in connectors.feeds_of(desk, id_)]


async def selected_security(window, id_):
    go_to(window, "data", "securities")
    view = await eventually(lambda: window.findChild(SecuritiesView))
    await select_row(view.owners.table, id_)
    return view


async def test_a_symbol_is_found_compared_and_used_for_all_feeds(local_desk, providers):
    travel_to(12, hour=10)
    market = Market(local_desk, providers)
    id_ = market.security(name="Nestlé", isin=ISIN)
    market.trade(market.client(), id_, 3, 10, 102.5)
    listings = {"NESN.SW": "Swiss", "NSRGF": "OTC Markets", "NESNE.SW": "Swiss"}
    providers.matches[ISIN] = [
        {"symbol": symbol, "exchDisp": exchange, "longname": "Nestlé S.A."}
        for symbol, exchange in listings.items()
    ]
    providers.symbols |= {
        "NESN.SW": Listed(weekdays(2, 11)),
        "NSRGF": Listed(weekdays(2, 11), "USD"),
        "NESNE.SW": Listed(weekdays(2, 11, lambda number: 9.0)),
    }

    async with open_window(local_desk, runs_engine=False) as window:
        view = await selected_security(window, id_)
        feeds = view.findChild(InstrumentFeeds)
        view.ui.tabs.setCurrentWidget(feeds)
        await eventually(feeds.find_action.isEnabled)
        click(feeds, "Find symbol…")
        search = await dialog(window, SymbolSearch)
        for symbol, problem in (("NSRGF", "quoted in USD"), ("NESNE.SW", "far from your trades")):
            await select_row(search.candidates, (YAHOO.id, symbol))
            click(search, "Use for all feeds")
            await eventually(lambda problem=problem: problem in search.ui.problem.text())
        await select_row(search.candidates, (YAHOO.id, "NESN.SW"))
        await eventually(lambda: cells(search.preview, "verdict") == ["", "", "", "Fits"])
        click(search, "Use for all feeds")
        await eventually(lambda: symbols_of(local_desk, id_) == [(YAHOO.id, "NESN.SW")] * 4)

        await eventually(lambda: cells(feeds.table, "symbol") == ["NESN.SW"] * 4)
        click(feeds, "Edit…")
        form = await dialog(window, FormDialog)
        QTest.keyClicks(form.form.fields[1].line, "X")
        click(form, "Save")
        await eventually(lambda: symbols_of(local_desk, id_) == [(YAHOO.id, "NESN.SWX")] * 4)


async def test_a_definition_is_tried_after_one_question(local_desk, monkeypatch):
    travel_to(12, hour=10)
    Market(local_desk, None).security(name="Share")

    with generic_web(monkeypatch) as site:
        site.answer = lambda request: Reply({"data": [{"day": str(day(11)), "values": [7.5]}]})
        async with open_window(local_desk, runs_engine=False) as window:
            go_to(window, "data", "generic_connectors")
            view = await eventually(lambda: window.findChild(GenericConnectorsView))
            click(view, "New connector…")
            editor = await dialog(window, DefinitionEditor)
            editor.text.editor.setPlainText(DEFINITION)
            click(editor, "Try it")
            question = await dialog(window, QMessageBox)
            assert ("shop.example" in question.text(), site.requests) == (True, [])
            click(question, "Allow")
            await eventually(lambda: f"{day(11)}: 7.5" in editor.outcome.text())
            click(editor, "Save")
            await eventually(lambda: cells(view.table, "status") == ["Allowed"])

    assert [row.short_id for row in generic_connectors.listed(local_desk)] == ["shop"]


async def test_a_security_is_derived(local_desk):
    market = Market(local_desk, None)
    market.security(name="Ounce", closes={2: 2000})
    bar = market.security(name="Bar")

    async with open_window(local_desk, runs_engine=False) as window:
        click(await selected_security(window, bar), "Derive prices…")
        form = await dialog(window, FormDialog)
        choose(form.form.fields[0], "Ounce (CHF)")
        form.form.fields[1].line.setText("o * 32")
        click(form, "Save")
        await eventually(lambda: market.stored(bar) == {day(2): 64000})
