"""A server's database, together with what it can do and the mirror of its tasks."""

from sqlalchemy import URL

from gtdesk.abilities import Ability
from gtdesk.attached import limits, mirroring
from gtdesk.attached.features import features_of
from gtdesk.attached.mirror import Mirror
from gtdesk.attached.server import Server
from gtdesk.errors import DeskError


class GtDatabase:
    def __init__(self, url: URL) -> None:
        self.server = Server(url)
        try:
            self.features = features_of(self.server)
            self.mirror = Mirror(self.server.place, self._poll)
        except BaseException:
            self.server.close()
            raise
        self._digest: object = None

    def require(self, ability: Ability) -> None:
        """Raise unless the current grants allow it. This also refreshes the mirror's names."""
        self.mirror.follow(names=True)
        if reason := limits.why_not(self.features, ability):
            raise DeskError(reason)

    def close(self) -> None:
        self.server.close()
        self.mirror.store.close()

    def _poll(self, with_names: bool) -> None:
        if with_names:
            self.features = features_of(self.server)  # GT may have been updated
        else:
            with self.server.read() as server:
                if mirroring.digest(server) == self._digest:
                    return
        # The lock comes first, so that no other process can write an older snapshot later.
        with self.mirror.store.write() as db, self.server.read() as server:
            digest = mirroring.digest(server)
            if mirroring.copy_tasks(server, db, self.features) or with_names:
                mirroring.copy_names(server, db, self.features)
        self._digest = digest
