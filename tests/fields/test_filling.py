import json
import time
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest
from sqlalchemy import delete, insert, select, true

from gtdesk import clock, web
from gtdesk.desk import fields, instruments, tasks
from gtdesk.desk.field_trials import TrialProgress, try_rule
from gtdesk.engine.supervisor import RunReport
from gtdesk.engine.worker import WorkerRun, perform
from gtdesk.errors import DeskError
from gtdesk.fields import scope, wikipedia
from gtdesk.fields.cells import ValueOrigin
from gtdesk.fields.codes import DataType, FillSource, GeneralKind
from gtdesk.fields.settings import RECREATE_GENERAL
from gtdesk.fields.value_types import ValueType
from gtdesk.market.connectors import yahoo
from gtdesk.queue import Priority, State
from gtdesk.queue.waiting import WaitReasons
from gtdesk.rate_limit import RateLimiter
from gtdesk.settings import IS_IMPORTED_COPY
from gtdesk.store.schema.accounts import watchlist_member
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.fields import field_values, fill
from gtdesk.store.schema.market import asset_class, security
from gtdesk.store.schema.users import user
from tests.support.family import load_family
from tests.support.fields import (
    APPLE,
    BERKSHIRE,
    COST,
    ISINS,
    LINK,
    NESTLE,
    OWNER,
    add_owner,
    add_share,
    add_shares,
    origins_of,
    values_of,
)
from tests.support.running import all_tasks, dispatcher_of, performed_here, row_of, work_off_here
from tests.support.web import Reply, web_server

ARTICLE = replace(LINK, name="Article", source=FillSource.LOOKUP, rule="WIKIPEDIA de,en")


def run_for(desk, field_id):
    task_id = tasks.add(desk, 48, "UDFMetadataSecurity", field_id)
    work_off_here(desk)
    return row_of(desk, task_id)


def stored(desk):
    with desk.store.read() as db:
        owned = select(field_values.c.entity_id, field_values.c.json).filter_by(owner_id=OWNER)
        return {id_: json.loads(text) for id_, text in db.execute(owned)}


class Wikidata:
    def __init__(self):
        self.carriers = {"Q1": (ISINS[NESTLE], ["en", "de"]), "Q2": (ISINS[APPLE], ["fr", "en"])}
        self.trouble = {}
        self.searched = []
        self.times = []
        self.meanwhile = lambda: None

    def answer(self, request):
        self.meanwhile()
        self.times.append(time.monotonic())
        if request.query["action"] == "query":
            search = request.query["srsearch"]
            if len(search) > 300:
                return Reply({"error": {"code": "cirrussearch-query-too-long"}})
            isins = search.removeprefix("haswbstatement:").replace("P946=", "").split("|")
            self.searched += isins
            hits = [{"title": id_} for id_ in self.carriers]  # a search may find too much
            found = Reply({"query": {"search": hits[: int(request.query.get("srlimit", 10))]}})
            return next((self.trouble[isin] for isin in isins if isin in self.trouble), found)
        return Reply(
            {"entities": {id_: self._entity(id_) for id_ in request.query["ids"].split("|")}}
        )

    def _entity(self, id_):
        isin, languages = self.carriers[id_]
        return {
            "claims": {"P946": [{"mainsnak": {"datavalue": {"value": isin}}}]},
            "sitelinks": {
                f"{code}wiki": {"url": f"https://{code}.wiki.example/{id_}"} for code in languages
            },
        }


@pytest.fixture
def wikidata(monkeypatch):
    server = Wikidata()
    with web_server(server.answer) as address:
        monkeypatch.setattr(wikipedia, "API", address)
        monkeypatch.setattr(wikipedia, "_requests", RateLimiter())
        monkeypatch.setattr(web, "USUAL_WAIT_SECONDS", 0)
        yield server


