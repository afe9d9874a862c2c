from datetime import timedelta

from gtdesk import clock, i18n
from gtdesk.desk import tasks
from gtdesk.desk.health import health
from gtdesk.i18n import _, counted
from gtdesk.queue import retention
from gtdesk.queue.failures import Attention
from gtdesk.queue.listing import TaskFilter
from gtdesk.settings import IS_IMPORTED_COPY
from tests.support.history import failed, ran
from tests.support.running import all_tasks, row_of


def news(desk):
    found = tasks.page(
        desk, TaskFilter(among=health(desk).failed_ids, sort_key="id", descending=False)
    )
    assert all(row.is_open_failure for row in found)
    return [row.id for row in found]


def test_only_a_later_success_that_covers_a_failure_resolves_it(desk):
    ran(desk, 101)
    one, two, whole = failed(desk, 101, 1), failed(desk, 101, 2), failed(desk, 101)
    ran(desk, 102)
    ran(desk, 101, argument="INCREMENTAL")
    ran(desk, 101, 1, entity="Security")
    assert news(desk) == [one, two, whole]

    ran(desk, 101, 1, entity="tenant")
    assert news(desk) == [two, whole]
    assert row_of(desk, one).attention is Attention.RESOLVED

    for_all = ran(desk, 101)
    assert news(desk) == []
    tasks.delete(desk, [for_all])
    assert news(desk) == []


def test_an_acknowledgement_holds_for_the_same_type_object_and_cause(desk):
    known = failed(desk, 101, 1, "No answer.")
    from_gt = failed(desk, 102, cause="java.io.IOException\n\tat Feed", by_gt=True)
    tasks.acknowledge(desk, [known, from_gt])
    again = failed(desk, 101, 1, "No answer.")
    others = [
        failed(desk, 101, 1, "Wrong key."),
        failed(desk, 101, 2, "No answer."),
        failed(desk, 102, cause="java.lang.NullPointerException\n\tat Feed", by_gt=True),
    ]
    assert news(desk) == others
    assert row_of(desk, again).attention is Attention.ACKNOWLEDGED
    assert row_of(desk, from_gt).summary == "java.io.IOException"

    tasks.unacknowledge(desk, [again])
    assert news(desk) == [known, again, *others]


def test_an_acknowledgement_holds_in_another_language(desk):
    def cause(language, code):
        with i18n.written_for(language):
            died = _("Its worker process died with exit code {code}.").format(code=code)
            return f"{counted('{n} client', '{n} clients', 1234)}: {died}"

    assert cause("de", 9) != cause("en", 9)
    german = failed(desk, 101, 1, cause("de", 9))
    tasks.acknowledge(desk, [german])
    english, other = failed(desk, 101, 1, cause("en", 9)), failed(desk, 101, 1, cause("en", 11))
    assert news(desk) == [other]

    tasks.unacknowledge(desk, [english])
    assert news(desk) == [german, english, other]


def test_an_acknowledged_failure_is_news_when_it_comes_back_after_a_success(desk):
    tasks.acknowledge(desk, [failed(desk, 101, 1), failed(desk, 101, 2)])
    success = ran(desk, 101, 1)
    relapse = failed(desk, 101, 1)
    failed(desk, 101, 2)
    assert news(desk) == [relapse]

    tasks.delete(desk, [success])
    assert news(desk) == [relapse]
    tasks.acknowledge(desk, [relapse])
    assert news(desk) == []


def test_a_copys_failure_stays_resolved_when_its_rerun_is_purged(local_desk):
    imported = failed(local_desk, 101, by_gt=True)
    ran(local_desk, 101)
    with local_desk.store.write() as db:
        IS_IMPORTED_COPY.write(db, True)
    clock.set_offset(timedelta(days=11))

    retention.purge(local_desk.store)

    assert [(row.id, row.attention) for row in all_tasks(local_desk)] == [
        (imported, Attention.RESOLVED)
    ]
