"""Tasks that delete what has expired."""

from gtdesk import clock
from gtdesk.i18n import N_, _, counted
from gtdesk.messages import role_threads
from gtdesk.queue import Duplicates, Priority, Run, Schedule, TaskId, task_type
from gtdesk.users import access_tokens, registrations


@task_type(
    TaskId.DELETE_UNCONFIRMED_REGISTRATIONS,
    title=N_("Delete unconfirmed registrations"),
    description=N_("Deletes users who registered but did not confirm their address in time."),
    priority=Priority.VERY_LOW,
    schedule=Schedule("0 23 * * *", off_in_copy=True),
)
def delete_unconfirmed_registrations(run: Run) -> str:
    with run.write() as db:
        deleted = registrations.delete_expired(db, clock.now())
    if not deleted:
        return _("Nothing to delete")
    return counted("{n} registration deleted", "{n} registrations deleted", deleted)


@task_type(
    TaskId.DELETE_EXPIRED_ACCESS_TOKENS,
    title=N_("Delete expired access tokens"),
    description=N_(
        "Deletes personal access tokens 30 days after they expired, and the revoked or ended"
        " authorizations of applications."
    ),
    priority=Priority.VERY_LOW,
    duplicates=Duplicates.COVERED_BY_RUN,
    schedule=Schedule("40 23 * * *"),
)
def delete_expired_access_tokens(run: Run) -> str:
    with run.write() as db:
        tokens, authorizations = access_tokens.delete_expired(db, clock.now())
    if not tokens and not authorizations:
        return _("Nothing to delete")
    return _("{tokens} and {authorizations} deleted").format(
        tokens=counted("{n} token", "{n} tokens", tokens),
        authorizations=counted("{n} authorization", "{n} authorizations", authorizations),
    )


@task_type(
    TaskId.DELETE_ABANDONED_ROLE_MESSAGES,
    title=N_("Delete role messages"),
    description=N_("Removes a message to a role for good once every member has deleted it."),
    priority=Priority.VERY_LOW,
    duplicates=Duplicates.COVERED_BY_RUN,
    schedule=Schedule("30 23 * * *"),
)
def delete_abandoned_role_messages(run: Run) -> str:
    with run.write() as db:
        deleted = role_threads.delete_abandoned(db)
    if not deleted:
        return _("Nothing to delete")
    return counted("{n} thread deleted", "{n} threads deleted", deleted)
