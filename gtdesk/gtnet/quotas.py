"""Counts requests against daily limits, in both directions, and oversized requests."""

from sqlalchemy import Connection, select

from gtdesk import clock
from gtdesk.gtnet import peers
from gtdesk.store.schema.gtnet import peer_config

MOST_VIOLATIONS = 20


def may_send(db: Connection, peer_id: int, limit: int | None) -> bool:
    """Count a request to the peer, or return False if its daily limit is reached."""
    return _take(db, peer_id, "requests_sent", limit)


def may_receive(db: Connection, peer_id: int, limit: int | None) -> bool:
    """Count a request from the peer, or return False if our daily limit is reached."""
    return _take(db, peer_id, "requests_received", limit)


def note_violation(db: Connection, peer_id: int) -> None:
    peers.save_config(db, peer_id, violations=_violations(db, peer_id) + 1)


def forgive(db: Connection, peer_id: int) -> None:
    peers.save_config(db, peer_id, violations=0)


def is_blocked(db: Connection, peer_id: int) -> bool:
    return _violations(db, peer_id) >= MOST_VIOLATIONS


def _violations(db: Connection, peer_id: int) -> int:
    return db.scalar(select(peer_config.c.violations).filter_by(peer_id=peer_id)) or 0


def _take(db: Connection, peer_id: int, counter: str, limit: int | None) -> bool:
    today = clock.today()
    counters = select(*peer_config.c["requests_sent", "requests_received"])
    stored = db.execute(counters.filter_by(peer_id=peer_id, counted_on=today)).first()
    counts = {
        name: getattr(stored, name, 0) or 0 for name in ("requests_sent", "requests_received")
    }
    if limit is not None and counts[counter] >= limit:
        return False
    counts[counter] += 1
    peers.save_config(db, peer_id, counted_on=today, **counts)
    return True
