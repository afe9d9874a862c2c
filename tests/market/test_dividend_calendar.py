"""The dividend calendar in the dividend update."""

from gtdesk.desk import histories
from gtdesk.market.codes import Feed
from gtdesk.market.connectors.yahoo import YAHOO
from gtdesk.market.dividends import Distribution
from gtdesk.queue.entities import SECURITY
from gtdesk.store.schema.market import dividend
from gtdesk.store.schema.messages import message
from gtdesk.tasks.dividends import LOAD_DIVIDENDS, UPDATE_DIVIDENDS
from tests.support.ledger import day, travel_to
from tests.support.market import weekdays
from tests.support.providers import connect
from tests.support.running import work_off_here
from tests.support.web import Reply

ISIN = "CH0038863350"


def announce(market, on, amount=3.0):
    entry = {"isin": ISIN, "currency": "CHF", "payDate": str(day(on + 4)), "amount": amount}
    market.providers.dividend_calendar[day(on)] = [{"isin": "US0378331005", "amount": 1}, entry]


def paying_share(market, paid, **values):
    id_ = market.share("A", weekdays(2, 99), listed={"dividends": paid}, **values)
    connect(market.desk, id_, YAHOO, "A", [Feed.DIVIDENDS])
    work_off_here(market.desk)
    return id_


def stored(market, id_):
    return market.rows(dividend, "ex_day", "pay_day", "amount", security_id=id_)


def test_an_announced_dividend_stays_until_the_connector_has_it_and_keeps_its_pay_date(market):
    id_ = paying_share(market, paid := {day(3): 1.0}, isin=ISIN)
    announce(market, 12)

    assert market.perform(UPDATE_DIVIDENDS).endswith("of 1 security. 1 more from the calendar.")
    market.perform(LOAD_DIVIDENDS, SECURITY, id_)
    assert stored(market, id_) == [(day(3), None, 1.0), (day(12), day(16), 3.0)]

    paid[day(11)] = 3.1
    market.perform(LOAD_DIVIDENDS, SECURITY, id_)
    assert stored(market, id_) == [(day(3), None, 1.0), (day(11), day(16), 3.1)]
    assert market.rows(message, "subject") == []


def test_another_currencys_listing_gets_only_the_pay_date_and_a_users_entry_stays(market):
    loaded = paying_share(market, {day(12): 3.3}, isin=ISIN, currency="EUR")
    unfed = market.security("USD", isin=ISIN)
    entered = market.security(isin=ISIN)
    histories.save_dividend(market.desk, entered, Distribution(day(12), None, 2.0, "CHF"))
    announce(market, 12)

    market.perform(UPDATE_DIVIDENDS)

    assert stored(market, loaded) == [(day(12), day(16), 3.3)]
    assert (stored(market, unfed), stored(market, entered)) == ([], [(day(12), None, 2.0)])


def test_a_day_that_failed_is_read_again_and_the_creator_is_told_once(market):
    id_ = market.security(name="Unfed", isin=ISIN)
    market.perform(UPDATE_DIVIDENDS)
    announce(market, 16)
    travel_to(17)
    market.providers.trouble = lambda request: request.query["day"] == "16" and Reply("", 503)

    assert "The dividend calendar was not read" in market.perform(UPDATE_DIVIDENDS)
    market.providers.trouble = lambda request: None
    market.perform(UPDATE_DIVIDENDS)
    market.perform(UPDATE_DIVIDENDS)

    asked = [int(each.query["day"]) for each in market.providers.requests]
    assert asked == [12, 13, 16, 16, 17]
    assert stored(market, id_) == [(day(16), day(20), 3.0)]
    assert market.rows(message, "body", side="R") == [(f"Unfed ({ISIN}, CHF)",)]


def test_a_security_without_a_frequency_goes_on_getting_dividends(market):
    id_ = paying_share(market, paid := {day(3): 1.0})
    paid[day(45)] = 1.5
    travel_to(47)

    market.perform(UPDATE_DIVIDENDS)

    assert stored(market, id_) == [(day(3), None, 1.0), (day(45), None, 1.5)]
