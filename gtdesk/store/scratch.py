"""Private folders for large temporary files. Those of a killed process are removed later."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from gtdesk.store.copying import writing_to

_PREFIX, _LOCK = ".gtdesk-scratch-", "in-use"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A new folder in `parent` or the temporary folder. It is locked, and removed afterwards."""
    remove_abandoned(parent)
    with ExitStack() as stack:
        with writing_to(parent or Path(tempfile.gettempdir())):
            name = stack.enter_context(tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent))
        with suppress(OSError, NotImplementedError):  # where none can lock it, none removes it
            stack.enter_context(FileLock(Path(name, _LOCK), thread_local=False))
        yield Path(name)


def remove_abandoned(parent: Path | None = None) -> None:
    """Remove the scratch folders whose process has died."""
    with suppress(OSError):
        for lock in list((parent or Path(tempfile.gettempdir())).glob(f"{_PREFIX}*/{_LOCK}")):
            with suppress(OSError, NotImplementedError):  # in use, or another user's
                # One that holds nothing else yet may be just about to be locked.
                if not lock.parent.is_symlink() and set(lock.parent.iterdir()) - {lock}:
                    with FileLock(lock, blocking=False):
                        pass
                    shutil.rmtree(lock.parent)
