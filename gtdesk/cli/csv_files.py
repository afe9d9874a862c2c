"""`gtdesk csv transactions` and `gtdesk csv prices`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gtdesk.cli.options import open_desk, print_table
from gtdesk.csv_files.notation import DateOrder, DecimalMark, Notation
from gtdesk.csv_files.report import ImportReport, LineVerdict
from gtdesk.errors import DeskError
from gtdesk.i18n import _

if TYPE_CHECKING:
    from gtdesk.desk.csv_imports import Keep

HAS_PROBLEMS = 1

app = typer.Typer(help="Import transactions or prices from a CSV file.")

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


@app.command()
def transactions(
    context: typer.Context,
    file: File,
    account: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|ID", help="The security account; by default the one in the file’s name."
        ),
    ] = None,
    cash_account: Annotated[
        str | None,
        typer.Option(metavar="NAME|ID", help="Where the portfolio has several in one currency."),
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", help="Also book the lines that raise a question.")
    ] = False,
    preview: Preview = False,
    skip_problems: SkipProblems = False,
    decimal_mark: Mark = None,
    date_order: Dates = None,
) -> None:
    """Book GT’s transaction CSV, in English or German. Nothing is booked twice."""
    from gtdesk.desk import csv_imports
    from gtdesk.desk.account_choices import account_choices

    desk = open_desk(context)
    accounts = {each.id: each for each in account_choices(desk)}
    names = {id_: (each.title, each.name) for id_, each in accounts.items()}
    account_id = (
        _one_named(account, names) if account else csv_imports.account_of(file, accounts.values())
    )
    if account_id is None:
        raise DeskError(_("Name the security account with --account."))
    portfolio_id = accounts[account_id].portfolio_id
    neighbours = {
        id_: names[id_] for id_, each in accounts.items() if each.portfolio_id == portfolio_id
    }
    report = csv_imports.import_transactions(
        desk,
        file,
        account_id,
        keep=_keep(preview, skip_problems),
        cash_account_id=_one_named(cash_account, neighbours) if cash_account else None,
        confirmed=yes,
        notation=Notation(decimal_mark, date_order),
    )
    _conclude(report, preview, skip_problems)


@app.command()
def prices(
    context: typer.Context,
    file: File,
    instrument: Annotated[
        str, typer.Option(metavar="NAME|ID", help="Also an ISIN, a ticker or a pair like USD/CHF.")
    ],
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace stored closes that differ.")
    ] = False,
    preview: Preview = False,
    skip_problems: SkipProblems = False,
    decimal_mark: Mark = None,
    date_order: Dates = None,
) -> None:
    """Store an instrument’s closes from a file with the columns date and close."""
    from gtdesk.desk import csv_imports

    desk = open_desk(context)
    names = {each.id: (each.title, *each.codes) for each in csv_imports.instruments(desk)}
    report = csv_imports.import_prices(
        desk,
        file,
        _one_named(instrument, names),
        keep=_keep(preview, skip_problems),
        overwrite=overwrite,
        notation=Notation(decimal_mark, date_order),
    )
    _conclude(report, preview, skip_problems)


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


def _conclude(report: ImportReport, preview: bool, skip_problems: bool) -> None:
    notable = (LineVerdict.PROBLEM, LineVerdict.CORRECTS)
    if listed := [each for each in report.lines if preview or each.verdict in notable]:
        rows = [
            [
                str(each.line),
                each.verdict.label,
                str(each.day or ""),
                each.subject,
                each.figure,
                each.remark,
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
