from dataclasses import replace
from datetime import date

import pytest
from sqlalchemy import insert, select

from gtdesk.calendars.closures import settle
from gtdesk.calendars.codes import ClosedBy
from gtdesk.calendars.rule_sets import RuleSet
from gtdesk.desk import calendars
from gtdesk.errors import DeskError
from gtdesk.store.schema.calendars import closed_day
from tests.support.calendars import add_exchange, add_rule_set, closed, exchange_named
from tests.support.family import ONE_CLIENT_EXPORT, load_family
from tests.support.ledger import Builder
from tests.support.running import work_off_here

MAY_DAY = "rules: [{name: May Day, type: FIXED, month: 5, day: 1}]"


def refused(says, operation, *arguments):
    with pytest.raises(DeskError, match=says):
        operation(*arguments)


def test_what_a_rule_set_may_not_be(local_desk):
    desk, save = local_desk, calendars.save_rule_set
    parent = add_rule_set(desk, "Parent", MAY_DAY)
    child = add_rule_set(desk, "Child", "", parent)

    refused("needs rules, dates or a set", save, desk, RuleSet("Empty", "note: nothing"))
    refused("Line 1", save, desk, RuleSet("Malformed", "rules: 1"))
    refused("extends itself", save, desk, RuleSet("Parent", MAY_DAY, child, id=parent))
    refused("is taken", save, desk, RuleSet("Parent", MAY_DAY))
    refused("2 to 64", save, desk, RuleSet("P", MAY_DAY))
    refused("already has the MIC", save, desk, RuleSet("Twin", MAY_DAY, mic="xnys"))
    assert not {parent, child} & calendars.possible_parents(desk, parent).keys()

    user = add_exchange(desk, rule_set_id=child)
    refused("Child extends", calendars.delete_rule_sets, desk, [parent])
    refused("Test uses", calendars.delete_rule_sets, desk, [parent, child])
    calendars.delete_exchanges(desk, [user])
    calendars.delete_rule_sets(desk, [parent, child])
    assert not {parent, child} & {row.id for row in calendars.list_rule_sets(desk)}


def test_what_an_exchange_may_not_be(local_desk):
    desk, save, build = local_desk, calendars.save_exchange, Builder(local_desk)
    index_id, xetra = build.security(name="DAX"), exchange_named(desk, "Xetra")

    refused("not from both", save, desk, replace(xetra, calendar_index_id=index_id))
    refused("time zone", save, desk, replace(xetra, time_zone="Europe/Atlantis"))
    refused("DAX is listed", calendars.delete_exchanges, desk, [xetra.id, build.exchange_id])
    refused("No stock exchange trades", calendars.mark_day, desk, xetra.id, date(2026, 12, 25))
    assert exchange_named(desk, "Xetra") == xetra


def test_a_holiday_is_still_closed_after_a_mark_on_it_is_removed(local_desk):
    xetra, may_day = exchange_named(local_desk, "Xetra").id, date(2026, 5, 1)
    calendars.mark_day(local_desk, xetra, may_day)
    calendars.unmark_day(local_desk, xetra, may_day)
    work_off_here(local_desk)
    assert closed(local_desk, xetra)[may_day] == ClosedBy.RULES


def test_a_day_of_unknown_source_is_a_mark_unless_the_rule_set_yields_it(local_desk):
    ruled = add_exchange(local_desk, "Ruled", rule_set_id=add_rule_set(local_desk, "May", MAY_DAY))
    plain = add_exchange(local_desk, "Plain")
    with local_desk.store.write() as db:
        for exchange_id, day in ((ruled, 1), (ruled, 4), (plain, 1)):
            row = {"exchange_id": exchange_id, "day": date(2026, 5, day), "source": -1}
            db.execute(insert(closed_day).values(row))
        settle(db, -1)

    assert closed(local_desk, ruled, 2026) == {"05-01": ClosedBy.RULES, "05-04": ClosedBy.USER}
    assert closed(local_desk, plain, 2026) == {"05-01": ClosedBy.USER}


def test_an_old_export_brings_its_calendars_and_leaves_no_day_without_a_source(local_desk):
    load_family(local_desk, ONE_CLIENT_EXPORT)
    with local_desk.store.read() as db:
        sources = set(db.scalars(select(closed_day.c.source)))
    assert {row.exchange.id // 100 for row in calendars.list_exchanges(local_desk)} == {2}  # GT's
    assert date(2015, 1, 19) in closed(local_desk, exchange_named(local_desk, "Nasdaq").id)
    assert sources <= set(ClosedBy)
