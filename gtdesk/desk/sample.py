"""A throw-away desk with sample data."""

from collections.abc import Iterator
from contextlib import contextmanager

from gtdesk.desk.desk import Desk
from gtdesk.i18n import _
from gtdesk.paths import RESOURCES
from gtdesk.queue import Cause, rows
from gtdesk.queue.entities import CLIENT
from gtdesk.store.scratch import scratch_folder
from gtdesk.tasks.ledger import REBUILD_HOLDINGS

MISSING_CLIENT_ID = 99


@contextmanager
def sample_desk() -> Iterator[Desk]:
    """Four clients, two of them with damaged holdings, and a task that is bound to fail."""
    from gtdesk.desk.importing import import_file
    from gtdesk.gtnet.sample import add_sample_traffic

    with (
        scratch_folder() as folder,
        Desk.open(folder / "sample.db", offline=True) as desk,
    ):
        import_file(desk, RESOURCES / "sample" / "family.sql.gz")
        with desk.store.write() as db:
            note = _("Sample: a rebuild for a client that does not exist")
            rows.enqueue(
                db, REBUILD_HOLDINGS, CLIENT, MISSING_CLIENT_ID, cause=Cause.PERSON, note=note
            )
            add_sample_traffic(db)
        yield desk
