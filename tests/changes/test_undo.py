"""What follows an undo, and what stands in its way."""

import json
from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import update

from gtdesk import clock
from gtdesk.calendars import exchanges
from gtdesk.changes import wording
from gtdesk.changes.reverting import CannotUndo
from gtdesk.desk import (
    Desk,
    backups,
    calendars,
    changes,
    histories,
    holdings,
    instruments,
    orders,
    owners,
    tasks,
    transactions,
)
from gtdesk.desk.gateway import Conflict, Seen, preview_deletion
from gtdesk.errors import DeskError
from gtdesk.ledger.owners import Client, Portfolio
from gtdesk.market.prices import Close
from gtdesk.market.splits import Split
from gtdesk.orders.storage import stored_order
from gtdesk.store.paging import Query
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.calendars import exchange as exchange_table
from gtdesk.store.schema.holdings import balance, daily_total, position
from gtdesk.store.schema.market import price, split
from tests.csv_files.test_savings_plans import BANK, Plan
from tests.support import csv_files
from tests.support.bookings import book, cash, catch_up, trade
from tests.support.family import ONE_CLIENT_EXPORT, load_family
from tests.support.ledger import Builder, day, travel_to
from tests.support.running import all_tasks, gtdesk


@pytest.fixture(autouse=True)
def late_on_thursday(private_home):
    travel_to(12)


@pytest.fixture
def build(local_desk):
    return Builder(local_desk)


def latest(desk):
    return changes.page(desk)[0].id


def figures(build):
    """Once the tasks have run."""
    catch_up(build.desk)
    assert holdings.check_now(build.desk) == []
    return (
        build.rows(balance, "account_id", "first_day", "balance"),
        build.rows(position, "first_day", "units"),
        build.rows(daily_total, "day", "cash", "securities"),
    )


def test_holdings_and_totals_follow_the_undo_of_a_deletion_and_of_a_split(build):
    desk, own = build.desk, build.client()
    share = build.security(closes={n: 80 if n < 6 else 20 for n in (2, 3, 4, 5, 6, 9, 10, 11)})
    book(desk, cash(own, 2, 1000), trade(own, share, 3, 10, 80))
    at_first, closes = figures(build), build.rows(price, "day", "close")

    transactions.delete(desk, transactions.page(desk, Query(search="Purchase"), own.client_id))
    assert figures(build) != at_first
    changes.undo(desk, latest(desk))
    assert figures(build) == at_first

    histories.change_splits(desk, share, added=[Split(day(6), 1, 4)], adjust_closes=True)
    assert figures(build) != at_first
    assert {close for (close,) in build.rows(price, "close")} == {20}
    changes.undo(desk, latest(desk))
    assert figures(build) == at_first
    assert (build.rows(split, "id"), build.rows(price, "day", "close")) == ([], closes)


def test_an_import_is_undone_as_a_whole_and_can_then_be_made_again(build, tmp_path, capsys):
    desk, own = build.desk, csv_files.furnish(build)
    file = tmp_path / "bank.csv"
    file.write_text(csv_files.ENGLISH)
    command = ("csv", "transactions", file, "--account", own.cash)
    assert gtdesk(desk.store.address, *command) == 0
    booked = build.rows(transaction, "day", "amount")
    capsys.readouterr()

    assert gtdesk(desk.store.address, "changes", "list", "--json") == 0
    (entry,) = json.loads(capsys.readouterr().out)
    assert (entry["what"], entry["subject"]) == ("Import transactions", "bank.csv")
    assert (entry["user"], "@" in entry["login"]) == ("Administrator", True)
    added = [row["after"] for row in entry["rows"] if row["table"] == "transaction"]
    amounts = [row["cashaccount_amount"] for row in added]
    assert sorted(amounts) == sorted(amount for _day, amount in booked)

    assert gtdesk(desk.store.address, "changes", "undo", entry["id"]) == 0
    assert build.rows(transaction, "id") == build.rows(balance, "account_id") == []
    assert gtdesk(desk.store.address, "changes", "undo", entry["id"]) == 2
    assert "undone already" in capsys.readouterr().err
    assert gtdesk(desk.store.address, "changes", "undo", 10**30) == 2
    assert gtdesk(desk.store.address, *command) == 0
    assert build.rows(transaction, "day", "amount") == booked


def refusal(desk, change_id):
    known = changes.page(desk)
    with pytest.raises(CannotUndo) as refused:
        changes.undo(desk, change_id)
    assert changes.page(desk) == known
    return str(refused.value)


