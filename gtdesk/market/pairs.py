"""Currency pairs. A pair converts in one direction only."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, insert, select, update

from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.market.codes import Feed
from gtdesk.market.connectors import default_for_pair
from gtdesk.market.currencies import known_currency
from gtdesk.queue import Cause, TaskId, rows
from gtdesk.queue.catalogue import declared_type
from gtdesk.queue.entities import CURRENCY_PAIR
from gtdesk.store.records import records
from gtdesk.store.schema.market import currency_pair, instrument


class Pair(NamedTuple):
    source: str
    target: str
    note: str | None = None

    @property
    def name(self) -> str:
        return f"{self.source}/{self.target}"


def all_pairs(db: Connection) -> dict[int, Pair]:
    listed = select(*currency_pair.c["id", "from_currency", "to_currency"], instrument.c.note)
    return {
        row["id"]: Pair(source=row["from_currency"], target=row["to_currency"], note=row["note"])
        for row in records(db, listed.join_from(currency_pair, instrument))
    }


def find_pair(db: Connection, source: str, target: str) -> int | None:
    return db.scalar(select(currency_pair.c.id).filter_by(from_currency=source, to_currency=target))


def ensure_pair(db: Connection, source: str, target: str) -> int:
    """The pair's id. A missing pair is added, and its rates are loaded later."""
    return find_pair(db, source, target) or _add_pair(db, source, target)


def create_pairs(db: Connection, conversions: Iterable[tuple[str, str]]) -> list[str]:
    """Add the pairs that do not exist yet, and return their names."""
    missing = [pair for pair in sorted(set(conversions)) if find_pair(db, *pair) is None]
    for source, target in missing:
        _add_pair(db, source, target)
    return [f"{source}/{target}" for source, target in missing]


def add_pair(db: Connection, source: str, target: str) -> int:
    """Add a pair that a person asks for."""
    source, target = known_currency(source), known_currency(target)
    if source == target:
        raise DeskError(_("A pair needs two different currencies."))
    if find_pair(db, source, target) is not None:
        raise DeskError(_("This currency pair exists already."))
    return _add_pair(db, source, target)


def set_note(db: Connection, pair_id: int, note: str | None) -> None:
    db.execute(update(instrument).filter_by(id=pair_id).values(note=note))


def _add_pair(db: Connection, source: str, target: str) -> int:
    added = insert(instrument).values(
        kind="C",
        history_connector=default_for_pair(source, target, Feed.HISTORY).id,
        quote_connector=default_for_pair(source, target, Feed.QUOTE).id,
    )
    pair_id: int = db.scalars(added.returning(instrument.c.id)).one()
    db.execute(insert(currency_pair).values(id=pair_id, from_currency=source, to_currency=target))
    note = _("{name} was created").format(name=f"{source}/{target}")
    load = declared_type(TaskId.LOAD_RATES)
    rows.enqueue(db, load, CURRENCY_PAIR, pair_id, cause=Cause.CHANGE, note=note)
    return pair_id
