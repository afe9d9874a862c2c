"""What providers really answer, in the words of their documentation and of published replies."""

import json
import ssl
from datetime import timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import pytest
import trustme

from gtdesk import clock
from gtdesk.desk import fields
from gtdesk.engine.worker import WorkerRun
from gtdesk.fields import asking, failures
from gtdesk.fields.cells import ValueOrigin
from gtdesk.fields.providers import ANTHROPIC, COMPATIBLE, GEMINI, OPENAI
from gtdesk.queue import State
from tests.support.fields import COST, ISINS, NESTLE, add_share, origins_of
from tests.support.models import NOTHING, Fetch, token_of
from tests.support.running import row_of, work_off_here
from tests.support.web import Reply, web_server

pytestmark = pytest.mark.usefixtures("served")

CUT_OFF = {
    OPENAI: {"choices": [{"message": {"content": '{"value": 0.'}, "finish_reason": "length"}]},
    ANTHROPIC: {"content": [{"type": "text", "text": '{"val'}], "stop_reason": "max_tokens"},
}


@pytest.fixture
def cost(shares):
    return fields.save(shares, COST)


@pytest.fixture
def run(shares, cost):
    def run():
        task_id = fields.ask_model(shares, cost)
        work_off_here(shares)
        return row_of(shares, task_id)

    return run


@pytest.fixture
def waits(monkeypatch):
    """The pauses of a run, which pass at once."""
    waits = []
    for module in (asking, failures):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: 1 + sum(waits)))
    monkeypatch.setattr(asking, "pause", lambda seconds, check_stop: waits.append(seconds))
    return waits


def budget(asked):
    return asked.body.get("max_tokens") or asked.body["max_completion_tokens"]


@pytest.mark.parametrize("provider", CUT_OFF, ids=lambda provider: provider.name)
def test_an_answer_that_is_cut_off_gets_more_tokens_and_is_never_not_found(
    shares, model, cost, run, provider
):
    model.add_key(shares, provider, reasons=False)
    cut_off = Reply(CUT_OFF[provider])
    model.script = lambda asked: cut_off if asked.isin == ISINS[NESTLE] else NOTHING

    assert run().summary == "1 unanswered, 2 not found"
    assert [budget(asked) for asked in model.asked] == [1000, 8000, 8000, 8000]
    assert origins_of(shares, cost)[0] is ValueOrigin.EMPTY

    for id_ in range(10, 15):
        add_share(shares, id_, f"Share {id_}")
    model.asked.clear()
    model.script = lambda asked: cut_off
    failed = run()
    assert (failed.state, len(model.asked)) == (State.FAILED, 4)
    assert "cut off; it may have 8,000 tokens" in failed.summary


def ended(by, **message):
    return Reply({"choices": [{"message": {"content": '{"va', **message}, "finish_reason": by}]})


@pytest.mark.parametrize(
    ("provider", "reply"),
    [
        (OPENAI, Reply(CUT_OFF[OPENAI])),
        (OPENAI, ended("content_filter")),
        (OPENAI, ended("stop", content=None, refusal="I cannot help with that.")),
        (OPENAI, Reply({"error": {"code": "context_length_exceeded"}}, status=400)),
        (ANTHROPIC, Reply({**CUT_OFF[ANTHROPIC], "stop_reason": "refusal"})),
        (ANTHROPIC, Reply({"error": {"message": "prompt is too long: 9 > 8"}}, status=400)),
    ],
)
def test_securities_that_go_unanswered_stay_due_but_hold_up_no_others(
    shares, model, cost, run, provider, reply
):
    model.add_key(shares, provider)
    for id_ in range(10, 15):
        add_share(shares, id_, f"Share {id_}")
    model.script = lambda asked: reply if asked.isin in ISINS.values() else NOTHING

    assert run().state is State.FAILED
    assert set(origins_of(shares, cost)) == {ValueOrigin.EMPTY}
    run()
    assert origins_of(shares, cost) == [ValueOrigin.EMPTY] * 3 + [ValueOrigin.NOT_FOUND] * 5

    model.script = lambda asked: NOTHING
    assert run().summary == "3 not found"


def test_an_untrusted_certificate_is_named(shares, model, run):
    trustme.CA().issue_cert("127.0.0.1").configure_cert(
        tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    )
    with web_server(model.answer, tls) as model.address:
        model.add_key(shares, OPENAI)
        assert "The certificate of 127.0.0.1 is not trusted" in run().summary


