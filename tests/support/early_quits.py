"""Starts the real program on a virtual screen, and quits it as soon as it has appeared."""

import subprocess
import time

from tests.support.screen import private_environment, wait_until

PATIENCE_SECONDS = 30


def _press_ctrl_q(process, screen):
    screen.press("ctrl+q")


def _terminate(process, screen):
    process.terminate()


WAYS = {"Ctrl+Q": _press_ctrl_q, "SIGTERM": _terminate}


def start_window(program, home, screen):
    while screen.is_painted():  # by the window before
        time.sleep(0.01)
    return subprocess.Popen(
        [program, "--offline"],
        env=private_environment(home, screen),
        stderr=subprocess.PIPE,
        text=True,
    )


def quit_early(program, home, screen, way, delay):
    """What went wrong, if anything."""
    with start_window(program, home, screen) as process:
        try:
            wait_until(screen.is_painted, process, pause=0.002)
            time.sleep(delay)
            WAYS[way](process, screen)
            # Workers share the pipe, so this returns only once they are gone too.
            _output, complaints = process.communicate(timeout=PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            return "it did not end"
        finally:
            process.kill()
    if process.returncode or complaints:
        return f"exit code {process.returncode}\n{complaints}"
    return None
