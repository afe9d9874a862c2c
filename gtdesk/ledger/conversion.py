"""What deposits and withdrawals are worth in a client's or portfolio's currency."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gtdesk.ledger.arrays import by_id, find
from gtdesk.ledger.book import Accounts, Book, Closes, CurrencyScope, Transfers
from gtdesk.ledger.codes import TransactionType
from gtdesk.store.columns import NO_ID, Array


class Legs(NamedTuple):
    """For each deposit or withdrawal: its net amount as one of the two legs shows it."""

    amounts: Array
    days: Array
    currencies: Array
    targets: Array


def converted(book: Book, scope: CurrencyScope) -> Array:
    """Each deposit or withdrawal in the scope's currency; NaN if there is no rate at all."""
    legs = deciding_legs(book.transfers, book.accounts, scope)
    pair_ids = book.pairs.between(legs.currencies, legs.targets)
    return np.asarray(legs.amounts * latest_rates(book.rates, pair_ids, legs.days))


def deciding_legs(transfers: Transfers, accounts: Accounts, scope: CurrencyScope) -> Legs:
    """For each transaction, the leg to convert. Both legs of a transfer use the same one.

    So a transfer cancels out. It is the deposit if that is in the target currency, and otherwise
    the withdrawal.
    """
    own, other = both_legs(transfers, accounts, scope)
    own_decides = np.where(
        transfers["type"] == TransactionType.DEPOSIT,
        own.currencies == own.targets,
        other.currencies != other.targets,
    )
    return Legs(*(np.where(own_decides, *fields) for fields in zip(own, other, strict=True)))


def both_legs(transfers: Transfers, accounts: Accounts, scope: CurrencyScope) -> tuple[Legs, Legs]:
    """Each transaction's own leg, and the other leg of its transfer or else its own again."""
    owners = by_id(accounts, transfers["account_id"])
    net = transfers["amount"] + np.nan_to_num(transfers["cost"])
    own = Legs(net, transfers["day"], owners["currency"], owners[scope.currency])
    counterpart = find(transfers["id"], transfers["connected_id"])
    other = np.where(counterpart < 0, np.arange(len(transfers)), counterpart)
    mirrored = np.where(counterpart < 0, net, -net[other])
    return own, Legs(mirrored, own.days[other], own.currencies[other], own.targets)


def noted_legs(transfers: Transfers, accounts: Accounts, counterparts: Legs) -> Legs:
    """The other legs as GT converts them: in an exchange, to their own portfolio's currency."""
    counterpart = find(transfers["id"], transfers["connected_id"])
    theirs = by_id(accounts, transfers["account_id"])["portfolio_currency"][counterpart]
    is_exchange = (counterpart >= 0) & (transfers["pair_id"] != NO_ID)
    return counterparts._replace(targets=np.where(is_exchange, theirs, counterparts.targets))


def latest_rates(rates: Mapping[int, Closes], pair_ids: Array, days: Array) -> Array:
    """The close of each day or else the last one before it; NaN if there is none."""
    found = np.where(pair_ids == NO_ID, 1.0, np.nan)
    for pair_id, closes in rates.items():
        wanted = pair_ids == pair_id
        closes_so_far = np.searchsorted(closes["day"], days[wanted], side="right")
        found[wanted] = np.append(np.nan, closes["close"])[closes_so_far]
    return found