def test_a_template_fills_its_scope_and_leaves_what_people_decided(desk):
    add_shares(desk)
    add_owner(desk, 8, 80)
    add_share(desk, 4, "Watched by others", ticker="OTH", watcher=8)
    add_share(desk, 5, "No ticker")
    with desk.store.write() as db:
        db.execute(
            insert(field_values).values(
                entity="Security", entity_id=APPLE, owner_id=OWNER, json='{"f99":true}'
            )
        )
    link = fields.save(desk, LINK)
    fields.enter(desk, link, NESTLE, "https://mine.example/")
    fields.enter(desk, link, APPLE, "https://quotes.example/AAPL")
    fields.lock(desk, link, [BERKSHIRE])

    (run,) = work_off_here(desk)

    assert (run.state, run.priority) == (State.EXECUTED, Priority.LOW)
    assert origins_of(desk, link) == [
        ValueOrigin.MANUAL,
        ValueOrigin.AUTOMATIC,
        ValueOrigin.LOCKED,
        ValueOrigin.EMPTY,
    ]
    assert stored(desk) == {
        NESTLE: {f"f{link}": "https://mine.example/"},
        APPLE: {"f99": True, f"f{link}": "https://quotes.example/AAPL"},
    }

    fields.free(desk, link, [BERKSHIRE])
    fields.save(desk, replace(LINK, rule="[mic=XNYS,XSWX] https://new.example/{isin}"), link)
    assert len(work_off_here(desk)) == 2  # the two changes share one run
    assert values_of(desk, link) == {
        NESTLE: "https://mine.example/",
        BERKSHIRE: f"https://new.example/{ISINS[BERKSHIRE]}",
    }

    fields.delete(desk, [link])
    assert stored(desk) == {APPLE: {"f99": True}}


def test_the_scope_is_what_the_client_has_traded_too_within_the_chosen_classes(local_desk):
    load_family(local_desk, follow_ups=False)
    trades = (
        select(user.c.id, transaction.c.security_id, *asset_class.c["category", "instrument_kind"])
        .join_from(user, transaction, transaction.c.client_id == user.c.client_id)
        .join(security, security.c.id == transaction.c.security_id)
        .join(asset_class, asset_class.c.id == security.c.asset_class_id)
    )
    with local_desk.store.write() as db:
        db.execute(delete(watchlist_member))
        traded = set(db.execute(trades))
        owner = min(traded)[0]
        in_scope = {each.id for each in scope.securities(db, replace(LINK, owner_id=owner))}

    shares = {id_ for user_id, id_, *codes in traded if user_id == owner and codes == [0, 0]}
    assert set() < in_scope == shares < {id_ for user_id, id_, *_ in traded if user_id == owner}


def test_what_left_the_scope_goes_unless_a_person_changed_it(shares):
    link = fields.save(shares, LINK)
    work_off_here(shares)
    fields.enter(shares, link, NESTLE, "https://mine.example/")
    fields.lock(shares, link, [BERKSHIRE])
    with shares.store.write() as db:
        db.execute(delete(watchlist_member))

    assert run_for(shares, link).summary == "0 securities: 0 written, 1 removed"
    assert stored(shares).keys() == {NESTLE, BERKSHIRE}
    with shares.store.read() as db:
        assert not db.execute(select(fill)).all()


def test_a_new_security_does_not_inherit_the_values_of_a_deleted_one(shares):
    link = fields.save(shares, LINK)
    work_off_here(shares)
    instruments.delete_securities(
        shares, [row for row in instruments.security_rows(shares) if row.id == BERKSHIRE]
    )
    add_share(shares, BERKSHIRE, "Another")
    assert values_of(shares, link).keys() == {NESTLE, APPLE}


