"""`gtdesk csv`: imports and exports of transactions and prices."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gtdesk import paths
from gtdesk.cli.options import open_desk, print_table
from gtdesk.csv_files.notation import DateOrder, DecimalMark, Notation
from gtdesk.csv_files.report import ImportReport, LineReport, LineVerdict
from gtdesk.csv_files.table import UnknownHeadings
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.market.codes import CLOSE_ANSWERS, answer_named

if TYPE_CHECKING:
    from gtdesk.desk.csv_imports import Keep

HAS_PROBLEMS = 1

app = typer.Typer(name="csv", help="Import and export transactions or prices as CSV files.")

File = Annotated[Path, typer.Argument(metavar="FILE")]
Preview = Annotated[bool, typer.Option("--preview", help="List every line, and change nothing.")]
SkipProblems = Annotated[
    bool, typer.Option("--skip-problems", help="Import the good lines even if others are bad.")
]
Mark = Annotated[
    DecimalMark | None, typer.Option("--decimal-mark", help="For a file that does not show it.")
]
Dates = Annotated[
    DateOrder | None, typer.Option("--date-order", help="For a file that does not show it.")
]
MappingName = Annotated[
    str | None,
    typer.Option("--mapping", metavar="NAME", help="By default, one saved for the same headings."),
]
NamedInstrument = Annotated[
    str, typer.Option(metavar="NAME|ID", help="Also an ISIN, a ticker or a pair like USD/CHF.")
]
First = Annotated[datetime | None, typer.Option("--from", formats=["%Y-%m-%d"], metavar="DAY")]
Last = Annotated[datetime | None, typer.Option("--until", formats=["%Y-%m-%d"], metavar="DAY")]


@app.command()
def transactions(
    context: typer.Context,
    file: File,
    account: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME|ID",
            help="The security account; by default the only one, or the one in the file’s name."
            " For a ZIP file, one for each of its files.",
        ),
    ] = None,
    cash_account: Annotated[
        str | None,
        typer.Option(metavar="NAME|ID", help="Where the portfolio has several in one currency."),
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", help="Also book the lines that raise a question.")
    ] = False,
    answer: Annotated[
        list[str] | None,
        typer.Option(metavar="LINE=ANSWER", help="For a line that can be read in several ways."),
    ] = None,
    mapping: MappingName = None,
    preview: Preview = False,
    skip_problems: SkipProblems = False,
    decimal_mark: Mark = None,
    date_order: Dates = None,
) -> None:
    """Book a file of GT, of Portfolio Performance, or with a mapping. Nothing is booked twice."""
    from gtdesk.desk import csv_imports
    from gtdesk.desk.account_choices import account_choices

    desk = open_desk(context)
    accounts = {each.id: each for each in account_choices(desk)}
    names = {id_: (each.title, each.name) for id_, each in accounts.items()}
    account_ids = [_one_named(each, names) for each in account or ()]
    if not account_ids:
        for name, account_id in csv_imports.accounts_of(file, accounts.values()):
            if account_id is None:
                unnamed = _("Name the security account with --account: none is named as {file}.")
                raise DeskError(unnamed.format(file=name))
            account_ids.append(account_id)
    portfolio_ids = {accounts[id_].portfolio_id for id_ in account_ids}
    neighbours = {
        id_: names[id_] for id_, each in accounts.items() if each.portfolio_id in portfolio_ids
    }
    with _advising():
        report = csv_imports.import_transactions(
            desk,
            file,
            *account_ids,
            keep=_keep(preview, skip_problems),
            cash_account_id=_one_named(cash_account, neighbours) if cash_account else None,
            confirmed=yes,
            answers=dict(each.partition("=")[::2] for each in answer or ()),
            notation=Notation(decimal_mark, date_order),
            mapping=mapping,
        )
    _conclude(report, preview, skip_problems)


@app.command()
def prices(
    context: typer.Context,
    file: File,
    instrument: NamedInstrument,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace stored closes that differ.")
    ] = False,
    misfits: Annotated[
        str | None,
        typer.Option(
            metavar="use|rescale|leave-out",
            help="For closes that do not fit. By default they are held back as a question.",
        ),
    ] = None,
    mapping: MappingName = None,
    preview: Preview = False,
    skip_problems: SkipProblems = False,
    decimal_mark: Mark = None,
    date_order: Dates = None,
) -> None:
    """Store an instrument’s closes from a file with the columns date and close."""
    from gtdesk.desk import csv_imports

    desk = open_desk(context)
    names = {each.id: (each.title, *each.codes) for each in csv_imports.instruments(desk)}
    with _advising():
        report = csv_imports.import_prices(
            desk,
            file,
            _one_named(instrument, names),
            keep=_keep(preview, skip_problems),
            overwrite=overwrite,
            misfits=answer_named(misfits, CLOSE_ANSWERS) if misfits else None,
            notation=Notation(decimal_mark, date_order),
            mapping=mapping,
        )
    _conclude(report, preview, skip_problems)
    if not misfits and any(each.verdict is LineVerdict.MISFIT for each in report.lines):
        raise typer.Exit(HAS_PROBLEMS)


@app.command()
def mappings(
    context: typer.Context,
    delete: Annotated[str | None, typer.Option(metavar="NAME", help="Delete this one.")] = None,
) -> None:
    """List the mappings of headings and type words that were saved in the window."""
    from gtdesk.desk import csv_mappings

    desk = open_desk(context)
    if delete is not None:
        csv_mappings.delete(desk, delete)
    rows = [[m.name, m.kind, ", ".join(m.columns.values())] for m in csv_mappings.saved(desk)]
    print_table(["Name", "For", "Columns"], rows)


@app.command()
def export_transactions(
    context: typer.Context,
    file: File,
    client: Annotated[
        str | None, typer.Option(metavar="NAME|ID", help="Needed if there are several.")
    ] = None,
    portfolio: Annotated[str | None, typer.Option(metavar="NAME|ID", help="Only this one.")] = None,
    first: First = None,
    last: Last = None,
) -> None:
    """Write transactions in GT’s format. Several security accounts need a .zip."""
    from gtdesk.desk import csv_exports
    from gtdesk.desk.account_choices import account_choices

    desk = open_desk(context)
    scopes = csv_exports.scopes(account_choices(desk))
    ids = frozenset().union(*(each.portfolio_ids for each in scopes))
    if not (client or portfolio) and sum(each.is_client for each in scopes) > 1:
        raise DeskError(_("Name the client with --client, or a portfolio with --portfolio."))
    for wanted, is_client in ((client, True), (portfolio, False)):
        if wanted:
            fitting = {
                s.id: s for s in scopes if s.is_client == is_client and s.portfolio_ids <= ids
            }
            names = {id_: (each.title, each.name) for id_, each in fitting.items()}
            ids = fitting[_one_named(wanted, names)].portfolio_ids
    _save(file, csv_exports.transactions(desk, ids, _day(first), _day(last)))


@app.command()
def export_prices(
    context: typer.Context,
    file: File,
    instrument: NamedInstrument,
    first: First = None,
    last: Last = None,
) -> None:
    """Write an instrument’s closes with the columns of GT’s price files."""
    from gtdesk.desk import csv_exports, csv_imports

    desk = open_desk(context)
    names = {each.id: (each.title, *each.codes) for each in csv_imports.instruments(desk)}
    _save(file, csv_exports.prices(desk, _one_named(instrument, names), _day(first), _day(last)))


def _day(moment: datetime | None) -> date | None:
    return moment.date() if moment else None


def _save(file: Path, texts: Mapping[str, str]) -> None:
    from gtdesk.csv_files import files

    files.save(paths.as_typed(file), texts)
    typer.echo(_("The export is at {file}.").format(file=file))


@contextmanager
def _advising() -> Iterator[None]:
    try:
        yield
    except UnknownHeadings as cause:
        advice = _("Map its columns once in the window’s preview, or name a --mapping.")
        raise DeskError(f"{cause} {advice}") from None


def _one_named(wanted: str, names: Mapping[int, Sequence[str]]) -> int:
    """The one id that `wanted` names. An error lists each match by its first name."""
    fitting = [
        id_
        for id_, its in names.items()
        if wanted.casefold() in map(str.casefold, (str(id_), *its))
    ]
    if not fitting:
        raise DeskError(_("Nothing has the name or id {name}.").format(name=wanted))
    if len(fitting) > 1:
        listed = "; ".join(f"{id_} = {names[id_][0]}" for id_ in fitting)
        raise DeskError(_("{name} is ambiguous: {choices}.").format(name=wanted, choices=listed))
    return fitting[0]


def _keep(preview: bool, skip_problems: bool) -> "Keep":
    from gtdesk.desk.csv_imports import Keep

    if preview:
        return Keep.NOTHING
    return Keep.GOOD_LINES if skip_problems else Keep.ALL_OR_NOTHING


def _remark(line: LineReport) -> str:
    if line.question is None:
        return line.remark
    choices = line.question.choices or {"NUMBER": line.question.label}
    options = (f"--answer {line.place}={answer} ({text})" for answer, text in choices.items())
    return f"{line.remark} {'; '.join(options)}"


def _conclude(report: ImportReport, preview: bool, skip_problems: bool) -> None:
    notable = (LineVerdict.PROBLEM, LineVerdict.CORRECTS, LineVerdict.MISFIT)
    if listed := [
        each for each in report.lines if preview or each.verdict in notable or each.question
    ]:
        rows = [
            [
                str(each.place),
                each.verdict.label,
                str(each.day or ""),
                each.subject,
                each.figure,
                _remark(each),
            ]
            for each in listed
        ]
        print_table(["Line", "Result", "Date", "What", "Value", "Remark"], rows)
    typer.echo(report.summary)
    if report.problems and not (preview or skip_problems):
        raise DeskError(_("Nothing was imported. Mend the lines above, or use --skip-problems."))
    if not preview:
        typer.echo(report.outcome)
    if report.problems:
        raise typer.Exit(HAS_PROBLEMS)
