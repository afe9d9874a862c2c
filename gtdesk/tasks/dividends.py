"""The tasks that load dividends."""

from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _, counted
from gtdesk.market import dividend_updates, feeds
from gtdesk.market.codes import Feed
from gtdesk.market.feeds import Listing, listing_of
from gtdesk.queue import Duplicates, Priority, Run, Schedule, TaskId, TaskType, task_type
from gtdesk.queue.entities import SECURITY
from gtdesk.tasks.loading import concluded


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
    return _load(run, LOAD_DIVIDENDS, [listing])


@task_type(
    TaskId.UPDATE_DIVIDENDS,
    title=N_("Dividend update"),
    description=N_("Loads the dividends of the securities for which a new one is to be expected."),
    priority=Priority.VERY_LOW,
    schedule=Schedule("0 6 * * *", only_if=lambda db: feeds.is_in_use(db, Feed.DIVIDENDS)),
    duplicates=Duplicates.ONE_WAITING,
    needs_network=True,
)
def UPDATE_DIVIDENDS(run: Run) -> str:
    with run.read() as db:
        due = dividend_updates.due(db)
    return _load(run, UPDATE_DIVIDENDS, due)


def _load(run: Run, type_: TaskType, securities: list[Listing]) -> str:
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
    return concluded(run, type_, downloads, summary, strict=True)
