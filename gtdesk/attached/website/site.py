"""A server's web address, together with what it can do and the mirror of its replies."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection

from gtdesk import clock
from gtdesk.abilities import Ability
from gtdesk.attached import limits, settings
from gtdesk.attached.features import WITH_RULE_SETS, Features
from gtdesk.attached.mirror import Mirror
from gtdesk.attached.rest import FASTEST, TooManyCalls
from gtdesk.attached.website import gtnet, instruments, people, tasks
from gtdesk.attached.website.copier import IF_SPARE, Copier, Resource
from gtdesk.attached.website.session import WebSession
from gtdesk.errors import DeskError
from gtdesk.gtnet.views import features as gtnet_features
from gtdesk.i18n import _
from gtdesk.queue.entities import CLIENT, CURRENCY_PAIR, EXCHANGE, RULE_SET, SECURITY, Entity
from gtdesk.store.schema.calendars import exchange, rule_set
from gtdesk.store.schema.market import currency_pair, security
from gtdesk.store.schema.users import client

# After a command, its task is followed more closely for a while.
CLOSELY, CLOSELY_FOR = replace(tasks.TASKS, lasts=timedelta(seconds=15)), timedelta(minutes=2)

_OFFERED = (Ability.SETTINGS, Ability.CONNECTORS, Ability.MESSAGES, Ability.GTNET)


class GtWebsite:
    def __init__(self, session: WebSession) -> None:
        """`session` is logged in."""
        self.session = session
        self.is_administrator = session.claims.is_administrator
        self.mirror = Mirror(session.name, self._poll)
        self.copier = Copier(session, self.mirror.store)
        self.close = self.mirror.store.close
        self._close_until = clock.now()
        self._names: dict[Entity, Resource[Any]] = {
            SECURITY: instruments.NAMES,
            CURRENCY_PAIR: instruments.PAIRS,
            EXCHANGE: instruments.EXCHANGES,
        }
        if session.version >= WITH_RULE_SETS:
            self._names[RULE_SET] = instruments.RULE_SETS
        if self.is_administrator:
            self._names[CLIENT] = people.USERS
        try:
            with self.mirror.store.write() as db:
                people.enter_reader(db, session.claims.user_id, session.login.email)
            with self.mirror.read() as db:
                self.features = self._features(db)
        except BaseException:
            self.close()
            raise

    def why_not(self, ability: Ability) -> str | None:
        if ability in _OFFERED:
            return None
        if ability in (Ability.RUN_TASKS, Ability.KEEP_DATA, Ability.AUTOMATIC_BACKUPS):
            return limits.why_not(self.features, ability)
        if ability is Ability.PRIORITIES:
            return _("Through its web address, GT takes a task only at normal priority.")
        if ability is not Ability.GTNET_ATTEMPTS:
            return _("That takes GT’s database: its web address does not give this data.")
        if self.session.version < gtnet.WITH_ATTEMPTS:
            return _("This version of GT shows its delivery attempts only in its database.")
        if not self.is_administrator:
            return _("Delivery attempts are shown to administrators only.")
        return None

    def follow_closely(self) -> None:
        self._close_until = clock.now() + CLOSELY_FOR

    def renew_data(self) -> None:
        """The parameters, and all that a task can be about."""
        self.mirror.follow()
        self.copier.renew(people.PARAMETERS)
        instruments.renew(self.copier)
        for entity in (RULE_SET, CLIENT):
            if entity in self._names:
                self.copier.renew(self._names[entity])

    def read_data(self) -> AbstractContextManager[Connection]:
        self.renew_data()
        return self.mirror.store.read()

    def read_messages(self) -> AbstractContextManager[Connection]:
        self.mirror.follow()
        self.copier.renew(people.inbox_of(self.session.claims.user_id))
        return self.mirror.store.read()

    @contextmanager
    def read_gtnet(self) -> Iterator[Connection]:
        self.mirror.follow()
        self.copier.renew(people.PARAMETERS)
        gtnet.renew(self.copier, with_attempts=not self.why_not(Ability.GTNET_ATTEMPTS))
        with self.mirror.store.read() as db:
            gtnet_features.declare(db, gtnet.features_of(self.session.version))
            yield db

    def _features(self, db: Connection) -> Features:
        named = [client, security, currency_pair, exchange]
        named += [rule_set] if RULE_SET in self._names else []
        return Features(
            readable=frozenset((table.name, column.name) for table in named for column in table.c),
            may_manage_tasks=self.is_administrator,
            version=self.session.version,
            types_run=frozenset(tasks.names_seen(db)),
        )

    def _poll(self, with_names: bool) -> bool:
        has_copied = self.copier.renew(tasks.TASKS, FASTEST)
        if clock.now() < self._close_until:
            with suppress(TooManyCalls):
                has_copied |= self.copier.renew(CLOSELY, IF_SPARE)
        if has_copied or with_names:
            for entity, resource in self._names.items():
                with suppress(DeskError):  # until the next try, a task shows its object's id
                    self._name_objects(entity, resource)
        return False

    def _name_objects(self, entity: Entity, resource: Resource[Any]) -> None:
        """An object that GT has deleted is asked for only once."""
        asked = settings.asked_for(entity.name)
        with self.mirror.store.read() as db:
            unnamed = instruments.unnamed(db, entity)
            if unnamed.issubset(json.loads(asked.read(db))):
                return
        self.copier.renew(replace(resource, lasts=timedelta(), grace=timedelta()), IF_SPARE)
        with self.mirror.store.write() as db:
            asked.write(db, json.dumps(sorted(unnamed)))
