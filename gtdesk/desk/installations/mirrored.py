"""What the two ways to a GT server share: its queue is judged from the mirror of its tasks."""

from collections.abc import Sequence
from datetime import datetime
from typing import Protocol

from gtdesk.attached import liveness
from gtdesk.attached.features import Features
from gtdesk.attached.mirror import Mirror
from gtdesk.desk import gateway
from gtdesk.desk.desk import Desk
from gtdesk.i18n import N_, _
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.rows import NewTask, described
from gtdesk.queue.waiting import Stall


class MirroredServer(Protocol):
    mirror: Mirror
    features: Features


class MirroredTasks:
    def __init__(self, server: MirroredServer, catalogue: Catalogue) -> None:
        self._server = server
        self._catalogue = catalogue

    @property
    def waiting_for_runner(self) -> str:
        return _("Waits for GT to go on")

    def are_run(self) -> bool:
        with self._server.mirror.store.read() as db:
            return liveness.is_working(db, self._catalogue, self._server.features)

    def stalls(self) -> list[Stall]:
        with self._server.mirror.read() as db:
            return liveness.stalls(db, self._catalogue, self._server.features)

    def missed_runs(self) -> dict[int, datetime] | None:
        with self._server.mirror.read() as db:
            return liveness.missed_runs(db)

    def _note_queued(self, desk: Desk, new_tasks: Sequence[NewTask]) -> None:
        with desk.installation.write_notes() as db:
            gateway.note_in(desk, db, N_("Queue task"), described(db, new_tasks))
