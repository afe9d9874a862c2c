"""Tries the keyring, the tray and a notification on a private Xfce desktop under Xvfb.

    uv run python -m scripts.try_desktop PROGRAM [--picture FILE]

It needs Debian's dbus-daemon, dbus-bin, gnome-keyring, xfce4-panel and xfce4-notifyd, and
ImageMagick for the picture. The keyring is tried with this checkout's code, the rest with PROGRAM.
"""

import argparse
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from scripts.trial import Trial, expect
from tests.support import FAMILY, family
from tests.support.screen import Screen, private_environment, virtual_screen, wait_until

NOTIFIER = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/xfce4/notifyd/xfce4-notifyd"
WATCHER = "org.kde.StatusNotifierWatcher"
PANEL_WITH_A_TRAY = """<channel name="xfce4-panel" version="1.0">
<property name="configver" type="int" value="2"/>
<property name="panels" type="array"><value type="int" value="1"/>
  <property name="panel-1" type="empty">
    <property name="position" type="string" value="p=6;x=0;y=0"/>
    <property name="plugin-ids" type="array"><value type="int" value="1"/></property>
  </property>
</property>
<property name="plugins" type="empty"><property name="plugin-1" type="string" value="systray"/>
</property></channel>"""
USE_KEYRING = """
import sys
from gtdesk.store.secrets import Secret
secret = Secret("trial", "The trial's password")
print(secret.read("one.db"), secret.read("other.db"))
secret.write("one.db", sys.argv[1]) if sys.argv[1:] else secret.forget("one.db")
"""


@dataclass(frozen=True)
class Desktop:
    screen: Screen
    bus: subprocess.Popen
    environment: dict[str, str]

    def output(self, *command: str) -> str:
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        return done.stdout

    def call(self, service: str, *words: str) -> str:
        return self.output("dbus-send", "--print-reply", f"--dest={service}", *words)

    def wait_for(self, service: str) -> None:
        names = ("org.freedesktop.DBus", "/", "org.freedesktop.DBus.ListNames")
        wait_until(lambda: service in self.call(*names), self.bus, pause=0.5)

    def tray_items(self) -> list[tuple[str, str]]:
        """The service and the path of each."""
        wanted = (f"string:{WATCHER}", "string:RegisteredStatusNotifierItems")
        get = "org.freedesktop.DBus.Properties.Get"
        listed = self.call(WATCHER, "/StatusNotifierWatcher", get, *wanted)
        return re.findall(r'string "([^/"]+)(/[^"]+)"', listed)


@contextmanager
def started(environment: dict[str, str], *command: str, **options) -> Iterator[subprocess.Popen]:
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
    with subprocess.Popen(command, env=environment, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def xfce(home: Path) -> Iterator[Desktop]:
    panel = home / ".config/xfce4/xfconf/xfce-perchannel-xml/xfce4-panel.xml"
    panel.parent.mkdir(parents=True)
    panel.write_text(PANEL_WITH_A_TRAY)
    with ExitStack() as stack:
        screen = stack.enter_context(virtual_screen())
        address = f"unix:path={home}/bus"
        environment = private_environment(home, screen) | {
            "PATH": os.defpath,
            "PYTHON_KEYRING_BACKEND": "keyring.backends.SecretService.Keyring",
            "QT_LOGGING_RULES": "qt.qpa.theme.gnome=false",  # it misses xdg-desktop-portal
            "XDG_CURRENT_DESKTOP": "XFCE",
            "XDG_RUNTIME_DIR": str(home),
            "DBUS_SESSION_BUS_ADDRESS": address,
            "DBUS_SYSTEM_BUS_ADDRESS": address,  # so that nothing reaches this computer's own
        }

        def start(*command: str, **options) -> subprocess.Popen:
            return stack.enter_context(started(environment, *command, **options))

        bus = start("dbus-daemon", "--session", "--nofork", f"--address={address}")
        desktop = Desktop(screen, bus, environment)
        desktop.wait_for("org.freedesktop.DBus")
        keyring = ("gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
        with start(*keyring, stdin=subprocess.PIPE).stdin as password:
            password.write("trial")
        start(NOTIFIER)
        start("xfce4-panel", "--disable-wm-check")
        for service in ("org.freedesktop.secrets", "org.freedesktop.Notifications", WATCHER):
            desktop.wait_for(service)
        yield desktop


def use_keyring(desktop: Desktop) -> None:
    """Each step is a process of its own, as the window and its workers are."""
    found = [desktop.output(sys.executable, "-c", USE_KEYRING, *new) for new in (["pä$s"], [], [])]
    kept = ["None None\n", "pä$s None\n", "None None\n"]
    expect(found == kept, f"a secret is kept for one store and forgotten, not {found}")


def use_tray(desktop: Desktop, trial: Trial, picture: Path | None) -> None:
    trial.call("import", FAMILY / family.DRIFTED_DUMP)
    calls = trial.home / "calls"
    with (
        calls.open("w") as record,
        started(desktop.environment, "dbus-monitor", "member=Notify", stdout=record),
        trial.running("--tray") as window,
    ):
        wait_until(desktop.tray_items, window, pause=0.5)
        trial.call("task", "add", 54)
        wait_until(lambda: "member=Notify\n" in calls.read_text(), window, 180, pause=0.5)
        expect(not desktop.screen.is_painted(), "the window stays in the tray")
        if picture:
            time.sleep(2)
            desktop.output("import", "-window", "root", str(picture.resolve()))
        click = ("org.kde.StatusNotifierItem.Activate", "int32:0", "int32:0")
        desktop.call(*desktop.tray_items()[0], *click)
        wait_until(desktop.screen.is_painted, window)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--picture", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="gtdesk-desktop-") as home, xfce(Path(home)) as desktop:
        use_keyring(desktop)
        trial = Trial(given.program.resolve(), Path(home), variables=desktop.environment)
        use_tray(desktop, trial, given.picture)
    print(f"{given.program} works with the keyring, the tray and notifications.")


if __name__ == "__main__":
    main()
