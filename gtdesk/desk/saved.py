"""The installations that the user has saved under a name. Their passwords are in the keyring."""

import configparser
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from gtdesk import addresses, paths
from gtdesk.desk import overview, stores
from gtdesk.desk.desk import Desk
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.store.secrets import Secret

if TYPE_CHECKING:
    from pydantic import TypeAdapter


@dataclass(frozen=True)
class SavedInstallation:
    name: str
    address: str  # what `--db` takes, without a password
    read_only: bool = False


# The window's preference, which is false once the user has removed "This computer".
HOLDS_OWN_STORE_KEY = "installations/holds_own_store"


def all_saved() -> list[SavedInstallation]:
    """In the order in which they were added. Raises `DeskError` if their file is damaged."""
    try:
        stored = _file().read_bytes()
        return _format().validate_json(stored)
    except FileNotFoundError:
        return []
    except (OSError, ValueError):
        raise DeskError(
            _("The saved installations in {file} cannot be read.").format(file=_file())
        ) from None


def to_watch() -> list[SavedInstallation]:
    """Those of the window. Beside others, the user's own store counts once it has a client."""
    others, own = all_saved(), at()
    if any(addresses.identity(each.address) == own.address for each in others):
        return others
    return [own, *others] if not others or _is_in_use(own) else others


def named(name: str) -> SavedInstallation | None:
    return next((each for each in all_saved() if each.name.casefold() == name.casefold()), None)


def meant_by(given: str) -> SavedInstallation | None:
    """The one that `--db` names, or None for an address.

    Raises `DeskError` for a mistyped name, which would else open a new store where all is well.
    """
    if not addresses.may_be_a_name(given):
        return None
    found, names = named(given), [each.name for each in all_saved()]
    if found is None and names and not given.endswith(".db"):
        raise DeskError(
            _(
                "No installation is named {name}, only {names}; for a new store, write ./{name}."
            ).format(name=given, names=", ".join(names))
        )
    return found


def at(address: str | None = None) -> SavedInstallation:
    """The one with this name or address, by default the user's own store, saved or not."""
    if address and (found := meant_by(address)):
        return found
    if address is None or "://" not in address:
        address = str(paths.as_typed(address or paths.default_store()))
    shown = stores.without_password(address)
    names = (each.name for each in all_saved() if each.address == shown)
    short_name = re.sub(r".*(://|@)|\?.*", "", shown) if "://" in shown else Path(shown).name
    return SavedInstallation(next(names, short_name), address)


def open_saved(saved: SavedInstallation, *, read_only: bool = False, offline: bool = False) -> Desk:
    """Raises `DeskError` if it cannot be opened. A store that is gone is not created anew."""
    return Desk.open(address_of(saved), read_only=read_only or saved.read_only, offline=offline)


def address_of(saved: SavedInstallation) -> str:
    """What `Desk.open` needs, with the passwords. Raises `DeskError` for a file that is gone."""

    def find(secret: Secret, account: str) -> str | None:
        """A variable without the installation's name comes last, as it may be another's."""
        own = replace(secret, name=f"{secret.name}-{saved.name}").variable
        return os.environ.get(own) or secret.in_keyring(account) or os.environ.get(secret.variable)

    if not addresses.is_url(saved.address) and not os.path.exists(saved.address):  # noqa: PTH110
        raise DeskError(_("There is no store at {store}.").format(store=saved.address))
    return stores.with_password(saved.address, find)


def save(saved: SavedInstallation, *, instead_of: SavedInstallation | None = None) -> None:
    """Add it, or put it in another's place. The passwords in its address are left out."""
    saved = replace(saved, address=stores.without_password(saved.address))
    with _changing() as installations:
        check_new(saved, instead_of)
        if instead_of in installations:
            installations[installations.index(instead_of)] = saved
        else:
            installations.append(saved)
    if instead_of and addresses.identity(instead_of.address) != addresses.identity(saved.address):
        stores.forget_password(instead_of.address)


def forget(saved: SavedInstallation) -> None:
    """Its passwords go too. Its data stays."""
    with _changing() as installations:
        installations[:] = [each for each in installations if each != saved]
    stores.forget_password(saved.address)


def check_new(saved: SavedInstallation, instead_of: SavedInstallation | None = None) -> None:
    """Raises `DeskError` if its name or its address is taken, or the name looks like a path."""
    if "/" in saved.name or "\\" in saved.name:
        raise DeskError(_("A name cannot contain a slash."))
    if named(saved.name) not in (None, instead_of):
        raise DeskError(_("An installation is already named {name}.").format(name=saved.name))
    for other in all_saved():
        is_same = addresses.identity(other.address) == addresses.identity(saved.address)
        if is_same and other != instead_of:
            raise DeskError(_("This is already saved as {name}.").format(name=other.name))


def _is_in_use(own: SavedInstallation) -> bool:
    preferences = configparser.ConfigParser(interpolation=None, strict=False)
    with suppress(configparser.Error, UnicodeError):
        preferences.read(paths.window_preferences(), "utf-8")
    section, option = HOLDS_OWN_STORE_KEY.split("/")
    if preferences.get(section, option, fallback="") == "false" or not Path(own.address).exists():
        return False
    try:
        with open_saved(own, read_only=True) as desk:
            return overview.has_clients(desk)
    except DeskError:  # which the watcher is to report
        return True


@contextmanager
def _changing() -> Iterator[list[SavedInstallation]]:
    with FileLock(_file().with_suffix(".lock")):
        installations = all_saved()
        yield installations
        draft = _file().with_suffix(".new")
        draft.write_bytes(_format().dump_json(installations, indent=2))
        draft.replace(_file())


def _file() -> Path:
    return paths.config_folder() / "installations.json"


@cache
def _format() -> "TypeAdapter[list[SavedInstallation]]":
    from pydantic import TypeAdapter  # slow to import

    return TypeAdapter(list[SavedInstallation])
