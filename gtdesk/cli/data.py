"""`gtdesk import`, `backup`, `restore` and `copy`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from gtdesk import paths
from gtdesk.cli.options import open_any_desk, open_desk
from gtdesk.cli.terminal import visible

app = typer.Typer()

File = Annotated[Path, typer.Argument(metavar="FILE")]


@app.command("import")
def import_file(
    context: typer.Context,
    file: File,
    replace: Annotated[
        bool, typer.Option("--replace", help="Discard the store’s GT data, after a backup.")
    ] = False,
    server_zone: Annotated[
        str | None,
        typer.Option(
            metavar="ZONE", help="For a V0.36 dump: its database’s zone, as Asia/Tokyo or +09:00."
        ),
    ] = None,
) -> None:
    """Import a GT export or a dump of its database, and queue what must follow."""
    from gtdesk.desk import importing
    from gtdesk.i18n import _
    from gtdesk.imports.server_zone import ZoneNeeded

    desk = open_desk(context)
    try:
        with _progress_bar() as show:
            summary = importing.import_file(
                desk, file, replace=replace, server_zone=server_zone, on_progress=show
            )
    except ZoneNeeded as cause:
        advice = _("Name that zone with --server-zone, such as Europe/Zurich, +09:00 or UTC.")
        raise ZoneNeeded(f"{cause} {advice}") from None
    typer.echo("\n".join(summary.lines))
    typer.echo(_("The figures are complete once that has run: in the window, or by gtdesk run."))


@app.command()
def backup(context: typer.Context, file: File) -> None:
    """Write the whole store to one file. Tasks may run meanwhile."""
    from gtdesk.desk import backups
    from gtdesk.i18n import _

    backups.back_up(open_desk(context), paths.as_typed(file))
    typer.echo(_("The backup is at {file}.").format(file=file))


@app.command()
def restore(context: typer.Context, file: File) -> None:
    """Replace the whole store with a backup, after backing it up."""
    from gtdesk.desk import backups

    with _progress_bar() as show:
        summary = backups.restore(open_desk(context), paths.as_typed(file), on_progress=show)
    typer.echo("\n".join(summary.lines))


@app.command()
def copy(context: typer.Context, file: File) -> None:
    """Copy the GT server that --db names into a new local store."""
    from gtdesk.desk import servers

    with _progress_bar() as show:
        lines = servers.copy_to(open_any_desk(context), file, on_progress=show)
    typer.echo("\n".join(lines))


@contextmanager
def _progress_bar() -> Iterator[Callable[[float, str], None]]:
    """Shown on a terminal only."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(file=sys.__stderr__, stderr=True)  # it has to move the cursor
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("", total=1)
        yield lambda fraction, phase: progress.update(
            bar, completed=fraction, description=escape(visible(phase))
        )