def test_only_a_change_that_matters_queues_a_run_and_bad_fields_are_refused(shares):
    text = replace(LINK, type=ValueType(DataType.TEXT, (1, 9)), rule="{ticker}")
    field_id = fields.save(shares, text)
    assert [row.entity_id for row in all_tasks(shares)] == [field_id]
    changes = [
        ({"name": "Renamed", "help": "Help"}, 0, 0),
        ({"type": ValueType(DataType.TEXT, (1, 4))}, 1, 0),
        ({"kinds": frozenset([0, 1])}, 1, 0),
        ({"categories": frozenset([0, 12])}, 1, 0),
        ({"rule": "{ticker|lower}"}, 1, 1),
        ({"source": FillSource.MANUAL}, 0, 2),
    ]
    for change, runs, version in changes:
        before = len(work_off_here(shares))
        fields.save(shares, text := replace(text, **change), field_id)
        assert len(all_tasks(shares)) - before == runs
        assert fields.listed(shares)[0].field.rule_version == version
    assert values_of(shares, field_id) == {NESTLE: "nesn", APPLE: "aapl"}

    field_id = fields.save(shares, replace(ARTICLE, source=FillSource.MODEL))
    fields.save(shares, ARTICLE, field_id)  # with the same rule
    assert all_tasks(shares)[-1].entity_id == field_id

    refusals = {
        "Line 1, position 2": {"rule": "{nam}"},
        "already has a field": {"name": "renamed"},
        "cannot fill": {"type": COST.type},
        "at least one": {"kinds": frozenset()},
        "belong to a client": {"owner_id": 0},
    }
    for refusal, change in refusals.items():
        with pytest.raises(DeskError, match=refusal):
            fields.save(shares, replace(LINK, **change))


def test_a_lookup_needs_exactly_one_entity_and_waits_for_its_period(shares, wikidata, monkeypatch):
    wikidata.carriers |= {"Q3": (ISINS[BERKSHIRE], ["de"]), "Q4": (ISINS[BERKSHIRE], ["de"])}
    found = {NESTLE: "https://de.wiki.example/Q1", APPLE: "https://en.wiki.example/Q2"}
    assert [t.value for t in try_rule(shares, ARTICLE, None, TrialProgress())] == [
        *found.values(),
        None,
    ]
    assert len(wikidata.times) == 2
    article = fields.save(shares, ARTICLE)
    work_off_here(shares)
    assert values_of(shares, article) == found
    assert origins_of(shares, article)[-1] is ValueOrigin.NOT_FOUND

    wikidata.searched.clear()
    clock.set_offset(timedelta(days=29))
    run_for(shares, article)
    assert not wikidata.searched

    monkeypatch.setattr(wikipedia, "ISINS_PER_SEARCH", 1)
    clock.set_offset(timedelta(days=31))
    del wikidata.carriers["Q2"], wikidata.carriers["Q4"]
    wikidata.trouble[ISINS[NESTLE]] = Reply({"error": {"code": "maxlag"}})
    assert run_for(shares, article).summary == "3 securities: 1 written, 1 removed, 1 lookup failed"
    assert values_of(shares, article) == {
        NESTLE: found[NESTLE],
        BERKSHIRE: "https://de.wiki.example/Q3",
    }

    wikidata.trouble[ISINS[NESTLE]] = Reply("<html>", status=503)
    failed = run_for(shares, article)
    assert (failed.state, values_of(shares, article)[NESTLE]) == (State.FAILED, found[NESTLE])
    assert "503" in failed.summary


def test_many_isins_go_in_one_search_and_at_most_ten_requests_in_a_minute(
    shares, wikidata, monkeypatch
):
    more = {id_: f"XS{id_:010}" for id_ in range(100, 187)}
    for id_, isin in more.items():
        add_share(shares, id_, isin, isin=isin)
    wikidata.carriers |= {f"Q{id_}": (more[id_], ["de"]) for id_ in range(100, 187, 3)}
    waited, sent_at = [], []

    def skip_ahead(seconds, check_stop):
        waited.append(max(seconds, 1))
        clock.set_offset(timedelta(seconds=sum(waited)))

    def note_request():
        sent_at.append(clock.now())
        busy = Reply(status=429, headers={"Retry-After": "17"})
        wikidata.trouble = {ISINS[NESTLE]: busy} if not waited else {}

    monkeypatch.setattr(wikipedia, "pause", skip_ahead)
    wikidata.meanwhile = note_request
    fields.save(shares, ARTICLE)

    assert work_off_here(shares)[0].summary == "90 securities: 31 written, 0 removed"
    assert (len(sent_at), waited[0]) == (13, 17)
    spans = (later - earlier for earlier, later in zip(sent_at, sent_at[10:], strict=False))
    assert min(spans) >= timedelta(minutes=1)


