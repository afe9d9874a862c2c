"""GT's REST interface: a login, and calls within GT's limits.

GT locks a user who calls too often and an address that fails to log in, so nothing here tries
again by itself. The calls of all processes are counted in one `CallLog`.
"""

import time
from dataclasses import dataclass, field
from datetime import timedelta
from http import HTTPStatus
from typing import TYPE_CHECKING, Any, NamedTuple, Self
from urllib.parse import quote, unquote, urlsplit

from gtdesk import clock, hosts
from gtdesk.errors import DeskError, LoginNeeded, SecondFactorNeeded
from gtdesk.i18n import N_, _
from gtdesk.imports.gt_version import Version

if TYPE_CHECKING:
    import httpx

    from gtdesk.attached.call_log import CallLog

TOKEN_HEADER = "x-auth-token"
# A status check waits for the peer, for which GT allows up to 40 seconds.
PATIENCE_SECONDS = 60
LARGEST_REPLY_MEGABYTES = 200  # GT sends all its tasks at once
# GT saves a login's time-zone offset on the user. Older versions refuse a login without one.
OFFSET_IS_OPTIONAL = (0, 40, 1)

ASKS_FOR_CODE = N_("GT asks for the code of this user’s second factor.")


class Pace(NamedTuple):
    """A call is made only while this computer has made fewer than these."""

    per_minute: int
    per_hour: int
    waits: bool = False  # for the minute to have room, instead of raising `TooManyCalls`

    @property
    def allowance(self) -> dict[int, int]:
        return {60: self.per_minute, 3600: self.per_hour}


# Half of what GT allows, since the user's browser counts too.
FASTEST = Pace(15, 150)


class TooManyCalls(DeskError):
    def __init__(self) -> None:
        super().__init__(_("GT locks a user who calls it too often; try again later."))


class LoginExpired(DeskError):
    """GT has done nothing, so the call is safe to repeat."""


class LoginRefused(DeskError):
    pass


@dataclass(frozen=True)
class Login:
    url: str  # of GT in the browser
    email: str
    password: str = field(repr=False)
    code: str | None = field(default=None, repr=False)  # the second factor

    @classmethod
    def at(cls, address: str) -> Self:
        """The parts of https://email:password@host, each empty if it is missing."""
        try:
            parts = urlsplit(address)
        except ValueError:
            return cls("", "", "")
        url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        return cls(url, unquote(parts.username or ""), unquote(parts.password or ""))

    @property
    def address(self) -> str:
        """What `Desk.open` takes. Raises `DeskError` for a web address that cannot be used."""
        account = ":".join(quote(part, safe=" +") for part in (self.email, self.password) if part)
        return api_of(self.url).removesuffix("/api").replace("://", f"://{account}@", 1)


