"""Helpers for calling peers: the follow-ups that a caller supplies, and parallel calls."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from typing import Protocol, TypeVar

from sqlalchemy import Connection

Each = TypeVar("Each")
Result = TypeVar("Result")


class FollowUps(Protocol):
    """Queues what must follow from an exchange, in the transaction that stores it."""

    def shook_hands(self, db: Connection, address: str) -> None: ...

    def granted(self, db: Connection, address: str) -> None: ...

    def closes_stored(self, db: Connection, instrument_id: int, since: date | None) -> None: ...


def in_parallel(work: Callable[[Each], Result], peers: Sequence[Each]) -> list[Result]:
    """One thread for each peer, so that a dead one delays no other."""
    with ThreadPoolExecutor(max(len(peers), 1), "peer") as threads:
        return list(threads.map(work, peers))
