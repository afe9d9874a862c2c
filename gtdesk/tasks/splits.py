"""The split chain: the calendar announces, 32 stores, 38 awaits the provider's adjusted closes."""

import math
from contextlib import closing
from datetime import date, datetime, timedelta
from functools import partial
from itertools import product

from sqlalchemy import Connection, exists, select

from gtdesk import clock
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _, counted
from gtdesk.market import adjustment, announcements, history
from gtdesk.market.codes import Feed
from gtdesk.market.connectors import all_connectors
from gtdesk.market.feeds import Listing, listing_of
from gtdesk.market.history import HistoryRequest
from gtdesk.market.prices import Close, closes_between
from gtdesk.market.settings import FIRST_DAY, SPLIT_CALENDAR_READ_ON
from gtdesk.market.splits import Split, splits_of
from gtdesk.queue import Duplicates, Priority, Run, State, TaskId, task_type
from gtdesk.queue.codes import UNFINISHED
from gtdesk.queue.entities import SECURITY
from gtdesk.queue.rows import same_scope
from gtdesk.stoppable import stoppable
from gtdesk.store.schema.tasks import task
from gtdesk.tasks import consequences
from gtdesk.tasks.dividends import LOAD_DIVIDENDS
from gtdesk.tasks.loading import PriceLoad, concluded
from gtdesk.tasks.rebuilds import REBUILD_POSITIONS

DAY = timedelta(days=1)
COMPARED = (timedelta(days=37), timedelta(days=30))  # before the split
# While a split is younger than so many days, the provider is asked again after so many.
PAUSES = ((5, 1), (10, 2), (30, 3))


@task_type(
    TaskId.LOAD_SPLITS,
    title=N_("Load splits"),
    description=N_(
        "Loads a security’s splits. If they have changed, its closes and holdings follow."
    ),
    entities=(SECURITY,),
    duplicates=Duplicates.ONE_WAITING,
    needs_network=True,
)
def LOAD_SPLITS(run: Run) -> str:
    announced = announcements.from_argument(run.task.argument)
    with run.read() as db:
        listing = listing_of(db, Feed.SPLITS, run.task.entity_id)
        first = min(date.fromisoformat(FIRST_DAY.read(db)), listing.active_from or date.max)
    if listing.connector is None:
        raise DeskError(listing.why_no_connector)
    lines = []

    def store(db: Connection, _listing: Listing, listed: list[Split]) -> None:
        if announcements.store_listed(db, listing.id, listed, first, announced):
            consequences.splits_changed(db, listing.id, parent_id=run.task.id)
        stored = splits_of(db, listing.id)
        lines.append(counted("{n} split.", "{n} splits.", len(stored)))
        if announced and not announcements.is_among(announced, stored):
            lines.append(_("The split of {day} is not listed yet.").format(day=announced.day))
            if clock.today() - announced.day <= announcements.PATIENCE:
                argument = run.task.argument
                run.follow_up(db, LOAD_SPLITS, SECURITY, listing.id, argument=argument, delay=DAY)

    load = PriceLoad(run)
    load.downloads.each([listing], lambda client, each: client.splits(each, first), store)
    if not lines:
        return concluded(run, LOAD_SPLITS, load.downloads, strict=True)
    lines += _follow_provider(run, load, listing.id)
    return concluded(run, LOAD_SPLITS, load.downloads, *lines)


@task_type(
    TaskId.AWAIT_ADJUSTMENT,
    title=N_("Reload prices after a split"),
    description=N_(
        "Reloads a security’s history once the provider has adjusted it for the newest split."
    ),
    entities=(SECURITY,),
    priority=Priority.LOW,
    duplicates=Duplicates.ONE_WAITING,
    needs_network=True,
)
def AWAIT_ADJUSTMENT(run: Run) -> str:
    with run.read() as db:
        listing = listing_of(db, Feed.HISTORY, run.task.entity_id)
    load = PriceLoad(run)
    lines = _follow_provider(run, load, listing.id) or [_("No closes were reloaded.")]
    return concluded(run, AWAIT_ADJUSTMENT, load.downloads, *lines)


