"""Exchanges, their calendars and rule sets. Each edit queues what must follow from it."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from zoneinfo import available_timezones

from sqlalchemy import Connection

from gtdesk import clock
from gtdesk.calendars import candidates, closures, deriving, exchanges, rule_sets
from gtdesk.calendars.exchanges import Exchange
from gtdesk.calendars.rule_format import Malformed, RuleMistake
from gtdesk.calendars.rule_sets import RuleSet, StoredRuleSets
from gtdesk.calendars.year import Year, year_of
from gtdesk.desk import gateway
from gtdesk.desk.desk import Desk
from gtdesk.desk.gateway import Seen
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.market.securities import counts_by_exchange
from gtdesk.queue import Cause, Entity, Priority, TaskType, rows
from gtdesk.queue.entities import EXCHANGE, RULE_SET, SECURITY
from gtdesk.tasks.calendars import CALENDAR_BY_INDEX, CALENDAR_BY_RULES, outdate_totals
from gtdesk.tasks.ledger import DAILY_TOTALS


@dataclass(frozen=True)
class ExchangeRow:
    exchange: Exchange
    source: str  # of its calendar, in words
    securities: int
    warning: str | None


@dataclass(frozen=True)
class ExchangeChoices:
    """What an exchange's form offers; rule sets and securities are names by id."""

    rule_sets: dict[int, str]
    securities: dict[int, str]
    time_zones: list[str]


@dataclass(frozen=True)
class RuleSetRow:
    id: int
    rule_set: RuleSet
    parent: str | None
    exchanges: int
    warning: str | None


@dataclass(frozen=True)
class Preview:
    """A draft's closed days in one year, its mistakes, or a `remark` on why there are no days."""

    closures: tuple[tuple[date, str], ...] = ()
    problems: tuple[RuleMistake, ...] = ()
    remark: str | None = None


def list_exchanges(desk: Desk) -> list[ExchangeRow]:
    with desk.store.read() as db:
        library, found = StoredRuleSets(db), exchanges.find(db)
        indices = SECURITY.names(db, {each.calendar_index_id or 0 for each in found})
        listed = counts_by_exchange(db)

    def row(each: Exchange) -> ExchangeRow:
        source, warning = "", None
        if each.rule_set_id is not None:
            source = _("Rules: {name}").format(name=library.sets[each.rule_set_id].name)
            warning = _warning(library, each.rule_set_id)
        elif each.calendar_index_id in indices:
            source = _("Index: {name}").format(name=indices[each.calendar_index_id])
        elif each.calendar_index_id is not None:
            warning = _("Its index no longer exists.")
        return ExchangeRow(each, source, listed.get(each.id, 0), warning)

    return list(map(row, found))


def exchange_choices(desk: Desk) -> ExchangeChoices:
    with desk.store.read() as db:
        return ExchangeChoices(
            RULE_SET.names(db), SECURITY.names(db), sorted(available_timezones())
        )


def save_exchange(desk: Desk, draft: Exchange, *, seen: Seen[Exchange] | None = None) -> int:
    """A new source queues a rebuild. Without one, the derived days are dropped at once."""
    label = N_("New stock exchange") if not draft.id else N_("Edit stock exchange")
    with gateway.change(desk, label) as db:
        if seen and draft.id:
            seen.check(exchanges.get(db, draft.id), apart_from=["calendar_known_until"])
        saved, is_reassigned = exchanges.save(db, draft)
        if is_reassigned:
            note = _("Calendar source of {exchange} changed").format(exchange=saved.name)
            follow_source(db, saved.id, note)
        return saved.id


def delete_exchanges(desk: Desk, exchange_ids: Collection[int]) -> None:
    """Delete all of them, or none if one is refused."""
    with gateway.change(desk, N_("Delete stock exchange")) as db:
        for exchange_id in exchange_ids:
            exchanges.remove(db, exchange_id)


def latest_year(desk: Desk) -> int:
    """This year, or the last one with trading days in a store that has not caught up yet."""
    with desk.store.read() as db:
        span = candidates.span(db)
    return min(clock.today(), span[1] if span else date.max).year


def year(desk: Desk, exchange_id: int, number: int) -> Year | None:
    """The exchange's calendar for one year, or None if the exchange no longer exists."""
    with desk.store.read() as db:
        is_there = EXCHANGE.names(db, [exchange_id])
        return year_of(db, exchange_id, number) if is_there else None


