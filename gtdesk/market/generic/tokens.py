"""Fetches and renews the token that some providers' own pages use in the place of a key."""

import base64
import json
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from urllib.parse import quote_plus

import httpx

from gtdesk import clock, web
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.market.generic import patterns
from gtdesk.market.generic.definition import TokenSteps
from gtdesk.market.generic.extraction import parsed_json, value_at

Send = Callable[[str, dict[str, str], str | None], httpx.Response]  # with a body, it is a POST


class Tokens:
    """The threads of one run share it."""

    def __init__(self, steps: TokenSteps, send: Send) -> None:
        self._steps, self._send = steps, send
        self._lock = threading.Lock()
        self._token = self._session = ""
        self._valid_until: datetime | None = None

    def current(self, refused: str | None = None) -> str:
        """A valid token, other than the one that the provider has `refused`."""
        with self._lock:
            if refused == self._token:
                self._valid_until, self._session = None, ""
            if self._valid_until is None or clock.now() >= self._valid_until:
                self._token = self._renewed() or self._from_login()
                self._valid_until = clock.now() + timedelta(seconds=self._steps.ttlSeconds)
            return self._token

    def _renewed(self) -> str | None:
        if (refresh := self._steps.refresh) and self._session:
            with suppress(DeskError):
                headers = {refresh.sidHeader: self._session}
                return self._token_in(web.successful(self._send(refresh.url, headers, "")).text)
        return None

    def _from_login(self) -> str:
        seed, login = self._steps.seed, self._steps.login
        page = web.successful(self._send(seed.url, {}, None))
        found = patterns.search(seed.regex, page.text, across_lines=True)
        if not (found and found.groups() and (value := found[1])):
            raise _no_token()
        if login.base64EncodeSeed:
            value = base64.b64encode(value.encode()).decode()
        value = quote_plus(value) if "form" in login.contentType else json.dumps(value)[1:-1]
        origin = f"https://{page.url.host}"
        headers = {"Content-Type": login.contentType, "Origin": origin, "Referer": seed.url}
        reply = self._send(login.url, headers, login.body.replace("{seedValue}", value))
        text = web.successful(reply).text
        if login.sessionPath:
            self._session = str(value_at(parsed_json(text), login.sessionPath) or "")
        return self._token_in(text)

    def _token_in(self, text: str) -> str:
        token = value_at(parsed_json(text), self._steps.login.jwtPath)
        if not (token and isinstance(token, str)):
            raise _no_token()
        return token


def _no_token() -> DeskError:
    return DeskError(_("The provider’s pages no longer give a token in the defined way."))