def read_split_calendar(run: Run) -> list[str]:
    """Queue 32 for each announced split that is not stored. Returns any trouble in words."""
    with run.read() as db:
        with_calendar = (each for each in all_connectors().values() if each.has_split_calendar)
        watched = {each: announcements.watched_symbols(db, each) for each in with_calendar}
        first, today = announcements.first_unread_day(db), clock.today()
    for connector in filter(watched.get, watched):
        try:
            with closing(connector.client(run, connector)) as client:
                # Far in the east, tomorrow's trading begins before tomorrow's run.
                read = partial(client.split_calendar, first, today + DAY)
                calendar = stoppable(read, run.check_stop)
        except DeskError as error:
            return [_("The split calendar was not read: {cause}").format(cause=error)]
        with run.write() as db:
            for (symbol, announced), (id_, ours) in product(calendar, watched[connector].items()):
                if symbol == ours and not announcements.is_among(announced, splits_of(db, id_)):
                    argument = announcements.as_argument(announced)
                    run.follow_up(db, LOAD_SPLITS, SECURITY, id_, argument=argument)
    if any(watched.values()):
        with run.write() as db:
            SPLIT_CALENDAR_READ_ON.write(db, today.isoformat())
    return []


def unconfirmed_splits(db: Connection) -> dict[int, date]:
    """By security, the day of a split that is announced, and that task 32 has yet to store."""
    loads = select(task.c.entity_id, task.c.argument).filter_by(type_id=LOAD_SPLITS.id)
    return {
        id_: announced.day
        for id_, argument in db.execute(loads.where(task.c.state.in_(UNFINISHED))).all()
        if id_
        and (announced := announcements.from_argument(argument))
        and not announcements.is_among(announced, splits_of(db, id_))
    }


def has_settled_splits(db: Connection, security_id: int, since: datetime) -> bool:
    """Whether task 32 has run since then, within a day, and no adjustment is to be awaited."""
    has_run = exists().where(
        same_scope(LOAD_SPLITS.id, SECURITY.name, security_id, None),
        task.c.state == State.EXECUTED,
        task.c.started_at >= max(since, clock.now() - DAY),
    )
    return bool(db.scalar(select(has_run))) and not _awaits_provider(db, security_id)


def _awaits_provider(db: Connection, security_id: int) -> bool:
    return any(adjustment.reflected(db, security_id).values())


def _follow_provider(run: Run, load: PriceLoad, security_id: int) -> list[str]:
    """Reload the history if the provider has adjusted it since; if it has yet to, queue 38."""
    with run.read() as db:
        listing = listing_of(db, Feed.HISTORY, security_id)
        splits = splits_of(db, security_id)
        need = history.whole_history(db, listing)
        # Task 35 loads it anyway, and first archives what the former connector has delivered.
        reload = same_scope(TaskId.LOAD_HISTORY, SECURITY.name, security_id, None)
        is_due = (task.c.state == State.WAITING, task.c.due_at <= clock.now())
        is_coming = db.scalar(select(exists().where(reload, *is_due)))
    if is_coming or not (splits and need and listing.connector):
        return []
    newest = splits[-1].day
    sample = HistoryRequest(listing, newest - COMPARED[0], newest - COMPARED[1], is_whole=False)
    if sample.last < need.first:
        sample = sample._replace(last=newest - DAY)
    theirs: list[Close] = []
    if sample.last >= need.first:
        load.downloads.each(
            [listing],
            lambda client, each: client.closes(each, sample.first, sample.last),
            lambda db, each, closes: theirs.extend(closes),
        )
    with run.read() as db:
        lacked = adjustment.judge(db, security_id, {each.day: each.close for each in theirs}).lacked
        is_awaited = _awaits_provider(db, security_id)
        differs = _all_differ(theirs, closes_between(db, security_id, sample.first, sample.last))

    if theirs and not lacked and (is_awaited or differs):
        load.download([need])
        if security_id not in load.downloads.unanswered_ids:
            with run.write() as db:
                run.follow_up(db, REBUILD_POSITIONS, SECURITY, security_id)
                if listing_of(db, Feed.DIVIDENDS, security_id).connector:  # adjusted by now, too
                    run.follow_up(db, LOAD_DIVIDENDS, SECURITY, security_id)
            return [_("Reloaded the adjusted history."), load.summary]
    if not (is_awaited or lacked) or load.downloads.postponed:
        return []
    age = (clock.today() - newest).days
    if pause := next((days for limit, days in PAUSES if age < limit), None):
        with run.write() as db:
            run.follow_up(db, AWAIT_ADJUSTMENT, SECURITY, security_id, delay=pause * DAY)
    return [_("GT Desk adjusts the closes itself, as the provider has not done so.")]


def _all_differ(theirs: list[Close], ours: list[Close]) -> bool:
    stored = {each.day: each.close for each in ours}
    common = [(each.close, stored[each.day]) for each in theirs if each.day in stored]
    return bool(common) and not any(math.isclose(*pair, rel_tol=1e-4) for pair in common)