def test_a_long_wait_that_wikidata_asks_for_ends_the_run(shares, wikidata):
    for id_ in range(100, 140):
        add_share(shares, id_, f"Share {id_}", isin=f"XS0000000{id_}")
    requests = []
    wikidata.meanwhile = lambda: requests.append(1)
    wikidata.trouble = {ISINS[NESTLE]: Reply(status=429, headers={"Retry-After": "300"})}
    fields.save(shares, ARTICLE)

    assert "takes no requests for 300 s" in work_off_here(shares)[0].summary
    assert len(requests) == 1


def test_a_lookup_follows_its_own_period_and_a_new_rule_at_once(shares, wikidata):
    article = fields.save(shares, quarterly := replace(ARTICLE, period_months=3))
    work_off_here(shares)
    for days, searches in ((85, 3), (95, 6)):
        clock.set_offset(timedelta(days=days))
        run_for(shares, article)
        assert len(wikidata.searched) == searches

    fields.save(shares, replace(quarterly, rule="WIKIPEDIA fr"), article)
    work_off_here(shares)
    assert values_of(shares, article) == {APPLE: "https://fr.wiki.example/Q2"}


def test_a_lookup_removes_what_left_the_scope_even_if_it_fails(shares, wikidata):
    article = fields.save(shares, ARTICLE)
    work_off_here(shares)
    wikidata.trouble[ISINS[BERKSHIRE]] = Reply(status=503)

    for dropped, days, state in ((NESTLE, 0, State.EXECUTED), (APPLE, 31, State.FAILED)):
        with shares.store.write() as db:
            db.execute(delete(watchlist_member).filter_by(instrument_id=dropped))
        clock.set_offset(timedelta(days=days))
        assert stored(shares)[dropped]
        assert run_for(shares, article).state is state
        assert dropped not in stored(shares)


def test_a_run_neither_writes_nor_goes_online_for_a_field_that_has_changed(shares, wikidata):
    article = fields.save(shares, replace(LINK, name=ARTICLE.name))
    dispatcher = dispatcher_of(replace(shares, offline=True))
    (task,) = dispatcher.turn([]).claimed
    fields.save(shares, ARTICLE, article)
    dispatcher.turn([performed_here(shares, task)])
    assert not wikidata.searched

    wikidata.meanwhile = lambda: fields.save(
        shares, replace(ARTICLE, source=FillSource.MANUAL), article
    )
    assert [row.summary for row in work_off_here(shares)] == ["The field was changed meanwhile"] * 2
    assert not values_of(shares, article)


def test_the_next_run_continues_after_an_interrupt(shares, wikidata, monkeypatch):
    monkeypatch.setattr(wikipedia, "ISINS_PER_SEARCH", 1)
    article = fields.save(shares, ARTICLE)
    dispatcher = dispatcher_of(shares)
    (task,) = dispatcher.turn([]).claimed
    run = WorkerRun(
        task, shares.store, true(), print, lambda task: bool(values_of(shares, article))
    )
    dispatcher.turn([RunReport(task, outcome=perform(shares.catalogue[48], run))])
    assert row_of(shares, task.id).state is State.INTERRUPTED

    run_for(shares, article)

    assert wikidata.searched == list(ISINS.values())


