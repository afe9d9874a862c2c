"""The tasks that watch the connectors, and the one that gives them new tries."""

from gtdesk.i18n import N_, _, counted
from gtdesk.market import feeds, health
from gtdesk.market.codes import Feed
from gtdesk.market.connectors import all_connectors, connector_name
from gtdesk.market.connectors.gt_names import GT_CONNECTORS, connector_number
from gtdesk.market.health import FailureRate
from gtdesk.queue import Duplicates, Run, Schedule, TaskId, task_type
from gtdesk.queue.entities import Entity, fixed_listing
from gtdesk.tasks.loading import concluded

_NAMES = GT_CONNECTORS | {each.id: each.title for each in all_connectors().values()}
CONNECTOR = Entity(
    "IFeedConnector",
    N_("Connector"),
    fixed_listing({connector_number(id_): name for id_, name in _NAMES.items()}),
)


@task_type(
    TaskId.WATCH_HISTORIES,
    title=N_("Watch history connectors"),
    description=N_(
        "Tells the main administrator of connectors that deliver no closes for most of their"
        " instruments."
    ),
    schedule=Schedule("0 11 * * *", only_if=lambda db: feeds.is_in_use(db, Feed.HISTORY)),
    duplicates=Duplicates.ONE_WAITING,
)
def WATCH_HISTORIES(run: Run) -> str:
    with run.read() as db:
        failing = health.failing_histories(db)
    return _reported(run, Feed.HISTORY, failing)


@task_type(
    TaskId.WATCH_QUOTES,
    title=N_("Watch last-price connectors"),
    description=N_(
        "Tells the main administrator of connectors that deliver no last price for most of their"
        " instruments, even when asked again."
    ),
    schedule=Schedule("1 11 * * *", only_if=lambda db: feeds.is_in_use(db, Feed.QUOTE)),
    duplicates=Duplicates.ONE_WAITING,
    needs_network=True,
)
def WATCH_QUOTES(run: Run) -> str:
    from gtdesk.market import last_prices
    from gtdesk.market.downloads import Downloads

    with run.read() as db:
        suspects = [each for rate in health.failing_quotes(db) for each in rate.watched]
    downloads = Downloads(run)
    last_prices.download(downloads, suspects)
    unreached = {listing.connector_id for listing, _error in downloads.postponed}
    with run.read() as db:
        failing = [each for each in health.failing_quotes(db) if each.connector_id not in unreached]
    return concluded(run, WATCH_QUOTES, downloads, _reported(run, Feed.QUOTE, failing))


@task_type(
    TaskId.RESET_COUNTERS,
    title=N_("Reset connector counters"),
    description=N_(
        "Gives the active instruments of one connector, or of all, new tries for their history"
        " and last price."
    ),
    entities=(None, CONNECTOR),
    object_ids=frozenset(map(connector_number, all_connectors())),
)
def RESET_COUNTERS(run: Run) -> str:
    with run.write() as db:
        worn = [
            each
            for feed in (Feed.HISTORY, Feed.QUOTE)
            for each in feeds.listings(db, feed)
            if each.failures
            and each.is_active(run.task.due_at.date())
            and run.task.entity_id in (None, connector_number(each.connector_id or ""))
        ]
        for listing in worn:
            feeds.reset(db, listing)
    return counted("{n} counter reset.", "{n} counters reset.", len(worn))


def _reported(run: Run, feed: Feed, failing: list[FailureRate]) -> str:
    if not failing:
        return _("No connector is failing.")
    with run.write() as db:
        health.report(db, feed, failing)
    names = ", ".join(connector_name(rate.connector_id) for rate in failing)
    return _("Reported as failing: {connectors}.").format(connectors=names)
