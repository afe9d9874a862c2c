"""What the faces show of GTNet. Nothing here writes, and a viewer is shown less."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection

from gtdesk.abilities import Ability
from gtdesk.desk.desk import Desk
from gtdesk.errors import DeskError
from gtdesk.gtnet import own
from gtdesk.gtnet.codes import ExchangeKind, LogPeriod, MessageCode
from gtdesk.gtnet.settings import (
    IS_USED,
    KEEPS_LOG,
    LISTEN_HOST,
    LISTEN_PORT,
    LISTENER_PROBLEM,
    LISTENS,
)
from gtdesk.gtnet.views import attempts, exchange, log, messages, peers
from gtdesk.gtnet.views.attempts import AttemptRow, Mailing
from gtdesk.gtnet.views.exchange import InstrumentRow
from gtdesk.gtnet.views.features import features_of
from gtdesk.gtnet.views.log import Statistics
from gtdesk.gtnet.views.messages import MessageRow
from gtdesk.gtnet.views.peers import PeerRow
from gtdesk.i18n import _
from gtdesk.queue import TaskId, schedules
from gtdesk.settings import IS_IMPORTED_COPY


@dataclass(frozen=True)
class Standing:
    """How GTNet stands in a store, and what may be done there."""

    can_manage: bool = False  # the store is a desk's, and may be written
    can_ask_server: bool = False  # to check its peers
    is_used: bool = False
    is_copy: bool = False
    keeps_log: bool = False
    listens_on: str | None = None
    listener_problem: str = ""

    @property
    def is_on(self) -> bool:
        return self.is_used and not self.is_copy

    @property
    def can_act(self) -> bool:
        return self.can_manage and self.is_on

    @property
    def can_check(self) -> bool:
        return (self.can_manage or self.can_ask_server) and self.is_on


def standing(desk: Desk) -> Standing:
    with _reading(desk) as db:
        is_used, keeps_log = IS_USED.read(db) and own.has_entry(db), KEEPS_LOG.read(db)
        if not features_of(db).links:
            return Standing(can_ask_server=desk.can_write, is_used=is_used, keeps_log=keeps_log)
        listens = LISTENS.read(db)
        return Standing(
            can_manage=desk.can_write,
            is_used=is_used,
            is_copy=IS_IMPORTED_COPY.read(db),
            keeps_log=keeps_log,
            listens_on=f"{LISTEN_HOST.read(db)}:{LISTEN_PORT.read(db)}" if listens else None,
            listener_problem=LISTENER_PROBLEM.read(db) if listens else "",
        )


def is_administrator(desk: Desk) -> bool:
    """Only then are delivery attempts shown, and messages that are for administrators."""
    return desk.can_write


def shows_attempts(desk: Desk) -> bool:
    return is_administrator(desk) and not desk.why_not(Ability.GTNET_ATTEMPTS)


def count_news(desk: Desk) -> int:
    with _reading(desk) as db:
        return messages.count_news(db, as_admin=is_administrator(desk))


def peer_rows(desk: Desk) -> list[PeerRow]:
    with _reading(desk) as db:
        return peers.peer_rows(db, as_admin=is_administrator(desk))


def status_lines(desk: Desk, peer_ids: Collection[int]) -> list[str]:
    """What a server's check has found out about each of these peers."""
    from gtdesk.gtnet.statuses import StatusCheck

    checked = (row for row in peer_rows(desk) if row.id in peer_ids)
    return [StatusCheck(row.address, row.status).line for row in checked]


def threads(desk: Desk, peer_id: int | None = None) -> list[MessageRow]:
    with _reading(desk) as db:
        return messages.threads(db, peer_id, as_admin=is_administrator(desk))


def attempts_under(desk: Desk, peer_id: int) -> list[AttemptRow]:
    _require_attempts(desk)
    with _reading(desk) as db:
        return attempts.under(db, peer_id)


def undelivered_attempts(desk: Desk) -> list[AttemptRow]:
    _require_attempts(desk)
    with _reading(desk) as db:
        found = attempts.undelivered(db)
    return _with_next_try(desk, found)


def mailings(desk: Desk) -> list[Mailing]:
    _require_attempts(desk)
    with _reading(desk) as db:
        return attempts.mailings(db)


def securities(desk: Desk) -> list[InstrumentRow]:
    desk.require(Ability.GTNET_OFFERS)
    with _reading(desk) as db:
        return exchange.securities(db)


def currency_pairs(desk: Desk) -> list[InstrumentRow]:
    desk.require(Ability.GTNET_OFFERS)
    with _reading(desk) as db:
        return exchange.currency_pairs(db)


def statistics(desk: Desk, kind: ExchangeKind, shortest: LogPeriod) -> list[Statistics]:
    with _reading(desk) as db:
        return log.statistics(db, kind, shortest)


def _with_next_try(desk: Desk, rows: list[AttemptRow]) -> list[AttemptRow]:
    """The delivery of announcements also queues that of the admin messages."""
    with desk.read() as db:
        for_all = schedules.next_start(db, desk.catalogue, TaskId.DELIVER_ANNOUNCEMENTS)
        for_admins = schedules.next_start(db, desk.catalogue, TaskId.DELIVER_ADMIN_MESSAGES)

    def next_try(row: AttemptRow) -> datetime | None:
        starts = (for_all, for_admins) if row.subject is MessageCode.ADMIN_MESSAGE else (for_all,)
        return min(filter(None, starts), default=None) if row.is_open else None

    return [replace(row, next_try_at=next_try(row)) for row in rows]


def _reading(desk: Desk) -> AbstractContextManager[Connection]:
    desk.require(Ability.GTNET)
    return desk.installation.gtnet.read()


def _require_attempts(desk: Desk) -> None:
    if not is_administrator(desk):
        raise DeskError(_("Delivery attempts are shown to administrators only."))
    desk.require(Ability.GTNET_ATTEMPTS)
