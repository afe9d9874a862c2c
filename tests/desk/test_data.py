"""What the Data section's operations accept, refuse and delete."""

from dataclasses import replace

import pytest

from gtdesk.desk import (
    asset_classes,
    changes,
    connectors,
    gateway,
    histories,
    instruments,
    owners,
    transactions,
    users,
)
from gtdesk.desk.connectors import Assignment
from gtdesk.errors import DeskError
from gtdesk.ledger.accounts import Account
from gtdesk.ledger.codes import TransactionType
from gtdesk.ledger.drafts import CashBooking
from gtdesk.ledger.facts import TradingPeriod
from gtdesk.ledger.owners import Client, Portfolio
from gtdesk.market.asset_classes import COMMON, AssetClass
from gtdesk.market.codes import Category, Feed, InstrumentKind
from gtdesk.market.connectors.yahoo import YAHOO
from gtdesk.market.dividends import Distribution
from gtdesk.market.pairs import Pair
from gtdesk.market.prices import Close
from gtdesk.market.securities import Security, isin_code
from gtdesk.market.splits import Split
from gtdesk.store.paging import Query
from gtdesk.store.schema import accounts, market
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.messages import message
from gtdesk.store.schema.users import user
from gtdesk.users.profiles import Profile
from tests.support.bookings import book, cash, catch_up, trade, transfer, waiting
from tests.support.family import load_family
from tests.support.ledger import Builder, day, travel_to


@pytest.fixture(autouse=True)
def late_on_thursday(private_home):
    travel_to(12)


def refused(message, operation, *arguments, **options):
    with pytest.raises(DeskError, match=message):
        operation(*arguments, **options)


def test_owners_are_deleted_from_the_bottom_up_and_take_their_waiting_tasks_along(desk):
    client_id = owners.save_client(desk, Client("Family", "chf"))
    portfolio_id = owners.save_portfolio(desk, Portfolio(client_id, "Bank", "CHF"))
    account_id = owners.save_account(desk, Account(portfolio_id, "Main", "CHF"))
    custody_id = owners.save_account(desk, Account(portfolio_id, "Main"))
    period = TradingPeriod(Category.EQUITIES, InstrumentKind.ETF, day(1), None)
    owners.save_trading_period(desk, custody_id, period)
    assert [row.period for row in owners.trading_periods(desk, custody_id)] == [period]
    assert waiting(desk) == [
        (33, "Family", "Family was created"),
        (33, "Family / Bank", "Family / Bank was created"),
    ]
    paid_in = {"day": day(3), "type": TransactionType.DEPOSIT, "amount": 5}
    transactions.add(desk, CashBooking(cash_account_id=account_id, **paid_in))
    clients, portfolios = owners.client_rows(desk), owners.portfolio_rows(desk)
    both = owners.account_rows(desk)
    assert [row.balance for row in both] == [5, None]

    refused("Family cannot be deleted.*: portfolios", owners.delete_clients, desk, clients)
    refused("Bank cannot be deleted.*: transactions", owners.delete_portfolios, desk, portfolios)
    refused("Main cannot be deleted.*: transactions", owners.delete_accounts, desk, both[::-1])
    assert owners.account_rows(desk) == both

    transactions.delete(desk, transactions.page(desk, Query(), client_id))
    owners.delete_accounts(desk, both[:1])
    owners.delete_portfolios(desk, portfolios)
    owners.delete_clients(desk, clients)
    assert owners.client_rows(desk) == owners.account_rows(desk) == waiting(desk) == []
    refused("no longer exists", owners.save_client, desk, clients[0].client)


def test_edits_that_would_falsify_bookings_are_refused(local_desk):
    desk, build = local_desk, Builder(local_desk)
    own, share = build.client(name="Family"), build.security()
    book(desk, cash(own, 2, 100), trade(own, share, 4, 1, 5))
    paying, custody = (row.account for row in owners.account_rows(desk))
    (held,) = (row.security for row in instruments.security_rows(desk))
    classes = {each.id: each for each in asset_classes.listed(desk)}
    cfds = next(each for each in classes.values() if each.is_margin)

    refused("keeps its currency", owners.save_account, desk, replace(paying, currency="EUR"))
    refused("keeps its kind", owners.save_account, desk, replace(paying, currency=None))
    refused("until 2026-03-04", owners.save_account, desk, replace(custody, active_until=day(3)))
    refused("already", owners.save_account, desk, replace(paying, id=None))
    refused("already", owners.save_client, desk, Client("Family", "EUR"))
    refused("three letters", owners.save_client, desk, Client("Club", "Euro"))
    for change in ({"currency": "EUR"}, {"asset_class_id": cfds.id}):
        refused("keeps its currency", instruments.save_security, desk, replace(held, **change))
    as_forex = classes[held.asset_class_id]._replace(instrument_kind=InstrumentKind.FOREX)
    refused("margin instrument", asset_classes.save, desk, as_forex)


