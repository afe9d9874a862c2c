"""`gtdesk run`: the engine without a window."""

import asyncio
import signal
from typing import TYPE_CHECKING, Annotated

import typer

from gtdesk import clock, formats
from gtdesk.cli.options import open_any_desk

if TYPE_CHECKING:
    from gtdesk.desk import Desk

app = typer.Typer()


@app.command()
def run(
    context: typer.Context,
    until_idle: Annotated[
        bool,
        typer.Option("--until-idle", help="Work off what is due, then exit: 1 if a task failed."),
    ] = False,
) -> None:
    """Run the engine without a window."""
    any_failed = asyncio.run(run_engine(open_any_desk(context), until_idle=until_idle))
    raise typer.Exit(1 if until_idle and any_failed else 0)


async def run_engine(desk: "Desk", *, until_idle: bool) -> bool:
    """Run the engine and print its events until a signal stops it. True if a task failed."""
    from gtdesk.desk import mail
    from gtdesk.desk.automatic_backups import back_up_at_quit, back_up_changes, back_up_or_alert
    from gtdesk.desk.engine import new_engine
    from gtdesk.queue import Task
    from gtdesk.queue.codes import FAILURES
    from gtdesk.queue.outcomes import RunOutcome

    engine = new_engine(desk)
    any_failed = False

    def print_outcome(task: Task, outcome: RunOutcome) -> None:
        nonlocal any_failed
        any_failed = any_failed or outcome.state in FAILURES
        label = desk.catalogue[task.type_id].label
        _print_event(f"#{task.id} {label}: {outcome.state.label}. {outcome.summary}")

    engine.on_outcome = print_outcome
    engine.on_state = lambda: _print_event(engine.state.label)
    loop = asyncio.get_running_loop()
    for request in (signal.SIGINT, signal.SIGTERM):
        signal.signal(request, lambda *_: loop.call_soon_threadsafe(engine.stop))
    await engine.run(until_idle=until_idle)
    if until_idle:  # it runs no background jobs, and may be all that ever runs on this store
        if not desk.store.has_engine():
            await asyncio.to_thread(back_up_or_alert, desk)
            await asyncio.to_thread(back_up_changes, desk)
        for error in await asyncio.to_thread(mail.send_due, desk):
            _print_event(error)
    else:
        await asyncio.to_thread(back_up_at_quit, desk)
    return any_failed


def _print_event(text: str) -> None:
    typer.echo(f"{formats.moment(clock.now())}  {text}")
