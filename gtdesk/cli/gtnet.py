"""`gtdesk gtnet`: sets GTNet up and runs it without a window."""

from dataclasses import asdict, replace
from datetime import datetime
from enum import StrEnum
from types import SimpleNamespace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gtdesk import clock, formats
from gtdesk.cli.options import AsJson, open_any_desk, open_desk, print_json, print_table
from gtdesk.codes import Code

if TYPE_CHECKING:
    from gtdesk.gtnet.codes import ExchangeKind

app = typer.Typer(name="gtnet", help="Exchange prices and announcements with other instances.")


class Prices(StrEnum):
    NONE = "none"
    INTRADAY = "intraday"
    HISTORY = "history"
    BOTH = "both"

    @property
    def kinds(self) -> tuple["ExchangeKind", ...]:
        from gtdesk.gtnet.codes import PRICE_KINDS

        names = (Prices.INTRADAY, Prices.HISTORY)
        return tuple(
            k for k, name in zip(PRICE_KINDS, names, strict=True) if self in (name, "both")
        )


Address = Annotated[str, typer.Argument(metavar="ADDRESS", help="The peer’s base URL.")]
MessageId = Annotated[int, typer.Argument(metavar="ID", help="As `gtnet messages` shows it.")]
Text = Annotated[str | None, typer.Option(help="A text for the peer’s administrator.")]
WhichPrices = Annotated[Prices, typer.Option("--prices")]
Flag = bool | None


@app.command()
def setup(
    context: typer.Context,
    address: Annotated[str | None, typer.Option(help="This desk’s own base URL.")] = None,
    is_used: Annotated[Flag, typer.Option("--on/--off")] = None,
    listens: Annotated[Flag, typer.Option("--listen/--no-listen", help="Take calls.")] = None,
    host: Annotated[str | None, typer.Option(help="The interface to listen on.")] = None,
    port: int | None = None,
    serve: Prices | None = None,
    daily_limit: Annotated[int | None, typer.Option(help="Requests per peer and day.")] = None,
    query_limit: Annotated[int | None, typer.Option(help="Instruments per request.")] = None,
    is_busy: Annotated[Flag, typer.Option("--busy/--not-busy")] = None,
    keeps_log: Annotated[Flag, typer.Option("--log/--no-log")] = None,
) -> None:
    """Change what is given, and show the set-up. The first address switches GTNet on."""
    from gtdesk.desk import gtnet

    desk = open_desk(context)
    current = gtnet.setup(desk)
    given: dict[str, Any] = {
        "address": address,
        "is_used": True if address and not current.address and is_used is None else is_used,
        "listens": listens,
        "host": host,
        "port": port,
        "served": serve.kinds if serve else () if listens is False else None,
        "daily_limit": daily_limit,
        "query_limit": query_limit,
        "is_busy": is_busy,
        "keeps_log": keeps_log,
    }
    if changes := {name: value for name, value in given.items() if value is not None}:
        gtnet.set_up(desk, replace(current, **changes))
    shown = asdict(gtnet.setup(desk))
    print_table(["Setting", "Value"], [[name, _cell(value)] for name, value in shown.items()])


@app.command()
def peers(context: typer.Context, as_json: AsJson = False) -> None:
    """List the peers."""
    from gtdesk.desk import gtnet_views

    rows = [row for row in gtnet_views.peer_rows(open_any_desk(context)) if not row.is_own]
    _print(rows, ("address", "status", "handshake_at", "granted", "to_answer", "awaited"), as_json)


@app.command()
def add(
    context: typer.Context,
    address: Address,
    allow_http: Annotated[bool, typer.Option("--allow-http", help="Do without TLS.")] = False,
    timeout: Annotated[int | None, typer.Option(help="Seconds to wait for it.")] = None,
) -> None:
    """Admit a peer. Then either side starts the handshake."""
    from gtdesk.desk import gtnet

    gtnet.save_peer(open_desk(context), None, address, allows_http=allow_http, timeout=timeout)


def _peer_command(name: str, operation: str, explanation: str) -> None:
    @app.command(name, help=explanation)
    def command(context: typer.Context, address: Address) -> None:
        from gtdesk.desk import gtnet

        desk = open_desk(context)
        getattr(gtnet, operation)(desk, gtnet.peer_at(desk, address))


_peer_command("handshake", "shake_hands", "Exchange tokens with a peer.")
_peer_command("refresh", "refresh_tokens", "Replace both tokens of a peer.")
_peer_command("allow-handshake", "allow_new_handshake", "Discard a peer's tokens.")
_peer_command("unblock", "unblock", "Forgive a peer its oversized requests.")
_peer_command("keep", "keep_in_service", "Remove a peer’s closing date, or put it back in service.")
_peer_command("remove", "delete_peer", "Delete a peer with its tokens, messages and log.")


@app.command()
def check(context: typer.Context, address: Address) -> None:
    """Check a peer’s status now."""
    from gtdesk.desk import gtnet

    desk = open_desk(context)
    typer.echo(_cell(gtnet.check_status(desk, [gtnet.peer_at(desk, address)])))


@app.command()
def request(
    context: typer.Context, address: Address, prices: WhichPrices = Prices.BOTH, text: Text = None
) -> None:
    """Ask a peer for an exchange of prices."""
    from gtdesk.desk import gtnet

    desk = open_desk(context)
    typer.echo(gtnet.request_data(desk, gtnet.peer_at(desk, address), prices.kinds, text))


