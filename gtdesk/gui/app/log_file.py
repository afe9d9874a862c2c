"""The window's log: warnings and unexpected errors, without secrets. It loads no Qt."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import RotatingFileHandler

from gtdesk import paths

FILE_BYTES = 1_000_000
OLDER_FILES = 3


class MaskingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        from gtdesk.store.masking import masked  # the window paints before the store is loaded

        return masked(super().format(record))


class SharedFileHandler(RotatingFileHandler):
    """Closes the file after each record, so that another window can rotate it."""

    def emit(self, record: logging.LogRecord) -> None:
        super().emit(record)
        self.close()


@contextmanager
def keeping_a_log() -> Iterator[None]:
    file = SharedFileHandler(
        paths.log_file(), maxBytes=FILE_BYTES, backupCount=OLDER_FILES, encoding="utf-8", delay=True
    )
    terminal = logging.StreamHandler(sys.stderr)
    terminal.setLevel(logging.ERROR)
    handlers = (file, terminal)
    for handler in handlers:
        handler.setFormatter(MaskingFormatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
        logging.root.addHandler(handler)
    logging.captureWarnings(True)
    try:
        yield
    finally:
        logging.captureWarnings(False)
        for handler in handlers:
            logging.root.removeHandler(handler)
            handler.close()
