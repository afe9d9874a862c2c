"""A scripted language model on loopback, which speaks to both SDKs, and a web without sockets."""

import json
from contextlib import contextmanager
from dataclasses import dataclass

import httpx

from gtdesk import web
from gtdesk.desk import language_models
from gtdesk.fields import pages
from gtdesk.fields.keys import ModelKey
from gtdesk.fields.providers import OPENAI
from tests.support.fields import HOME
from tests.support.web import Reply, web_server

PUBLIC_ADDRESS = "93.184.216.34"  # only ever handed to a mock transport
NOTHING = {"value": None}


@dataclass
class Asked:
    """A request as the model got it."""

    token: str
    body: dict
    headers: object

    @property
    def question(self):
        return json.loads(next(m["content"] for m in self.body["messages"] if m["role"] == "user"))

    @property
    def isin(self):
        return self.question["security"]["isin"]

    @property
    def is_first_round(self):
        return sum(message["role"] != "system" for message in self.body["messages"]) == 1


class Fetch(list):
    """What a script returns to call the tool, with these addresses."""


class Model:
    """`script(Asked)` gives an answer's JSON or text, a `Fetch`, or a `Reply` of the server."""

    def __init__(self):
        self.script = lambda asked: NOTHING
        self.asked = []
        self.address = None
        self.loaded = None  # as Ollama lists its running models

    def add_key(self, desk, provider=OPENAI, client_id=HOME, **options):
        key = ModelKey(client_id=client_id, provider=provider, address=self.address, **options)
        return language_models.save_key(desk, key, token_of(provider, client_id))

    def answer(self, request):
        if request.path == "/api/ps":
            return Reply({"models": self.loaded}) if self.loaded else Reply(status=404)
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        token = request.headers.get("X-Api-Key", bearer)
        self.asked.append(asked := Asked(token, json.loads(request.body), request.headers))
        said = self.script(asked)
        if isinstance(said, Reply):
            return said
        urls = said if isinstance(said, Fetch) else []
        text = "" if urls else said if isinstance(said, str) else json.dumps(said)
        return Reply((_anthropic if request.path.endswith("/messages") else _openai)(text, urls))


def token_of(provider, client_id=HOME):
    return f"secret-of-{provider.name}-{client_id}"


@contextmanager
def scripted_model():
    model = Model()
    with web_server(model.answer) as model.address:
        yield model


def fake_web(monkeypatch):
    """Returns the pages of `*.example` by address, as HTML or a response, for a test to fill."""
    served = {}
    check_allowed = web.check_allowed

    def resolve(host):
        if host == "intranet.example":
            return ["10.0.0.8"]
        return [PUBLIC_ADDRESS] if any(httpx.URL(url).host == host for url in served) else []

    def respond(request):
        page = served.get(f"https://{request.headers['Host']}{request.url.path}")
        if isinstance(page, Exception):
            raise page
        return (
            httpx.Response(200, html=page) if isinstance(page, str) else page or httpx.Response(404)
        )

    fetcher = pages.Fetcher(resolve, httpx.MockTransport(respond))
    monkeypatch.setattr(pages, "public_web", lambda: fetcher)
    monkeypatch.setattr(
        web, "check_allowed", lambda host: host.endswith(".example") or check_allowed(host)
    )
    return served


def _openai(text, urls):
    calls = [
        {
            "id": f"call{n}",
            "type": "function",
            "function": {"name": "fetchPage", "arguments": json.dumps({"url": url})},
            "extra_content": {"signature": "to be sent back"},
        }
        for n, url in enumerate(urls)
    ]
    message = {"role": "assistant", "content": text or None, "tool_calls": calls or None}
    return {
        "choices": [{"message": message}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10},
    }


def _anthropic(text, urls):
    calls = [
        {"type": "tool_use", "id": f"call{n}", "name": "fetchPage", "input": {"url": url}}
        for n, url in enumerate(urls)
    ]
    return {
        "role": "assistant",
        "content": calls or [{"type": "text", "text": text}],
        "usage": {"input_tokens": 100, "output_tokens": 10},
    }
