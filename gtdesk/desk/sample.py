"""A throw-away desk with sample data."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from gtdesk.desk.automatic_backups import back_up_if_due
from gtdesk.desk.desk import Desk
from gtdesk.sample import models, story
from gtdesk.store.scratch import scratch_folder

TASK_SOURCES = ("gtdesk.sample.tasks",)


@contextmanager
def sample_desk() -> Iterator[Desk]:
    """It is offline for good. Its tasks run all the same, against stand-ins."""
    with (
        scratch_folder() as folder,
        Desk.open(folder / "sample.db", offline=True, task_sources=TASK_SOURCES) as desk,
    ):
        story.fill(desk.store, desk.catalogue)
        back_up_if_due(desk)  # or its lack would be a problem until the engine has started
        with desk.read() as db:
            keys = models.key_variables(db)
        os.environ.update(keys)  # the keyring would keep them after the sample is gone
        try:
            yield desk
        finally:
            for name in keys:
                os.environ.pop(name, None)
