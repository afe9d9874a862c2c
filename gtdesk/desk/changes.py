"""Lists what people have changed, and takes a change back."""

from collections.abc import Iterator

from gtdesk.changes import history, wording
from gtdesk.changes.history import Action, Change
from gtdesk.changes.reverting import CannotUndo
from gtdesk.changes.tables import DATA
from gtdesk.changes.wording import Difference
from gtdesk.desk.desk import Desk
from gtdesk.desk.gateway import actor_of
from gtdesk.i18n import _
from gtdesk.store.paging import Query
from gtdesk.store.recording import RowChange, recording

NEWEST_FIRST = Query(descending=True)


def page(desk: Desk, query: Query = NEWEST_FIRST) -> list[Change]:
    with desk.read() as db:
        return history.page(db, query)


def find(desk: Desk, change_id: int) -> Change:
    with desk.read() as db:
        return history.existing(db, change_id)


def rows(desk: Desk, change_id: int) -> Iterator[RowChange]:
    with desk.read() as db:
        yield from history.each_row(db, change_id)


def differences(desk: Desk, change_id: int) -> list[Difference]:
    with desk.read() as db:
        return wording.differences(db, history.rows_of(db, change_id))


def to_undo(desk: Desk) -> Change | None:
    """The latest change made since this desk was opened that can be undone."""
    with desk.read() as db:
        return history.latest_undoable(db, desk.session, Action.CHANGE, Action.REDO)


def to_redo(desk: Desk) -> Change | None:
    """The latest undo made here, unless a new change has followed it."""
    with desk.read() as db:
        undo = history.latest_undoable(db, desk.session, Action.UNDO)
        made = history.latest_change(db, desk.session)
    return undo if undo and (made is None or made.id < undo.id) else None


def undo(desk: Desk, change_id: int) -> Change:
    """All of the change, or nothing. Returns the new entry, which can be undone in turn."""
    from gtdesk.desk.undoing import take_back  # the ledger is slow to import

    with desk.installation.write_notes() as db:
        undone, actor = history.existing(db, change_id), actor_of(desk, db)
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
        return history.existing(
            db, history.add(db, actor, undone.label, undone.subject, written, undone=undone)
        )
