"""All of GT's global parameters, also those that GT Desk has no use for."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from gtdesk.store.masking import masked
from gtdesk.store.schema.settings import parameter


class GlobalParameter(NamedTuple):
    name: str
    value: str


def global_parameters(db: Connection) -> list[GlobalParameter]:
    """By name. A value that GT keeps as a blob is empty."""
    listed = select(*parameter.c["name", "number", "string", "day", "moment"])
    return [
        GlobalParameter(name, masked(next((str(v) for v in values if v is not None), "")))
        for name, *values in db.execute(listed.order_by(parameter.c.name))
    ]
