"""Tells by checksums, which the server computes, whose holdings need no new check."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from importlib.metadata import version
from typing import Any

from sqlalchemy import Connection, func, select

from gtdesk.attached.packed import BY_ACCOUNT
from gtdesk.attached.reading import checksum
from gtdesk.ledger import queries
from gtdesk.ledger.codes import HoldingTable
from gtdesk.market.settings import CURRENCY_PRECISION
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.market import asset_class, currency_pair, price, security, split


def client_digests(db: Connection, client_ids: Sequence[int], *, is_old: bool) -> dict[int, str]:
    """Each changes with everything that the check of this client compares."""
    accounts = queries.ACCOUNTS.read(db, ids=list(client_ids))
    owners = dict(accounts[["id", "client_id"]].tolist())
    parts: defaultdict[int, list[object]] = defaultdict(list)
    for account in accounts[list(accounts.dtype.names or ())].tolist():
        parts[owners[account[0]]].append(account)
    last_transfer: dict[int, date] = {}
    absent = queries.HOLDINGS[HoldingTable.BALANCES] if is_old else queries.OLD_BALANCES
    for query in (each for each in BY_ACCOUNT if each is not absent):
        rows = query.statement.order_by(None).subquery()
        last_day = func.max(rows.c.day if query is queries.TRANSFERS else None)
        by_account = select(rows.c.account_id, last_day, checksum(rows.c)).group_by(
            rows.c.account_id
        )
        found: list[Any] = sorted(db.execute(by_account, {"ids": list(owners)}))
        for account_id, day, sum_ in found:
            owner = owners[account_id]
            parts[owner].append((account_id, sum_))
            last_transfer[owner] = max(last_transfer.get(owner, date.min), day or date.min)
    shared, rates = _shared(db), _rates_by_month(db)
    digests = {}
    for id_ in client_ids:
        until = last_transfer.get(id_, date.min)  # a later rate converts none of its deposits
        its_rates = [each for each in rates if each[:2] <= (until.year, until.month)]
        digests[id_] = hashlib.sha256(repr((shared, parts[id_], its_rates)).encode()).hexdigest()
    return digests


def _shared(db: Connection) -> object:
    traded = select(*security.c["id", "currency"], asset_class.c.instrument_kind).where(
        security.c.asset_class_id == asset_class.c.id,
        security.c.id.in_(select(transaction.c.security_id)),
    )
    splits = select(*split.c["security_id", "day", "old_units", "new_units"])
    has_rates = select(price.c.id).filter_by(instrument_id=currency_pair.c.id).exists()
    pairs = select(*currency_pair.c, has_rates.label("has_rates"))
    checksums = (select(checksum(each.subquery().c)) for each in (traded, splits, pairs))
    found = db.execute(select(*(each.scalar_subquery() for each in checksums))).one()
    return version("gtdesk"), CURRENCY_PRECISION.read(db), tuple(found)


def _rates_by_month(db: Connection) -> list[tuple[Any, ...]]:
    of_pairs = price.c.instrument_id.in_(select(currency_pair.c.id))
    rates = select(*price.c["instrument_id", "day", "close"]).where(of_pairs).subquery()
    month = func.year(rates.c.day), func.month(rates.c.day)
    return sorted(map(tuple, db.execute(select(*month, checksum(rates.c)).group_by(*month))))
