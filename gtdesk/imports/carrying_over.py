"""Adds to a staged export what the store has gathered for the same instruments.

An export has no prices of active securities, and GT knows nothing of the connectors chosen here.
"""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any

from sqlalchemy import Column, Connection, Table, delete, func, insert, select, union, update

from gtdesk.csv_files.table import normalized
from gtdesk.imports.staging import Kept
from gtdesk.market import feeds, held_closes, held_splits, plausibility, spin_offs
from gtdesk.market.codes import Feed, PriceAnswer, Source
from gtdesk.market.prices import delete_closes, series_of
from gtdesk.market.splits import Split, splits_of
from gtdesk.settings.settings import IMPORTED_SPIN_OFFS
from gtdesk.store.bulk import insert_rows
from gtdesk.store.copying import count_rows
from gtdesk.store.records import records
from gtdesk.store.schema import metadata
from gtdesk.store.schema.accounts import cash_account, portfolio
from gtdesk.store.schema.actions import security_action
from gtdesk.store.schema.base import Origin, origin_of
from gtdesk.store.schema.feeds import ecb_rate
from gtdesk.store.schema.held_back import held_split
from gtdesk.store.schema.market import currency_pair, instrument, price, security, split
from gtdesk.store.schema.users import client

SAME_SPLIT_WITHIN = timedelta(days=7)

# The desk's notes on one instrument, by the column that names it.
_NOTES: list[Column[Any]] = [
    key.parent
    for table in metadata.sorted_tables
    if origin_of(table) is Origin.DERIVED and len(table.foreign_keys) == 1
    for key in table.foreign_keys
    if key.column.table in (instrument, security)
]


def carry_over(store: Connection, staged: Connection) -> Kept:
    """Where both have a close or a split, the export's counts, unless a person has answered it."""
    _add_pairs(store, staged)
    theirs = _identities(staged)
    new_ids = {id_: theirs[key] for key, id_ in _identities(store).items() if key in theirs}
    kept = Kept(connectors=_keep_connectors(store, staged, new_ids))
    for old_id, new_id in new_ids.items():
        spun_off = _keep_spin_offs(store, staged, old_id, new_ids)
        _drop_refused_splits(store, staged, old_id, new_id, spun_off)
        if _keep_splits(store, staged, old_id, new_id):
            _drop_corrected_closes(store, staged, old_id, new_id, spun_off)
            days = set(staged.scalars(select(price.c.day).filter_by(instrument_id=new_id)))
            closes = _rows(store, price.c.instrument_id, old_id, new_id)
            kept.closes += _add(staged, price, [row for row in closes if row["day"] not in days])
            for owner in _NOTES:
                _add(staged, owner.table, _rows(store, owner, old_id, new_id))
        else:
            held = _rows(store, held_split.c.security_id, old_id, new_id)
            _add(staged, held_split, [row for row in held if row["answer"] is not None])
            if store.scalar(select(price.c.id).filter_by(instrument_id=old_id).limit(1)):
                kept.with_other_splits += 1
    if not count_rows(staged, ecb_rate):
        insert_rows(staged, ecb_rate, list(ecb_rate.c), store.execute(select(ecb_rate)))
    return kept


def note_spin_offs(store: Connection, imported: Mapping[int, set[date]]) -> None:
    """Remember which came from GT: if a later export lacks one of those, it was deleted there."""
    names = (f"{security_id}:{day}" for security_id, days in imported.items() for day in days)
    IMPORTED_SPIN_OFFS.write(store, " ".join(sorted(names)))


def _identities(db: Connection) -> dict[tuple[str, ...], int]:
    """Ids mean nothing between two servers. Securities that nothing tells apart are left out."""
    found: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for id_, isin, name, currency in db.execute(
        select(*security.c["id", "isin", "name", "currency"])
    ):
        found["security", isin or normalized(name), currency].append(id_)
    for id_, *sides in db.execute(select(*currency_pair.c["id", "from_currency", "to_currency"])):
        found["pair", *sides].append(id_)
    return {key: ids[0] for key, ids in found.items() if len(ids) == 1}


def _add_pairs(store: Connection, staged: Connection) -> None:
    """An export lacks the pairs that only its totals need."""
    owners = (cash_account, portfolio, client, security)
    used = set(staged.scalars(union(*(select(table.c.currency) for table in owners))))
    present = _identities(staged)
    with_rates = select(currency_pair).where(currency_pair.c.id.in_(select(price.c.instrument_id)))
    for pair in records(store, with_rates):
        sides = pair["from_currency"], pair["to_currency"]
        if used.issuperset(sides) and ("pair", *sides) not in present:
            (own,) = records(store, select(instrument).filter_by(id=pair["id"]))
            new_id = (staged.scalar(select(func.max(instrument.c.id))) or 0) + 1
            staged.execute(insert(instrument), own | {"id": new_id})
            staged.execute(insert(currency_pair), pair | {"id": new_id})


