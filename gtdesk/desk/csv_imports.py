"""Imports transaction and price files. A preview is an import that is not kept."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import date
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, select

from gtdesk import clock, formats
from gtdesk.csv_files.files import names_in, text_in, texts_in
from gtdesk.csv_files.notation import AS_THE_FILE_SHOWS, Notation, quoted
from gtdesk.csv_files.report import ImportReport, LineReport, LineVerdict, Place
from gtdesk.csv_files.table import normalized
from gtdesk.desk import csv_mappings, gateway
from gtdesk.desk.account_choices import AccountChoice
from gtdesk.desk.desk import Desk
from gtdesk.desk.price_file_checks import store_fitting
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _, grouped
from gtdesk.market.codes import PriceAnswer
from gtdesk.market.price_files import PRICE_FILES, read_prices
from gtdesk.market.prices import Close, closes_between
from gtdesk.questions import confirming
from gtdesk.queue.entities import CURRENCY_PAIR
from gtdesk.statements.answers import Answers
from gtdesk.statements.booking import Importer
from gtdesk.statements.destination import Destination, destinations
from gtdesk.statements.layouts import TRANSACTION_FILES
from gtdesk.statements.reading import MOST_TRANSACTIONS, BankStatement, read_statement
from gtdesk.statements.writing import FILE_PREFIX
from gtdesk.store.schema.market import security
from gtdesk.tasks.consequences import booking

FIRST_PRICE_DAY = date(1900, 1, 1)
LONGEST_NAME = 100  # of a file, in a message


class Keep(Enum):
    NOTHING = auto()  # a preview
    ALL_OR_NOTHING = auto()  # nothing if a line has a problem
    GOOD_LINES = auto()


class Instrument(NamedTuple):
    id: int
    title: str
    currency: str  # of its prices
    codes: tuple[str, ...]  # what else names it


def import_transactions(
    desk: Desk,
    path: Path,
    *account_ids: int,
    keep: Keep,
    cash_account_id: int | None = None,
    confirmed: bool = False,
    answers: Mapping[str, str] | None = None,
    notation: Notation = AS_THE_FILE_SHOWS,
    mapping: str | None = None,
) -> ImportReport:
    """Into the portfolio of that account; a ZIP file needs an account for each of its files.

    `cash_account_id` is one of several in a currency. A line that raises a question is a problem,
    unless all questions are `confirmed`. `answers` are to the report's questions, by their places.
    Without the name of a `mapping`, one that was saved for the same header is used.
    """
    texts = texts_in(path)
    if len(texts) != len(account_ids):
        raise DeskError(
            _("Name one security account for each file, in this order: {files}.").format(
                files=", ".join(quoted(name, LONGEST_NAME) for name, _text in texts)
            )
        )
    with desk.store.read() as db:
        places = destinations(db, account_ids, cash_account_id)
    files: dict[Destination, BankStatement] = {}
    used: dict[str, None] = {}
    for number, ((name, text), place) in enumerate(zip(texts, places, strict=True), 1):
        if found := csv_mappings.mapping_for(desk, TRANSACTION_FILES, text, mapping):
            used[found.name] = None
        with _naming(name if len(texts) > 1 else None):
            files[place] = read_statement(
                text, notation, found, file=number * (len(texts) > 1), currency=place.sole_currency
            )
        if sum(len(each.items + each.unread) for each in files.values()) > MOST_TRANSACTIONS:
            raise DeskError(
                _("The file may have at most {limit} lines.").format(
                    limit=grouped(MOST_TRANSACTIONS)
                )
            )

    def book(db: Connection) -> ImportReport:
        with booking(db, _("Import of {file}").format(file=path.name)) as books:
            report = Importer(db, books, files).book(Answers(answers or {}))
        report.notes += map(_read_with, used)
        return report

    with confirming(lambda question: confirmed):
        return _written(desk, N_("Import transactions"), path, book, keep)


def import_prices(
    desk: Desk,
    path: Path,
    instrument_id: int,
    *,
    keep: Keep,
    overwrite: bool = False,
    misfits: PriceAnswer | None = None,
    notation: Notation = AS_THE_FILE_SHOWS,
    mapping: str | None = None,
) -> ImportReport:
    """A stored close that differs is replaced only with `overwrite`.

    Closes that do not fit get the answer `misfits`, or are held back.
    """
    text = text_in(path)
    found = csv_mappings.mapping_for(desk, PRICE_FILES, text, mapping)
    currency = next((each.currency for each in instruments(desk) if each.id == instrument_id), "")
    file = read_prices(text, notation, found, currency)

    def store(db: Connection) -> ImportReport:
        if instrument_id not in (each.id for each in _instruments(db)):
            raise DeskError(_("This instrument no longer exists."))
        stored = {each.day: each for each in closes_between(db, instrument_id, date.min, date.max)}
        lines = [
            _judged(number, close, stored.get(close.day), overwrite)
            for number, close in file.by_line.items()
        ]
        wanted = (LineVerdict.NEW, LineVerdict.REPLACES)
        closes = [file.by_line[each.place.line] for each in lines if each.verdict in wanted]
        lines = store_fitting(db, instrument_id, closes, lines, misfits)
        for number, problem in file.problems:
            lines.append(LineReport(Place(0, number), LineVerdict.PROBLEM, problem))
        for number, day in file.empty_days.items():
            lines.append(LineReport(Place(0, number), LineVerdict.PASSED_OVER, _("No close"), day))
        return ImportReport(lines, [_read_with(found.name)] if found else [])

    return _written(desk, N_("Import prices"), path, store, keep)


def instruments(desk: Desk) -> list[Instrument]:
    """Securities, then currency pairs."""
    with desk.store.read() as db:
        return _instruments(db)


def targets_among(accounts: Collection[AccountChoice]) -> list[AccountChoice]:
    """Where a file can go: to a security account, or a cash account of a portfolio without one."""
    with_custody = {each.portfolio_id for each in accounts if each.currency is None}
    return [each for each in accounts if not each.currency or each.portfolio_id not in with_custody]


def accounts_of(path: Path, accounts: Collection[AccountChoice]) -> list[tuple[str, int | None]]:
    """Each file in `path`, with the one account after which an export would have named it.

    Clients may use the same names, so only those count who have the most of them. A single file
    goes to the only account that can take it, whatever its name.
    """
    names, targets = names_in(path), targets_among(accounts)
    if len(names) == len(targets) == 1:
        return [(names[0], targets[0].id)]
    named = [[each for each in accounts if _is_named_after(name, each)] for name in names]
    fits = Counter(id_ for each in named for id_ in {account.client_id for account in each})
    most = max(fits.values(), default=0)
    found = []
    for name, fitting in zip(names, named, strict=True):
        # Any cash account stands for a portfolio without a security account.
        ids = {
            (each.portfolio_id, None if each.currency else each.id): each.id
            for each in reversed(fitting)
            if fits[each.client_id] == most
        }
        found.append((name, next(iter(ids.values())) if len(ids) == 1 else None))
    return found


def _is_named_after(name: str, account: AccountChoice) -> bool:
    portfolio = account.portfolio_name
    titles = (
        [f"portfolio {portfolio}"]
        if account.currency
        else [account.name, f"{portfolio} {account.name}"]
    )
    return normalized(Path(name).stem) in (normalized(FILE_PREFIX + title) for title in titles)


@contextmanager
def _naming(file: str | None) -> Iterator[None]:
    try:
        yield
    except DeskError as error:
        if file is None:
            raise
        raise type(error)(f"{quoted(file, LONGEST_NAME)}: {error}") from None


def _read_with(mapping: str) -> str:
    return _("Read with the mapping “{name}”.").format(name=mapping)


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
    return LineReport(Place(0, number), verdict, remark, close.day, value=close.close)


def _instruments(db: Connection) -> list[Instrument]:
    known = select(*security.c["id", "name", "currency", "isin", "ticker"]).order_by(
        security.c.name
    )
    return [
        Instrument(id_, f"{name} ({currency})", currency, tuple(filter(None, (name, isin, ticker))))
        for id_, name, currency, isin, ticker in db.execute(known)
    ] + [
        Instrument(id_, name, name.rpartition("/")[2], ())
        for id_, name in CURRENCY_PAIR.names(db).items()
    ]
