"""The tasks that load closes and exchange rates."""

from contextlib import closing
from datetime import timedelta

from sqlalchemy import Connection, exists, select

from gtdesk import clock
from gtdesk.i18n import N_, counted
from gtdesk.market import derived, feeds, gap_filling, history, price_questions
from gtdesk.market.codes import Feed
from gtdesk.market.connectors.ecb import ECB, EcbClient
from gtdesk.market.feeds import Listing, listing_of, listings
from gtdesk.market.history import HistoryRequest
from gtdesk.queue import Duplicates, Link, Priority, Run, Schedule, TaskId, task_type
from gtdesk.queue.entities import CURRENCY_PAIR, SECURITY
from gtdesk.store.schema.calendars import exchange
from gtdesk.store.schema.market import instrument, price
from gtdesk.tasks.calendars import CALENDAR_BY_INDEX, extend_calendars
from gtdesk.tasks.gtnet import load_from_peers
from gtdesk.tasks.loading import PriceLoad, concluded, try_again
from gtdesk.tasks.splits import LOAD_SPLITS, has_settled_splits, read_split_calendar


def _has_instruments(db: Connection) -> bool:
    return db.scalar(select(instrument.c.id).limit(1)) is not None


@task_type(
    TaskId.UPDATE_PRICES,
    title=N_("Price update"),
    description=N_(
        "Loads the closes that instruments lack, carries exchange rates over the days without one,"
        " looks for new splits, and updates the last prices."
    ),
    priority=Priority.VERY_HIGH,
    schedule=Schedule("54 5 * * *", only_if=_has_instruments),
    timeout=timedelta(hours=1),
    interruptible=True,
    outcome=Link(N_("Show connectors"), "data", "connectors"),
    duplicates=Duplicates.ONE_WAITING,
    needs_network=True,
)
def UPDATE_PRICES(run: Run) -> str:
    extend_calendars(run)
    from_peers = load_from_peers(run)
    load = PriceLoad(run)
    with run.read() as db:
        needs, undatable = history.due(db)
        pairs = [each for each in listings(db, Feed.HISTORY) if each.pair]
        derived_ids = derived.all_ids(db)
    for listing, error in undatable:
        load.downloads.skip(listing, error)

    load.download([need for need in needs if need.listing.has_tries_left])
    load.carry_rates(pairs)
    for security_id in derived_ids:
        load.derive(security_id)
    load.fill_bankrupt(but=[listing.id for listing, _error in undatable])
    with run.write() as db:
        gap_filling.quote_period_prices(db)
        _queue_loose_ends(run, db, load, needs)
    calendar_trouble = read_split_calendar(run)
    quoted = _update_last_prices(run, load)
    passed_over = _passed_over([need.listing for need in needs])
    if calendar_trouble or any(not need.listing.has_tries_left for need in needs):
        run.mark_partial()
    loaded = from_peers if from_peers and load.is_empty else [*from_peers, load.summary]
    lines = (*loaded, *quoted, *passed_over, *calendar_trouble)
    return concluded(run, UPDATE_PRICES, load.downloads, *lines)


@task_type(
    TaskId.LOAD_HISTORY,
    title=N_("Load price history"),
    description=N_(
        "Loads a security’s whole history and its last price anew. Your own closes stay, and so"
        " do the days that the connector lacks."
    ),
    entities=(SECURITY,),
    duplicates=Duplicates.ONE_WAITING,
    needs_network=True,
)
def LOAD_HISTORY(run: Run) -> str:
    load, listing = _load_whole(run)
    with run.write() as db:
        is_answered = listing.id not in load.downloads.unanswered_ids
        if is_answered and not has_settled_splits(db, listing.id, run.task.due_at):
            _ask_for_splits(run, db, [listing.id])
        if db.scalar(select(exists().where(exchange.c.calendar_index_id == listing.id))):
            later = timedelta(minutes=5)
            run.follow_up(
                db, CALENDAR_BY_INDEX, SECURITY, listing.id, delay=later, priority=Priority.LOW
            )
    return concluded(run, LOAD_HISTORY, load.downloads, *_outcome(load, listing))


