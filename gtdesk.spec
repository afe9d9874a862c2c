"""`uv run pyinstaller gtdesk.spec` builds dist/gtdesk, which needs no Python. See docs/building.md."""

import shutil
import sys
from importlib.metadata import version
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

from gtdesk.i18n import LANGUAGES

ROOT = Path(SPECPATH)
ICON = ROOT / "resources" / "icons" / "gtdesk.svg"
DATA_FOLDERS = ("gtdesk/generated/resources", "gtdesk/store/migrations")

UNUSED_MODULES = [
    *("tkinter", "IPython", "matplotlib", "scipy", "setuptools"),
    *("pytest", "_pytest", "hypothesis", "mypy", "pandas.tests", "numpy.f2py"),
    *("pyqtgraph.examples", "pyqtgraph.opengl"),
    *("PySide6.QtQml", "PySide6.QtQuick", "PySide6.QtQuickWidgets"),
]
UNUSED_FILES = (
    *("Qt6Qml", "Qt6Quick"),
    # Qt's plug-ins for devices without a desktop,
    *("Qt6EglFS", "egldeviceintegrations", "libqeglfs", "libqvnc", "libqlinuxfb", "libqevdev"),
    *("libqminimalegl", "libqvkkhrdisplay", "qtuiotouch"),
    # for pictures other than our SVG and the system's icons,
    *("qgif", "qjpeg", "qtga", "qtiff", "qwbmp", "qwebp"),
    # and for the web, which Qt never reaches.
    *("plugins/tls", "plugins/networkinformation"),
    # Of Babel's data, only the list of currencies is read.
    "babel/locale-data",
)


def own_modules():
    """All of them, since many are found by name or by looking through their package."""
    for file in (ROOT / "gtdesk").rglob("*.py"):
        parts = file.relative_to(ROOT).with_suffix("").parts
        if "migrations" not in parts:
            yield ".".join(parts).removesuffix(".__init__")


def is_used(entry):
    path = Path(entry[0])
    if path.suffix == ".qm":
        return path.stem in {f"qtbase_{code}" for code in LANGUAGES}
    return not any(name in path.as_posix() for name in UNUSED_FILES)


def icon_as(suffix, pixels):
    reader = QImageReader(str(ICON))
    reader.setScaledSize(QSize(pixels, pixels))
    file = str(Path(workpath, f"gtdesk.{suffix}"))
    if not reader.read().save(file):
        raise SystemExit(f"Qt could not write {file}.")
    return file


analysis = Analysis(
    [str(ROOT / "main.py")],
    # The migrations are data, so what they import is not seen. AsyncSSH imports by name.
    hiddenimports=[
        *own_modules(),
        *collect_submodules("asyncssh"),
        "alembic.context",
        "alembic.op",
        "logging.config",
        *collect_submodules("apprise.plugins"),
    ],
    datas=[
        *((str(ROOT / folder), folder) for folder in DATA_FOLDERS),
        # Apprise finds its services by listing their folder.
        *collect_data_files("apprise", include_py_files=True),
        *copy_metadata("gtdesk", recursive=True),  # with the licences of all libraries
    ],
    excludes=UNUSED_MODULES,
)
archive = PYZ(analysis.pure)


def program(name, **options):
    return EXE(archive, analysis.scripts, name=name, exclude_binaries=True, upx=False, **options)


if sys.platform == "win32":
    # A Windows program either opens a console or cannot print, so there are two.
    icon = icon_as("ico", 256)
    programs = [program("gtdesk", console=False, icon=icon), program("gtdesk-cli", icon=icon)]
else:
    programs = [program("gtdesk", console=sys.platform != "darwin")]

files = filter(is_used, [*analysis.binaries, *analysis.datas])
folder = COLLECT(*programs, list(files), name="gtdesk", upx=False)

for file in ("LICENSE", "NOTICE.md"):
    shutil.copy(ROOT / file, Path(DISTPATH, "gtdesk"))

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="GT Desk.app",
        icon=icon_as("icns", 512),
        bundle_identifier="gtdesk",
        version=version("gtdesk"),
        info_plist={"NSHighResolutionCapable": True, "LSMinimumSystemVersion": "14.0"},
    )
elif sys.platform == "linux":
    for file in (ICON, ROOT / "resources" / "gtdesk.desktop"):
        shutil.copy(file, Path(DISTPATH, "gtdesk"))
