import json
from datetime import timedelta

import pytest

from gtdesk import i18n, web
from gtdesk.queue import traces
from gtdesk.queue.diagnosis import GT_CODES, diagnose
from gtdesk.queue.durations import usual_duration, usual_durations
from tests.support.calendars import SHARED
from tests.support.history import failed, ran

RECORDED = SHARED.parent / "real-gt" / "rest" / "tasks.json"

WRAPPED = """org.example.frame.WrapperException: could not run
\tat org.example.frame.Translator.convert(Translator.java:1)
\tat grafioschtrader.task.LoadTask.doWork(LoadTask.java:53)
Caused by: java.lang.IllegalStateException: The feed is empty
\tat java.base/java.util.List.get(List.java:7)
\tat org.example.frame.Proxy.invoke(Proxy.java:2)
\tat grafioschtrader.feed.Reader.read(Reader.java:12)
\t... 2 more
"""


def test_a_java_trace_is_shown_from_its_root_cause_with_frameworks_folded():
    assert traces.readable(WRAPPED).splitlines() == [
        "IllegalStateException: The feed is empty",
        "    read (Reader.java:12)",
        "    … 2 frames of frameworks",
        "",
        "This led to: WrapperException: could not run",
        "    doWork (LoadTask.java:53)",
        "    … 1 frame of a framework",
    ]
    assert diagnose(None, None, WRAPPED) == ("The feed is empty (IllegalStateException).", None)


def test_a_cause_that_gt_has_cut_in_half_is_not_taken_for_the_root():
    head, tail = "a.b.FirstException: whole\n", "\nCaused by: a.b.SecondException: ha"
    trace = head + "\tat x".ljust(4096 - len(head) - len(tail), "x") + tail

    assert diagnose(None, None, trace).cause == "whole (FirstException)."
    assert traces.readable(trace).endswith("Its log file has the rest.")


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("java.io.IOException: Server returned HTTP response code: 401 for URL: x", "HTTP 401"),
        ("java.io.IOException: Failed to fetch historical data. Status code: 403", "HTTP 403"),
        ("java.io.FileNotFoundException: https://quotes.example/x", "HTTP 404"),
        ("java.io.IOException: Failed to fetch data: 429", "HTTP 429"),
        ("java.net.http.HttpTimeoutException: request timed out", "in time"),
        ("java.net.UnknownHostException: quotes.example", "host cannot be found"),
        ("org.springframework.mail.MailSendException: Connect timed out", "e-mail"),
        ("org.springframework.dao.CannotAcquireLockException: Deadlock found", "each other"),
        ("java.sql.SQLException: Lock wait timeout exceeded", "locked"),
        ("java.io.IOException: No space left on device", "disk is full"),
        ("java.lang.OutOfMemoryError: Java heap space", "memory"),
    ],
)
def test_recurring_causes_are_put_in_words_with_advice(message, cause):
    diagnosis = diagnose(None, None, f"{message}\n\tat a.B.c(B.java:1)")

    assert cause in diagnosis.cause
    assert diagnosis.advice


def test_an_id_or_a_frame_is_not_taken_for_a_cause():
    trace = "java.lang.RuntimeException: Security 404 is odd\n\tat a.SmtpDeadlock.c(B.java:429)"

    assert diagnose(None, None, trace) == ("Security 404 is odd (RuntimeException).", None)


def test_gts_codes_are_put_in_words_and_an_unknown_one_is_named():
    assert all(code not in diagnose(code, code, None).cause for code in GT_CODES)
    assert diagnose("gt.new", "gt.new", None) == ("GT reports the failure “gt.new”.", None)


@pytest.mark.parametrize("language", ["en", "de"])
def test_our_own_sentence_is_kept_and_gets_advice_whatever_its_language(language):
    with i18n.written_for(language):
        sentence = str(web.timed_out("quotes.example"))

    assert diagnose(None, sentence, None) == (
        sentence,
        "This usually passes: run the task again later.",
    )
    assert traces.readable("Traceback (most recent call last):") == (
        "Traceback (most recent call last):"
    )


@pytest.mark.skipif(not RECORDED.exists(), reason="needs ../shared/data/real-gt")
def test_the_traces_of_a_running_gt():
    recorded = [task["failedStackTrace"] for task in json.loads(RECORDED.read_text())["response"]]
    found = list(filter(None, recorded))

    assert [diagnose(None, None, trace).cause for trace in found] == [
        "Client 999 does not exist.",
        "The given id must not be null (InvalidDataAccessApiUsageException).",
        *["The database was locked by another change for too long."] * 2,
    ]
    assert all("org.springframework" not in traces.readable(trace) for trace in found)


def test_the_usual_time_is_the_median_of_enough_successes_of_one_scope(desk):
    for number, seconds in enumerate([10, 90, 10, 11, 9]):
        ago = timedelta(days=9 - number)
        ran(desk, 101, 1, seconds=seconds, ago=ago, by_gt=number % 2)
        ran(desk, 101, seconds=seconds * 10, ago=ago)
        failed(desk, 102, 1, "No.", ago=ago)
    ran(desk, 102, 1)

    with desk.read() as db:
        assert usual_durations(db) == {101: timedelta(seconds=100)}
        assert usual_duration(db, 101, for_all=False) == timedelta(seconds=10)
