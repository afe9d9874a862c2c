"""The split chain: the calendar announces, 32 stores, 38 awaits the provider's adjusted closes."""

from contextlib import closing
from datetime import date, datetime, timedelta
from functools import partial
from itertools import product

from sqlalchemy import Connection, exists, select

from gtdesk import clock
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _, counted
from gtdesk.market import adjustment, announcements, held_splits, history
from gtdesk.market.codes import Feed
from gtdesk.market.connectors import all_connectors
from gtdesk.market.feeds import Listing, listing_of
from gtdesk.market.settings import FIRST_DAY, SPLIT_CALENDAR_READ_ON
from gtdesk.market.splits import Split, is_among, splits_of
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
    with run.read() as db:
        listing = listing_of(db, Feed.SPLITS, run.task.entity_id)
    if listing.connector is None:
        raise DeskError(listing.why_no_connector)
    load = PriceLoad(run)
    if not (lines := _load_splits(run, load, listing)):
        return concluded(run, LOAD_SPLITS, load.downloads, strict=True)
    with run.read() as db:
        is_awaited = _awaits_provider(db, listing.id)
    lines += _follow_provider(run, load, listing.id) if is_awaited else []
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


@task_type(
    TaskId.SPIN_OFF,
    title=N_("Reload after a spin-off"),
    description=N_(
        "Loads the splits and closes of a spin-off’s parent anew, without the provider’s split on"
        " the ex-date and without its adjustment for that."
    ),
    entities=(SECURITY,),
    creatable=False,
    duplicates=Duplicates.ONE_WAITING,
    needs_network=True,
)
def REFRESH_PARENT(run: Run) -> str:
    with run.read() as db:
        listing = listing_of(db, Feed.SPLITS, run.task.entity_id)
        need = history.whole_history(db, listing_of(db, Feed.HISTORY, listing.id))
    load = PriceLoad(run)
    lines = _load_splits(run, load, listing)
    load.download([need] if need else [])
    with run.write() as db:
        run.follow_up(db, REBUILD_POSITIONS, SECURITY, listing.id)
    lines += [load.summary]
    return concluded(run, REFRESH_PARENT, load.downloads, *lines, strict=True)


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
                if symbol == ours and not is_among(announced, splits_of(db, id_)):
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
        and not is_among(announced, splits_of(db, id_))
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


def _load_splits(run: Run, load: PriceLoad, listing: Listing) -> list[str]:
    """Returns the result in words, or nothing if no connector has answered."""
    announced = announcements.from_argument(run.task.argument)
    with run.read() as db:
        first = min(date.fromisoformat(FIRST_DAY.read(db)), listing.active_from or date.max)
    lines = []

    def store(db: Connection, _listing: Listing, listed: list[Split]) -> None:
        held = held_splits.of(db, listing.id)
        if held_splits.store_listed(db, listing.id, listed, first, announced):
            consequences.splits_changed(db, listing.id, parent_id=run.task.id)
        if held != held_splits.of(db, listing.id):
            consequences.held_splits_changed(db, listing.id, parent_id=run.task.id)
        stored = splits_of(db, listing.id)
        lines.append(counted("{n} split.", "{n} splits.", len(stored)))
        if listing.id in held_splits.waiting_ids(db):
            lines.append(_("A split is held back; see Problems."))
        if announced and not is_among(announced, [*stored, *listed]):
            lines.append(_("The split of {day} is not listed yet.").format(day=announced.day))
            if clock.today() - announced.day <= announcements.PATIENCE:
                argument = run.task.argument
                run.follow_up(db, LOAD_SPLITS, SECURITY, listing.id, argument=argument, delay=DAY)

    load.downloads.each([listing], lambda client, each: client.splits(each, first), store)
    return lines


def _follow_provider(run: Run, load: PriceLoad, security_id: int) -> list[str]:
    """Reload the history, and queue 38 if the provider has yet to adjust it."""
    with run.read() as db:
        listing = listing_of(db, Feed.HISTORY, security_id)
        splits, need = splits_of(db, security_id), history.whole_history(db, listing)
        # Task 35 loads it anyway, and first archives what the former connector has delivered.
        reload = same_scope(TaskId.LOAD_HISTORY, SECURITY.name, security_id, None)
        is_due = (task.c.state == State.WAITING, task.c.due_at <= clock.now())
        is_coming = db.scalar(select(exists().where(reload, *is_due)))
    if is_coming or not (splits and need and listing.connector):
        return []
    load.download([need])
    with run.write() as db:
        if load.downloads.postponed:
            return []
        if _awaits_provider(db, security_id):
            age = (clock.today() - splits[-1].day).days
            if pause := next((days for limit, days in PAUSES if age < limit), None):
                run.follow_up(db, AWAIT_ADJUSTMENT, SECURITY, security_id, delay=pause * DAY)
            return [_("GT Desk adjusts the closes itself, as the provider has not done so.")]
        if security_id in load.downloads.unanswered_ids:
            return []
        run.follow_up(db, REBUILD_POSITIONS, SECURITY, security_id)
        if listing_of(db, Feed.DIVIDENDS, security_id).connector:  # adjusted by now, too
            run.follow_up(db, LOAD_DIVIDENDS, SECURITY, security_id)
    return [_("Reloaded the adjusted history."), load.summary]
