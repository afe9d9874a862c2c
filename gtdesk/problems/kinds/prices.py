"""Closes that do not arrive, and the connectors and calendars behind them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta

from gtdesk import clock
from gtdesk.abilities import Ability
from gtdesk.calendars import candidates, coverage
from gtdesk.calendars.coverage import TOO_FEW_PRICES
from gtdesk.i18n import N_, _, counted, grouped
from gtdesk.market import completeness, price_questions
from gtdesk.market.codes import Feed
from gtdesk.market.completeness import Needed
from gtdesk.market.connectors.gt_names import connector_number
from gtdesk.market.feeds import Listing, last_failures, listings
from gtdesk.market.settings import SERVER_UPDATES_BY_EXCHANGE
from gtdesk.problems.declaration import (
    MOST_NAMED,
    Inspected,
    named,
    problem_kind,
    queueing,
    start_of,
)
from gtdesk.problems.problem import ClosesOf, Concerned, Destination, Problem, Severity
from gtdesk.problems.repairs import Repair
from gtdesk.queue import Priority, TaskId
from gtdesk.queue.entities import CURRENCY_PAIR, EXCHANGE, SECURITY
from gtdesk.queue.rows import NewTask
from gtdesk.settings import IS_IMPORTED_COPY
from gtdesk.store.masking import masked
from gtdesk.tasks.connectors import CONNECTOR

PRICES = N_("prices")
NOTICE = timedelta(days=30)
ONE_DAY = timedelta(days=1)


@problem_kind(title=N_("Prices are out of date"), subject=PRICES, is_costly=True)
def PRICES_STALE(inspected: Inspected) -> Iterator[Problem]:
    with inspected.read_data(Ability.PRICES) as db:
        needed = _without_questions(inspected, completeness.needed_instruments(db))
        stale = completeness.stale_among(db, needed, clock.today())
        newest = max((each.last_close for each in needed if each.last_close), default=None)
        if newest and len(stale) > 1 and all(each in stale for each in needed):
            yield _all_stale(inspected, stale, newest)
            stale = completeness.stale_among(db, needed, newest + ONE_DAY)
    # Those without tries are a problem of their connector.
    for group in _by_cause([each for each in stale if not _is_worn_out(each.listing)]):
        last = max((each.last_close for each in group if each.last_close), default=None)
        sentence = _("No close since {day}: {names}.") if last else _("No close at all: {names}.")
        yield Problem(
            key=_key(group),
            severity=Severity.WARNING,
            summary=sentence.format(day=last, names=named(each.listing.name for each in group)),
            since=start_of(min(each.lacks_closes_from for each in group)),
            objects=_objects([each.listing for each in group]),
            advice=_advice(inspected, group[0].listing),
            repair=_update(inspected, group),
            details=_latest_failures(inspected, [each.listing for each in group]),
            chart=ClosesOf(group[0].listing.id) if group[0].last_close else None,
            destination=_destination(inspected, group),
        )


@problem_kind(title=N_("A connector fails"), subject=N_("connectors"), is_costly=True)
def CONNECTOR_FAILING(inspected: Inspected) -> Iterator[Problem]:
    with inspected.read_data(Ability.CONNECTORS) as db:
        feeds = [*listings(db, Feed.HISTORY), *listings(db, Feed.QUOTE)]
        needed = {each.listing.id: each for each in completeness.needed_instruments(db)}
    by_connector = defaultdict(list)
    for listing in filter(_is_worn_out, feeds):
        by_connector[listing.connector_id or ""].append(listing)
    for connector_id, worn in by_connector.items():
        held = [needed[each.id] for each in worn if each.feed is Feed.HISTORY and each.id in needed]
        count = len({each.id for each in worn})
        sentence = counted(
            "{n} instrument is no longer asked for.",
            "{n} instruments are no longer asked for.",
            count,
        )
        reset = NewTask(
            inspected.catalogue[TaskId.RESET_COUNTERS],
            CONNECTOR.name,
            connector_number(connector_id),
            priority=Priority.VERY_HIGH,  # before the update, which has this priority too
        )
        if worn[0].generic:  # which the task cannot name
            reset = NewTask(reset.type, priority=Priority.VERY_HIGH)
        yield Problem(
            key=connector_id,
            severity=Severity.CRITICAL if held else Severity.WARNING,
            summary=_("{connector} has failed too often for {names}.").format(
                connector=worn[0].connector_name, names=named(each.name for each in worn)
            ),
            since=start_of(min(each.lacks_closes_from for each in held)) if held else None,
            objects=_objects(worn),
            advice=_(
                "If the provider was down, new tries will do. If it fails again, check its key and"
                " the symbols, or choose another connector."
            ),
            repair=queueing(
                _("Reset the counters and load"),
                [reset, NewTask(inspected.catalogue[TaskId.UPDATE_PRICES])],
            ),
            details=(sentence, *_latest_failures(inspected, worn)),
            chart=ClosesOf(held[0].listing.id) if held else None,
            destination=_connectors(inspected),
        )


@problem_kind(title=N_("Closes are missing"), subject=PRICES, is_costly=True)
def PRICE_GAPS(inspected: Inspected) -> Iterator[Problem]:
    with inspected.read_data(Ability.PRICES) as db:
        gaps = completeness.gaps_of_last_year(db)
    for group in _by_cause(_without_questions(inspected, gaps)):
        days = sorted({day for each in group for day in gaps[each]})
        sentence = counted(
            "{n} day of the last year gets no total, for lack of a close:",
            "{n} days of the last year get no total, for lack of a close:",
            len(days),
        )
        theirs = [each.listing for each in group]
        yield Problem(
            key=_key(group),
            severity=Severity.WARNING,
            summary=f"{sentence} {named(each.name for each in theirs)}.",
            since=start_of(days[0]),
            objects=_objects(theirs),
            advice=_advice(inspected, theirs[0])
            + " "
            + _("If the stock exchange was closed on such a day, mark that in its calendar."),
            repair=_reload(inspected, theirs),
            details=(named(map(str, days)),),
            chart=ClosesOf(theirs[0].id),
            destination=_destination(inspected, group),
        )


@problem_kind(title=N_("A trading calendar ends"), subject=N_("calendars"), is_costly=True)
def CALENDAR_ENDS(inspected: Inspected) -> Iterator[Problem]:
    is_ours, today = inspected.can(Ability.KEEP_DATA), clock.today()
    with inspected.read_data(Ability.PRICES) as db:
        span, needed = candidates.span(db), completeness.needed_instruments(db)
        calendars = coverage.of_exchanges(db, {each.listing.exchange_id for each in needed})
    newest_close = max((each.last_close for each in needed if each.last_close), default=today)
    if _is_copy(inspected) and newest_close < today - NOTICE:
        return  # `PRICES_STALE` says that it is old, and an update extends its calendars
    if span is not None and span[1] <= today + NOTICE:
        update = NewTask(inspected.catalogue[TaskId.UPDATE_PRICES])
        yield Problem(
            severity=Severity.CRITICAL if span[1] < today else Severity.WARNING,
            summary=_("The trading days end on {day}.").format(day=span[1]),
            since=start_of(span[1] - NOTICE),
            advice=_("Later days get no prices and no totals.")
            + ("" if is_ours else " " + _("Extend the global trading calendar in GT.")),
            repair=queueing(_("Extend them"), [update]) if is_ours else None,
        )
        return
    for type_id, by_rules, wanted_until in (
        (TaskId.CALENDAR_BY_RULES, True, today + NOTICE),
        (TaskId.CALENDAR_BY_INDEX, False, newest_close - NOTICE),  # an index knows only the past
    ):
        theirs = [each for each in calendars if each.by_rules == by_rules]
        if ending := [each for each in theirs if each.known_until <= wanted_until]:
            end = max(each.known_until for each in ending)
            sentence = (
                _("The trading calendar of {names} has not been built.")
                if end == date.min
                else _("The trading calendar of {names} ends on {day}.")
            )
            advice = _("Later holidays look like trading days on which closes are missing.")
            rebuild = queueing(_("Rebuild the calendars"), [NewTask(inspected.catalogue[type_id])])
            if short := [each.name for each in ending if each.has_short_index]:
                advice += " " + _(
                    "The index of {names} needs more than {limit} closes. Load its older ones, or"
                    " choose another index or a rule set."
                ).format(names=named(short), limit=grouped(TOO_FEW_PRICES))
            yield Problem(
                key=type_id.name,
                severity=Severity.WARNING,
                summary=sentence.format(names=named(each.name for each in ending), day=end),
                objects=tuple(Concerned(EXCHANGE.name, each.id, each.name) for each in ending),
                advice=advice,
                repair=rebuild if len(short) < len(ending) else None,
            )


def _all_stale(inspected: Inspected, stale: Sequence[Needed], newest: date) -> Problem:
    """It is one cause, so the instruments are then judged against that day."""
    is_copy = _is_copy(inspected)
    if is_copy:
        summary = _("The prices of this copy end on {day}.")
        advice = _("Update them, or import a newer copy. The other checks go by that day.")
    else:
        summary = _("No close has arrived since {day}, for any held instrument.")
        advice = _("Look at the last price update in the monitor: it fails, or does not run.")
    is_broken = not is_copy and any(each.listing.connector_id for each in stale)
    return Problem(
        key="all",
        severity=Severity.CRITICAL if is_broken else Severity.WARNING,
        summary=summary.format(day=newest),
        since=start_of(newest + ONE_DAY),
        advice=advice,
        repair=_update(inspected, stale),
        destination=_connectors(inspected),
    )


def _without_questions(inspected: Inspected, needed: Iterable[Needed]) -> list[Needed]:
    """Closes that are held back are a problem of their own."""
    with inspected.read() as db:
        asked = price_questions.waiting_ids(db)
    return [each for each in needed if each.listing.id not in asked]


def _latest_failures(inspected: Inspected, theirs: Iterable[Listing]) -> tuple[str, ...]:
    with inspected.read() as db:
        failures = last_failures(db)
    rows = filter(None, (failures.get((each.id, each.feed)) for each in theirs))
    return tuple(dict.fromkeys(masked(row["cause"]) for row in rows if row["cause"]))[:MOST_NAMED]


def _is_copy(inspected: Inspected) -> bool:
    with inspected.read() as db:
        return IS_IMPORTED_COPY.read(db)


def _is_worn_out(listing: Listing) -> bool:
    is_asked_for = bool(listing.connector_id) and listing.is_active(clock.today())
    return is_asked_for and not listing.has_tries_left


def _by_cause(instruments: Sequence[Needed]) -> list[list[Needed]]:
    """A few instruments of a connector each have their own cause. Many have one in common."""
    by_connector = defaultdict(list)
    for each in instruments:
        by_connector[each.listing.connector_id or ""].append(each)
    return [
        group
        for theirs in by_connector.values()
        for group in ([theirs] if len(theirs) > MOST_NAMED else [[each] for each in theirs])
    ]


def _key(group: Sequence[Needed]) -> str:
    listing = group[0].listing
    return str(listing.id) if len(group) == 1 else f"connector {listing.connector_id or ''}"


def _is_fed(inspected: Inspected, listing: Listing) -> bool:
    if inspected.can(Ability.KEEP_DATA):
        return listing.is_fed
    return listing.is_derived or bool(listing.connector_id)


def _advice(inspected: Inspected, listing: Listing) -> str:
    connector = listing.connector_name
    if listing.is_derived:
        advice = _("Its closes are derived. Check its formula, and the instruments in it.")
    elif _is_fed(inspected, listing):
        advice = _("If {connector} still lacks them after a new load, check the symbol.")
    elif listing.connector_id:
        advice = _("GT Desk lacks the connector {connector}. Choose another, or enter the closes.")
    else:
        advice = _("There is no connector to load them. Choose one, or enter the closes.")
    return advice.format(connector=connector)


def _update(inspected: Inspected, stale: Sequence[Needed]) -> Repair | None:
    fed = [e for e in stale if _is_fed(inspected, e.listing) and e.listing.has_tries_left]
    if not fed or _update_passes_over(inspected, fed):
        return _reload(inspected, [each.listing for each in fed])
    return queueing(_("Load again"), [NewTask(inspected.catalogue[TaskId.UPDATE_PRICES])])


def _update_passes_over(inspected: Inspected, stale: Sequence[Needed]) -> bool:
    """GT's price update loads no security without a close, and none if it goes by exchange."""
    if inspected.can(Ability.KEEP_DATA):
        return False
    with inspected.read_data(Ability.PRICES) as db:
        by_exchange = SERVER_UPDATES_BY_EXCHANGE.read(db)
    return all(not e.listing.pair and (by_exchange or not e.last_close) for e in stale)


