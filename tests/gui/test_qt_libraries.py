import ctypes
import sys

import pytest

from gtdesk.gui.app.qt_libraries import debian_package
from tests.support.running import gtdesk

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="other systems bundle all of Qt")


@pytest.mark.parametrize(
    ("library", "package"),
    [
        ("libEGL.so.1", "libegl1"),
        ("libdbus-1.so.3", "libdbus-1-3"),
        ("libglib-2.0.so.0", "libglib2.0-0"),
        ("libxcb-icccm.so.4", "libxcb-icccm4"),
        ("libxkbcommon-x11.so.0", "libxkbcommon-x11-0"),
    ],
)
def test_a_library_leads_to_its_package(library, package):
    assert debian_package(library) == package


@linux_only
def test_a_missing_library_is_named_with_its_package(monkeypatch, sqlite_address, capsys):
    load = ctypes.CDLL
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    monkeypatch.setattr(ctypes, "CDLL", lambda plugin: load("libxcb-absent.so.7"))

    assert gtdesk(sqlite_address) == 2
    assert "sudo apt install libxcb-absent7" in capsys.readouterr().err


@linux_only
def test_without_a_display_it_says_so(monkeypatch, sqlite_address, capsys):
    for variable in ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(variable, raising=False)

    assert gtdesk(sqlite_address) == 2
    assert "no display" in capsys.readouterr().err