def test_a_security_goes_with_its_history_unless_it_was_traded(desk):
    build = Builder(desk)
    class_id = asset_classes.save(
        desk, AssetClass(Category.EQUITIES, InstrumentKind.DIRECT, "Food", "")
    )
    new = Security(
        name="Nestlé",
        isin="ch0038863350",
        currency="USD",
        exchange_id=build.exchange_id,
        asset_class_id=class_id,
        note="Listed twice",
    )
    share = instruments.save_security(desk, new)
    refused("Nestlé has this ISIN", instruments.save_security, desk, new)
    histories.save_close(desk, share, Close(day(3), 90))
    histories.change_splits(desk, share, added=[Split(day(5), 1, 10)], adjust_closes=False)
    histories.save_dividend(desk, share, Distribution(day(4), None, 3, "CHF"))
    own = build.client(cash_currency="USD")
    watchlist_id = build.add(accounts.watchlist, client_id=own.client_id, name="Watched")
    build.add(accounts.watchlist_member, watchlist_id=watchlist_id, instrument_id=share)
    book(desk, cash(own, 2, 100), trade(own, share, 4, 1, 90))
    (row,) = rows = instruments.security_rows(desk)
    assert row.security == replace(new, id=share, isin="CH0038863350")
    assert row.last_close_on == day(3)

    refused("Nestlé cannot.*: transactions", instruments.delete_securities, desk, rows)
    refused("USD/CHF cannot", instruments.delete_pairs, desk, instruments.pair_rows(desk))
    refused("Food.*: securities", asset_classes.delete, desk, [row.asset_class])
    assert build.rows(accounts.watchlist_member, "instrument_id") == [(share,)]

    transactions.delete(desk, transactions.page(desk, Query(), own.client_id))
    instruments.delete_securities(desk, rows)
    instruments.delete_pairs(desk, instruments.pair_rows(desk))
    asset_classes.delete(desk, [row.asset_class])
    for table in (market.instrument, market.price, market.split, market.dividend):
        assert build.rows(table, "id") == []
    assert len(build.rows(market.label, "id")) == len(COMMON)
    catch_up(desk)


def test_a_close_never_overwrites_another_and_pairs_are_unique(local_desk):
    desk = local_desk
    pair = instruments.save_pair(desk, Pair("usd", "CHF"))
    for on in (3, 4):
        histories.save_close(desk, pair, Close(day(on), on))

    refused("exists already", instruments.save_pair, desk, Pair("USD", "CHF"))
    refused("different", instruments.save_pair, desk, Pair("CHF", "CHF"))
    refused("for 2026-03-04 already", histories.save_close, desk, pair, Close(day(4), 9), day(3))
    refused("greater than zero", histories.save_close, desk, pair, Close(day(5), 0), day(3))
    refused("future", histories.save_close, desk, pair, Close(day(14), 1))
    histories.save_close(desk, pair, Close(day(5), 3), day(3))

    rows = histories.closes(desk, Query(sort_key="close"), pair)
    assert [row.prices for row in rows] == [Close(day(5), 3), Close(day(4), 4)]


def test_an_isin_is_checked_by_its_last_digit():
    assert [isin_code(each) for each in ("us0378331005", "IE00B4L5Y983")] == [
        "US0378331005",
        "IE00B4L5Y983",
    ]
    refused("check digit", isin_code, "US0378331006")
    refused("twelve", isin_code, "AAPL")


def test_seeded_asset_classes_give_way_to_imported_ones(local_desk):
    assert {each._replace(id=None) for each in asset_classes.listed(local_desk)} == set(COMMON)

    load_family(local_desk, follow_ups=False)

    imported = {each._replace(id=None) for each in asset_classes.listed(local_desk)}
    assert imported
    assert imported.isdisjoint(COMMON)


def test_transactions_are_searched_sorted_and_paged_per_client(desk):
    build = Builder(desk)
    own, other, share = build.client(), build.client(), build.security(name="100% Gold")
    second = build.portfolio(own.client_id, "CHF")
    book(desk, cash(other, 2, 1), cash(own, 2, 100, note="Salary"), trade(own, share, 3, 2, 5))
    book(desk, transfer(own, second, 4, 30))

    def amounts(search="", *order):
        return [row.amount for row in transactions.page(desk, Query(search, *order), own.client_id)]

    assert amounts() == [100, -10, -30, 30]
    assert amounts("", "amount", True, 1, 2) == [30, -10]
    assert amounts("", "type") == [100, -10, -30, 30]
    assert amounts("transfer 03-04") == [-30, 30]
    assert (amounts("salary"), amounts("%"), amounts("_")) == ([100], [-10], [])