def _reload(inspected: Inspected, theirs: Sequence[Listing]) -> Repair | None:
    fed = [each for each in theirs if _is_fed(inspected, each)]
    loads = dict.fromkeys(_load_of(inspected, each) for each in fed)
    return queueing(_("Load again"), loads)


def _load_of(inspected: Inspected, listing: Listing) -> NewTask:
    if not listing.pair:
        return NewTask(inspected.catalogue[TaskId.LOAD_HISTORY], SECURITY.name, listing.id)
    if inspected.can(Ability.KEEP_DATA):
        return NewTask(inspected.catalogue[TaskId.LOAD_RATES], CURRENCY_PAIR.name, listing.id)
    # GT's task for one pair fails at the first rate that is stored. Its price update fills gaps.
    return NewTask(inspected.catalogue[TaskId.UPDATE_PRICES])


def _objects(theirs: Sequence[Listing]) -> tuple[Concerned, ...]:
    entities = ((CURRENCY_PAIR if each.pair else SECURITY, each) for each in theirs)
    return tuple(dict.fromkeys(Concerned(kind.name, each.id, each.name) for kind, each in entities))


def _connectors(inspected: Inspected) -> Destination:
    if inspected.can(Ability.KEEP_DATA):
        return Destination("data", "connectors")
    return Destination("insights", "prices")


def _destination(inspected: Inspected, group: Sequence[Needed]) -> Destination:
    if not inspected.can(Ability.KEEP_DATA):
        return _connectors(inspected)
    listing = group[0].listing
    single = ("pairs" if listing.pair else "securities", listing.id)
    text = "" if listing.is_fed else _("Set up the prices")
    return Destination("data", single if len(group) == 1 else "connectors", text)
