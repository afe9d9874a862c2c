"""Sets up the engine of a desk, and pauses and watches it wherever it runs."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from sqlalchemy import Connection

from gtdesk import i18n
from gtdesk.abilities import Ability
from gtdesk.alerts.delivery import deliver_due
from gtdesk.desk import gateway, gtnet_engine, mail
from gtdesk.desk.automatic_backups import back_up_or_alert, back_up_when_quiet
from gtdesk.desk.desk import Desk
from gtdesk.engine.background import BackgroundJob, every
from gtdesk.engine.engine import GRACE_SECONDS, Engine
from gtdesk.i18n import N_, _
from gtdesk.messages.codes import MessageType
from gtdesk.messages.sending import notify
from gtdesk.queue import Queue, Task, TaskId, pauses, retention
from gtdesk.store import ReadOnlyStore
from gtdesk.users.administrators import main_administrator

# Missed runs start in the order of what needs what: rates, prices, bookings, checks, totals.
CATCH_UP_ORDER = (
    TaskId.LOAD_ECB_RATES,
    TaskId.UPDATE_PRICES,
    TaskId.EXECUTE_ORDERS,
    TaskId.REVIEW_POSITIONS,
    TaskId.CHECK_HOLDINGS,
    TaskId.DAILY_TOTALS,
)
RETRY_CHECK = timedelta(seconds=30)


@dataclass(frozen=True)
class EngineStatus:
    is_running: bool  # in any process, on any machine
    paused: dict[Queue, str]  # `pauses.PAUSED` or `pauses.MAINTENANCE`


def status(desk: Desk) -> EngineStatus:
    """The engine's state. Poll it: the change feed does not report an engine's start or end."""
    with desk.read() as db:
        paused = pauses.paused_queues(db)
    return EngineStatus(desk.installation.tasks.are_run(), paused)


def pause(desk: Desk, queue: Queue) -> None:
    """Let nothing more start in this queue, also after a restart. Running tasks finish."""
    with gateway.change(desk, N_("Pause queue"), queue.label) as db:
        pauses.pause(db, queue)


def resume(desk: Desk, queue: Queue) -> None:
    with gateway.change(desk, N_("Resume queue"), queue.label) as db:
        pauses.resume(db, queue)


def new_engine(desk: Desk, *, grace_seconds: float = GRACE_SECONDS) -> Engine:
    desk.require(Ability.RUN_TASKS)
    if not desk.can_write:
        raise ReadOnlyStore
    engine = Engine(
        desk.store,
        desk.catalogue,
        alert_zombie=partial(_alert_zombie, desk),
        catch_up_order=CATCH_UP_ORDER,
        offline=desk.offline,
        grace_seconds=grace_seconds,
    )
    engine.background_jobs += _background_jobs(desk, lambda: (engine.changes_seen, desk.offline))
    return engine


def _background_jobs(desk: Desk, circumstances: Callable[[], object]) -> list[BackgroundJob]:
    """What goes on beside the tasks, in the one process whose engine leads."""
    return [
        every(timedelta(hours=1), partial(retention.purge, desk.store)),
        every(timedelta(hours=1), partial(back_up_or_alert, desk)),
        every(timedelta(minutes=1), partial(back_up_when_quiet, desk)),
        partial(gtnet_engine.listen, desk, circumstances),
        partial(gtnet_engine.check_peers_soon, desk),
        every(RETRY_CHECK, partial(mail.send_due, desk), circumstances),
        every(RETRY_CHECK, partial(deliver_due, desk.store), circumstances),
    ]


def _alert_zombie(desk: Desk, db: Connection, zombie: Task) -> None:
    administrator = main_administrator(db)
    with i18n.written_for(administrator.locale):
        body = _(
            "{type}, row {row}, on {store} did not stop when asked and was killed."
            " Its queue has moved on."
        ).format(row=zombie.id, type=desk.catalogue[zombie.type_id].label, store=desk.name)
        notify(db, administrator, MessageType.ALERT, _("A task had to be killed"), body)
