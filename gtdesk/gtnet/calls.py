"""One call to a peer: what must hold before it, and what its reply tells about the peer."""

from datetime import datetime

import httpx
from pydantic import ValidationError
from sqlalchemy import Connection

from gtdesk import clock, web
from gtdesk.errors import DeskError
from gtdesk.gtnet import addresses, entries, own, peers, quotas, tokens, wire
from gtdesk.gtnet.codes import COUNTED, MessageCode, OnlineStatus
from gtdesk.gtnet.peers import Peer
from gtdesk.gtnet.wire import Content, Envelope, Payload
from gtdesk.i18n import _
from gtdesk.queue import Transactions

LONGEST_ERROR = 1000
_WRONG_TOKEN = (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN)  # V0.36.5 answers the latter


class CallFailed(DeskError):
    """A call to a peer has failed. The text is one line, without tokens."""

    def __init__(self, text: str) -> None:
        line = "".join(letter if letter.isprintable() else " " for letter in text)
        super().__init__(tokens.without_tokens(line)[:LONGEST_ERROR])


class NotSent(CallFailed):
    """A rule of ours forbids the call, so no connection was made."""


class NoNetwork(CallFailed):
    """This computer seems to be offline, which tells nothing about the peer."""


class NoReply(CallFailed):
    """The peer is unreachable, or what came back is no envelope."""


class CallTimedOut(NoReply):
    """The whole timeout has passed."""


class CallRefused(CallFailed):
    def __init__(self, peer: Peer, reply: Content) -> None:
        self.reply = reply
        why = " ".join(filter(None, (reply.text, reply.reason and f"[{reply.reason}]")))
        super().__init__(
            _("{peer} refused: {why}").format(peer=peer.address, why=why or reply.subject.label)
        )


def call(
    access: Transactions,
    peer: Peer,
    content: Content,
    *expected: MessageCode,
    at: datetime | None = None,
) -> Envelope:
    """Send a message and return the reply.

    Raises `CallFailed` for a refusal, and for a reply whose code is not among those `expected`.
    """
    with access.write() as db:
        own.require_on(db)
        peer, token = _reloaded(db, peer), tokens.to_present(db, peer.id)
        check_callable(peer, needs_token=content.subject is not MessageCode.HANDSHAKE)
        if content.subject in COUNTED and not quotas.may_send(db, peer.id, peer.daily_limit):
            raise NotSent(_("The daily limit of {peer} is used up.").format(peer=peer.address))
        request = Envelope.around(content, entries.ours(db), at or clock.now())
    try:
        reply = _post(peer, token, request)
    except NoReply:
        with access.write() as db:
            peers.set_status(db, peer.id, OnlineStatus.OFFLINE)
        raise
    if token is not None:
        with access.write() as db:
            entries.store_peer_entry(db, peer.id, reply)
    if reply.is_refusal or (expected and reply.subject not in expected):
        raise CallRefused(peer, reply)
    return reply


def exchange(
    access: Transactions, peer: Peer, subject: MessageCode, payload: Payload, expected: MessageCode
) -> Payload:
    """A call whose reply has a payload of the same kind."""
    reply = call(access, peer, Content(code=subject, payload=payload.as_json()), expected)
    try:
        return payload.model_validate(reply.payload or {})
    except ValidationError:
        raise _not_understood(peer) from None


def check_callable(peer: Peer, *, needs_token: bool = True) -> None:
    if peer.status is OnlineStatus.OUT_OF_SERVICE:
        obstacle = _("{peer} is out of service.")
    elif peer.is_in_maintenance:
        obstacle = _("{peer} is in maintenance.")
    elif needs_token and not peer.has_token:
        obstacle = _("There has been no handshake with {peer}.")
    elif not (peer.allows_http or addresses.is_private_line(peer.address)):
        obstacle = _("Plain HTTP is not allowed for {peer}.")
    else:
        return
    raise NotSent(obstacle.format(peer=peer.address))


def _reloaded(db: Connection, peer: Peer) -> Peer:
    """Read the peer again: the administrator may have changed or deleted it meanwhile."""
    for found in peers.every_peer(db, peer.id):
        return found
    raise NotSent(_("This peer no longer exists."))


def _post(peer: Peer, token: str | None, request: Envelope) -> Envelope:
    client = web.HttpClient(
        seconds=peer.timeout,
        megabytes=wire.MOST_BODY_BYTES // web.MEGABYTE,
        follow_redirects=False,
        mounts=web.PLAIN_HTTP_WITHOUT_PROXY,
    )
    headers = {"Accept": "application/json"} | ({"Authorization": token} if token else {})
    try:
        with client:
            url = peer.address.rstrip("/") + addresses.ENDPOINT
            response = client.post(url, json=request.as_json(), headers=headers)
        if token and response.status_code in _WRONG_TOKEN:
            raise NoReply(
                _(
                    "{peer} does not accept our token (status {status}); a new handshake is needed."
                ).format(peer=peer.address, status=response.status_code)
            )
        return Envelope.model_validate(wire.parsed(web.successful(response).content))
    except web.Offline as error:
        raise NoNetwork(str(error)) from None
    except web.WebError as error:
        raise (CallTimedOut if isinstance(error, web.TimedOut) else NoReply)(str(error)) from None
    except ValidationError:
        raise _not_understood(peer) from None


def _not_understood(peer: Peer) -> NoReply:
    return NoReply(_("The reply of {peer} is no valid GTNet message.").format(peer=peer.address))
