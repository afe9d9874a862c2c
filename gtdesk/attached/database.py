"""A server's database, together with what it can do and the mirror of its tasks."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict

from pydantic import TypeAdapter
from sqlalchemy import URL

from gtdesk.abilities import Ability
from gtdesk.attached import limits, mirroring
from gtdesk.attached.features import Features, features_of
from gtdesk.attached.mirror import Mirror, path_of
from gtdesk.attached.server import Server
from gtdesk.attached.settings import FEATURES
from gtdesk.errors import DeskError

MOST_BLOCKS_AT_ONCE = 25


class GtDatabase:
    """With `trusts_mirror`, an account that was here before is not asked until the first poll."""

    def __init__(self, url: URL, *, trusts_mirror: bool = False) -> None:
        self.server = Server(url)
        with ExitStack() as on_error:
            on_error.callback(self.server.close)
            is_new = not path_of(self.server.place).exists()
            # Making a new mirror takes as long as asking. Only the mirror is left to the pool,
            # since the program's end waits for a pool, and must not wait for a silent server.
            with ThreadPoolExecutor(1) as pool:
                making = pool.submit(Mirror, self.server.place, self._poll)
                on_error.callback(
                    lambda: None if making.exception() else making.result().store.close()
                )
                asked = features_of(self.server) if is_new else None
            self.mirror = making.result()
            remembered = self._remembered_features() if trusts_mirror else None
            self.features = remembered or self._remember(asked or features_of(self.server))
            on_error.pop_all()
        self._has_fresh_features = remembered is None
        self._digest: object = None
        self._blocks_at_once = 1
        self._owes_names = False

    def require(self, ability: Ability) -> None:
        """Raise unless the current grants allow it. This also refreshes the mirror's names."""
        self.mirror.follow(names=True)
        if reason := limits.why_not(self.features, ability):
            raise DeskError(reason)

    def close(self) -> None:
        self.server.close()
        self.mirror.store.close()

    def _remember(self, features: Features) -> Features:
        with self.mirror.store.write() as db:
            stored = json.dumps([self.server.name, asdict(features)], default=sorted)
            if FEATURES.read(db) != stored:
                FEATURES.write(db, stored)
        return features

    def _remembered_features(self) -> Features | None:
        with self.mirror.store.read() as db:
            name, values = json.loads(FEATURES.read(db))
        return TypeAdapter(Features).validate_python(values) if name == self.server.name else None

    def _poll(self, with_names: bool) -> bool:
        """One step, which is short also on a slow link. True if more remains to be copied."""
        is_first = self._blocks_at_once == 1
        self._owes_names |= with_names
        if with_names and not (is_first and self._has_fresh_features):
            self.features = self._remember(features_of(self.server))  # GT may have been updated
        elif self._digest is not None:
            with self.server.read() as server:
                if mirroring.digest(server) == self._digest:
                    return False
        self._digest = None
        # The lock comes first, so that no other process can write an older snapshot later.
        with self.mirror.store.write() as db, self.server.read() as server:
            blocks = mirroring.blocks_of(server)
            outdated = mirroring.outdated_blocks(db, blocks)
            if step := outdated[: self._blocks_at_once]:
                self._owes_names |= mirroring.copy_blocks(server, db, self.features, step, blocks)
            if not is_first and self._owes_names:  # the newest tasks do not wait for the names
                mirroring.copy_names(server, db, self.features)
            is_whole = not is_first and step == outdated
            digest = mirroring.digest(server) if is_whole else None
        self._digest, self._owes_names = digest, self._owes_names and is_first
        self._blocks_at_once = MOST_BLOCKS_AT_ONCE
        return not is_whole
