"""Puts the commands together and turns errors into one sentence and an exit code.

Commands import the desk inside their bodies, so that the window and `--help` start quickly.
"""

import os
from typing import Annotated

import typer

from gtdesk import addresses, i18n
from gtdesk.cli import (
    changes,
    connectors,
    csv_files,
    data,
    engine,
    gtnet,
    holdings,
    settings,
    status,
    tasks,
    watch,
    window,
)
from gtdesk.cli.options import Options
from gtdesk.errors import DeskError

WRONG_CALL = 2
GLOBAL_OPTIONS = ("--db", "--ssh", "--offline", "--read-only", "--tray")

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"color": True},  # or `echo` would drop what `PlainOutput` is to spell out
)
app.add_typer(window.app)
app.add_typer(data.app)
app.add_typer(holdings.app)
app.add_typer(status.app)
app.add_typer(watch.app)
app.add_typer(engine.app)
app.add_typer(tasks.app, name="task")
app.add_typer(changes.app, name="changes")
app.add_typer(settings.app, name="setting")
app.add_typer(connectors.app, name="connector")
app.add_typer(gtnet.app, name="gtnet")
app.add_typer(csv_files.app, name="csv")


@app.callback(invoke_without_command=True)
def gtdesk(
    context: typer.Context,
    db: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|PATH|URL",
            envvar="GTDESK_DB",
            help="A saved installation or a store; by default your own store.",
        ),
    ] = None,
    ssh: Annotated[
        str | None,
        typer.Option(metavar="USER@HOST[:PORT]", help="Reach a GT server’s database through SSH."),
    ] = None,
    offline: Annotated[
        bool, typer.Option("--offline", help="Connect to nothing but the store.")
    ] = False,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="View, and change nothing.")
    ] = False,
    in_tray: Annotated[
        bool, typer.Option("--tray", help="Start the window in the tray, if there is one.")
    ] = False,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Run, watch and repair Grafioschtrader’s background tasks. Without a command, the window."""
    if show_version:
        from importlib.metadata import version

        typer.echo(f"GT Desk {version('gtdesk')}")
        raise typer.Exit
    if db == "":  # a script's unset variable must not stand for the user's own store
        raise DeskError(i18n._("--db is empty; leave it out to use your own store."))
    if ssh is not None:
        if not ssh or not db or db.partition("://")[0] not in addresses.GT_SCHEMES:
            raise DeskError(i18n._("--ssh needs a server, and --db with a mariadb:// URL."))
        db = addresses.through_ssh(db, ssh)
    context.obj = Options(db, offline, read_only)
    if context.invoked_subcommand is None:
        window.open_window(context.obj, in_tray=in_tray)


def run(arguments: list[str]) -> int:
    if language := os.environ.get("GTDESK_LANGUAGE"):
        i18n.set_language(language)
    try:
        return app(arguments, prog_name="gtdesk", standalone_mode=False) or 0
    except DeskError as error:
        sentence = str(error)
    except typer.TyperException as error:
        sentence = error.format_message()
        if (option := getattr(error, "option_name", None)) in GLOBAL_OPTIONS and (
            sentence.startswith("No such option")
        ):
            sentence = f"{option} comes before the command."
    typer.echo(f"gtdesk: {sentence}", err=True, color=True)
    return WRONG_CALL
