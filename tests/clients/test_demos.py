from datetime import timedelta

import pytest
from sqlalchemy import select

from gtdesk import clock
from gtdesk.demos import settings
from gtdesk.demos.refreshing import candidates_in
from gtdesk.desk import schedules
from gtdesk.engine.worker import WorkerRun
from gtdesk.errors import DeskError
from gtdesk.queue import State
from gtdesk.store.schema import accounts, bookings, fields
from gtdesk.store.schema.clients import client_access
from gtdesk.store.schema.holdings import position, totals_state
from gtdesk.store.schema.users import client, user
from gtdesk.tasks.clients import REFRESH_DEMO_ACCOUNTS
from tests.support.ledger import CFD, Builder, day
from tests.support.running import all_tasks, queue, work_off_here

PATTERN = r"demo[1-4]@example\.org"


def configure(build, source_id, pattern=PATTERN, language=0):
    with build.desk.store.write() as db:
        for setting, value in zip(settings.LANGUAGES[language], (pattern, source_id), strict=True):
            setting.write(db, value)


def owner_with(build, email, amount, currency="CHF"):
    owner = build.client(currency)
    build.add(user, client_id=owner.client_id, nickname=email, email=email)
    build.deposit(owner, 2, amount)
    return owner


def amounts(build, owner):
    return build.rows(bookings.transaction, "amount", client_id=owner.client_id)


def refresh(build):
    task_id = queue(build.desk, REFRESH_DEMO_ACCOUNTS)
    (row,) = (row for row in work_off_here(build.desk) if row.id == task_id)
    assert row.state is State.EXECUTED, row.summary
    return row.summary


def standing(build):
    (row,) = (row for row in schedules.overview(build.desk) if row.type is REFRESH_DEMO_ACCOUNTS)
    return row.state


def furnish(build, owner, share, contract):
    """One of everything that is copied, with every kind of reference."""
    other = build.portfolio(owner.client_id, "CHF")
    build.transfer(owner, other, 3, 50, 50)
    opening = build.trade(owner, contract, 3, 2, 10, amount=0, value_per_point=1)
    build.trade(owner, contract, 4, -1, 11, amount=1, value_per_point=1, connected_id=opening)
    connected = accounts.cash_account.update().values(security_account_id=owner.securities)
    build.execute(connected.filter_by(id=owner.cash))
    build.add(accounts.trading_period, account_id=owner.securities, instrument_kind=0)
    mine = {"client_id": owner.client_id}
    watchlist = build.add(accounts.watchlist, **mine, name="Main")
    build.add(accounts.watchlist_member, watchlist_id=watchlist, instrument_id=share)
    build.execute(
        client.update().filter_by(id=owner.client_id).values(performance_watchlist_id=watchlist)
    )
    terms = {"cash_account_id": owner.cash, "repeat_unit": 1, "transaction_type": 4, **mine}
    terms |= {"valid_from": day(2), "valid_until": day(99)}
    rent, saving = (build.add(bookings.standing_order, kind=kind, **terms) for kind in "CS")
    build.add(bookings.cash_order, id=rent, amount=5)
    place = {"security_id": share, "security_account_id": owner.securities}
    build.add(bookings.security_order, id=saving, units=1, **place)
    build.add(bookings.order_failure, order_id=saving, day=day(3), refusal="No close.")
    build.trade(owner, share, 2, 1, 5, standing_order_id=saving)


def portrait(build, client_id):
    """A client's rows, with each id of its own replaced by that row's rank. Others fail."""
    with build.desk.store.read() as db:

        def ranks(table):
            ids = db.scalars(select(table.c.id).filter_by(client_id=client_id).order_by(table.c.id))
            return {None: None} | {id_: rank for rank, id_ in enumerate(ids)}

        account, order = ranks(accounts.account), ranks(bookings.standing_order)
        watchlist, booking = ranks(accounts.watchlist), ranks(bookings.transaction)
        own = {"client_id": {client_id: 0}, "portfolio_id": ranks(accounts.portfolio)}
        own |= dict.fromkeys(("account_id", "cash_account_id", "security_account_id"), account)
        own |= {"standing_order_id": order, "connected_id": booking}
        own |= dict.fromkeys(("watchlist_id", "performance_watchlist_id"), watchlist)

        def rows(table, key, ids, *keys):
            columns = [column for column in table.c if column.key in keys or not keys]
            query = select(*columns).where(table.c[key].in_(ids)).order_by(*table.primary_key)
            found = [
                {
                    column.key: own[column.key][value] if column.key in own else value
                    for column, value in zip(columns, row, strict=True)
                    if column.key != "id"
                }
                for row in db.execute(query)
            ]
            assert found, table.name
            return found

        owned = (accounts.portfolio, accounts.account, accounts.watchlist, bookings.standing_order)
        return [
            *(rows(table, "client_id", [client_id]) for table in (*owned, bookings.transaction)),
            rows(client, "id", [client_id], "currency", "performance_watchlist_id"),
            rows(accounts.cash_account, "id", account),
            rows(accounts.security_account, "id", account),
            rows(accounts.trading_period, "account_id", account),
            rows(accounts.watchlist_member, "watchlist_id", watchlist),
            rows(bookings.cash_order, "id", order),
            rows(bookings.security_order, "id", order),
            rows(position, "client_id", [client_id], "account_id", "security_id", "units"),
        ]