def test_offline_the_daily_run_and_templates_go_ahead_and_lookups_wait(desk, wikidata, monkeypatch):
    monkeypatch.setattr(yahoo, "next_earnings_date", lambda *given: pytest.fail("it is offline"))
    add_shares(desk)
    desk.offline = True
    fields.save(desk, ARTICLE)
    link = fields.save(desk, LINK)
    work_off_here(desk)
    add_share(desk, 4, "Watched since", ticker="NEW")
    add_share(desk, 5, "Expired", ticker="OLD", active_until=date(2020, 1, 1))
    tasks.add(desk, 48)

    lookup, _saved, daily, template, fan_out = work_off_here(desk)

    assert daily.summary == "8 links, 0 earnings dates, 4 dates still open, 2 fields queued"
    assert template.state is fan_out.state is State.EXECUTED
    assert values_of(desk, link)[4] == "https://quotes.example/NEW"
    with desk.store.read() as db:
        reasons = WaitReasons(db, desk.catalogue, offline=True)
        assert reasons.explained([lookup])[0].waits_for == "Waits until GT Desk is online"
    assert not wikidata.searched
    with pytest.raises(DeskError, match="offline"):
        try_rule(desk, ARTICLE, None, TrialProgress())


def test_the_daily_run_keeps_the_general_fields_and_fans_out(shares, wikidata, monkeypatch):
    clock.travel_to(datetime(2027, 1, 10, tzinfo=UTC))
    asked, reports_at = [], [datetime(2027, 1, 28, 21, tzinfo=UTC)]

    def yahoo(request):
        if "quoteSummary" not in request.path:
            return Reply("crumb", headers={"Set-Cookie": "A3=1"})
        asked.append(request.path.rpartition("/")[2])
        earnings = {"earningsDate": [int(reports_at[0].timestamp())] if asked[-1] == "AAPL" else []}
        return Reply({"quoteSummary": {"result": [{"calendarEvents": {"earnings": earnings}}]}})

    def daily_run():
        asked.clear()
        task_id = tasks.add(shares, 48)
        assert tasks.add(shares, 48) == task_id
        return [row for row in work_off_here(shares) if row.id >= task_id]

    general = {row.field.general_kind: row.field.id for row in fields.listed(shares)}
    own = [fields.save(shares, each) for each in (LINK, ARTICLE, COST)]
    work_off_here(shares)
    with web_server(yahoo) as address:
        monkeypatch.setenv("GTDESK_YAHOO_ADDRESS", address)
        _daily, *follow_ups = daily_run()
        assert [(row.type.id, row.entity_id, row.priority) for row in follow_ups] == [
            (48, own[0], Priority.LOW),
            (48, own[1], Priority.LOW),
            (57, None, Priority.VERY_LOW),
        ]
        dates = general[GeneralKind.NEXT_EARNINGS]
        assert values_of(shares, dates) == {APPLE: "2027-01-28T00:00:00"}
        assert values_of(shares, general[GeneralKind.STATISTICS_LINK])[NESTLE].endswith(
            "/quote/NESN.SW/key-statistics/"
        )

        with shares.store.write() as db:
            IS_IMPORTED_COPY.write(db, True)
        reports_at[0] += timedelta(days=1)
        clock.travel_to(datetime(2027, 1, 11, tzinfo=UTC))
        daily, *follow_ups = daily_run()
        assert not asked
        assert daily.summary.startswith("0 links, 0 earnings dates")
        assert [row.type.id for row in follow_ups] == [48, 48]
        assert "periodic language-model runs are off in this copy" in daily.summary

        with shares.store.write() as db:
            RECREATE_GENERAL.write(db, 2)
        daily_run()
        assert values_of(shares, dates) == {APPLE: "2027-01-29T00:00:00"}
        assert values_of(shares, general[GeneralKind.EARNINGS_LINK])[APPLE].endswith(
            "earnings?day=2027-01-11&symbol=AAPL"
        )
        with shares.store.read() as db:
            assert RECREATE_GENERAL.read(db) == 0

        clock.travel_to(datetime(2027, 1, 19, tzinfo=UTC))
        daily_run()
        assert "NESN.SW" in asked
        assert "AAPL" not in asked

    clock.travel_to(datetime(2027, 2, 1, tzinfo=UTC))
    daily, *_follow_ups = daily_run()  # Yahoo is gone
    assert (daily.state, values_of(shares, dates)[APPLE]) == (State.EXECUTED, "2027-01-29T00:00:00")
    assert "3 dates still open" in daily.summary  # the one that has passed too
