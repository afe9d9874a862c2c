"""A cell is one field of one security: its value, and the record of where that came from."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from dataclasses import field as dataclass_field
from datetime import date, datetime
from typing import Any, Self

from sqlalchemy import Connection, delete, insert, select

from gtdesk import clock
from gtdesk.codes import Code
from gtdesk.fields import values
from gtdesk.fields.codes import FillSource, FillState
from gtdesk.fields.definitions import UserField
from gtdesk.i18n import N_
from gtdesk.store.schema.fields import field as field_table
from gtdesk.store.schema.fields import fill
from gtdesk.store.schema.market import security


class ValueOrigin(Code):
    """How a cell is shown."""

    EMPTY = 0, N_("Empty")
    MANUAL = 1, N_("Manual")
    LOCKED = 2, N_("Taken over manually")
    AUTOMATIC = 3, N_("Automatic")
    PROPOSED = 4, N_("Proposed")
    NOT_FOUND = 5, N_("Not found")
    REJECTED = 6, N_("Rejected")
    DISCARDED = 7, N_("Not verified")


_ORIGINS_OF_EMPTY = {
    FillState.PROPOSED: ValueOrigin.PROPOSED,
    FillState.NOT_FOUND: ValueOrigin.NOT_FOUND,
    FillState.REJECTED: ValueOrigin.REJECTED,
    FillState.DISCARDED: ValueOrigin.DISCARDED,
}


@dataclass(frozen=True)
class FillRecord:
    source: FillSource
    state: FillState
    rule_version: int
    checked_at: datetime = dataclass_field(default_factory=clock.now)
    value: str | None = None
    source_url: str | None = None
    excerpt: str | None = None
    as_of: date | None = None
    note: str | None = None

    @classmethod
    def of(cls, field: UserField, state: FillState, **found: Any) -> Self:
        """A record made now, under the field's present rule."""
        return cls(field.source, state, field.rule_version, **found)


@dataclass(frozen=True)
class Cell:
    value: str | None = None
    fill: FillRecord | None = None

    @property
    def state(self) -> FillState | None:
        return self.fill.state if self.fill else None

    @property
    def is_locked(self) -> bool:
        return self.state is FillState.LOCKED

    @property
    def is_automatic(self) -> bool:
        return self.state is FillState.APPLIED and self._is_as_filled

    @property
    def _is_as_filled(self) -> bool:
        return self.fill is not None and self.value is not None and self.value == self.fill.value

    @property
    def origin(self) -> ValueOrigin:
        if self.is_locked:
            return ValueOrigin.LOCKED
        if self.value is not None:
            return ValueOrigin.AUTOMATIC if self.is_automatic else ValueOrigin.MANUAL
        return (
            _ORIGINS_OF_EMPTY.get(self.fill.state, ValueOrigin.EMPTY)
            if self.fill
            else ValueOrigin.EMPTY
        )

    def filled(self, field: UserField, found: str | None) -> "Cell":
        """This cell after a template or a lookup gave `found`."""
        if self.is_locked:
            return self
        is_adopted = self.value == found and self.state is not FillState.APPLIED
        if not (self.value is None or self.is_automatic or is_adopted):
            return Cell(self.value)
        if found is not None:
            return Cell(found, FillRecord.of(field, FillState.APPLIED, value=found))
        is_remembered = field.source is not FillSource.TEMPLATE
        return Cell(None, FillRecord.of(field, FillState.NOT_FOUND) if is_remembered else None)

    def entered(self, value: str | None) -> "Cell":
        """This cell after a person typed `value`."""
        return Cell(value, self.fill if self.is_locked or value == self.value else None)

    def locked(self, field: UserField) -> "Cell":
        """This cell, locked. An automatic value keeps its record, so that it can be freed again."""
        if self.fill is not None and (self.is_automatic or self.is_locked):
            return Cell(self.value, replace(self.fill, state=FillState.LOCKED))
        return Cell(self.value, FillRecord.of(field, FillState.LOCKED))

    def freed(self) -> "Cell":
        """This cell, unlocked. A value typed by hand is dropped, so that its source fills it."""
        if self.fill is not None and self._is_as_filled:
            return Cell(self.value, replace(self.fill, state=FillState.APPLIED))
        return Cell()

    def out_of_scope(self) -> "Cell":
        return Cell(None if self.is_automatic else self.value)


class FieldCells(dict[int, Cell]):
    """By security. One that is not listed is empty."""

    def __missing__(self, security_id: int) -> Cell:
        return Cell()


def read(
    db: Connection, field: UserField, security_ids: Collection[int] | None = None
) -> FieldCells:
    query = select(fill).where(fill.c.field_id == field.id)
    if security_ids is not None:
        query = query.where(fill.c.security_id.in_(security_ids))
    fills = {row.security_id: _fill(row) for row in db.execute(query)}
    stored = values.read(db, field, security_ids)
    return FieldCells({id_: Cell(stored.get(id_), fills.get(id_)) for id_ in stored.keys() | fills})


def current(db: Connection, field: UserField, security_id: int) -> Cell:
    return read(db, field, [security_id])[security_id]


def write(db: Connection, field: UserField, security_id: int, before: Cell, after: Cell) -> None:
    """`before` must have been read in this transaction. A deleted security is passed over."""
    if after == before or db.scalar(select(security.c.id).filter_by(id=security_id)) is None:
        return
    if after.value != before.value:
        values.write(db, field, security_id, after.value)
    key = {"field_id": field.id, "security_id": security_id}
    if before.fill is not None:
        db.execute(delete(fill).filter_by(**key))
    if after.fill is not None:
        codes = {"source": after.fill.source.value, "state": after.fill.state.value}
        db.execute(insert(fill), asdict(after.fill) | key | codes)


def delete_field(db: Connection, field: UserField) -> None:
    """With all its values."""
    for security_id in values.read(db, field):
        values.write(db, field, security_id, None)
    db.execute(delete(field_table).filter_by(id=field.id))


def _fill(row: Any) -> FillRecord:
    return FillRecord(
        FillSource(row.source),
        FillState(row.state),
        row.rule_version,
        row.checked_at,
        row.value,
        row.source_url,
        row.excerpt,
        row.as_of,
        row.note,
    )
