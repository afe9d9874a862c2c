"""Reads in a process of its own, because long work in a thread makes a window stutter."""

import multiprocessing
import os
import shutil
import signal
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta, tzinfo
from functools import partial
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import TypeVar, cast

from gtdesk import clock, i18n
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.imports.staging import Contents, Progress, stage

POLL_SECONDS = 0.1

Result = TypeVar("Result")


def stage_in_process(
    path: Path, staging: Path, progress: Progress, *, zone: tzinfo | None = None
) -> Contents:
    work = partial(stage, path, staging, zone=zone)
    return run_in_process(work, progress, scratch=staging.parent)


def run_in_process(
    work: Callable[[Progress], Result], progress: Progress, *, scratch: Path | None = None
) -> Result:
    """Call `work` in a child process and return its result.

    `progress` is called often, in this process, and cancels the work by raising. If this process
    dies, the child ends and removes the folder `scratch`.
    """
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    arguments = (theirs, work, scratch, i18n.language(), clock.offset())
    child = context.Process(target=_child, args=arguments, daemon=True)
    child.start()
    theirs.close()
    try:
        fraction = 0.0
        while True:
            progress(fraction)
            # On Windows the pipe stays open if the child dies before it has taken over its end.
            was_alive = child.is_alive()
            if not (has_news := wait([ours], POLL_SECONDS)) and not was_alive:
                raise EOFError
            match ours.recv() if has_news else fraction:
                case [result]:
                    return cast(Result, result)
                case Exception() as error:
                    raise error
                case reported:
                    fraction = reported
    except EOFError:
        raise DeskError(_("The process that read the data ended unexpectedly.")) from None
    finally:
        child.kill()
        child.join()
        ours.close()


def _child(
    parent: Connection,
    work: Callable[[Progress], object],
    scratch: Path | None,
    language: str,
    ahead: timedelta,
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, args=(scratch,), daemon=True).start()
    i18n.set_language(language)
    clock.set_offset(ahead)
    try:
        parent.send([work(parent.send)])
    except DeskError as error:
        parent.send(error)
    except Exception:
        parent.send(RuntimeError(traceback.format_exc()))


def _end_with_parent(scratch: Path | None) -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    if scratch is not None:
        with suppress(OSError):  # Windows keeps an open file; then the next start removes it all
            for database in scratch.glob("*.db"):
                database.unlink()
            shutil.rmtree(scratch)
    os._exit(1)
