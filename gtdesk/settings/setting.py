"""A setting's declaration, which also reads, checks and writes its value."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from datetime import date
from enum import Enum, auto
from typing import Any, Generic, TypeVar

from sqlalchemy import Column, Connection, delete, insert, select

from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.store.schema.settings import desk_setting, parameter

Value = TypeVar("Value", bound=bool | int | str)

_FLAGS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)


class SettingTable(Enum):
    GT = auto()  # a global parameter: part of the data, so an import replaces it
    DESK = auto()  # the desk's own: an import keeps it


@dataclass(frozen=True)
class Setting(Generic[Value]):
    """Its type is that of its default. `title` and `explanation` are marked with `N_`."""

    key: str
    default: Value
    _: KW_ONLY
    title: str = ""
    explanation: str = ""
    internal: bool = False  # state that the desk keeps: it needs no title, and nobody edits it
    table: SettingTable = SettingTable.DESK
    limits: tuple[int, int] | None = None
    choices: tuple[tuple[Value, str], ...] = ()  # the only values, each with a text marked `N_`
    check: Callable[[Value], object] | None = None  # raises DeskError for a bad value
    former_keys: tuple[str, ...] = ()  # other names that GT has used; they are read too

    def read(self, db: Connection) -> Value:
        """The stored value, or the default if there is none or an imported one is unusable."""
        stored = self._stored(db)
        if stored is None:
            return self.default
        try:
            return self.validated(type(self.default)(stored))
        except (DeskError, ValueError):
            return self.default

    def write(self, db: Connection, value: Value) -> None:
        self.validated(value)
        self.reset(db)
        if self.table is SettingTable.DESK:
            db.execute(insert(desk_setting).values(name=self.key, json=json.dumps(value)))
        else:
            stored = value if isinstance(value, str) else int(value)
            db.execute(insert(parameter).values({"name": self.key, self._column.key: stored}))

    def reset(self, db: Connection) -> None:
        table = desk_setting if self.table is SettingTable.DESK else parameter
        db.execute(delete(table).where(table.c.name.in_(self._keys)))

    def parsed(self, text: str) -> Value:
        """The value that a person means by `text`."""
        value: Any = text.strip()
        if isinstance(self.default, bool):
            if (value := _FLAGS.get(value.lower())) is None:
                raise DeskError(_("Enter true or false."))
        elif isinstance(self.default, int):
            if not re.fullmatch(r"[+-]?[0-9]{1,9}", value):
                raise DeskError(_("Enter a whole number."))
            value = int(value)
        return self.validated(value)

    def validated(self, value: Value) -> Value:
        if self.choices and value not in dict(self.choices):
            listed = ", ".join(str(choice) for choice, _text in self.choices)
            raise DeskError(_("Enter one of {choices}.").format(choices=listed))
        if self.limits and isinstance(value, int):
            lowest, highest = self.limits
            if not lowest <= value <= highest:
                raise DeskError(
                    _("Enter a number from {lowest} to {highest}.").format(
                        lowest=lowest, highest=highest
                    )
                )
        if self.check is not None:
            self.check(value)
        return value

    @property
    def _keys(self) -> tuple[str, ...]:
        return (self.key, *self.former_keys)

    @property
    def _column(self) -> Column[Any]:
        return parameter.c.string if isinstance(self.default, str) else parameter.c.number

    def _stored(self, db: Connection) -> Any:
        if self.table is SettingTable.DESK:
            text = db.scalar(select(desk_setting.c.json).where(desk_setting.c.name == self.key))
            return None if text is None else json.loads(text)
        return db.scalar(
            select(self._column)
            .where(parameter.c.name.in_(self._keys))
            .order_by(parameter.c.name != self.key)
        )


class DaySetting(Setting[str]):
    """One of GT's dates, as ISO text."""

    def validated(self, value: str) -> str:
        try:
            return date.fromisoformat(value).isoformat()
        except ValueError:
            raise DeskError(_("Enter a date such as 2000-01-01.")) from None

    def write(self, db: Connection, value: str) -> None:
        day = date.fromisoformat(self.validated(value))
        self.reset(db)
        db.execute(insert(parameter).values(name=self.key, day=day))

    @property
    def _column(self) -> Column[Any]:
        return parameter.c.day


Values = Mapping[Setting[Any], Any]
