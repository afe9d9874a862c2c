"""Puts the commands together and turns errors into one sentence and an exit code.

Commands import the desk inside their bodies, so that the window and `--help` start quickly.
"""

import os
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup
from typer.main import get_group

from gtdesk import addresses, i18n
from gtdesk.cli.options import Options
from gtdesk.cli.window import open_window
from gtdesk.errors import DeskError

WRONG_CALL = 2
GLOBAL_OPTIONS = ("--db", "--ssh", "--offline", "--read-only", "--tray")
MODULE_OF_COMMAND = {
    "demo": "window",
    **dict.fromkeys(("import", "backup", "restore", "copy"), "data"),
    **dict.fromkeys(("check", "report"), "holdings"),
    **dict.fromkeys(("status", "answer"), "status"),
    "watch": "watch",
    "run": "engine",
    "task": "tasks",
    "changes": "changes",
    "setting": "settings",
    "connector": "connectors",
    "gtnet": "gtnet",
    "csv": "csv_files",
}


class CommandsOnDemand(TyperGroup):
    """Loads only the module of the command that is called."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(MODULE_OF_COMMAND)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        holder = typer.Typer(rich_markup_mode=None)
        # A typo needs them all, to find the likeliest.
        for name in [cmd_name] if cmd_name in MODULE_OF_COMMAND else MODULE_OF_COMMAND:
            holder.add_typer(import_module(f"gtdesk.cli.{MODULE_OF_COMMAND[name]}").app)
        self.commands.update(get_group(holder).commands)
        return super().get_command(ctx, cmd_name)


app = typer.Typer(
    cls=CommandsOnDemand,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"color": True},  # or `echo` would drop what `PlainOutput` is to spell out
)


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
        open_window(context.obj, in_tray=in_tray)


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
