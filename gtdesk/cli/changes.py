"""`gtdesk changes`: what people have changed, and undoing it."""

from typing import TYPE_CHECKING, Annotated

import typer

from gtdesk import formats
from gtdesk.cli.options import AsJson, open_any_desk, print_json, print_table
from gtdesk.i18n import _

if TYPE_CHECKING:
    from gtdesk.changes.history import Change
    from gtdesk.desk import Desk

app = typer.Typer(name="changes", help="List and undo what people have changed.")

Id = Annotated[int, typer.Argument(metavar="ID", help="As `changes list` shows it.")]


@app.command("list")
def list_changes(context: typer.Context, as_json: AsJson = False) -> None:
    """Show the changes of the last year, newest first."""
    from gtdesk.desk import changes

    desk = open_any_desk(context)
    found = changes.page(desk)
    if as_json:
        print_json(_as_object(desk, each) for each in found)
    else:
        rows = [[str(c.id), formats.moment(c.made_at), c.who, c.title, c.state] for c in found]
        print_table(["Id", "When", "Who", "What", "Undo"], rows)


@app.command()
def show(context: typer.Context, change_id: Id) -> None:
    """Show each value that a change has changed, before and after."""
    from gtdesk.desk import changes

    desk = open_any_desk(context)
    found = changes.find(desk, change_id)
    typer.echo(f"{found.title}\n{formats.moment(found.made_at)}, {found.who}")
    if differences := changes.differences(desk, change_id):
        print_table(["Entry", "Field", "Before", "After"], [list(each) for each in differences])


@app.command()
def undo(context: typer.Context, change_id: Id) -> None:
    """Take a change back, all of it or nothing. Undoing an undo redoes the change."""
    from gtdesk.desk import changes

    done = changes.undo(open_any_desk(context), change_id)
    typer.echo(_("Change {id}: {title}").format(id=done.id, title=done.title))


def _as_object(desk: "Desk", change: "Change") -> dict[str, object]:
    from gtdesk.changes.wording import stored_values
    from gtdesk.desk import changes

    return {
        "id": change.id,
        "time": change.made_at,
        "user": change.user,
        "login": change.login,
        "what": change.what,
        "subject": change.subject,
        "undoes": change.original_id,
        "undone": change.is_undone,
        "can_undo": change.can_be_undone,
        "rows": (
            {
                "table": row.table.name,
                "before": stored_values(row.table, row.before),
                "after": stored_values(row.table, row.after),
            }
            for row in changes.rows(desk, change.id)
        ),
    }
