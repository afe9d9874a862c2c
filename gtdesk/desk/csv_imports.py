"""Imports transaction and price files. A preview is an import that is not kept."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, select

from gtdesk import clock, formats
from gtdesk.csv_files.notation import AS_THE_FILE_SHOWS, Notation
from gtdesk.csv_files.report import ImportReport, LineReport, LineVerdict
from gtdesk.csv_files.table import normalized, text_in
from gtdesk.desk import gateway
from gtdesk.desk.account_choices import AccountChoice
from gtdesk.desk.desk import Desk
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.market.codes import Source
from gtdesk.market.price_files import read_prices
from gtdesk.market.prices import Close, closes_between, store_closes
from gtdesk.questions import confirming
from gtdesk.queue.entities import CURRENCY_PAIR
from gtdesk.statements.booking import Importer
from gtdesk.statements.destination import Destination
from gtdesk.statements.reading import read_statement
from gtdesk.store.schema.market import security
from gtdesk.tasks.consequences import booking, prices_changed

FIRST_PRICE_DAY = date(1900, 1, 1)


class Keep(Enum):
    NOTHING = auto()  # a preview
    ALL_OR_NOTHING = auto()  # nothing if a line has a problem
    GOOD_LINES = auto()


class Instrument(NamedTuple):
    id: int
    title: str
    codes: tuple[str, ...]  # what else names it


def import_transactions(
    desk: Desk,
    path: Path,
    account_id: int,
    *,
    keep: Keep,
    cash_account_id: int | None = None,
    confirmed: bool = False,
    notation: Notation = AS_THE_FILE_SHOWS,
) -> ImportReport:
    """Into the portfolio of that account. `cash_account_id` is one of several in a currency.

    A line that raises a question is a problem, unless all questions are `confirmed`.
    """
    statement = read_statement(text_in(path), notation)

    def book(db: Connection) -> ImportReport:
        with booking(db, _("Import of {file}").format(file=path.name)) as books:
            return Importer(db, books, Destination(db, account_id, cash_account_id)).book(statement)

    with confirming(lambda question: confirmed):
        return _written(desk, N_("Import transactions"), path, book, keep)


def import_prices(
    desk: Desk,
    path: Path,
    instrument_id: int,
    *,
    keep: Keep,
    overwrite: bool = False,
    notation: Notation = AS_THE_FILE_SHOWS,
) -> ImportReport:
    """A stored close that differs is replaced only with `overwrite`."""
    file = read_prices(text_in(path), notation)

    def store(db: Connection) -> ImportReport:
        if instrument_id not in (each.id for each in _instruments(db)):
            raise DeskError(_("This instrument no longer exists."))
        stored = {each.day: each for each in closes_between(db, instrument_id, date.min, date.max)}
        lines = [
            _judged(number, close, stored.get(close.day), overwrite)
            for number, close in file.by_line.items()
        ]
        wanted = [
            each.line for each in lines if each.verdict in (LineVerdict.NEW, LineVerdict.REPLACES)
        ]
        closes = [file.by_line[number] for number in wanted]
        prices_changed(
            db, instrument_id, store_closes(db, instrument_id, closes, Source.IMPORT).since
        )
        return ImportReport(lines, file.problems)

    return _written(desk, N_("Import prices"), path, store, keep)


def instruments(desk: Desk) -> list[Instrument]:
    """Securities, then currency pairs."""
    with desk.store.read() as db:
        return _instruments(db)


def account_of(path: Path, accounts: Iterable[AccountChoice]) -> int | None:
    """The one security account after which GT would have named this file."""
    named = [
        each.id
        for each in accounts
        if each.currency is None
        and normalized(path.stem) == normalized(f"gt_transactions_{each.name}")
    ]
    return named[0] if len(named) == 1 else None


class _NotKept(Exception):
    """Rolls the transaction back."""


def _written(
    desk: Desk, label: str, path: Path, write: Callable[[Connection], ImportReport], keep: Keep
) -> ImportReport:
    with suppress(_NotKept), gateway.change(desk, label, path.name) as db:
        report = write(db)
        if keep is Keep.NOTHING or (keep is Keep.ALL_OR_NOTHING and report.problems):
            raise _NotKept
    return report


def _judged(number: int, close: Close, stored: Close | None, overwrite: bool) -> LineReport:
    verdict, remark = LineVerdict.NEW, ""
    if close.day < FIRST_PRICE_DAY or clock.is_future(close.day):
        verdict, remark = LineVerdict.PROBLEM, _("The date must lie between 1900 and today.")
    elif stored and formats.number(stored.close) == formats.number(close.close):
        verdict = LineVerdict.KNOWN
    elif stored:
        verdict = LineVerdict.REPLACES if overwrite else LineVerdict.DIFFERS
        remark = _("The stored close is {close}.").format(close=formats.number(stored.close))
    return LineReport(number, verdict, remark, close.day, value=close.close)


def _instruments(db: Connection) -> list[Instrument]:
    known = select(*security.c["id", "name", "currency", "isin", "ticker"]).order_by(
        security.c.name
    )
    return [
        Instrument(id_, f"{name} ({currency})", tuple(filter(None, (name, isin, ticker))))
        for id_, name, currency, isin, ticker in db.execute(known)
    ] + [Instrument(id_, name, ()) for id_, name in CURRENCY_PAIR.names(db).items()]
