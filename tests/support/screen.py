"""A virtual X screen whose pixels can be read, to watch a program from outside. Linux only."""

import mmap
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from gtdesk.gui.theme import LIGHT

WIDTH, HEIGHT = 1280, 720
BLANK = "#000000"


class Screen:
    def __init__(self, server, display, pixels):
        self._server = server
        self.display = display
        self._pixels = pixels

    def shows_an_executed_task(self):
        """By the green of its tick, below the health strip, which has ticks of its own."""
        green, below_the_strip = bytes.fromhex(LIGHT.good[1:])[::-1], -4 * WIDTH * (HEIGHT - 170)
        runs = ((green + fill) * 3 for fill in (b"\xff", b"\x00"))
        return any(self._pixels.find(run, below_the_strip) >= 0 for run in runs)

    def close(self):
        self._server.terminate()

    def is_painted(self):
        return self.middle() != BLANK

    def press(self, keys):
        """In the window at the middle. There is no window manager to give it the focus."""
        place = self._xdotool("mousemove", WIDTH // 2, HEIGHT // 2, "getmouselocation")
        self._xdotool("windowfocus", "--sync", place.rpartition("window:")[2].strip(), "key", keys)

    def middle(self):
        """The colour at the middle of the screen."""
        start = len(self._pixels) - 4 * WIDTH * HEIGHT // 2 + 2 * WIDTH
        return "#" + self._pixels[start : start + 3][::-1].hex()

    def _xdotool(self, *words):
        environment = os.environ | {"DISPLAY": self.display}
        return subprocess.check_output(["xdotool", *map(str, words)], env=environment, text=True)


@contextmanager
def virtual_screen():
    with tempfile.TemporaryDirectory(prefix="gtdesk-screen-") as folder:
        command = ["Xvfb", "-displayfd", "1", "-fbdir", folder, "-nolisten", "tcp", "-noreset"]
        command += ["-nocursor", "-screen", "0", f"{WIDTH}x{HEIGHT}x24"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
            try:
                display = f":{int(server.stdout.readline())}"
                with (
                    Path(folder, "Xvfb_screen0").open("rb") as file,
                    mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as pixels,
                ):
                    yield Screen(server, display, pixels)
            finally:
                server.terminate()


def private_environment(home, screen=None):
    """That of a new user, with no program on the PATH."""
    environment = {"HOME": str(home), "PATH": str(home / "bin"), "LANG": "C.UTF-8"}
    environment["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    environment["GTDESK_LOOPBACK_ONLY"] = "1"
    if "SYSTEMROOT" in os.environ:
        environment |= {name: os.environ[name] for name in ("SYSTEMROOT", "TEMP", "USERNAME")}
        environment |= dict.fromkeys(("USERPROFILE", "WIN_PD_OVERRIDE_LOCAL_APPDATA"), str(home))
    return environment | ({"DISPLAY": screen.display} if screen else {})


def wait_until(condition, process, seconds=60, pause=0.05):
    """Fails if `process` ends first."""
    deadline = time.monotonic() + seconds
    while not condition():
        if process.poll() is not None or time.monotonic() > deadline:
            raise TimeoutError(f"{process.args} has not got there; exit code {process.returncode}")
        time.sleep(pause)
