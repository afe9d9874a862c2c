import json

from gtdesk.desk import generic_connectors
from tests.support.generic import DEFINITION
from tests.support.ledger import day, travel_to
from tests.support.market import Market, weekdays
from tests.support.providers import Listed
from tests.support.running import gtdesk
from tests.support.web import Reply

ISIN = "CH0038863350"


def test_a_symbol_is_found_previewed_and_set(local_desk, providers, capsys):
    travel_to(12, hour=10)
    market = Market(local_desk, providers)
    market.trade(market.client(), market.security(name="Nestlé", isin=ISIN), 3, 10, 102.5)
    providers.matches[ISIN] = [{"symbol": "NESN.SW", "exchDisp": "Swiss"}]
    providers.symbols["NESN.SW"] = Listed(weekdays(2, 11))

    def call(*arguments, ends=0):
        assert gtdesk(local_desk.installation.address, "connector", *arguments) == ends
        return " ".join("".join(capsys.readouterr()).split())

    assert "yahoo NESN.SW Swiss" in call("find", "nestlé")
    assert f"{day(3)} 103.0 102.5" in call("preview", ISIN, "yahoo", "NESN.SW")
    call("set", ISIN, "yahoo", "NESN.SW")
    call("set", ISIN, "six", f"{ISIN}CHF4", "--feed", "dividends")
    call("set", ISIN, "none", "--feed", "last-price")
    assert {row["feed"]: row["symbol"] for row in json.loads(call("list", "--json"))} == {
        "history": "NESN.SW",
        "splits": "NESN.SW",
        "dividends": f"{ISIN}CHF4",
    }

    assert "No instrument has" in call("set", "Roche", "yahoo", ends=2)
    assert "is one of yahoo, six" in call("set", ISIN, "bing", ends=2)
    assert "cannot deliver this" in call("set", ISIN, "six", "--feed", "splits", ends=2)
    assert gtdesk(local_desk.installation.address, "--offline", "connector", "find", ISIN) == 2
    assert "work offline" in capsys.readouterr().err
    providers.trouble = lambda request: Reply({}, 503)
    assert "status 503" in call("find", ISIN, ends=2)


def test_allowing_a_generic_connector_takes_its_hosts(local_desk, capsys):
    generic_connectors.save(local_desk, DEFINITION)

    assert gtdesk(local_desk.installation.address, "connector", "allow", "shop") == 2
    assert "It would call shop.example" in capsys.readouterr().err
    assert (
        gtdesk(local_desk.installation.address, "connector", "allow", "shop", "shop.example") == 0
    )
    assert generic_connectors.listed(local_desk)[0].unallowed_hosts == ()