@task_type(
    TaskId.LOAD_RATES,
    title=N_("Load exchange rate history"),
    description=N_("Loads a currency pair’s whole history and its last rate."),
    entities=(CURRENCY_PAIR,),
    priority=Priority.VERY_LOW,
    duplicates=Duplicates.ONE_WAITING,
    needs_network=True,
)
def LOAD_RATES(run: Run) -> str:
    load, listing = _load_whole(run)
    if listing.pair:
        load.carry_rates([listing])
    return concluded(run, LOAD_RATES, load.downloads, *_outcome(load, listing))


@task_type(
    TaskId.LOAD_ECB_RATES,
    title=N_("Load ECB rates"),
    description=N_("Adds the newest reference rates of the European Central Bank."),
    priority=Priority.VERY_LOW,
    schedule=Schedule("0 18 * * *", only_if=lambda db: feeds.is_in_use(db, Feed.HISTORY, [ECB.id])),
    duplicates=Duplicates.ONE_WAITING,
    needs_network=True,
)
def LOAD_ECB_RATES(run: Run) -> str:
    from gtdesk.market.downloads import TEMPORARY_ERRORS

    try:
        with closing(EcbClient(run, ECB)) as client:
            return counted("{n} new day.", "{n} new days.", client.load_rates())
    except TEMPORARY_ERRORS as error:
        return try_again(run, LOAD_ECB_RATES, str(error))


def _update_last_prices(run: Run, load: PriceLoad) -> list[str]:
    from gtdesk.market import last_prices

    with run.read() as db:
        due = last_prices.due(db)
    quoted = len(last_prices.download(load.downloads, due))
    return [counted("{n} last price.", "{n} last prices.", quoted)] if quoted else []


def _load_whole(run: Run) -> tuple[PriceLoad, Listing]:
    from gtdesk.market import last_prices

    extend_calendars(run)
    load = PriceLoad(run)
    with run.read() as db:
        listing = listing_of(db, Feed.HISTORY, run.task.entity_id)
        need = history.whole_history(db, listing)
        quoted = listing_of(db, Feed.QUOTE, listing.id)
    if listing.is_derived:
        load.derive(listing.id, derived.calculate)
        return load, listing
    load.download([need] if need else [], history.replace)
    if quoted.is_active(clock.today()) and not load.downloads.postponed:
        last_prices.download(load.downloads, [quoted])
    return load, listing


def _outcome(load: PriceLoad, listing: Listing) -> list[str]:
    return [load.summary] if listing.is_fed else [listing.why_no_connector]


def _ask_for_splits(run: Run, db: Connection, ids: list[int]) -> None:
    """Queue a load of splits: one that we do not know may explain a whole history, or what is
    held back.
    """
    held = price_questions.waiting_ids(db)
    for listing in listings(db, Feed.SPLITS, ids):
        has_closes = listing.id in held or history.newest_download(db, listing.id)
        if listing.connector and listing.has_tries_left and has_closes:
            run.follow_up(db, LOAD_SPLITS, SECURITY, listing.id)


def _queue_loose_ends(
    run: Run, db: Connection, load: PriceLoad, needs: list[HistoryRequest]
) -> None:
    whole = [need.listing.id for need in needs if need.is_whole]
    _ask_for_splits(run, db, [*whole, *price_questions.waiting_ids(db)])

    has_rates = exists().where(price.c.instrument_id == instrument.c.id)
    empty = set(db.scalars(select(instrument.c.id).where(~has_rates)))
    empty -= {listing.id for listing, _error in load.downloads.postponed}
    pairs = [
        each
        for each in listings(db, Feed.HISTORY, empty)
        if each.pair and each.connector and each.has_tries_left
    ]
    for minutes, pair in enumerate(pairs, 1):
        run.follow_up(db, LOAD_RATES, CURRENCY_PAIR, pair.id, delay=timedelta(minutes=minutes))


def _passed_over(wanting: list[Listing]) -> list[str]:
    lines = []
    if unfed := sum(each.connector is None for each in wanting):
        lines.append(
            counted(
                "{n} instrument has no connector that GT Desk can use.",
                "{n} instruments have no connector that GT Desk can use.",
                unfed,
            )
        )
    if worn_out := sum(bool(each.connector) and not each.has_tries_left for each in wanting):
        lines.append(
            counted(
                "{n} instrument is skipped for failing too often.",
                "{n} instruments are skipped for failing too often.",
                worn_out,
            )
        )
    return lines