def test_transactions_sort_naturally_by_name_across_pages(desk):
    build = Builder(desk)
    own = build.client()
    book(desk, cash(own, 2, 100))

    def securities(*order):
        rows = transactions.page(desk, Query("", "security", *order), own.client_id)
        return [row.security for row in rows]

    assert securities() == [None]
    for name in ("Fund 10", "Zinc", "Ärzte", "fund 2"):
        book(desk, trade(own, build.security(name=name), 3, 2, 5))

    assert securities() == [None, "Ärzte", "fund 2", "Fund 10", "Zinc"]
    assert securities(True, 1, 2) == ["Fund 10", "fund 2"]
    assert len(transactions.page(desk, Query("", "account"), own.client_id)) == 5
    deposit = transactions.page(desk, Query(), own.client_id)[0].id
    transactions.edit(desk, deposit, replace(transactions.draft(desk, deposit), amount=200))
    assert len(changes.page(desk, Query("", "user"))) == 1


def test_notes_and_the_historys_objects_sort_naturally_across_queries(desk, monkeypatch):
    monkeypatch.setattr("gtdesk.store.paging.NAMES_PER_QUERY", 2)
    own = Builder(desk).client()
    ordered = [None, "Ärzte", "bill 2", "bill 2", "Bill 10", "Zoo"]
    book(desk, *(replace(cash(own, 2, 1), note=ordered[at]) for at in (4, 2, 0, 5, 1, 3)))

    def notes(*order):
        rows = transactions.page(desk, Query("", "note", *order), own.client_id)
        return [row.note for row in rows]

    assert notes() == ordered
    for offset in range(7):
        assert notes(False, offset, 3) == ordered[offset:][:3]
        assert notes(True, offset, 2) == ordered[::-1][offset:][:2]
    for subject in ("Fund 10", "fund 2"):
        gateway.note(desk, "Import", subject)
    found = changes.page(desk, Query("fund", "subject"))
    assert [each.subject for each in found] == ["fund 2", "Fund 10"]


def test_an_edit_keeps_whether_interest_is_taxable(local_desk):
    build = Builder(local_desk)
    interest = build.book(build.client(), TransactionType.INTEREST, 3, 5, taxable=True)

    transactions.edit(
        local_desk, interest, replace(transactions.draft(local_desk, interest), amount=6)
    )

    assert build.rows(transaction, "amount", "taxable") == [(6, True)]


def test_users_keep_an_administrator_and_their_messages(desk):
    build = Builder(desk)
    roles = {title: frozenset([id_]) for id_, title in users.role_titles(desk).items()}
    ordinary = roles["Users without limits"]
    (first,) = users.user_rows(desk)
    new = Profile("second", "second@example.org", role_ids=ordinary)
    second = replace(new, id=users.save(desk, new))

    refused("named second already", users.save, desk, new)
    refused("belongs to second", users.save, desk, replace(new, nickname="third"))
    refused("at least one role", users.save, desk, replace(second, role_ids=frozenset()))
    refused("main administrator", users.delete, desk, [first])
    for change in ({"role_ids": ordinary}, {"enabled": False}):
        refused("must be an administrator", users.save, desk, replace(first.profile, **change))

    travel_to(13)
    users.save(desk, replace(second, role_ids=roles["Administrators"]))
    users.save(desk, replace(first.profile, role_ids=ordinary))
    ((changed_at,),) = build.rows(user, "roles_changed_at", id=second.id)
    assert changed_at.date() == day(13)

    build.add(message, side="R", sender_id=0, recipient_id=first.id, subject="Hello", body="")
    refused("Disable this user instead", users.delete, desk, [first])
    build.execute(message.delete())
    users.delete(desk, [first])
    assert [(row.id, row.roles) for row in users.user_rows(desk)] == [(second.id, "Administrators")]


def test_the_history_counts_pairs_as_pairs(local_desk):
    build = Builder(local_desk)
    pairs = [build.pair("USD", to, {}) for to in ("CHF", "EUR")]
    ids = {build.security(name="Acme"): "ACME", **dict.fromkeys(pairs, "")}
    connectors.assign(local_desk, [Assignment(i, Feed.HISTORY, YAHOO.id, ids[i]) for i in ids])
    assert changes.page(local_desk)[0].subject == "Acme, 2 currency pairs"