def _keep_connectors(store: Connection, staged: Connection, new_ids: Mapping[int, int]) -> int:
    """One that GT Desk has stays, unless it is failing and the export has one that may work."""
    keeping = set()
    for feed in Feed:
        exported = {each.id: each for each in feeds.listings(staged, feed)}
        for old in feeds.listings(store, feed):
            new = exported.get(new_ids.get(old.id, 0))
            if new is None or old.connector is None or (old.failures and new.connector):
                continue
            if (old.connector_id, old.symbol) != (new.connector_id, new.symbol):
                keeping.add(new.id)
            connector, symbol, failures, _tries = feeds.FEED_COLUMNS[feed]
            values = {connector: old.connector_id, symbol: old.symbol or None}
            own = update(connector.table).filter_by(id=new.id)
            staged.execute(own.values(values | {failures: old.failures}))
    return len(keeping)


def _keep_spin_offs(
    store: Connection, staged: Connection, old_id: int, new_ids: Mapping[int, int]
) -> set[date]:
    """Keep those that were recorded here and that the export lacks, and return their days."""
    new_id = new_ids[old_id]
    if days := spin_offs.days_of(store, old_id):
        imported = IMPORTED_SPIN_OFFS.read(store).split()
        days = {day for day in days if f"{old_id}:{day}" not in imported}
        days -= spin_offs.days_of(staged, new_id)
        theirs = [
            row | {"new_security_id": new_ids.get(row["new_security_id"])}
            for row in _rows(store, security_action.c.security_id, old_id, new_id)
            if row["kind"] == spin_offs.SPIN_OFF and row["day"] in days
        ]
        _add(staged, security_action, theirs)
    return days


def _drop_refused_splits(
    store: Connection, staged: Connection, old_id: int, new_id: int, spun_off: set[date]
) -> None:
    """GT still has a connector's split that a person has ignored or called a spin-off here."""
    ignored = {e.split for e in held_splits.of(store, old_id) if e.answer is PriceAnswer.IGNORE}
    for each in splits_of(staged, new_id):
        if each in ignored or (each.source is Source.CONNECTOR and each.day in spun_off):
            staged.execute(delete(split).filter_by(security_id=new_id, day=each.day))


def _drop_corrected_closes(
    store: Connection, staged: Connection, old_id: int, new_id: int, spun_off: set[date]
) -> None:
    """GT still has the closes that were rescaled, left out or restored after a spin-off here."""
    refused = [
        each.prices
        for each in held_closes.of(store, old_id)
        if each.answer in (PriceAnswer.RESCALE, PriceAnswer.LEAVE_OUT)
    ]
    if refused or spun_off:
        exported = series_of(staged, new_id)
        days = {
            each.day
            for each in refused
            if each.day in exported and plausibility.is_same(exported[each.day], each.close)
        }
        restored = series_of(store, old_id, price.c.day < max(spun_off, default=date.min))
        delete_closes(staged, new_id, days | restored.keys())


def _keep_splits(store: Connection, staged: Connection, old_id: int, new_id: int) -> bool:
    """Keep the downloaded ones, and return whether the stored closes can stay.

    They can follow a further split, unless the export has closes that already reflect it.
    """
    exported = [each.day for each in splits_of(staged, new_id)]
    downloaded = [
        row
        for row in _rows(store, split.c.security_id, old_id, new_id)
        if row["source"] == Source.CONNECTOR
        and all(abs(row["day"] - day) > SAME_SPLIT_WITHIN for day in exported)
    ]
    if any(each.connector for each in feeds.listings(store, Feed.SPLITS, [old_id])):
        _add(staged, split, downloaded)
    old, new = (
        {Split(*each[:3]) for each in splits_of(db, id_)}
        for db, id_ in ((store, old_id), (staged, new_id))
    )
    first = staged.scalar(select(func.min(price.c.day)).filter_by(instrument_id=new_id))
    return old <= new and not (first and any(first < each.day for each in new - old))


def _rows(db: Connection, owner: Column[Any], old_id: int, new_id: int) -> list[dict[str, Any]]:
    """An instrument's rows for its new id, without ids of their own."""
    table = owner.table
    columns = [column for column in table.c if column is not table.autoincrement_column]
    rows = records(db, select(*columns).where(owner == old_id))
    return [row | {owner.key: new_id} for row in rows]


def _add(db: Connection, table: Table[Any], rows: list[dict[str, Any]]) -> int:
    if rows:
        columns = [table.c[key] for key in rows[0]]
        insert_rows(db, table, columns, (tuple(row.values()) for row in rows))
    return len(rows)
