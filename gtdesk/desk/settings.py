"""Finds the settings that the packages declare, and reads and changes them."""

import pkgutil
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from sqlalchemy import Connection

import gtdesk
from gtdesk.abilities import Ability
from gtdesk.desk import gateway, schedules
from gtdesk.desk.desk import Desk
from gtdesk.desk.gateway import Seen
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.messages import outbox
from gtdesk.settings import IS_IMPORTED_COPY, Setting, Values
from gtdesk.settings.parameters import GlobalParameter, global_parameters

# Their `settings` modules show and change settings, but declare none.
_FACES = ("cli", "desk", "gui")


@dataclass(frozen=True)
class SettingGroup:
    title: str  # marked with `N_`
    settings: tuple[Setting[Any], ...]


@cache
def groups() -> tuple[SettingGroup, ...]:
    """One for each package's `settings.py`, without the internal settings."""
    packages = [found.name for found in pkgutil.iter_modules(gtdesk.__path__) if found.ispkg]
    names = [f"gtdesk.{package}.settings" for package in packages if package not in _FACES]
    found = []
    for module in (import_module(name) for name in names if find_spec(name)):
        declared = [value for value in vars(module).values() if isinstance(value, Setting)]
        declared += getattr(module, "further_settings", list)()
        if shown := tuple(setting for setting in declared if not setting.internal):
            found.append(SettingGroup(module.TITLE, shown))
    return tuple(found)


def all_settings() -> list[Setting[Any]]:
    return [setting for group in groups() for setting in group.settings]


def named(key: str) -> Setting[Any]:
    for setting in all_settings():
        if key in (setting.key, *setting.former_keys):
            return setting
    raise DeskError(_("There is no setting {key}.").format(key=key))


def values(desk: Desk) -> Values:
    with desk.store.read() as db:
        return {setting: setting.read(db) for setting in all_settings()}


def change(desk: Desk, changes: Values, *, seen: Seen[Values] | None = None) -> None:
    """Save all values, or none if one is invalid. A store that stops being a copy takes over."""
    takes_over = changes.get(IS_IMPORTED_COPY) is False
    others = {key: changes[key] for key in changes if not (takes_over and key is IS_IMPORTED_COPY)}
    titles = ", ".join(_(setting.title) for setting in others if setting.title)
    is_final = IS_IMPORTED_COPY in others
    with gateway.change(desk, N_("Change settings"), titles, is_final=is_final) as db:
        if seen:
            seen.check({setting: setting.read(db) for setting in seen.value})
        change_in(db, others)
    if takes_over:
        schedules.take_over(desk)


def change_in(db: Connection, changes: Values) -> None:
    """A value that is the default is not stored, so that it follows a new default."""
    for setting, value in changes.items():
        if value == setting.default:
            setting.reset(db)
        else:
            setting.write(db, value)
    outbox.withhold_forbidden(db)


def of_server(desk: Desk) -> list[GlobalParameter]:
    desk.require(Ability.SETTINGS)
    with desk.installation.read_data() as db:
        return global_parameters(db)
