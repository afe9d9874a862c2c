"""GTNet peers that cannot be reached."""

from collections.abc import Iterator
from datetime import timedelta

from gtdesk import clock, formats
from gtdesk.abilities import Ability
from gtdesk.gtnet.settings import IS_USED
from gtdesk.gtnet.views.peers import peer_rows
from gtdesk.gtnet.views.silence import silent_peers
from gtdesk.i18n import N_, _, counted
from gtdesk.problems.declaration import Inspected, problem_kind, queueing
from gtdesk.problems.problem import Concerned, Destination, Problem, Severity
from gtdesk.queue import TaskId
from gtdesk.queue.rows import NewTask
from gtdesk.settings import IS_IMPORTED_COPY

PATIENCE = timedelta(days=1)
RETRIES = (TaskId.CHECK_STATUS, TaskId.DELIVER_ANNOUNCEMENTS, TaskId.DELIVER_ADMIN_MESSAGES)


def _is_no_copy(inspected: Inspected) -> bool:
    with inspected.read() as db:
        return not IS_IMPORTED_COPY.read(db)


@problem_kind(
    title=N_("A GTNet peer cannot be reached"),
    subject=N_("GTNet"),
    applies=_is_no_copy,
    is_costly=True,
)
def DELIVERY_FAILING(inspected: Inspected) -> Iterator[Problem]:
    with inspected.read_data(Ability.SETTINGS) as db:
        if not IS_USED.read(db):
            return
    with inspected.read_data(Ability.GTNET) as db:
        peers = silent_peers(db, clock.now() - PATIENCE)
        is_alone = all(each.is_own for each in peer_rows(db, as_admin=False))
    for peer in peers:
        if peer.undelivered:
            summary = _("Messages to {peer} have been undelivered since {time}.")
        else:
            summary = _("The exchange partner {peer} is offline, and was last heard at {time}.")
        waiting = counted("{n} message waits.", "{n} messages wait.", peer.undelivered)
        yield Problem(
            key=str(peer.id),
            severity=Severity.WARNING,
            summary=summary.format(peer=peer.address, time=formats.moment(peer.since)),
            since=peer.since,
            objects=(Concerned("GTNet", peer.id, peer.address),),
            advice=_("The peer may be down or have moved. Ask its administrator."),
            repair=queueing(_("Retry now"), (NewTask(inspected.catalogue[i]) for i in RETRIES)),
            details=(waiting,) if peer.undelivered else (),
            destination=Destination("gtnet"),
        )
    if not is_alone:
        inspected.require(Ability.GTNET_ATTEMPTS)  # without them, only silent partners are found
