import pytest

from gtdesk.gui.window import StoreChoice
from tests.support.running import gtdesk


@pytest.mark.parametrize(
    ("call", "choice"),
    [
        ("", {}),
        ("--offline", {"offline": True}),
        ("--read-only", {"read_only": True}),
        ("--tray", {}),
        ("demo", {"sample": True}),
    ],
)
def test_the_window_opens_on_what_was_asked_for(sqlite_address, monkeypatch, call, choice):
    opened = []
    monkeypatch.setattr("gtdesk.gui.app.qt_libraries.require_qt", lambda: None)
    monkeypatch.setattr(
        "gtdesk.gui.app.start.run_window", lambda on, _stop, in_tray: opened.append((on, in_tray))
    )

    assert gtdesk(sqlite_address, *call.split()) == 0

    assert opened == [(StoreChoice(str(sqlite_address), **choice), call == "--tray")]
