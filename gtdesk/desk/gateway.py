"""The one way in which a person's change reaches the store."""

import getpass
import socket
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from sqlalchemy import Connection, Table

from gtdesk.abilities import Ability
from gtdesk.changes import history, wording
from gtdesk.changes.history import Actor
from gtdesk.changes.tables import DATA
from gtdesk.desk.desk import Desk
from gtdesk.desk.overview import acting_user_in
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.store.recording import recording

MOST_NAMED_IN_A_QUESTION = 10

Value = TypeVar("Value")


class Conflict(DeskError):
    """Someone else has changed what a form was opened on."""


@dataclass
class Seen(Generic[Value]):
    """What a form showed when it opened. Its operation compares that with what is stored."""

    value: Value

    def check(self, stored: Value, *, apart_from: Collection[str] = ()) -> None:
        """Raise `Conflict` if the stored value differs, but only once: saving again overwrites it.

        Call it inside `change`. `apart_from` names fields of a dataclass that saving ignores.
        """
        shown: Any = self.value
        if apart_from and stored is not None:
            shown = replace(shown, **{name: getattr(stored, name) for name in apart_from})
        if stored != shown:
            self.value = stored
            raise Conflict(
                _(
                    "This entry has changed since you opened it. Cancel to see how, or save again"
                    " to replace it with yours."
                )
            )


class _Previewed(Exception):
    def __init__(self, names: list[str], counts: list[str]) -> None:
        self.found = names, counts


@contextmanager
def change(
    desk: Desk,
    label: str,
    subject: str = "",
    *,
    is_final: bool = False,
    tables: Collection[Table[Any]] = DATA,
    in_notes: bool = False,
) -> Iterator[Connection]:
    """A write transaction that the history keeps, with its rows before and after.

    `label` is marked with `N_`. Without a `subject`, the changed rows give one. A change that
    `is_final` acts beyond the recorded `tables`, so it cannot be undone; any other is kept only
    if it changed a row. `in_notes` is for the desk's own tables, which a GT server has too.
    """
    with desk.installation.write_notes() if in_notes else desk.store.write() as db:
        actor = actor_of(desk, db)  # the change may rename or delete that user
        with recording(db, tables) as rows:
            yield db
        if desk.is_preview:
            deleted = [row for row in rows if row.after is None]
            raise _Previewed(*wording.named_and_counted(db, deleted, MOST_NAMED_IN_A_QUESTION))
        if rows or is_final:
            subject = subject or wording.summary(db, rows)
            history.add(db, actor, label, subject, rows, is_final=is_final)


def note(desk: Desk, label: str, subject: str = "") -> None:
    """Enter in the history what a person has done to a GT server, a peer or the keyring."""
    with desk.installation.write_notes() as db:
        note_in(desk, db, label, subject)


def note_in(desk: Desk, db: Connection, label: str, subject: str) -> None:
    history.add(db, actor_of(desk, db), label, subject, [], is_final=True)


def preview_deletion(
    desk: Desk, delete: Callable[..., object], *arguments: object
) -> tuple[list[str], list[str]]:
    """The names of what `delete` would remove, and counts of what would go with it.

    It is run and rolled back, so it raises its refusal now. It must begin with its `change`.
    """
    try:
        delete(replace(desk, is_preview=True), *arguments)
    except _Previewed as previewed:
        return previewed.found
    raise AssertionError(f"{delete} has bypassed the gateway")


def actor_of(desk: Desk, db: Connection) -> Actor:
    # On a GT server the desk is no user, only a database account.
    user = "" if desk.why_not(Ability.KEEP_DATA) else acting_user_in(desk, db).nickname
    try:
        account = getpass.getuser()
    except (KeyError, OSError, ImportError):  # a container or service may have no user name
        account = "?"
    return Actor(user=user, login=f"{account}@{socket.gethostname()}", session=desk.session)
