"""Lists what people have changed, and takes a change back."""

from sqlalchemy import Connection

from gtdesk.changes import history, wording
from gtdesk.changes.history import Action, Change
from gtdesk.changes.reverting import CannotUndo
from gtdesk.changes.tables import DATA
from gtdesk.changes.wording import Difference
from gtdesk.desk.desk import Desk
from gtdesk.desk.gateway import actor_of
from gtdesk.desk.paging import Query, mentions, page_of
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.store.recording import RowChange, recording
from gtdesk.store.schema.base import LARGEST_ID
from gtdesk.store.schema.changes import change

NEWEST_FIRST = Query(descending=True)


def page(desk: Desk, query: Query = NEWEST_FIRST) -> list[Change]:
    listed = history.entries()
    with desk.read() as db:
        labels = set(db.scalars(listed.with_only_columns(change.c.label).distinct()))
        for word in query.search.split():
            translated = [label for label in labels if word.casefold() in _(label).casefold()]
            named = mentions(word, *change.c["id", "user", "login", "subject"])
            listed = listed.where(named | change.c.label.in_(translated))
        return history.read(db, page_of(listed, query, "id"))


def find(desk: Desk, change_id: int) -> Change:
    with desk.read() as db:
        return _existing(db, change_id)


def rows(desk: Desk, change_id: int) -> list[RowChange]:
    with desk.read() as db:
        return history.rows_of(db, change_id)


def differences(desk: Desk, change_id: int) -> list[Difference]:
    with desk.read() as db:
        return wording.differences(db, history.rows_of(db, change_id))


def to_undo(desk: Desk) -> Change | None:
    """The latest change made since this desk was opened that can be undone."""
    with desk.read() as db:
        return _latest_own(desk, db, Action.CHANGE, Action.REDO)


def to_redo(desk: Desk) -> Change | None:
    """The latest undo made here, unless a new change has followed it."""
    with desk.read() as db:
        undo = _latest_own(desk, db, Action.UNDO)
        made = history.newest(
            db, change.c.session == desk.session, change.c.action == 0, ~change.c.is_final
        )
    return undo if undo and (made is None or made.id < undo.id) else None


def undo(desk: Desk, change_id: int) -> Change:
    """All of the change, or nothing. Returns the new entry, which can be undone in turn."""
    from gtdesk.desk.undoing import take_back  # the ledger is slow to import

    with desk.installation.write_notes() as db:
        undone, actor = _existing(db, change_id), actor_of(desk, db)
        if undone.is_undone:
            raise CannotUndo(_("Change {id} has been undone already.").format(id=change_id))
        if undone.is_final:
            raise CannotUndo(
                _(
                    "Change {id} cannot be undone: it has had effects that cannot be taken back,"
                    " or an import has replaced the data since."
                ).format(id=change_id)
            )
        changed = history.rows_of(db, change_id)
        with recording(db, DATA.union(row.table for row in changed)) as written:
            take_back(db, undone, changed)
        # Follow-up tasks are no part of it, also where it brings deleted tasks back.
        own = {(row.table, row.key) for row in changed}
        written = [row for row in written if row.table in DATA or (row.table, row.key) in own]
        return _existing(
            db, history.add(db, actor, undone.label, undone.subject, written, undone=undone)
        )


def _latest_own(desk: Desk, db: Connection, *actions: Action) -> Change | None:
    is_own = (change.c.session == desk.session) & change.c.action.in_(map(int, actions))
    return history.newest(db, is_own, ~change.c.is_undone, ~change.c.is_final)


def _existing(db: Connection, change_id: int) -> Change:
    if abs(change_id) <= LARGEST_ID and (found := history.newest(db, change.c.id == change_id)):
        return found
    raise DeskError(_("There is no change {id}.").format(id=change_id))
