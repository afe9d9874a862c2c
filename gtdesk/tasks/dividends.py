"""The tasks that load dividends."""

from typing import TYPE_CHECKING

from sqlalchemy import Connection

from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _, counted
from gtdesk.market import dividend_calendar, dividend_updates, feeds
from gtdesk.market.codes import Feed
from gtdesk.market.feeds import Listing, listing_of
from gtdesk.queue import Duplicates, Priority, Run, Schedule, TaskId, task_type
from gtdesk.queue.entities import SECURITY
from gtdesk.tasks.loading import concluded

if TYPE_CHECKING:
    from gtdesk.market.downloads import Downloads


def _has_a_source(db: Connection) -> bool:
    return feeds.is_in_use(db, Feed.DIVIDENDS) or bool(dividend_calendar.watched(db))


@task_type(
    TaskId.LOAD_DIVIDENDS,
    title=N_("Load dividends"),
    description=N_("Loads a security’s dividends anew. Those that you entered stay."),
    entities=(SECURITY,),
    duplicates=Duplicates.ONE_WAITING,
    needs_network=True,
)
def LOAD_DIVIDENDS(run: Run) -> str:
    with run.read() as db:
        listing = listing_of(db, Feed.DIVIDENDS, run.task.entity_id)
    if listing.connector is None:
        raise DeskError(listing.why_no_connector)
    downloads, summary = _load(run, [listing])
    return concluded(run, LOAD_DIVIDENDS, downloads, summary, strict=True)


@task_type(
    TaskId.UPDATE_DIVIDENDS,
    title=N_("Dividend update"),
    description=N_(
        "Reads the dividend calendar, and loads the dividends of the securities for which a new"
        " one is announced or to be expected."
    ),
    priority=Priority.VERY_LOW,
    schedule=Schedule("0 6 * * *", only_if=_has_a_source),
    duplicates=Duplicates.ONE_WAITING,
    needs_network=True,
)
def UPDATE_DIVIDENDS(run: Run) -> str:
    calendar = dividend_calendar.read(run)
    with run.read() as db:
        due = dividend_updates.due(db, {each.id for each, _paid in calendar.found})
    downloads, summary = _load(run, due)
    lines = [summary]
    with run.write() as db:
        if added := dividend_calendar.store(db, calendar):
            lines.append(
                counted("{n} more from the calendar.", "{n} more from the calendar.", added)
            )
    if calendar.trouble:
        run.mark_partial()
        lines.append(
            _("The dividend calendar was not read: {cause}").format(cause=calendar.trouble)
        )
    return concluded(run, UPDATE_DIVIDENDS, downloads, *lines, strict=True)


def _load(run: Run, securities: list[Listing]) -> tuple["Downloads", str]:
    from gtdesk.market.downloads import Downloads

    downloads = Downloads(run)
    counts: list[int] = []
    downloads.each(
        securities,
        lambda client, each: client.dividends(each, dividend_updates.FIRST_DAY),
        lambda db, each, listed: counts.append(dividend_updates.store_listed(db, each.id, listed)),
    )
    summary = _("{dividends} of {securities}.").format(
        dividends=counted("{n} dividend", "{n} dividends", sum(counts)),
        securities=counted("{n} security", "{n} securities", len(counts)),
    )
    return downloads, summary
