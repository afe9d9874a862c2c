"""GT's REST interface, for the two things that its database cannot do.

GT locks a user who calls too often and an address that fails to log in, so nothing here polls or
tries again by itself. The token stays in memory.
"""

from dataclasses import dataclass, field
from datetime import timedelta
from http import HTTPStatus
from typing import TYPE_CHECKING, Any

from gtdesk import clock, hosts
from gtdesk.errors import DeskError, LoginNeeded, SecondFactorNeeded
from gtdesk.i18n import _
from gtdesk.imports.gt_version import Version
from gtdesk.rate_limit import RateLimiter

if TYPE_CHECKING:
    import httpx

TOKEN_HEADER = "x-auth-token"
# Calls by seconds: half of what GT allows, since the user's browser counts too.
ALLOWANCES = {60: 15, 3600: 150}
# A status check waits for the peer, for which GT allows up to 40 seconds.
PATIENCE_SECONDS = 60
# GT saves a login's time-zone offset on the user. Older versions refuse a login without one.
OFFSET_IS_OPTIONAL = (0, 40, 1)


@dataclass(frozen=True)
class Login:
    url: str  # of GT in the browser
    email: str
    password: str = field(repr=False)
    code: str | None = field(default=None, repr=False)  # the second factor


class Rest:
    def __init__(self) -> None:
        self._api = ""
        self._token: str | None = None
        self._limiter = RateLimiter()

    def log_in(self, login: Login, version: Version = ()) -> None:
        """`version` is the lowest that GT can be. May raise `SecondFactorNeeded`."""
        self._api, self._token = _api_of(login.url), None
        body: dict[str, object] = {"email": login.email, "password": login.password}
        if version < OFFSET_IS_OPTIONAL:
            offset = clock.now().astimezone().utcoffset() or timedelta()
            body["timezoneOffset"] = -offset // timedelta(minutes=1)
        if login.code:
            body["secondFactorCode"] = login.code
        reply = self._send("POST", "login", json=body)
        if reply.status_code == HTTPStatus.UNAUTHORIZED:
            raise _refusal_of_login(reply)
        if not (reply.is_success and TOKEN_HEADER in reply.headers):
            raise DeskError(
                _("{url} does not answer like GT (status {status}).").format(
                    url=self._api, status=reply.status_code
                )
            )
        self._token = reply.headers[TOKEN_HEADER]

    def interrupt(self, task_id: int) -> bool:
        """Whether GT accepts the request, which does not mean that the task stops."""
        return self._call("PATCH", f"taskdatachange/interruptingrunningjob/{task_id}") is True

    def check_status(self, peer_id: int) -> None:
        """GT writes what it finds into the peer's row."""
        self._call("POST", f"gtnet/{peer_id}/checkstatus")

    def _call(self, method: str, path: str) -> object:
        from gtdesk import web

        if self._token is not None:
            reply = self._send(method, path, headers={TOKEN_HEADER: self._token})
            if reply.status_code not in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                try:
                    return web.successful(reply).json()
                except ValueError:
                    raise web.not_understood(reply.url.host) from None
            self._token = None
            raise DeskError(_("GT refuses this: the login has expired or is no administrator’s."))
        raise LoginNeeded(_("This needs a login to GT."))

    def _send(self, method: str, path: str, **options: Any) -> "httpx.Response":
        from gtdesk import web

        if not self._limiter.try_acquire(ALLOWANCES):
            raise DeskError(_("GT locks a user who calls it too often; try again later."))
        with web.HttpClient(
            seconds=PATIENCE_SECONDS, mounts=web.PLAIN_HTTP_WITHOUT_PROXY
        ) as client:
            reply = client.request(method, f"{self._api}/{path}", **options)
        if reply.status_code == HTTPStatus.TOO_MANY_REQUESTS:
            self._token = None
            raise DeskError(_("GT has had too many calls from this user; try again later."))
        return reply


def _refusal_of_login(reply: "httpx.Response") -> DeskError:
    match _json_in(reply):
        case {"className": "SecondFactorRequiredError", "error": {"locked": True}}:
            return DeskError(_("GT has locked this user’s codes for 15 minutes, after wrong ones."))
        case {"className": "SecondFactorRequiredError", "error": {"invalidCode": True}}:
            return SecondFactorNeeded(
                _("GT refuses the code of the second factor; each code works only once.")
            )
        case {"className": "SecondFactorRequiredError"}:
            return SecondFactorNeeded(_("GT asks for the code of this user’s second factor."))
    if "login.ipaddress.locked" in reply.text:
        return DeskError(_("GT has blocked this computer for a day, after failed logins."))
    return DeskError(
        _(
            "GT refuses the e-mail address or the password; five failures block this computer for"
            " a day."
        )
    )


def _json_in(reply: "httpx.Response") -> object:
    """None for the plain text in which GT refuses a password."""
    try:
        return reply.json()
    except ValueError:
        return None


def _api_of(url: str) -> str:
    """GT's pages are under /grafioschtrader, and its interface is beside them."""
    import httpx

    try:
        given = httpx.URL(url.strip())
    except httpx.InvalidURL:
        given = httpx.URL()
    if given.scheme not in ("http", "https") or not given.host:
        raise DeskError(_("A web address starts with https:// or http:// and names a host."))
    if given.scheme == "http" and not hosts.is_loopback(given.host):
        raise DeskError(_("The password would travel unencrypted: use https:// or an SSH tunnel."))
    root = given.path.partition("/grafioschtrader")[0].rstrip("/").removesuffix("/api")
    return f"{given.scheme}://{given.netloc.decode()}{root}/api"