class Rest:
    log: "CallLog"

    def __init__(self) -> None:
        self.api = ""
        self.token: str | None = None

    def turn_to(self, login: Login) -> None:
        """Name the server and the user, without logging in."""
        from gtdesk.attached.call_log import CallLog  # pydantic is slow to import

        self.api, self.token = api_of(login.url), None
        self.log = CallLog(self.api, login.email)

    def log_in(self, login: Login, version: Version = ()) -> None:
        """`version` is the lowest that GT can be. May raise `SecondFactorNeeded`."""
        self.turn_to(login)
        body: dict[str, object] = {"email": login.email, "password": login.password}
        if version < OFFSET_IS_OPTIONAL:
            offset = clock.now().astimezone().utcoffset() or timedelta()
            body["timezoneOffset"] = -offset // timedelta(minutes=1)
        if login.code:
            body["secondFactorCode"] = login.code
        reply = self.send("POST", "login", json=body)
        if reply.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.TOO_MANY_REQUESTS):
            reason, kind = _refusal_of_login(reply)
            if not (login.code and kind is SecondFactorNeeded):
                self.log.note_refusal(login.password, reason)
            raise kind(_(reason))
        if not (reply.is_success and TOKEN_HEADER in reply.headers):
            raise not_gt(self.api, reply)
        self.token = reply.headers[TOKEN_HEADER]
        if login.code:
            self.log.note_refusal(login.password, ASKS_FOR_CODE)
        else:
            self.log.forget_refusal(login.password)

    def interrupt(self, task_id: int) -> bool:
        """Whether GT accepts the request, which does not mean that the task stops."""
        reply = self.call("PATCH", f"taskdatachange/interruptingrunningjob/{task_id}")
        return _json_in(reply) is True

    def check_status(self, peer_id: int, pace: Pace = FASTEST) -> None:
        """GT writes what it finds into the peer's row."""
        self.call("POST", f"gtnet/{peer_id}/checkstatus", pace)

    def call(
        self, method: str, path: str, pace: Pace = FASTEST, **options: Any
    ) -> "httpx.Response":
        """The reply, if it is a success. The options are httpx's."""
        from gtdesk import web

        if (token := self.token) is None:
            raise LoginNeeded(_("This needs a login to GT."))
        self._count_call(pace)
        reply = self.send(method, path, headers={TOKEN_HEADER: token}, **options)
        if reply.status_code == HTTPStatus.TOO_MANY_REQUESTS:
            self.log.pause()
            raise DeskError(_("GT has had too many calls from this user; try again later."))
        if reply.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            if self.token == token:  # another thread may have logged in meanwhile
                self.token = None
            raise LoginExpired(
                _("GT refuses this: the login has expired or is no administrator’s.")
            )
        return web.successful(reply)

    def require_room(self, calls: int, pace: Pace) -> None:
        """Raises `TooManyCalls` unless the hour has room for so many."""
        if calls > pace.per_hour or self.log.seconds_until_room({3600: pace.per_hour - calls + 1}):
            raise TooManyCalls

    def await_room(self, pace: Pace) -> None:
        """Wait for the minute to have room, if this pace does so and that is all it takes."""
        if pace.waits and 0 < (seconds := self.log.seconds_until_room(pace.allowance)) <= 60:
            time.sleep(seconds)

    def send(self, method: str, path: str, **options: Any) -> "httpx.Response":
        """Without the token. GT counts such a request against no user."""
        from gtdesk import web

        with web.HttpClient(
            seconds=PATIENCE_SECONDS,
            megabytes=LARGEST_REPLY_MEGABYTES,
            mounts=web.PLAIN_HTTP_WITHOUT_PROXY,
        ) as client:
            return client.request(method, f"{self.api}/{path}", **options)

    def _count_call(self, pace: Pace) -> None:
        while seconds := self.log.count_call(pace.allowance):
            if not pace.waits or seconds > 60:
                raise TooManyCalls
            self.await_room(pace)


def not_gt(api: str, reply: "httpx.Response") -> DeskError:
    return DeskError(
        _("{url} does not answer like GT (status {status}).").format(
            url=api, status=reply.status_code
        )
    )


def _refusal_of_login(reply: "httpx.Response") -> tuple[str, type[DeskError]]:
    match _json_in(reply):
        case {"className": "SecondFactorRequiredError", "error": {"locked": True}}:
            locked = N_("GT has locked this user’s codes for 15 minutes, after wrong ones.")
            return locked, LoginRefused
        case {"className": "SecondFactorRequiredError", "error": {"invalidCode": True}}:
            wrong = N_("GT refuses the code of the second factor; each code works only once.")
            return wrong, SecondFactorNeeded
        case {"className": "SecondFactorRequiredError"}:
            return ASKS_FOR_CODE, SecondFactorNeeded
    if reply.status_code == HTTPStatus.TOO_MANY_REQUESTS:
        return N_("GT has locked this user; its login page offers the release."), LoginRefused
    if "login.ipaddress.locked" in reply.text:
        return N_("GT has blocked this computer for a day, after failed logins."), LoginRefused
    refused = N_(
        "GT refuses the e-mail address or the password; five failures block this computer for"
        " a day."
    )
    return refused, LoginRefused


def _json_in(reply: "httpx.Response") -> object:
    """None for the plain text in which GT refuses a password."""
    try:
        return reply.json()
    except ValueError:
        return None


def api_of(url: str) -> str:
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
