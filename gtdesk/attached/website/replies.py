"""Turns GT's JSON into rows. A reply that does not fit is an error, and never half read."""

from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time
from functools import cache
from typing import Annotated, Any, TypeVar

import httpx
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    TypeAdapter,
    ValidationError,
)
from sqlalchemy import ColumnElement, Connection, Table, delete, insert

from gtdesk import web
from gtdesk.imports.values import default_of
from gtdesk.store.masking import masked

UNKNOWN = -1

Shape = TypeVar("Shape")
Moment = Annotated[datetime, AfterValidator(lambda at: at if at.tzinfo else at.replace(tzinfo=UTC))]
MaskedText = Annotated[str, AfterValidator(masked)]

_BLANKS: dict[type, object] = {int: 0, date: date.max, time: time()}  # or else an empty text


def sent_as(name: str, **options: Any) -> Any:
    """A field is named like our column, and this gives its name in the JSON."""
    return Field(validation_alias=name, **options)


def by_name(numbers: Mapping[str, int], otherwise: int = UNKNOWN) -> BeforeValidator:
    """GT's tables hold a code's number, and its replies the name."""
    return BeforeValidator(
        lambda sent: sent if isinstance(sent, int) else numbers.get(str(sent), otherwise)
    )


def in_order(names: str, otherwise: int = UNKNOWN) -> BeforeValidator:
    """Like `by_name`, for codes that are numbered from 0."""
    return by_name({name: number for number, name in enumerate(names.split())}, otherwise)


def parsed(reply: httpx.Response, shape: type[Shape]) -> Shape:
    try:
        found: Shape = _adapter(shape).validate_json(reply.content)  # type: ignore[arg-type]
    except ValidationError:
        raise web.not_understood(reply.url.host) from None
    return found


def row_for(table: Table[Any], sent: BaseModel | None = None, **more: object) -> dict[str, Any]:
    """What a column requires and GT has not sent is its default, or else blank."""
    given = {**(vars(sent) if sent else {}), **more}
    row = {column.key: given.get(column.key) for column in table.c}
    for column in table.c:
        if row[column.key] is None and not column.nullable:
            default = default_of(column)
            blank = _BLANKS.get(column.type.python_type, "")
            row[column.key] = blank if default is None else default
    return row


def replace_rows(
    db: Connection, table: Table[Any], rows: Iterable[dict[str, Any]], *among: ColumnElement[bool]
) -> None:
    db.execute(delete(table).where(*among))
    if listed := list(rows):
        db.execute(insert(table).prefix_with("OR REPLACE"), listed)


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)
