"""`gtdesk watch`"""

import logging
import signal
import sys
import threading
from typing import Annotated

import typer

from gtdesk.cli.options import options_of
from gtdesk.errors import DeskError
from gtdesk.i18n import _

app = typer.Typer()


@app.command()
def watch(
    context: typer.Context,
    notify: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="An Apprise address, beside those that are saved."),
    ] = None,
    heartbeat: Annotated[
        str | None, typer.Option(metavar="URL", help="Called after each round.")
    ] = None,
    metrics: Annotated[
        str | None, typer.Option(metavar="[HOST:]PORT", help="Serve /metrics for Prometheus.")
    ] = None,
    every: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.1, max=86_400, help="Between two rounds.")
    ] = 60,
    details: Annotated[
        bool, typer.Option("--details", help="Let notices name clients and amounts.")
    ] = False,
) -> None:
    """Check --db, or else the window’s installations, for ever. It runs no task."""
    from gtdesk.desk import saved
    from gtdesk.desk.watch import channels, rounds

    addresses = list(dict.fromkeys([*(notify or ()), *channels.saved_addresses()]))
    channels.check(addresses)
    if heartbeat and not heartbeat.startswith(("https://", "http://")):
        raise DeskError(_("A web address starts with https:// or http:// and names a host."))
    address = options_of(context).address
    chosen = [saved.at(address)] if address else saved.to_watch()
    watched = [rounds.WatchedInstallation(each, with_details=details) for each in chosen]
    if metrics:
        from gtdesk.desk.watch.metrics import serve

        serve(metrics, watched)
    logging.basicConfig(stream=sys.stdout, format="%(asctime)s  %(message)s", force=True)
    logging.getLogger(rounds.__name__).setLevel(logging.INFO)
    stop = threading.Event()
    for request in (signal.SIGINT, signal.SIGTERM):
        signal.signal(request, lambda *_: stop.set())
    pulse = rounds.Heartbeat(heartbeat, watched) if heartbeat else None
    rounds.watch_until(stop, watched, addresses, seconds=every, heartbeat=pulse)
