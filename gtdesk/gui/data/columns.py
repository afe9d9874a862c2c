"""Columns that several of Data's lists have."""

from operator import attrgetter
from typing import Any

from gtdesk import formats
from gtdesk.gui.table import Column


def number_column(
    key: str, title: str, attribute: str, *, width: int = 120, hidden: bool = False
) -> Column[Any]:
    """A quantity, price or rate, with all its decimals."""
    value = attrgetter(attribute)
    return Column(
        key,
        title,
        value,
        text=lambda row: formats.number(value(row)),
        numeric=True,
        even_decimals=True,
        width=width,
        hidden=hidden,
    )
