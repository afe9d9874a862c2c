"""GTNet's tasks. They import the protocol only when they run."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

from sqlalchemy import Connection, select

from gtdesk.gtnet import own, peers
from gtdesk.gtnet.codes import ANNOUNCEMENTS, OPEN_ATTEMPTS, MessageCode, OnlineStatus
from gtdesk.gtnet.settings import AGGREGATION, RETENTION, aggregation_days, retention_days
from gtdesk.i18n import N_, _, counted
from gtdesk.queue import Cause, Duplicates, Link, Run, Schedule, TaskId, TaskType, rows, task_type
from gtdesk.queue.entities import SYNC_MODE
from gtdesk.stoppable import stoppable
from gtdesk.store.schema.gtnet_messages import attempt, peer_message

INCREMENTAL, FULL = 0, 1

_DELIVERIES = Link(N_("Show deliveries"), "gtnet", "deliveries")


@task_type(
    TaskId.CHECK_STATUS,
    title=N_("GTNet online status"),
    description=N_("Pings every peer that is neither out of service nor in maintenance."),
    duplicates=Duplicates.COVERED_BY_RUN,
    needs_network=True,
    outcome=Link(N_("Show peers"), "gtnet", "peers"),
)
def CHECK_STATUS(run: Run) -> str:
    from gtdesk.gtnet import statuses

    with run.read() as db:
        if not own.is_on(db):
            return _off()
        targets = peers.every_peer(db)
    findings = statuses.check(run, targets)
    for finding in findings:
        run.log(finding.line)
    online = sum(finding.status is OnlineStatus.ONLINE for finding in findings)
    return _("Online: {online} of {peers}").format(online=online, peers=_peers(len(findings)))


@task_type(
    TaskId.AGGREGATE_LOG,
    title=N_("GTNet log aggregation"),
    description=N_(
        "Sums the exchange log up into days, weeks, months and years,"
        " and deletes old routine messages."
    ),
    schedule=Schedule("0 3 * * *", only_if=own.is_on),
    duplicates=Duplicates.COVERED_BY_RUN,
    outcome=Link(N_("Show exchange log"), "gtnet", "log"),
)
def AGGREGATE_LOG(run: Run) -> str:
    from gtdesk.gtnet import exchange_log, retention

    with run.write() as db:
        if not own.is_on(db):
            return _off()
        merged = exchange_log.aggregate(db, aggregation_days(AGGREGATION.read(db)))
        purged = retention.purge(db, retention_days(RETENTION.read(db)))
    merging = counted("{n} log row merged", "{n} log rows merged", merged)
    return f"{merging}, {counted('{n} message deleted', '{n} messages deleted', purged)}"


@task_type(
    TaskId.SYNC,
    title=N_("GTNet configuration sync"),
    description=N_("Tells each peer which instruments we offer, and learns which it offers."),
    entities=(None, SYNC_MODE),
    schedule=Schedule("0 2 * * *", entity=SYNC_MODE, entity_id=FULL, only_if=own.is_on),
    duplicates=Duplicates.ONE_WAITING,  # an incremental run must not cover a full one
    needs_network=True,
    outcome=Link(N_("Show suppliers"), "gtnet", "exchange"),
)
def SYNC(run: Run) -> str:
    from gtdesk.gtnet import syncing

    if not _is_on(run):
        return _off()
    return _reached(run, syncing.sync(run, in_full=run.task.entity_id == FULL))


@task_type(
    TaskId.BROADCAST_SETTINGS,
    title=N_("GTNet settings broadcast"),
    description=N_("Tells the peers that our limits, or what we serve, have changed."),
    duplicates=Duplicates.COVERED_BY_RUN,
    needs_network=True,
)
def BROADCAST_SETTINGS(run: Run) -> str:
    from gtdesk.gtnet import statuses

    return _reached(run, statuses.broadcast_settings(run)) if _is_on(run) else _off()


@task_type(
    TaskId.DELIVER_ANNOUNCEMENTS,
    title=N_("GTNet announcement delivery"),
    description=N_(
        "Delivers announcements of maintenance and discontinuation, and puts peers out of"
        " service whose announced day has come."
    ),
    schedule=Schedule("0 0,5,10,15,20 * * *", only_if=own.is_on),
    duplicates=Duplicates.COVERED_BY_RUN,
    needs_network=True,
    outcome=_DELIVERIES,
)
def DELIVER_ANNOUNCEMENTS(run: Run) -> str:
    from gtdesk.gtnet import outbox

    with run.write() as db:
        if not own.is_on(db):
            return _off()
        outbox.include_new_peers(db)
        outbox.drop_needless_cancellations(db)
        for address in peers.retire_discontinued(db):
            run.log(_("{peer} is out of service.").format(peer=address))
        if _has_open_attempts(db, [MessageCode.ADMIN_MESSAGE]):
            run.follow_up(db, DELIVER_ADMIN_MESSAGES)
    return _deliver(run, ANNOUNCEMENTS)


@task_type(
    TaskId.DELIVER_ADMIN_MESSAGES,
    title=N_("GTNet admin message delivery"),
    description=N_("Delivers the messages of our administrator that have not yet arrived."),
    creatable=False,
    duplicates=Duplicates.COVERED_BY_RUN,
    needs_network=True,
    outcome=_DELIVERIES,
)
def DELIVER_ADMIN_MESSAGES(run: Run) -> str:
    return _deliver(run, [MessageCode.ADMIN_MESSAGE]) if _is_on(run) else _off()


@dataclass(frozen=True)
class QueuedFollowUps:
    """What follows from an exchange with a peer. `parent_id` is the task that made it, if any."""

    parent_id: int | None = None

    def shook_hands(self, db: Connection, address: str) -> None:
        queue_deliveries(db, _("Handshake with {peer}").format(peer=address))

    def granted(self, db: Connection, address: str) -> None:
        queue_sync(db, _("Exchange with {peer} agreed").format(peer=address))

    def closes_stored(self, db: Connection, instrument_id: int, since: date | None) -> None:
        from gtdesk.tasks.consequences import prices_changed

        prices_changed(db, instrument_id, since, parent_id=self.parent_id)


def load_from_peers(run: Run) -> list[str]:
    """Task 30's first step. Returns a sentence for its result, if GTNet is on."""
    if not _is_on(run):
        return []
    from gtdesk.gtnet.consuming import Consumer

    run.progress(0, 1, _("Asking GTNet peers"))
    consumer = Consumer(run, QueuedFollowUps(run.task.id), run.log)
    closes = sum(stoppable(consumer.load_histories, run.check_stop).values())
    quotes = len(stoppable(consumer.load_quotes, run.check_stop))
    return [
        _("GTNet peers delivered {closes} and {quotes}.").format(
            closes=counted("{n} close", "{n} closes", closes),
            quotes=counted("{n} last price", "{n} last prices", quotes),
        )
    ]


