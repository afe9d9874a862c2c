"""The two tokens of each peer. Of the one that we issue, only a digest is kept."""

import hashlib
import hmac
import re
import secrets
from datetime import timedelta

from sqlalchemy import Connection, select

from gtdesk import clock
from gtdesk.gtnet import peers
from gtdesk.gtnet.codes import OnlineStatus
from gtdesk.gtnet.parameters import Parameters
from gtdesk.store.masking import MASK, TOKEN_PARAMETER
from gtdesk.store.schema.gtnet import peer_link

OVERLAP = timedelta(days=7)
COLUMNS = ("their_token", "issued_digest", "former_digest", "former_until")

_TOKEN = re.compile("[0-9a-fA-F]{32}")


def generate() -> str:
    return secrets.token_hex(16)


def as_parameters(token: str) -> Parameters:
    return {TOKEN_PARAMETER: token}


def offered_in(parameters: Parameters) -> str | None:
    token = parameters.get(TOKEN_PARAMETER, "")
    return token if _TOKEN.fullmatch(token) else None


def without_tokens(text: str) -> str:
    """The text with anything masked that looks like a token, which a peer may quote."""
    return _TOKEN.sub(MASK, text)


def to_present(db: Connection, peer_id: int) -> str | None:
    return db.scalar(select(peer_link.c.their_token).filter_by(peer_id=peer_id))


def holder_of(db: Connection, presented: str | None) -> int | None:
    """The peer to which we issued this token, as long as it is valid."""
    if presented is None or not _TOKEN.fullmatch(presented):
        return None
    digest, now = _digest(presented), clock.now()
    for link in db.execute(select(peer_link)).all():
        former = link.former_digest if link.former_until and now < link.former_until else None
        if any(hmac.compare_digest(digest, valid or "") for valid in (link.issued_digest, former)):
            return int(link.peer_id)
    return None


def may_shake_hands(db: Connection, peer_id: int) -> bool:
    return bool(db.scalar(select(peer_link.c.may_shake_hands).filter_by(peer_id=peer_id)))


def establish(db: Connection, peer_id: int, *, issued: str, theirs: str) -> None:
    peers.save_link(
        db, peer_id, may_shake_hands=False, issued_digest=_digest(issued), their_token=theirs
    )
    peers.save_config(db, peer_id, handshake_at=clock.now(), reconnect_asked_at=None)


def propose(db: Connection, peer_id: int, token: str) -> None:
    """Accept a new token before its refresh is confirmed, since the confirmation may get lost."""
    _overlap(db, peer_id, _digest(token))


def refresh(
    db: Connection, peer_id: int, *, issued: str, theirs: str, presented: str | None = None
) -> None:
    """Store a new pair of tokens. The former one that we issued stays valid for a while.

    A peer that `presented` an older token has missed our last reply, so that one stays valid
    instead.
    """
    current = db.scalar(select(peer_link.c.issued_digest).filter_by(peer_id=peer_id))
    if presented is None or _digest(presented) == current:
        _overlap(db, peer_id, current)
    peers.save_link(db, peer_id, issued_digest=_digest(issued), their_token=theirs)


def discard(db: Connection, peer_id: int) -> None:
    """Forget both tokens, and allow one new handshake."""
    peers.save_link(db, peer_id, may_shake_hands=True, **dict.fromkeys(COLUMNS))
    peers.save_config(db, peer_id, handshake_at=None, reconnect_asked_at=None)
    peers.set_status(db, peer_id, OnlineStatus.UNKNOWN)


def _overlap(db: Connection, peer_id: int, digest: str | None) -> None:
    peers.save_link(db, peer_id, former_digest=digest, former_until=clock.now() + OVERLAP)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
