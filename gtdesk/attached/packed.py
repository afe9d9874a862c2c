"""Reads the ledger's arrays from a server in few round trips and few bytes.

PyMySQL cannot compress, so the server does: it joins each column's values into one text for each
account or instrument. What one client needs is read for many clients at once.
"""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, func, select

from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.ledger import queries
from gtdesk.store.bulk import batches
from gtdesk.store.columns import DAY, OPEN, Array, ArrayQuery
from gtdesk.store.schema.market import security

CLIENTS_AT_ONCE = 25
LENGTH_BYTES = 4  # with which MariaDB's COMPRESS begins

# Each with the fields that order its rows. The first is the one that its `ids` name.
BY_ACCOUNT: dict[ArrayQuery[Any], tuple[str, ...]] = {
    queries.PAYMENTS: ("account_id", "day", "type", "amount"),
    queries.TRANSFERS: ("account_id", "day", "type", "amount"),
    queries.TRADES: ("account_id", "security_id", "day", "type", "units", "price"),
    queries.OLD_BALANCES: ("account_id", "first_day"),
    **dict.fromkeys(queries.HOLDINGS.values(), ("account_id", "first_day")),
}
_ORDERS = BY_ACCOUNT | {
    queries.SECURITIES: ("id",),
    queries.SPLITS: ("security_id", "day"),
    queries.CLOSES: ("instrument_id", "day"),
}


class PackedReader:
    """Answers the `ArrayQuery`s of one snapshot, for these clients in their order."""

    def __init__(self, db: Connection, client_ids: Sequence[int]) -> None:
        self._db = db
        self._accounts: Array = np.asarray(queries.ACCOUNTS.read(db, ids=list(client_ids)))
        self._batches = [
            self._accounts["id"][np.isin(self._accounts["client_id"], batch)]
            for batch in batches(client_ids, CLIENTS_AT_ONCE)
        ]
        self._security_ids = np.fromiter(db.scalars(select(security.c.id)), np.int64)
        self._ahead: dict[ArrayQuery[Any], tuple[Array, Array]] = {}  # the ids read, and their rows

    def __call__(self, query: ArrayQuery[Any], values: Mapping[str, Any]) -> Array | None:
        """None for a query that it does not know."""
        if query is queries.ACCOUNTS:
            return self._accounts[np.isin(self._accounts["client_id"], values["ids"])]
        if query not in _ORDERS:
            return None
        if query is queries.CLOSES:  # `PriceCache` asks for each instrument once
            return _read_packed(self._db, query, values)
        ids = values["ids"]
        if query not in self._ahead or not np.isin(ids, self._ahead[query][0]).all():
            wanted = np.union1d(ids, self._neighbours(query, ids)).astype(np.int64)
            self._ahead[query] = wanted, _read_packed(self._db, query, {"ids": wanted.tolist()})
        rows = self._ahead[query][1]
        theirs: Array = rows[np.isin(rows[_ORDERS[query][0]], ids)]
        return theirs[np.argsort(theirs["day"], stable=True)] if query is queries.SPLITS else theirs

    def _neighbours(self, query: ArrayQuery[Any], ids: Sequence[int]) -> Array:
        if query not in BY_ACCOUNT:
            return self._security_ids
        return next((each for each in self._batches if np.isin(ids, each).any()), np.array(ids))


def _read_packed(db: Connection, query: ArrayQuery[Any], values: Mapping[str, Any]) -> Array:
    order, plain = _ORDERS[query], query.statement.order_by(None).subquery()
    columns = (func.compress(func.group_concat(func.concat_ws("", each))) for each in plain.c)
    key = plain.c[(query.layout.names or ()).index(order[0])]
    groups = db.execute(select(func.count(), *columns).group_by(key), values).all()
    rows = np.empty(sum(group[0] for group in groups), query.layout)
    for place, name in enumerate(query.layout.names or (), 1):
        texts = b",".join(_unpacked(group[place]) for group in groups).split(b",") if groups else []
        if len(texts) != len(rows):
            raise DeskError(_("The GT server has cut its answer short."))
        rows[name] = _parsed(texts, query.layout[name])
    return rows[np.lexsort([rows[name] for name in reversed(order)])]


def _unpacked(packed: bytes | None) -> bytes:
    return zlib.decompressobj().decompress(packed[LENGTH_BYTES:]) if packed else b""


def _parsed(texts: list[bytes], kind: np.dtype[Any]) -> Array:
    """NULL has become an empty text."""
    if kind == DAY:
        distinct, places = np.unique(np.array(texts, "S10"), return_inverse=True)
        days = [OPEN if text[:4] in (b"", b"0000") else text.decode() for text in distinct.tolist()]
        return np.array(days, DAY)[places]
    if kind.kind == "f":
        return np.array([float(text or b"nan") for text in texts])
    return np.array([int(text) if kind.kind == "i" else text.decode() for text in texts], kind)