def test_later_changes_that_stand_in_the_way_are_named(local_desk):
    desk = local_desk
    client_id = owners.save_client(desk, Client("Family", "CHF"))
    created = latest(desk)
    owners.save_portfolio(desk, Portfolio(client_id, "Bank", "CHF"))
    furnished = latest(desk)
    assert f"{furnished}: New portfolio – Bank" in refusal(desk, created)

    owners.save_client(desk, Client("Club", "CHF", id=client_id))
    renamed = latest(desk)
    owners.save_client(desk, Client("Family", "EUR"))
    assert f"{latest(desk)}: New client – Family" in refusal(desk, renamed)  # the name is taken
    assert f"{renamed}: Edit client – Club" in refusal(desk, created)
    assert [row.client.name for row in owners.client_rows(desk)] == ["Club", "Family"]


def test_an_undo_never_overdraws_an_account_or_oversells(build):
    desk, own, share = build.desk, build.client(), build.security(closes={3: 80})
    transactions.add(desk, cash(own, 2, 1000))
    paid_in = latest(desk)
    transactions.add(desk, trade(own, share, 3, 10, 80))
    bought = latest(desk)
    histories.change_splits(desk, share, added=[Split(day(5), 1, 4)], adjust_closes=True)
    was_split = latest(desk)
    transactions.add(desk, trade(own, share, 6, -30, 20))
    sold, booked = latest(desk), build.rows(transaction, "id", "amount")

    assert "overdrawn" in (said := refusal(desk, paid_in))
    assert f"{bought}: New transaction" in said
    assert f"{sold}: New transaction" in refusal(desk, bought)
    assert f"{sold}: New transaction" in refusal(desk, was_split)
    assert build.rows(transaction, "id", "amount") == booked
    for change_id in (sold, was_split, bought, paid_in):
        changes.undo(desk, change_id)
    assert build.rows(transaction, "id") == []


def test_a_close_is_not_restored_in_the_units_before_a_later_split(build):
    desk, share = build.desk, build.security(closes={3: 80, 4: 80})
    histories.delete_closes(desk, histories.closes(desk, Query(), share)[:1])
    deleted = latest(desk)
    histories.change_splits(desk, share, added=[Split(day(5), 1, 4)], adjust_closes=True)
    was_split = latest(desk)
    assert "New split" in refusal(desk, deleted)

    histories.save_close(desk, share, Close(day(2), 20))
    assert "New close" in refusal(desk, was_split)


def test_a_deleted_row_comes_back_although_others_were_added_since(local_desk):
    desk = local_desk
    own = owners.save_client(desk, Client("Own", "CHF"))  # the administrator's
    first = owners.save_client(desk, Client("Family", "CHF"))
    owners.delete_clients(desk, owners.client_rows(desk)[:1])
    deleted = latest(desk)
    second = owners.save_client(desk, Client("Club", "CHF"))
    changes.undo(desk, deleted)
    assert {row.id: row.client.name for row in owners.client_rows(desk)} == {
        own: "Own",
        first: "Family",
        second: "Club",
    }


def test_a_deleted_task_comes_back_and_a_queued_one_is_only_listed(local_desk):
    task_id = tasks.add(local_desk, 54)
    assert "cannot be undone" in refusal(local_desk, latest(local_desk))
    tasks.delete(local_desk, [task_id])
    changes.undo(local_desk, latest(local_desk))
    assert [row.id for row in all_tasks(local_desk)] == [task_id]


def test_an_import_keeps_the_history_but_closes_it(local_desk):
    owners.save_client(local_desk, Client("Family", "CHF"))
    load_family(local_desk, ONE_CLIENT_EXPORT)
    imported, created = changes.page(local_desk)
    assert imported.title == f"Import – {ONE_CLIENT_EXPORT}"
    assert "an import has replaced the data" in refusal(local_desk, created.id)


def test_the_history_is_kept_for_a_year(local_desk):
    owners.save_client(local_desk, Client("Family", "CHF"))
    oldest = latest(local_desk)
    clock.travel_to(clock.now() + timedelta(days=365))
    assert [each.subject for each in changes.page(local_desk)] == ["Family"]
    clock.travel_to(clock.now() + timedelta(days=2))
    owners.save_client(local_desk, Client("Club", "CHF"))
    assert [each.subject for each in changes.page(local_desk)] == ["Club"]
    assert list(changes.rows(local_desk, oldest)) == []


