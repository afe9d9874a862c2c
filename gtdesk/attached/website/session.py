"""Logs in with a password that was given once, and again when GT ends the login."""

import base64
import os
import threading
from contextlib import suppress
from dataclasses import replace
from typing import Any

import httpx
from pydantic import BaseModel

from gtdesk import clock, web
from gtdesk.attached.mirror import LoggedOut
from gtdesk.attached.rest import (
    ASKS_FOR_CODE,
    FASTEST,
    Login,
    LoginExpired,
    LoginRefused,
    Pace,
    Rest,
    api_of,
    not_gt,
)
from gtdesk.attached.settings import EMAIL_VARIABLE, PASSWORD, TOKEN
from gtdesk.attached.website.replies import parsed, sent_as
from gtdesk.errors import DeskError, SecondFactorNeeded
from gtdesk.i18n import _
from gtdesk.imports import gt_version
from gtdesk.imports.gt_version import TASKS_RENUMBERED, Version
from gtdesk.users.administrators import ADMINISTRATOR_ROLE

# A code works once, so the next session of this process goes on with the last one's token.
_tokens: dict[tuple[str, str], str] = {}


class _Info(BaseModel):
    version: str


class Claims(BaseModel):
    """What the token says of its user. It only chooses what is offered; GT decides."""

    user_id: int = sent_as("idUser")
    roles: list[str]
    expires_at: float = sent_as("exp")

    @property
    def is_administrator(self) -> bool:
        return ADMINISTRATOR_ROLE in self.roles


class WebSession(Rest):
    """It never repeats a login that GT has refused, in any process. Only `log_in_by_hand` does."""

    claims: Claims

    def __init__(self, address: str) -> None:
        """Nothing is sent yet."""
        super().__init__()
        self.login = _login_for(address)
        self.turn_to(self.login)
        self.place = self.login.url.partition("://")[2]
        self.name = replace(self.login, password="").address
        self.version: Version = ()
        self._logging_in = threading.Lock()

    def reach(self) -> None:
        """Make sure of a GT and its version, before it is sent a password."""
        reply = self.send("GET", "actuator/info")
        with suppress(web.WebError):
            self.version = gt_version.parsed(parsed(web.successful(reply), _Info).version)
        if not self.version:
            raise not_gt(self.api, reply)
        if self.version < TASKS_RENUMBERED:
            raise DeskError(
                _(
                    "{server} runs GT {version}, whose tasks have other numbers; update it to"
                    " {oldest} or later."
                ).format(
                    server=self.place,
                    version=gt_version.name_of(self.version),
                    oldest=gt_version.name_of(TASKS_RENUMBERED),
                )
            )

    def stay_logged_in(self) -> None:
        """Raises `LoggedOut` if that takes a person."""
        with self._logging_in:
            if self.token is not None or self.resume():
                return None
            if not self.login.password:
                raise LoggedOut(PASSWORD.missing)
            with self.log.login_lock():
                if not (reason := self.log.refusal_of(self.login.password)):
                    with suppress(LoginRefused, SecondFactorNeeded):
                        return self._log_in(self.login)
                    reason = self.log.refusal_of(self.login.password)
            if reason == ASKS_FOR_CODE and self._adopt(TOKEN.in_keyring(self.name)):
                return None
            advice = _("GT Desk tries no further login by itself.")
            raise LoggedOut(f"{_(reason or '')} {advice}")

    def resume(self) -> bool:
        """Go on with a login that this process has made with this password."""
        return self._adopt(_tokens.get((self.name, self.login.password)))

    def log_in_by_hand(self, password: str | None, code: str | None) -> None:
        """May raise `SecondFactorNeeded`.

        Without a password it takes the one that it has. A new one replaces that in the keyring.
        """
        login = replace(self.login, password=password or self.login.password)
        if not login.password:
            raise DeskError(PASSWORD.missing)
        with self._logging_in:
            self._log_in(replace(login, code=code))
            self.login = login
        with suppress(DeskError):  # without a keyring, each process asks for itself
            if code and self.token:
                TOKEN.write(self.name, self.token)
            if password and PASSWORD.in_keyring(self.name):
                PASSWORD.write(self.name, password)

    def call(self, method: str, path: str, pace: Pace = FASTEST, **options: Any) -> httpx.Response:
        self.stay_logged_in()
        token = self.token
        try:
            return super().call(method, path, pace, **options)
        except LoginExpired:
            _tokens.pop((self.name, self.login.password), None)
            if TOKEN.in_keyring(self.name) == token:
                TOKEN.forget(self.name)
        self.stay_logged_in()
        return super().call(method, path, pace, **options)

    def _log_in(self, login: Login) -> None:
        rest = Rest()  # so that a failure leaves this session as it is
        rest.log_in(login, self.version)
        if not (rest.token and (claims := _claims_in(rest.token))):
            raise web.not_understood(self.place)
        self.claims = claims
        self.token = _tokens[self.name, login.password] = rest.token

    def _adopt(self, token: str | None) -> bool:
        claims = _claims_in(token or "")
        if claims is None or claims.expires_at <= clock.now().timestamp():
            return False
        self.claims, self.token = claims, token
        return True


def _login_for(address: str) -> Login:
    """What the address lacks comes from the environment or the keyring. The password may lack."""
    given = Login.at(address)
    root = api_of(given.url).removesuffix("/api")
    if not (email := given.email or os.environ.get(EMAIL_VARIABLE)):
        raise DeskError(
            _("A GT server’s web address needs a login: set {email} and {password}.").format(
                email=EMAIL_VARIABLE, password=PASSWORD.variable
            )
        )
    return Login(root, email, given.password or PASSWORD.read(Login(root, email, "").address) or "")


def _claims_in(token: str) -> Claims | None:
    try:
        return Claims.model_validate_json(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    except (IndexError, ValueError):
        return None
