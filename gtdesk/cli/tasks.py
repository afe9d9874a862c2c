"""`gtdesk task …`"""

import re
import sys
from datetime import datetime, timedelta
from enum import StrEnum, auto
from typing import TYPE_CHECKING, Annotated

import typer

from gtdesk import clock, formats
from gtdesk.abilities import Ability
from gtdesk.cli.options import AsJson, open_any_desk, print_json, print_table
from gtdesk.errors import DeskError, LoginNeeded, NotInterrupted, SecondFactorNeeded
from gtdesk.i18n import _

if TYPE_CHECKING:
    from gtdesk.desk import Desk
    from gtdesk.queue import Priority, State
    from gtdesk.queue.listing import TaskRow

app = typer.Typer(name="task", help="Create, list, interrupt and delete tasks.")


class StatusName(StrEnum):
    WAITING = auto()
    RUNNING = auto()
    EXECUTED = auto()
    INTERRUPTED = auto()
    FAILED = auto()
    OPEN = auto()

    @property
    def states(self) -> tuple["State", ...]:
        from gtdesk.queue.codes import FAILURES, State

        return FAILURES if self in (StatusName.FAILED, StatusName.OPEN) else (State[self.name],)


def _storable_id(number: int | None) -> int | None:
    from gtdesk.store.schema.base import LARGEST_ID  # SQLAlchemy would slow down `--help`

    if number is not None and abs(number) > LARGEST_ID:
        raise typer.BadParameter(f"an id is at most {LARGEST_ID}.")
    return number


RowId = Annotated[
    int, typer.Argument(metavar="ROW", callback=_storable_id, help="The id that `task list` shows.")
]


@app.command()
def add(
    context: typer.Context,
    type_id: Annotated[int, typer.Argument(metavar="TYPE", help="Such as 39, Rebuild holdings.")],
    entity: Annotated[str | None, typer.Option(metavar="NAME", help="Such as Tenant.")] = None,
    entity_id: Annotated[
        int | None, typer.Option("--id", metavar="N", callback=_storable_id)
    ] = None,
    connector: Annotated[
        str | None, typer.Option(metavar="ID", help="Such as ecb, in place of --entity and --id.")
    ] = None,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="ISO 8601; local time unless it has a zone.")
    ] = None,
    priority: Annotated[
        str | None, typer.Option(metavar="NAME", help="very-high, high, normal, low or very-low.")
    ] = None,
) -> None:
    """Queue a task and print its row id. It is due now unless --at is given."""
    from gtdesk.desk import tasks

    due_at = None if at is None else _parse_time(at)
    urgency = None if priority is None else _parse_priority(priority)
    if connector is not None and (entity, entity_id) != (None, None):
        raise DeskError(_("Give either --connector, or --entity and --id."))
    desk = open_any_desk(context)
    if connector is not None:
        entity, entity_id = tasks.connector_object(desk, type_id, connector)
    typer.echo(tasks.add(desk, type_id, entity, entity_id, due_at=due_at, priority=urgency))