def test_ctrl_z_takes_only_this_desks_changes(desk):
    owners.save_client(desk, Client("Mine", "CHF"))
    with Desk.open(desk.store.address) as colleague:
        assert changes.to_undo(colleague) is None
        owners.save_client(colleague, Client("Theirs", "CHF"))
    assert changes.to_undo(desk).subject == "Mine"
    assert changes.to_redo(desk) is None
    changes.undo(desk, changes.to_undo(desk).id)
    assert changes.to_undo(desk) is None
    changes.undo(desk, changes.to_redo(desk).id)
    assert [row.client.name for row in owners.client_rows(desk)] == ["Mine", "Theirs"]


def test_an_edit_is_compared_with_what_is_stored(build):
    desk, own = build.desk, build.client()
    booked = transactions.add(desk, cash(own, 2, 100))
    shown, account = transactions.draft(desk, booked), owners.account_rows(desk)[0].account
    transactions.edit(desk, booked, replace(shown, amount=200))

    with pytest.raises(Conflict):
        transactions.edit(desk, booked, replace(shown, note="Gift"), seen=Seen(shown))
    assert transactions.draft(desk, booked).amount == 200
    owners.save_account(desk, replace(account, name="Savings"), seen=Seen(account))


def test_the_preview_of_a_deletion_names_what_goes_and_deletes_nothing(build):
    desk, share = build.desk, build.security(name="Acme", closes={3: 80, 4: 81})
    rows = instruments.security_rows(desk)
    assert preview_deletion(desk, instruments.delete_securities, rows) == (["Acme"], ["2 closes"])
    assert (len(build.rows(price, "day")), changes.page(desk)) == (2, [])

    own = build.client()
    book(desk, cash(own, 2, 100), trade(own, share, 3, 1, 80))
    with pytest.raises(DeskError, match="cannot be deleted"):
        preview_deletion(desk, instruments.delete_securities, rows)


def test_what_a_task_keeps_up_to_date_is_no_conflict(local_desk, tmp_path):
    plan = Plan(local_desk, tmp_path / "bank.csv", amount=500)
    with local_desk.store.read() as db:
        order, exchange = stored_order(db, plan.id), exchanges.get(db, 1)
    plan.execute()
    with local_desk.store.write() as db:
        db.execute(update(exchange_table).values(calendar_known_until=day(4)))

    orders.save(local_desk, replace(order, note="Mine"), seen=Seen(order))
    calendars.save_exchange(local_desk, replace(exchange, name="Mine"), seen=Seen(exchange))
    plan.execute()
    assert len(plan.bought()) == 1
    with pytest.raises(Conflict):
        orders.save(local_desk, replace(order, note="Theirs"), seen=Seen(order))


def test_undoing_the_banks_line_brings_the_plans_own_booking_back(local_desk, tmp_path):
    plan = Plan(local_desk, tmp_path / "bank.csv", amount=500)
    plan.execute()
    estimated, corrects = plan.bought(), plan.load(BANK)
    shown = changes.differences(local_desk, latest(local_desk))
    assert {each.row.split()[0] for each in shown} == {"Transaction"}

    changes.undo(local_desk, latest(local_desk))
    assert plan.bought() == estimated
    assert plan.rows(position, "units") == [(estimated[0][0],)]
    assert plan.load(BANK) == corrects


def test_a_deletion_can_be_undone_after_a_move_to_another_store_and_back(desk, tmp_path):
    owners.save_client(desk, Client("Own", "CHF"))  # the administrator's
    owners.save_client(desk, Client("Deleted", "CHF"))
    owners.delete_clients(desk, owners.client_rows(desk)[:1])
    deletion = latest(desk)
    backups.back_up(desk, tmp_path / "backup.db")
    with Desk.open(tmp_path / "new.db") as moved:
        backups.restore(moved, tmp_path / "backup.db")
        owners.save_client(moved, Client("Added", "CHF"))
        owners.delete_clients(moved, owners.client_rows(moved)[:1])
        second_deletion = latest(moved)
        backups.back_up(moved, tmp_path / "backup.db")

    backups.restore(desk, tmp_path / "backup.db")
    owners.save_client(desk, Client("Last", "CHF"))
    changes.undo(desk, deletion)
    changes.undo(desk, second_deletion)
    names = {row.client.name for row in owners.client_rows(desk)}
    assert names == {"Added", "Deleted", "Last", "Own"}


def test_a_large_change_shows_its_first_rows_and_counts_the_rest(build, monkeypatch):
    monkeypatch.setattr(wording, "MOST_ROWS_SHOWN", 3)
    build.security(name="Acme", closes={2: 79, 3: 80, 4: 81, 5: 82})
    instruments.delete_securities(build.desk, instruments.security_rows(build.desk))
    shown = changes.differences(build.desk, latest(build.desk))
    assert (shown[0].row, shown[-1].row) == ("Security Acme", "and 3 more entries")