def test_a_refusal_in_plain_text_shows_its_reason(shares, model, run):
    model.add_key(shares, OPENAI)
    model.script = lambda asked: Reply("Unknown field", 422, {"Content-Type": "text/plain"})

    assert "says: Unknown field" in run().summary


def test_reasoning_is_switched_off_only_for_a_model_that_demands_it(shares, model, run):
    model.add_key(shares, OPENAI)
    message = (
        "Function tools with reasoning_effort are not supported for gpt-5.6 in"
        " /v1/chat/completions. To use function tools, use /v1/responses or set"
        " reasoning_effort to 'none'."
    )
    refusal = Reply({"error": {"message": message, "param": "reasoning_effort"}}, status=400)
    model.script = lambda asked: NOTHING if "reasoning_effort" in asked.body else refusal

    assert run().summary == "3 not found"
    assert [asked.body.get("reasoning_effort") for asked in model.asked] == [None, *["none"] * 3]


@pytest.mark.parametrize(
    ("status", "body", "shown", "requests"),
    [
        (400, [{"error": {"message": "API key not valid."}}], "refused (status 400). The pro", 1),
        (400, {"error": "Incorrect API key provided: se***-7."}, "key provided: ***", 1),
        (401, {"detail": f"Unknown key {token_of(GEMINI)[:12]}..."}, "Unknown key ***", 1),
        (429, {"error": {"message": "No quota.", "code": "insufficient_quota"}}, "No quota.", 1),
        (400, {"object": "error", "message": "Invalid model: x"}, "says: Invalid model: x", 3),
        (422, {"message": {"detail": [{"msg": "Extra inputs"}]}}, "says: Extra inputs", 3),
        (200, {"error": {"message": "Insufficient credits"}}, "says: Insufficient credits", 3),
    ],
)
def test_a_refusal_shows_its_reason_and_a_dead_key_is_not_tried_again(
    shares, model, run, monkeypatch, status, body, shown, requests
):
    model.add_key(shares, GEMINI, priority=1)
    model.add_key(shares, OPENAI, priority=2)
    refusal = Reply(body, status=status)
    model.script = lambda asked: refusal if asked.token == token_of(GEMINI) else NOTHING

    log = []
    monkeypatch.setattr(WorkerRun, "log", lambda run, line: log.append(line))

    assert run().summary == "3 not found"
    assert shown in log[0]
    assert "secret-of" not in log[0]
    assert len(model.asked) == 3 + requests


def test_a_busy_provider_is_waited_for_as_long_as_it_asks(shares, model, run, waits):
    model.add_key(shares, ANTHROPIC)
    soon = format_datetime(clock.now() + timedelta(seconds=110), usegmt=True)
    troubles = [
        Reply({}, status=429, headers={"Retry-After": "7"}),
        Reply({}, status=529),
        Reply({}, status=503, headers={"Retry-After": soon}),
    ]
    model.script = lambda asked: troubles.pop(0) if troubles else NOTHING

    assert run().summary == "3 not found"
    assert waits[:2] == [7, 20]
    assert 20 < waits[2] <= 110


def test_a_provider_that_stays_busy_ends_the_run(shares, model, run, waits):
    model.add_key(shares, OPENAI)
    model.script = lambda asked: Reply({}, status=503)

    assert "overloaded (status 503)" in run().summary
    assert (len(model.asked), waits) == (4, [20] * 3)


def test_content_may_be_a_list_with_the_models_thinking(shares, model, run):
    model.add_key(shares, COMPATIBLE, model="magistral-small-latest")
    answer = {"value": 0.2, "sourceUrl": "https://nowhere.example/", "excerpt": "0.2"}
    content = [
        {"type": "thinking", "thinking": [{"type": "text", "text": json.dumps(NOTHING)}]},
        {"type": "text", "text": json.dumps(answer)},
    ]
    model.script = lambda asked: Reply({"choices": [{"message": {"content": content}}]})

    assert run().summary == "3 not verified"


@pytest.mark.parametrize(
    ("context", "outcome"),
    [(4096, "Ollama gives the model 4,096"), (32768, "3 not found"), (None, "3 not found")],
)
def test_pages_are_not_sent_to_an_ollama_that_would_cut_them(
    shares, model, served, run, context, outcome
):
    model.address += "/v1"
    model.add_key(shares, COMPATIBLE, model="Small")
    model.loaded = context and [{"name": "small:latest", "context_length": context}]
    served["https://funds.example/long"] = "<p>" + "word " * 5000
    fetch = Fetch(["https://funds.example/long"])
    model.script = lambda asked: fetch if asked.is_first_round else NOTHING

    assert outcome in run().summary
