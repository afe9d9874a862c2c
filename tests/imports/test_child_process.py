"""The reading process, when it or its parent dies."""

import multiprocessing
import subprocess
import sys

import pytest

from gtdesk.errors import DeskError
from gtdesk.imports.child_process import run_in_process
from gtdesk.store.scratch import remove_abandoned

KILLED_WHILE_READING = """
import os, sqlite3, sys, time
from functools import partial
from pathlib import Path
from gtdesk.imports.child_process import run_in_process
from gtdesk.store.scratch import scratch_folder

def read(file, progress):
    with sqlite3.connect(file) as staging:
        staging.execute("CREATE TABLE bookings (amount)")
        progress(0.5)
        time.sleep(60)

if __name__ == "__main__":
    with scratch_folder(Path(sys.argv[1])) as folder:
        work = partial(read, folder / "staging.db")
        run_in_process(work, lambda fraction: fraction and os._exit(9), scratch=folder)
"""


@pytest.mark.parametrize("is_killed_at_once", [True, False])
def test_the_death_of_the_child_is_told_in_a_sentence(is_killed_at_once):
    others = set(multiprocessing.active_children())

    def progress(fraction):
        if is_killed_at_once:
            for child in set(multiprocessing.active_children()) - others:
                child.kill()

    with pytest.raises(DeskError, match="ended unexpectedly"):
        run_in_process(sys.exit, progress)


def test_the_death_of_the_parent_leaves_no_copy_of_the_data_for_good(tmp_path):
    (script := tmp_path / "parent.py").write_text(KILLED_WHILE_READING)

    # The child shares the pipes, so this returns only once it is gone too.
    ended = subprocess.run([sys.executable, script, tmp_path], capture_output=True)
    remove_abandoned(tmp_path)

    assert (ended.returncode, list(tmp_path.iterdir())) == (9, [script])