@app.command()
def answer(
    context: typer.Context,
    message_id: MessageId,
    accept: Annotated[bool, typer.Option("--accept/--reject")],
    text: Text = None,
    wait_days: Annotated[int, typer.Option(help="Until a rejected peer may ask again.")] = 0,
) -> None:
    """Answer a peer’s data request."""
    from gtdesk.desk import gtnet

    desk = open_desk(context)
    typer.echo(
        gtnet.answer_request(desk, message_id, accept=accept, text=text, wait_days=wait_days)
    )


@app.command()
def revoke(
    context: typer.Context, address: Address, prices: WhichPrices = Prices.BOTH, text: Text = None
) -> None:
    """End an exchange of prices."""
    from gtdesk.desk import gtnet

    desk = open_desk(context)
    typer.echo(gtnet.revoke(desk, gtnet.peer_at(desk, address), prices.kinds, text))


@app.command()
def share(
    context: typer.Context,
    names: Annotated[list[str], typer.Argument(metavar="ISIN|EUR/CHF|all...")],
    receive: Prices | None = None,
    send: Prices | None = None,
) -> None:
    """Set which prices of these instruments are received and sent."""
    from gtdesk.desk import gtnet
    from gtdesk.gtnet.switches import states_for

    desk = open_desk(context)
    states = states_for(receive.kinds if receive else None, send.kinds if send else None)
    changed = gtnet.set_switches(desk, gtnet.instruments_named(desk, names), states)
    typer.echo(f"Instruments changed: {changed}")


@app.command()
def messages(context: typer.Context, as_json: AsJson = False) -> None:
    """List the messages, the newest thread first."""
    from gtdesk.desk import gtnet_views

    rows = [
        row
        for first in gtnet_views.threads(open_any_desk(context))
        for row in (first, *first.replies)
    ]
    names = ("id", "at", "address", "direction", "subject", "delivery", "is_open", "detail", "text")
    _print(rows, names, as_json)


@app.command()
def send(
    context: typer.Context,
    text: Annotated[str, typer.Argument(metavar="TEXT")],
    addresses: Annotated[list[str], typer.Argument(metavar="ADDRESS...")],
) -> None:
    """Queue a message to the administrators of these peers."""
    from gtdesk.desk import gtnet

    desk = open_desk(context)
    gtnet.send_message(desk, {gtnet.peer_at(desk, address) for address in addresses}, text)


@app.command()
def maintenance(
    context: typer.Context,
    start: Annotated[datetime, typer.Argument(metavar="START", help="In local time.")],
    end: Annotated[datetime, typer.Argument(metavar="END")],
    text: Text = None,
) -> None:
    """Announce maintenance, and print the announcement’s id."""
    from gtdesk.desk import gtnet

    desk = open_desk(context)
    typer.echo(gtnet.announce_maintenance(desk, clock.local(start), clock.local(end), text))


@app.command()
def discontinue(
    context: typer.Context,
    day: Annotated[datetime, typer.Argument(metavar="DAY", formats=["%Y-%m-%d"])],
    text: Text = None,
) -> None:
    """Announce that this desk leaves GTNet for good, and print the announcement’s id."""
    from gtdesk.desk import gtnet

    typer.echo(gtnet.announce_discontinuation(open_desk(context), day.date(), text))


@app.command()
def cancel(context: typer.Context, message_id: MessageId) -> None:
    """Cancel an announcement."""
    from gtdesk.desk import gtnet

    gtnet.cancel_announcement(open_desk(context), message_id)


@app.command()
def windows(context: typer.Context, as_json: AsJson = False) -> None:
    """List the maintenance windows."""
    from gtdesk.desk import gtnet_views

    rows = [
        SimpleNamespace(address=peer.address, **asdict(window))
        for peer in gtnet_views.peer_rows(open_any_desk(context))
        for window in peer.windows
    ]
    _print(rows, ("id", "address", "starts_at", "ends_at"), as_json)


@app.command("remove-window")
def remove_window(
    context: typer.Context,
    window_id: Annotated[int, typer.Argument(metavar="ID", help="As `gtnet windows` shows it.")],
) -> None:
    """Forget maintenance that a peer has announced."""
    from gtdesk.desk import gtnet

    gtnet.remove_window(open_desk(context), window_id)


@app.command()
def attempts(context: typer.Context, as_json: AsJson = False) -> None:
    """List all delivery attempts."""
    from gtdesk.desk import gtnet_views

    rows = [row for each in gtnet_views.mailings(open_any_desk(context)) for row in each.attempts]
    names = (
        "message_id",
        "subject",
        "target",
        "status",
        "tries",
        "tried_at",
        "delivered_at",
        "error",
    )
    _print(rows, names, as_json)


def _print(rows: list[Any], names: tuple[str, ...], as_json: bool) -> None:
    if as_json:
        print_json([{name: getattr(row, name) for name in names} for row in rows])
    else:
        headers = [name.replace("_", " ").capitalize() for name in names]
        print_table(headers, [[_cell(getattr(row, name)) for name in names] for row in rows])


def _cell(value: object) -> str:
    match value:
        case None:
            return ""
        case Code():
            return value.label
        case bool():
            return "yes" if value else "no"
        case datetime():
            return formats.moment(value)
        case list() | tuple():
            return ", ".join(map(_cell, value))
    # A peer's text must not steer the terminal.
    return "".join(letter if letter.isprintable() else " " for letter in str(value))
