"""The general fields, which user 0 keeps for everyone: Yahoo's links and next earnings date."""

from collections.abc import Iterable
from datetime import datetime, time, timedelta
from urllib.parse import quote

from sqlalchemy import Connection, delete

from gtdesk import clock
from gtdesk.errors import DeskError
from gtdesk.fields import cells, definitions, scope, values
from gtdesk.fields.cells import Cell, FillRecord
from gtdesk.fields.codes import DataType, FillState, GeneralKind
from gtdesk.fields.definitions import Definition, UserField
from gtdesk.fields.scope import SecurityFacts
from gtdesk.fields.settings import RECREATE_GENERAL
from gtdesk.fields.value_types import ValueType
from gtdesk.i18n import _, counted
from gtdesk.market.codes import Category, InstrumentKind
from gtdesk.market.connectors import yahoo
from gtdesk.market.connectors.client import UnknownSymbol
from gtdesk.market.symbols import suggested_symbols
from gtdesk.queue import Run
from gtdesk.store import StoreUnavailable
from gtdesk.store.schema.fields import field, fill
from gtdesk.users.administrators import SYSTEM_USER_ID

YAHOO = "https://finance.yahoo.com"
PATIENCE_WITHOUT_DATE = timedelta(days=7)
FAILURES_IN_A_ROW = 3
LINKS_PER_WRITE = 100

# Each with GT's name for it.
KEPT = {
    GeneralKind.STATISTICS_LINK: ("UDF_YAHOO_STAT_LINK", DataType.URL),
    GeneralKind.NEXT_EARNINGS: ("UDF_YAHOO_EARNING_N_DATE", DataType.MOMENT),
    GeneralKind.EARNINGS_LINK: ("UDF_YAHOO_EARNING_LINK", DataType.URL),
}


def seed_general_fields(db: Connection) -> None:
    present = _general_fields(db)
    for kind, (name, data_type) in KEPT.items():
        if kind not in present:
            shares = Definition(
                owner_id=SYSTEM_USER_ID,
                name=name,
                type=ValueType(data_type),
                categories=frozenset([Category.EQUITIES]),
                kinds=frozenset([InstrumentKind.DIRECT, InstrumentKind.CFD]),
            )
            definitions.insert_field(db, shares, kind.value)


def yahoo_symbols(db: Connection, securities: Iterable[SecurityFacts]) -> dict[int, str]:
    """By security. Where we know none, one that GT has found by a search stands in."""
    hidden = _general_fields(db).get(GeneralKind.YAHOO_SYMBOL)
    imported = values.read(db, hidden) if hidden else {}
    suggested = suggested_symbols(db, yahoo.YAHOO, (each.id for each in securities))
    found = {id_: symbol or imported.get(id_) for id_, symbol in suggested.items()}
    return {id_: symbol for id_, symbol in found.items() if symbol and not symbol.startswith("^")}


def refresh(run: Run) -> str:
    """Offline, or with Yahoo out of reach, the dates follow in a later run."""
    with run.read() as db:
        kept, recreate = _general_fields(db), RECREATE_GENERAL.read(db) > 0
        dates = kept[GeneralKind.NEXT_EARNINGS]
        in_scope = scope.securities(db, dates.definition)
        active = [each for each in in_scope if each.active_until >= clock.today()]
        symbols = yahoo_symbols(db, active)
    links = sum(
        _write_links(run, kept[kind], symbols, recreate=recreate)
        for kind in (GeneralKind.STATISTICS_LINK, GeneralKind.EARNINGS_LINK)
    )
    if recreate:
        with run.write() as db:  # without its record a date stays due, even after an interrupt
            db.execute(delete(fill).filter_by(field_id=dates.id))
            RECREATE_GENERAL.write(db, 0)
    with run.read() as db:
        known = cells.read(db, dates)
    due = [each for each in active if each.id in symbols and _is_due(known[each.id])]
    checked = _check_dates(run, dates, due, symbols) if due and not run.task.is_offline else 0
    parts = [
        counted("{n} link", "{n} links", links),
        counted("{n} earnings date", "{n} earnings dates", checked),
    ]
    if still_open := len(due) - checked:
        parts.append(counted("{n} date still open", "{n} dates still open", still_open))
    return ", ".join(parts)


def _general_fields(db: Connection) -> dict[GeneralKind | None, UserField]:
    found = definitions.fields(db, field.c.owner_id == SYSTEM_USER_ID)
    return {each.general_kind: each for each in found}


def _write_links(run: Run, links: UserField, symbols: dict[int, str], *, recreate: bool) -> int:
    with run.read() as db:
        stored = values.read(db, links)
    outdated = []
    for security_id, symbol in symbols.items():
        if links.general_kind is GeneralKind.STATISTICS_LINK:
            start, end = YAHOO, f"/quote/{quote(symbol, safe='')}/key-statistics/"
        else:
            start = f"{YAHOO}/calendar/earnings?day={clock.today()}"
            end = f"&symbol={quote(symbol, safe='')}"
        if recreate or not stored.get(security_id, "").endswith(end):
            outdated.append((security_id, start + end))
    for first in range(0, len(outdated), LINKS_PER_WRITE):
        run.progress(first, len(outdated), links.name)
        with run.write() as db:
            for security_id, link in outdated[first : first + LINKS_PER_WRITE]:
                values.write(db, links, security_id, link)
    return len(outdated)


def _is_due(cell: Cell) -> bool:
    if cell.fill is None:
        return True
    if cell.value is None:
        return cell.fill.checked_at < clock.now() - PATIENCE_WITHOUT_DATE
    return cell.value < clock.today().isoformat()


def _check_dates(
    run: Run, dates: UserField, due: list[SecurityFacts], symbols: dict[int, str]
) -> int:
    from gtdesk.market.downloads import TEMPORARY_ERRORS

    checked = failures = 0
    for done, security in enumerate(due):
        run.progress(done, len(due), security.name)
        try:
            day = yahoo.next_earnings_date(run, symbols[security.id])
        except UnknownSymbol:
            day = None
        except StoreUnavailable:
            raise
        except DeskError as error:
            run.log(f"{security.name}: {error}")
            failures += 1
            if isinstance(error, TEMPORARY_ERRORS) or failures == FAILURES_IN_A_ROW:
                run.log(_("The remaining earnings dates follow in the next run."))
                break
            continue
        value = datetime.combine(day, time()).isoformat() if day else None
        state = FillState.APPLIED if value else FillState.NOT_FOUND
        with run.write() as db:
            after = Cell(value, FillRecord.of(dates, state, value=value))
            cells.write(db, dates, security.id, cells.current(db, dates, security.id), after)
        checked, failures = checked + 1, 0
    return checked
