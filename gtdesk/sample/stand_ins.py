"""Answers the requests of the sample's tasks in their own process, so that none leaves it."""

import json
import time
from datetime import date
from importlib import import_module
from pathlib import Path
from typing import cast

import httpx

from gtdesk import clock
from gtdesk.gtnet.codes import RETRIED, MessageCode
from gtdesk.gtnet.wire import Envelope
from gtdesk.market.splits import factor_since, splits_of
from gtdesk.queue import Run
from gtdesk.queue.entities import SECURITY
from gtdesk.sample import market
from gtdesk.sample.market import DAY, HISTORY, PRICES_HOST, SHARES
from gtdesk.sample.models import MODEL_HOST, PAGES_HOST

# A task must take long enough to be watched and interrupted.
PRICE_SECONDS, MODEL_SECONDS, PEER_SECONDS = 3.5, 2.0, 0.3
DIVIDENDS_HOST = "dividends.sample.example"
SHAKY_PEER_HOST = "vienna.sample.example"
MISQUOTED = market.MOTORS
_REPLIES = {
    MessageCode.PING: MessageCode.PING,
    MessageCode.SYNC: MessageCode.SYNC_REPLY,
    MessageCode.QUOTE_QUERY: MessageCode.QUOTES,
    MessageCode.HISTORY_QUERY: MessageCode.HISTORY,
}


class StandIns(httpx.BaseTransport):
    """Price files, a dividend calendar, a language model, the pages that it quotes, and peers."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        stand_ins = {
            PRICES_HOST: self._prices,
            DIVIDENDS_HOST: _no_dividends,
            MODEL_HOST: _completion,
            PAGES_HOST: _page,
        }
        return stand_ins.get(request.url.host, self._peer)(request)

    def _prices(self, request: httpx.Request) -> httpx.Response:
        time.sleep(PRICE_SECONDS)
        closes = self._closes(Path(request.url.path).stem)
        if not closes:
            return httpx.Response(httpx.codes.NOT_FOUND)
        lines = (f"{day},{close:.6f}" for day, close in closes.items())
        return httpx.Response(httpx.codes.OK, text="\n".join(["Date,Close", *lines]))

    def _closes(self, symbol: str) -> dict[date, float]:
        """As they were quoted on each day, which is how a price file has them."""
        source, target = symbol[:3], symbol[3:]
        if {source, target} <= market.IN_FRANCS.keys():
            past = (clock.today() - ago * DAY for ago in range(HISTORY.days, 0, -1))
            return {day: market.rate_of(source, target, day) for day in past}
        with self._run.read() as db:
            for share in (each for each in SHARES if each.ticker == symbol):
                ids = [id_ for id_, name in SECURITY.names(db).items() if share.name in name]
                splits = splits_of(db, ids[0]) if ids else []
                return {
                    day: market.close_of(share, day) * factor_since(splits, day)
                    for day in market.sessions(db, share)
                }
        return {}

    def _peer(self, request: httpx.Request) -> httpx.Response:
        if request.method != "POST":
            return httpx.Response(httpx.codes.NOT_FOUND)
        time.sleep(PEER_SECONDS)
        subject = Envelope.model_validate_json(request.read()).subject
        if request.url.host == SHAKY_PEER_HOST and self._is_first_try(subject):
            return httpx.Response(httpx.codes.BAD_GATEWAY)
        code = _REPLIES.get(subject, MessageCode.PROCESSED)
        reply = Envelope(code=code, sender=f"https://{request.url.host}", at=clock.now())
        return httpx.Response(httpx.codes.OK, json=reply.as_json())

    def _is_first_try(self, subject: MessageCode) -> bool:
        """The mark lies beside the store, since the next try may come from another worker."""
        mark = Path(self._run.store_name).with_name(f"tried-{subject.name}")
        if subject not in RETRIED or mark.exists():
            return False
        mark.touch()
        return True


def _completion(request: httpx.Request) -> httpx.Response:
    time.sleep(MODEL_SECONDS)
    question = request.read().decode()
    messages = json.loads(question)["messages"]
    asked = messages[-1]["content"].rpartition('"security"')[2]  # the examples come before it
    answer: dict[str, object] = {"value": None}
    for share in (each for each in SHARES if each.isin in asked and each.employees):
        count = (share.employees or 0) + (1000 if share is MISQUOTED else 0)
        source = f"https://{PAGES_HOST}/{share.ticker}"
        answer = {"value": count, "sourceUrl": source, "excerpt": f"Employees: {count}"}
    content = json.dumps(answer)
    choice = {"index": 0, "message": {"role": "assistant", "content": content}}
    usage = {"prompt_tokens": len(question) // 4, "completion_tokens": len(content) // 4}
    # An SDK may bring its own fork of httpx, which takes only its own replies.
    library = import_module(type(request).__module__.partition(".")[0])
    reply = library.Response(httpx.codes.OK, json={"choices": [choice], "usage": usage})
    return cast(httpx.Response, reply)


def _no_dividends(request: httpx.Request) -> httpx.Response:
    return httpx.Response(httpx.codes.OK, json={"dividends": []})


def _page(request: httpx.Request) -> httpx.Response:
    for share in (each for each in SHARES if request.url.path == f"/{each.ticker}"):
        text = f"{share.name}, ISIN {share.isin}. Employees: {share.employees}"
        return httpx.Response(httpx.codes.OK, text=text)
    return httpx.Response(httpx.codes.NOT_FOUND)
