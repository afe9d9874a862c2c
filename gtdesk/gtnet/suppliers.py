"""Which peer is asked for which instrument."""

import random
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from gtdesk.gtnet.codes import Accepts, ExchangeKind, OnlineStatus, ServiceState
from gtdesk.gtnet.peers import Peer


@dataclass(frozen=True)
class Supplier:
    peer: Peer
    instrument_ids: frozenset[int]  # those of the wanted that it may have


def can_supply(peer: Peer, kind: ExchangeKind) -> bool:
    service = peer.service(kind)
    is_there = peer.can_be_called and peer.status is OnlineStatus.ONLINE and not peer.is_busy
    is_open = service.accepts is not Accepts.CLOSED and service.state is ServiceState.OPEN
    return is_there and is_open and service.is_granted and service.priority > 0


def ranked(
    peers: Iterable[Peer],
    kind: ExchangeKind,
    wanted: Collection[int],
    offered: Mapping[int, Collection[int]],
    success_rates: Mapping[int, float],
) -> list[Supplier]:
    """Hubs by priority, then the others by how much they can be expected to deliver."""
    found: list[tuple[tuple[float, ...], Supplier]] = []
    for peer in (each for each in peers if can_supply(each, kind)):
        service = peer.service(kind)
        if service.accepts is Accepts.PUSH_OPEN:
            ids, expected = frozenset(wanted), float("inf")
        else:
            ids = frozenset(wanted).intersection(offered.get(peer.id, ()))
            expected = len(ids) * success_rates.get(peer.id, 1.0)
        found.append(((-expected, service.priority, random.random()), Supplier(peer, ids)))
    return [supplier for _rank, supplier in sorted(found, key=lambda entry: entry[0])]


def assign_instruments(
    suppliers: Iterable[Supplier], wanted: Collection[int], asked: Mapping[int, Collection[int]]
) -> list[Supplier]:
    """Each instrument goes to the best supplier that has not yet been asked for it."""
    left, shares = set(wanted), []
    for supplier in suppliers:
        if share := (supplier.instrument_ids & left).difference(asked.get(supplier.peer.id, ())):
            shares.append(Supplier(supplier.peer, share))
            left -= share
    return shares
