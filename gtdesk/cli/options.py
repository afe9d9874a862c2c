"""The global options, and what every command shares."""

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, cast

import typer

from gtdesk import addresses, paths
from gtdesk.cli.terminal import visible

if TYPE_CHECKING:
    from gtdesk.desk import Desk

PIPE_WIDTH = 4000
WIDE_TERMINAL = 120

AsJson = Annotated[bool, typer.Option("--json", help="Print a JSON list of objects.")]


@dataclass(frozen=True)
class Options:
    address: str | None
    offline: bool
    read_only: bool


def options_of(context: typer.Context) -> Options:
    return cast(Options, context.find_root().obj)


def open_desk(context: typer.Context) -> "Desk":
    """Like `open_any_desk`, for a command that a GT server must refuse."""
    from gtdesk.abilities import Ability

    desk = open_any_desk(context)
    desk.require(Ability.KEEP_DATA)
    return desk


def open_any_desk(context: typer.Context) -> "Desk":
    """The desk that the global options name. It is closed when the command ends."""
    from gtdesk.attached.host_keys import UnknownHostKey
    from gtdesk.attached.mirror import LoggedOut

    try:
        return context.with_resource(_open(context))
    except UnknownHostKey as unknown:
        if not sys.stdin.isatty() or not typer.confirm(f"{unknown.question}\nTrust it?", err=True):
            raise
        unknown.trust()
        return context.with_resource(_open(context))
    except LoggedOut as outage:
        if not sys.stdin.isatty():
            raise
        from gtdesk.cli.login import ask_for_login

        address, _is_view_only = _resolved(options_of(context).address)
        return context.with_resource(_open(context, ask_for_login(address or "", outage)))


def _open(context: typer.Context, logged_in: str | None = None) -> "Desk":
    from gtdesk.desk import Desk
    from gtdesk.store.versions import NeedsMigration

    options = options_of(context)
    address, is_view_only = _resolved(options.address)
    address = logged_in or address
    if _only_views(context.find_root().invoked_subcommand, address):
        with suppress(NeedsMigration):
            return Desk.open(address, read_only=True, offline=options.offline)
    return Desk.open(address, read_only=options.read_only or is_view_only, offline=options.offline)


def _resolved(given: str | None) -> tuple[str | None, bool]:
    """The address with its passwords, and whether it is saved for viewing only."""
    from gtdesk.desk import stores

    if given and addresses.may_be_a_name(given):
        from gtdesk.desk import saved

        if installation := saved.meant_by(given):
            return saved.address_of(installation), installation.read_only
    return given and stores.with_password(given), False


def _only_views(command: str | None, address: str | None) -> bool:
    """Whether to open read-only: for a backup file, or so that a typo creates no new store."""
    from gtdesk.store.backups import is_backup

    if command in ("task", "setting", "changes") and address and "://" not in address:
        return is_backup(paths.as_typed(address))
    return command in ("check", "report", "backup", "status")


def print_json(value: object) -> None:
    """An iterator, also as a dictionary's value, is a list that is never in memory as a whole."""
    for piece in _json_pieces(value, "\n"):
        sys.stdout.write(piece)
    typer.echo()


def _json_pieces(value: object, new_line: str) -> Iterator[str]:
    members: Iterator[tuple[str, object]]
    if isinstance(value, Iterator):
        brackets, members = "[]", (("", each) for each in value)
    elif isinstance(value, dict) and any(isinstance(each, Iterator) for each in value.values()):
        brackets, members = "{}", ((f"{json.dumps(key)}: ", each) for key, each in value.items())
    else:
        text = json.dumps(value, indent=2, default=lambda moment: moment.isoformat())
        yield text.replace("\n", new_line)
        return
    before = brackets[0]
    for key, member in members:
        yield f"{before}{new_line}  {key}"
        yield from _json_pieces(member, f"{new_line}  ")
        before = ","
    yield new_line + brackets[1] if before == "," else brackets


def print_table(
    headers: list[str],
    rows: list[list[str]],
    *,
    shares: dict[str, int] | None = None,
    if_room: tuple[str, ...] = (),
) -> None:
    """Cells stay plain text, and a pipe gets whole lines.

    With `shares`, a terminal gets one line for each row: the columns named there divide the room
    that the others leave, and a narrow terminal goes without those in `if_room`.
    """
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    console = Console(color_system=None)  # `PlainOutput` would spell out the codes of a style
    if not console.is_terminal:
        console.width, shares = PIPE_WIDTH, None
    shown = [each for each in headers if each not in if_room or console.width >= WIDE_TERMINAL]
    columns = (Column(each, ratio=(shares or {}).get(each), no_wrap=bool(shares)) for each in shown)
    table = Table(*columns, box=None, pad_edge=False, expand=bool(shares))
    for row in rows:
        table.add_row(*(Text(visible(row[headers.index(each)])) for each in shown))
    with console.capture() as printed:
        console.print(table)
    typer.echo("\n".join(line.rstrip() for line in printed.get().splitlines()), color=True)