def mark_day(desk: Desk, exchange_id: int, day: date) -> None:
    with gateway.change(desk, N_("Mark day as closed")) as db:
        name = exchanges.get(db, exchange_id).name
        if closures.mark(db, exchange_id, day):
            note = _("{day} marked as closed at {exchange}").format(day=day, exchange=name)
            follow_days(db, [day], note)


def unmark_day(desk: Desk, exchange_id: int, day: date) -> None:
    """The exchange's rule set or index then decides about the day again."""
    with gateway.change(desk, N_("Remove mark from day")) as db:
        marked = exchanges.get(db, exchange_id)
        if closures.unmark(db, exchange_id, day):
            note = _("Mark on {day} removed at {exchange}").format(day=day, exchange=marked.name)
            _queue_rebuild(db, marked, note)
            follow_days(db, [day], note)


def list_rule_sets(desk: Desk) -> list[RuleSetRow]:
    with desk.store.read() as db:
        library = StoredRuleSets(db)
        users = Counter(each.rule_set_id for each in exchanges.find(db))
    names: dict[int | None, str] = {id_: each.name for id_, each in library.sets.items()}
    return [
        RuleSetRow(id_, each, names.get(each.parent_id), users[id_], _warning(library, id_))
        for id_, each in library.sets.items()
    ]


def possible_parents(desk: Desk, rule_set_id: int | None) -> dict[int, str]:
    """The names by id of the sets that this one can extend without a cycle."""
    with desk.store.read() as db:
        library = StoredRuleSets(db)
    family = set() if rule_set_id is None else library.family(rule_set_id)
    return {id_: each.name for id_, each in library.sets.items() if id_ not in family}


def preview(desk: Desk, draft: RuleSet, number: int) -> Preview:
    with desk.store.read() as db:
        library = StoredRuleSets(db)
    try:
        rules = library.rules_of_draft(draft)
    except Malformed as error:
        return Preview(problems=error.problems)
    except DeskError as error:
        return Preview(remark=str(error))
    if not rules.first_year <= number <= rules.last_year:
        return Preview(remark=_("The rule set does not cover this year."))
    closed = rules.closures(date(number, 1, 1), date(number, 12, 31))
    return Preview(tuple(each for each in closed.items() if candidates.is_candidate(each[0])))


def save_rule_set(desk: Desk, draft: RuleSet, *, seen: Seen[RuleSet | None] | None = None) -> int:
    """Other rules or another parent queue a rebuild of the exchanges that depend on the set."""
    label = N_("New rule set") if draft.id is None else N_("Edit rule set")
    with gateway.change(desk, label) as db:
        if seen and draft.id:
            seen.check(StoredRuleSets(db).sets.get(draft.id))
        rule_set_id, has_changed = rule_sets.save(db, draft)
        if has_changed:
            note = _("Rule set {name} changed").format(name=draft.name)
            follow_rules(db, rule_set_id, note)
        return rule_set_id


def delete_rule_sets(desk: Desk, rule_set_ids: Collection[int]) -> None:
    with gateway.change(desk, N_("Delete rule set")) as db:
        rule_sets.remove(db, rule_set_ids)


def follow_source(db: Connection, exchange_id: int, note: str) -> None:
    """Queue what must follow once an exchange's rule set or index is changed or removed."""
    changed = exchanges.get(db, exchange_id)
    if changed.source == (None, None):
        follow_days(db, closures.clear_derived(db, exchange_id), note)
    _queue_rebuild(db, changed, note)


def follow_rules(db: Connection, rule_set_id: int, note: str) -> None:
    _queue(db, CALENDAR_BY_RULES, note, RULE_SET, rule_set_id)


def follow_days(db: Connection, changed: Collection[date], note: str) -> None:
    if outdate_totals(db, changed):
        _queue(db, DAILY_TOTALS, note)


def _warning(library: StoredRuleSets, rule_set_id: int) -> str | None:
    try:
        return deriving.expiry(library.rules(rule_set_id))
    except DeskError as error:
        return str(error)


def _queue_rebuild(db: Connection, of: Exchange, note: str) -> None:
    if of.rule_set_id is not None:
        _queue(db, CALENDAR_BY_RULES, note, EXCHANGE, of.id)
    elif of.calendar_index_id is not None:
        _queue(db, CALENDAR_BY_INDEX, note, EXCHANGE, of.id)


def _queue(
    db: Connection, type_: TaskType, note: str, entity: Entity | None = None, id_: int | None = None
) -> None:
    rows.enqueue(db, type_, entity, id_, cause=Cause.CHANGE, note=note, priority=Priority.LOW)