def queue(db: Connection, type_: TaskType, note: str, cause: Cause = Cause.CHANGE) -> None:
    rows.enqueue(db, type_, cause=cause, note=note)


def queue_sync(db: Connection, note: str) -> None:
    rows.enqueue(db, SYNC, SYNC_MODE, INCREMENTAL, cause=Cause.CHANGE, note=note)


def queue_deliveries(db: Connection, note: str) -> None:
    if _has_open_attempts(db, ANNOUNCEMENTS):
        queue(db, DELIVER_ANNOUNCEMENTS, note)
    elif _has_open_attempts(db, [MessageCode.ADMIN_MESSAGE]):
        queue(db, DELIVER_ADMIN_MESSAGES, note)


def _has_open_attempts(db: Connection, subjects: Collection[MessageCode]) -> bool:
    are_open = attempt.c.status.in_(OPEN_ATTEMPTS) & peer_message.c.code.in_(subjects)
    return db.scalar(select(attempt.c.id).join(peer_message).where(are_open).limit(1)) is not None


def _deliver(run: Run, subjects: Collection[MessageCode]) -> str:
    from gtdesk.gtnet import delivery

    ends = sorted(delivery.deliver(run, subjects).items())
    if any(status in OPEN_ATTEMPTS for status, _count in ends):
        run.mark_partial()
    return ", ".join(f"{status.label}: {n}" for status, n in ends) or _("Nothing to deliver")


def _reached(run: Run, problems: dict[str, str | None]) -> str:
    for address, problem in problems.items():
        if problem:
            run.log(f"{address}: {problem}")
            run.mark_partial()
    reached = sum(problem is None for problem in problems.values())
    return _("Reached: {reached} of {peers}").format(reached=reached, peers=_peers(len(problems)))


def _peers(count: int) -> str:
    return counted("{n} peer", "{n} peers", count)


def _is_on(run: Run) -> bool:
    with run.read() as db:
        return own.is_on(db)


def _off() -> str:
    return _("GTNet is off")