def test_a_demo_account_gets_a_full_copy_that_points_only_at_itself(desk):
    build = Builder(desk)
    source = owner_with(build, "source@example.org", 1000)
    demo = owner_with(build, "demo1@example.org", 1, "EUR")
    furnish(build, source, build.security(), build.security(instrument_kind=CFD))
    build.rebuild()
    configure(build, source.client_id)
    original = portrait(build, source.client_id)
    build.add(totals_state, client_id=demo.client_id, watermark=day(9))
    started = clock.now()

    for _ in range(2):
        assert refresh(build) == "1 demo account refreshed"
        assert portrait(build, demo.client_id) == portrait(build, source.client_id) == original

    assert build.rows(totals_state, "client_id") == [(source.client_id,)]
    assert len(build.rows(bookings.order_failure, "id")) == 1
    (rebuild,) = (row for row in all_tasks(desk) if row.state is State.WAITING)
    assert (rebuild.type.id, rebuild.entity_id, rebuild.priority) == (39, demo.client_id, 20)
    assert started <= rebuild.due_at - timedelta(minutes=1) <= clock.now()
    build.deposit(source, 5, 1)  # new ids follow the copied ones


def test_fields_and_their_values_pass_to_the_demo_user(build):
    source, share = owner_with(build, "source@example.org", 1), build.security()
    owner_with(build, "demo1@example.org", 1)
    ((author,),), ((visitor,),) = (
        build.rows(user, "id", email=f"{name}@example.org") for name in ("source", "demo1")
    )
    for owner_id, name in ((author, "Rating"), (visitor, "Scribble")):
        field_id = build.add(fields.field, owner_id=owner_id, name=name, data_type=1)
        build.add(fields.security_field, id=field_id, category_bits=1, kind_bits=1)
        filled = {"source": 1, "state": 1, "rule_version": 1, "checked_at": clock.now()}
        build.add(fields.fill, field_id=field_id, security_id=share, value=name, **filled)
        place = {"entity": "Security", "entity_id": share, "owner_id": owner_id}
        build.add(fields.field_values, **place, json=f'{{"f{field_id}": "{name}", "f0": 1}}')
    configure(build, source.client_id)
    refresh(build)

    ((copy_id, name),) = build.rows(fields.field, "id", "name", owner_id=visitor)
    assert (name, build.rows(fields.security_field, "kind_bits", id=copy_id)) == ("Rating", [(1,)])
    assert build.rows(fields.fill, "value", field_id=copy_id) == [("Rating",)]
    assert build.rows(fields.field_values, "entity_id", "json", owner_id=visitor) == [
        (share, f'{{"f{copy_id}": "Rating", "f0": 1}}')
    ]


def test_each_language_has_its_source_and_only_a_full_match_counts(build):
    german, english = owner_with(build, "de@x.org", 1), owner_with(build, "en@x.org", 2)
    emails = (
        "demo1@example.org",
        "demo5@example.org",
        "mydemo1@example.org",
        "demo1@example.org.uk",
    )
    owners = [owner_with(build, email, 9) for email in emails]
    assert refresh(build) == "There are no demo accounts"
    assert standing(build) is schedules.ScheduleState.NOTHING_TO_DO

    configure(build, english.client_id, r"demo5@example\.org", language=1)
    assert standing(build) is schedules.ScheduleState.ON
    configure(build, german.client_id)
    refresh(build)

    assert [amounts(build, owner) for owner in owners] == [[(1,)], [(2,)], [(9,)], [(9,)]]


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ("own source", "it is a source"),
        ("other source", "it is a source"),
        ("administrator", "belongs to an administrator"),
        ("second user", "is no demo account"),
        ("guest", "is no demo account"),
        ("both patterns", "matches both patterns"),
        ("no source", "source client does not exist"),
    ],
)
def test_a_client_that_may_be_real_is_unavailable(build, case, reason):
    source = owner_with(build, "source@example.org", 1)
    target = owner_with(build, "demo1@example.org", 9)
    configure(build, source.client_id)
    match case:
        case "own source":
            configure(build, target.client_id)
        case "other source":
            configure(build, target.client_id, "", language=1)
        case "administrator":
            moved = {"client_id": target.client_id, "email": "demo2@example.org"}
            build.execute(user.update().filter_by(nickname="Administrator").values(moved))
        case "second user":
            build.add(user, client_id=target.client_id, nickname="No address")
        case "guest":
            guest = build.add(user, nickname="Advisor", email="advisor@example.org")
            build.add(client_access, client_id=target.client_id, user_id=guest)
        case "both patterns":
            configure(build, build.client().client_id, "demo.*", language=1)
        case "no source":
            configure(build, 0)

    assert refresh(build) == "0 demo accounts refreshed, 1 client left alone"

    with build.desk.store.read() as db:
        (candidate,) = candidates_in(db)
    assert reason in candidate.objection
    assert amounts(build, target) == [(9,)]


def test_a_client_that_gets_a_real_user_meanwhile_is_unavailable(build, monkeypatch):
    configure(build, owner_with(build, "source@example.org", 1).client_id)
    target = owner_with(build, "demo1@example.org", 9)
    monkeypatch.setattr(
        WorkerRun,
        "progress",
        lambda *_: build.add(user, client_id=target.client_id, nickname="New"),
    )

    assert refresh(build) == "0 demo accounts refreshed, 1 client left alone"
    assert amounts(build, target) == [(9,)]


def test_a_broken_pattern_is_refused(build):
    with pytest.raises(DeskError, match="not a regular expression"):
        configure(build, 1, "demo[")
