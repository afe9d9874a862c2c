"""A local store whose recent work has no backup."""

from collections.abc import Iterator
from datetime import timedelta

from gtdesk import formats
from gtdesk.abilities import Ability
from gtdesk.changes import history as changes
from gtdesk.i18n import N_, _
from gtdesk.problems.declaration import Inspected, problem_kind
from gtdesk.problems.problem import Problem, Severity
from gtdesk.problems.repairs import BackUp
from gtdesk.queue import history as runs

LONGEST_UNSAVED = timedelta(days=2)


@problem_kind(
    title=N_("There is no recent backup"),
    subject=N_("backups"),
    applies=lambda inspected: inspected.can(Ability.AUTOMATIC_BACKUPS),
)
def BACKUP_FAILING(inspected: Inspected) -> Iterator[Problem]:
    with inspected.read() as db:
        uses = [*changes.span(db), *runs.span(db)]
    if not uses:
        return
    latest = inspected.latest_backup()
    if max(uses) - (latest or min(uses)) <= LONGEST_UNSAVED:
        return
    summary = _("The newest backup is from {time}.") if latest else _("This store has no backup.")
    yield Problem(
        severity=Severity.WARNING,
        summary=summary.format(time=formats.moment(latest)),
        since=(latest or min(uses)) + LONGEST_UNSAVED,
        advice=_(
            "The engine makes one every day. If it cannot, the disk is full or the folder of the"
            " backups cannot be written."
        ),
        repair=BackUp(_("Back up now")),
    )
