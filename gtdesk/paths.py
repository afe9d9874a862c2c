"""Where GT Desk keeps its files."""

import os
from pathlib import Path

import platformdirs

RESOURCES = Path(__file__).parent / "generated" / "resources"


def as_typed(path: str | Path) -> Path:
    """A typed path with `~` expanded. Unlike `Path.expanduser` it accepts any `~name`."""
    return Path(os.path.expanduser(path)).resolve()  # noqa: PTH111


def data_folder() -> Path:
    return platformdirs.user_data_path("gtdesk", appauthor=False, ensure_exists=True)


def window_preferences() -> Path:
    return config_folder() / "window.ini"


def default_store() -> Path:
    return data_folder() / "gtdesk.db"


def config_folder() -> Path:
    return platformdirs.user_config_path("gtdesk", appauthor=False, ensure_exists=True)


def log_file() -> Path:
    return platformdirs.user_log_path("gtdesk", appauthor=False, ensure_exists=True) / "gtdesk.log"