@app.command("list")
def list_tasks(
    context: typer.Context,
    statuses: Annotated[
        list[StatusName] | None,
        typer.Option("--status", help="open: failed, and neither resolved nor acknowledged."),
    ] = None,
    type_ids: Annotated[list[int] | None, typer.Option("--type", metavar="TYPE")] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Such as 12h, 7d or 2027-03-01T07:30.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List tasks, newest first. --status and --type can be repeated."""
    from gtdesk.desk import tasks
    from gtdesk.queue.listing import TaskFilter

    start = None if since is None else _parse_since(since)
    named = set(statuses or ())
    states = frozenset(state for name in named for state in name.states)
    desk = open_any_desk(context)
    rows = tasks.page(
        desk, TaskFilter(states=states, type_ids=frozenset(type_ids or ()), since=start)
    )
    if StatusName.OPEN in named and StatusName.FAILED not in named:
        rows = [row for row in rows if row.is_open_failure or not row.has_failed]
    if desk.why_not(Ability.RUN_TASKS):  # a dead server's table looks just like a living one's
        from gtdesk.desk.inspector import queue_report

        for problem in queue_report(desk, ("STOPPED", "TASK_HANGS", "SCHEDULE_MISSED")).problems:
            typer.echo(f"gtdesk: {problem.summary} {problem.advice}", err=True)
    if as_json:
        print_json([_fields(row) for row in rows])
        return
    print_table(
        ["Row", "Task", "Object", "Status", "Started", "Duration", "Result"],
        [
            [
                str(row.id),
                row.type.label,
                row.object_label,
                row.status,
                formats.moment(row.started_at),
                formats.duration(row.duration),
                " ".join((row.waits_for or row.result or "").split()),
            ]
            for row in rows
        ],
        shares={"Task": 3, "Object": 2, "Result": 4},
        if_room=("Object", "Started"),
    )


@app.command()
def show(context: typer.Context, row: RowId) -> None:
    """Print one task with its log and trace."""
    from gtdesk.desk import tasks

    details = tasks.details(open_any_desk(context), row)
    for name, value in _fields(details.row).items():
        if value is not None:
            typer.echo(f"{name}: {formats.moment(value) if isinstance(value, datetime) else value}")
    for logged_at, line in details.log:
        typer.echo(f"{formats.moment(logged_at)}  {line}")
    if details.trace:
        typer.echo(details.trace)


@app.command()
def copy(context: typer.Context, row: RowId) -> None:
    """Queue the same work again and print the new row id."""
    from gtdesk.desk import tasks

    typer.echo(tasks.run_again(open_any_desk(context), [row])[0])


@app.command()
def interrupt(
    context: typer.Context,
    row: RowId,
    url: Annotated[str | None, typer.Option(help="GT’s web address, if attached.")] = None,
    email: Annotated[str | None, typer.Option(help="Of an administrator of GT.")] = None,
    code: Annotated[str | None, typer.Option(help="That user’s second factor.")] = None,
) -> None:
    """Ask a running task to stop. On a GT server, log in, and exit 1 unless the task stops."""
    from gtdesk.desk import tasks

    desk = open_any_desk(context)
    try:
        try:
            tasks.interrupt(desk, row)
        except LoginNeeded:
            _log_in(desk, url, email, code)
            tasks.interrupt(desk, row)
    except NotInterrupted as outcome:
        typer.echo(f"gtdesk: {outcome}", err=True)
        raise typer.Exit(1) from None


@app.command()
def delete(context: typer.Context, row: RowId) -> None:
    """Delete a task that is not running."""
    from gtdesk.desk import tasks

    tasks.delete(open_any_desk(context), [row])


def _log_in(desk: "Desk", url: str | None, email: str | None, code: str | None) -> None:
    from gtdesk.desk import servers

    last_url, last_email = servers.last_login(desk)
    url, email = url or last_url, email or last_email
    if not (url and email):
        raise DeskError(_("A GT server needs a login for this: give --url and --email."))
    if sys.stdin.isatty() and not servers.PASSWORD.read(desk.name):
        password = typer.prompt(f"Password of {email}", hide_input=True)
    else:
        password = servers.PASSWORD.require(desk.name)
    try:
        servers.log_in(desk, servers.Login(url, email, password, code))
    except SecondFactorNeeded:
        if code:
            raise
        if not sys.stdin.isatty():
            raise DeskError(_("GT asks for this user’s second factor: give --code.")) from None
        servers.log_in(desk, servers.Login(url, email, password, typer.prompt("Second factor")))


def _fields(row: "TaskRow") -> dict[str, object]:
    return {
        "id": row.id,
        "type": row.type.id,
        "title": row.type.title,
        "queue": row.type.queue.name,
        "entity": row.entity,
        "entity_id": row.entity_id,
        "object": row.object_name,
        "argument": row.argument,
        "priority": row.priority.name,
        "status": row.state.name,
        # Scripts know an open failure as NEWS.
        "attention": "NEWS" if row.is_open_failure else getattr(row.attention, "name", None),
        "waits_for": row.waits_for,
        "created": row.created_at,
        "due": row.due_at,
        "started": row.started_at,
        "ended": row.ended_at,
        "progress": row.progress,
        "result": row.summary,
        "partial": row.is_partial,
        "diagnosis": row.diagnosis and row.diagnosis.cause,
        "advice": row.diagnosis and row.diagnosis.advice,
        "cause": None if row.cause is None else row.cause.name,
        "cause_note": row.cause_note,
        "parent": row.parent_id,
    }


def _parse_time(text: str) -> datetime:
    try:
        return clock.local(datetime.fromisoformat(text))
    except ValueError:
        problem = _("--at needs a time such as 2027-03-01T07:30, not {text!r}.")
        raise DeskError(problem.format(text=text)) from None


def _parse_since(text: str) -> datetime:
    if ago := re.fullmatch(r"(\d{1,5})([hd])", text):
        return clock.now() - timedelta(hours=int(ago[1]) * (24 if ago[2] == "d" else 1))
    try:
        return clock.local(datetime.fromisoformat(text))
    except ValueError:
        problem = _("--since needs a time such as 12h, 7d or 2027-03-01T07:30, not {text!r}.")
        raise DeskError(problem.format(text=text)) from None


def _parse_priority(text: str) -> "Priority":
    from gtdesk.queue import Priority

    name = text.upper().replace("-", "_").replace(" ", "_").removeprefix("PRIO_")
    if name not in Priority.__members__:
        problem = _("--priority is very-high, high, normal, low or very-low, not {text!r}.")
        raise DeskError(problem.format(text=text))
    return Priority[name]
