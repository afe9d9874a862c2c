"""The window as a real process on a virtual screen: how it starts and how it ends."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.early_quits import WAYS, quit_early, start_window
from tests.support.screen import private_environment, virtual_screen, wait_until

pytestmark = pytest.mark.skipif(
    not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="needs Xvfb and xdotool"
)

PROGRAM = Path(sys.executable).with_name("gtdesk")


@pytest.fixture(scope="module")
def screen():
    with virtual_screen() as screen:
        yield screen


def log_of(home):
    return "".join(file.read_text("utf-8") for file in home.rglob("gtdesk.log"))


@pytest.mark.parametrize("delay", [0, 0.8])
@pytest.mark.parametrize("way", WAYS)
def test_an_early_quit_is_clean(screen, tmp_path, way, delay):
    assert quit_early(PROGRAM, tmp_path, screen, way, delay) is None


def test_it_ends_with_its_workers_when_the_display_goes_away(tmp_path):
    subprocess.check_call([PROGRAM, "task", "add", "15"], env=private_environment(tmp_path))

    with virtual_screen() as screen, start_window(PROGRAM, tmp_path, screen) as process:
        try:
            wait_until(lambda: has_a_worker(process), process)
            screen.close()
            process.communicate(timeout=30)  # workers share the pipe
        finally:
            process.kill()

    assert process.returncode == 1


def has_a_worker(process):
    threads = Path(f"/proc/{process.pid}/task")
    children = [pid for file in threads.glob("*/children") for pid in file.read_text().split()]
    return len(children) > 1  # the first tracks resources


def test_a_native_crash_is_recorded_for_the_next_start(screen, tmp_path):
    subprocess.check_call([PROGRAM, "task", "add", "15"], env=private_environment(tmp_path))
    with start_window(PROGRAM, tmp_path, screen) as process:
        wait_until(lambda: has_a_worker(process), process)  # amid imports, the trace would be cut
        process.send_signal(signal.SIGSEGV)
    assert process.returncode == -signal.SIGSEGV

    with start_window(PROGRAM, tmp_path, screen) as process:
        try:
            wait_until(lambda: "in run_window" in log_of(tmp_path), process)
        finally:
            process.terminate()

    assert process.returncode == 0
    assert "Segmentation fault" in log_of(tmp_path)
    assert [file.read_text() for file in tmp_path.rglob("crash.txt")] == [""]


def test_python_loads_its_own_libraries_before_qt_loads_the_systems(tmp_path):
    """Else conda's Python would be left with an older libstdc++ and libexpat than it needs."""
    script = (
        "import sys; from gtdesk.gui.app.qt_libraries import require_qt; require_qt();"
        " print(*sys.modules)"
    )
    environment = private_environment(tmp_path) | {"QT_QPA_PLATFORM": "offscreen"}

    loaded = subprocess.check_output([sys.executable, "-c", script], env=environment).split()

    assert {b"_sqlite3", b"pyexpat"} <= set(loaded[: loaded.index(b"shiboken6.Shiboken")])
