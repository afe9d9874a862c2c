"""The family data set: four clients, in each form that GT writes."""

import atexit
import gzip
import shutil
import tempfile
import zipfile
from functools import cache
from pathlib import Path

from sqlalchemy import delete

from gtdesk.desk.importing import import_staged
from gtdesk.desk.swapping import SwapProgress
from gtdesk.imports.staging import stage
from gtdesk.store.schema.tasks import task
from tests.support import FAMILY

EXPORT = "export.zip"
ONE_CLIENT_EXPORT = "export-one-tenant.zip"
DUMP = "server-dump.sql.gz"
DRIFTED_DUMP = "server-dump-drifted.sql.gz"
OLD_DUMP = "server-dump-0.36.5.sql.gz"


def load_family(desk, name=DUMP, *, follow_ups=True):
    """Import a family file, which is parsed only once per process. Returns the summary.

    With `follow_ups=False` the tasks that the import queues are deleted.
    """
    summary = import_staged(desk, *staged(name), name, replace=True, reporter=SwapProgress())
    if not follow_ups:
        with desk.store.write() as db:
            db.execute(delete(task))
    return summary


@cache
def staged(name):
    """The staging file of a family file, which must not be changed, and what it holds."""
    folder = Path(tempfile.mkdtemp(prefix="gtdesk-family-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder / "staging.db", stage(FAMILY / name, folder / "staging.db")


@cache
def sql_of(name):
    """The bytes of the script inside a family file."""
    if name.endswith(".gz"):
        return gzip.decompress((FAMILY / name).read_bytes())
    with zipfile.ZipFile(FAMILY / name) as archive:
        return archive.read("gt_data.sql")
