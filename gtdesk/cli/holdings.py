"""`gtdesk check` and `gtdesk report`"""

import json
from collections.abc import Iterable
from dataclasses import asdict
from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gtdesk import paths
from gtdesk.cli.options import AsJson, open_any_desk, print_json

if TYPE_CHECKING:
    from gtdesk.desk import Desk
    from gtdesk.desk.finding_rows import FindingRow
    from gtdesk.desk.incidents import Incident

DEVIATES = 1
ENTRY_HEADINGS = (
    *("Table", "Client", "Account", "Security", "Date", "Kind", "Column"),
    *("Expected", "Stored", "Difference", "Currency", "Note"),
)

ClientId = Annotated[int | None, typer.Option("--client", help="Only the client with this id.")]

app = typer.Typer()


class ReportFormat(StrEnum):
    PDF = "pdf"
    HTML = "html"


@app.command()
def check(
    context: typer.Context,
    as_json: AsJson = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="With --json, list the causes and not the entries.")
    ] = False,
    entries: Annotated[
        bool, typer.Option("--entries", help="Print each deviating entry, separated by tabs.")
    ] = False,
    client_id: ClientId = None,
) -> None:
    """Compare the holdings with the transactions, changing nothing. Exits 1 on deviations."""
    from gtdesk.desk import holdings

    if explain and entries:
        raise typer.BadParameter("Give --explain or --entries, not both.")
    desk = open_any_desk(context)
    if as_json and not explain:
        deviates = _print_entries_as_json(holdings.entries_by_table(desk, client_id))
    elif entries:
        deviates = _print_entries(holdings.entries_now(desk, client_id))
    else:
        deviates = _explain(desk, client_id, as_json)
    if deviates:
        raise typer.Exit(DEVIATES)


@app.command()
def report(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="A file for one client, or a folder for all.")],
    client_id: ClientId = None,
    format_: Annotated[
        ReportFormat | None,
        typer.Option("--format", help="By default HTML for a file that ends so, and else PDF."),
    ] = None,
) -> None:
    """Check the holdings, and write a report for one client or for each."""
    from gtdesk.desk import client_reports

    path = paths.as_typed(path)
    is_html = path.suffix.lower() in (".html", ".htm")
    if client_id is None and (is_html or path.suffix.lower() == ".pdf"):
        raise typer.BadParameter("Each client gets a file: give --client, or name a folder.")
    format_ = format_ or (ReportFormat.HTML if is_html else ReportFormat.PDF)
    desk = open_any_desk(context)
    render: client_reports.Render = str.encode
    if format_ is ReportFormat.PDF:
        from gtdesk.gui.app.qt_libraries import require_qt

        require_qt(needs_display=False)
        from gtdesk.gui.holdings import pdf

        pdf.start_without_window()
        render = pdf.as_pdf
    if client_id is None:
        written = client_reports.write_all(desk, path, f".{format_}", render)
    else:
        client_reports.write(desk, client_id, path, render)
        written = [path]
    for each in written:
        typer.echo(each)


def _explain(desk: "Desk", client_id: int | None, as_json: bool) -> bool:
    from gtdesk.desk import holdings, incident_details, incidents

    def show(found: list["Incident"], agreement: str) -> None:
        if as_json:
            print_json(list(map(_incident_fields, found)))
        else:
            typer.echo("\n\n".join(map(_paragraph, found)) or agreement)

    try:
        found = incidents.check_now(desk, client_id)
    except holdings.PartlyChecked as partly:
        show(partly.found, "The other clients have no deviation.")
        raise
    show(found, "The holdings agree with the transactions.")
    is_whole_server = client_id is None and desk.installation.holdings.are_rebuilt_by_gt
    if not as_json and is_whole_server and (text := incident_details.about_gts_report(desk, found)):
        typer.echo(f"\n{text}")
    return any(each.has_deviations for each in found)


def _paragraph(incident: "Incident") -> str:
    from gtdesk.desk.incidents import NO_REPAIR
    from gtdesk.i18n import counted

    entries = counted("{n} entry", "{n} entries", incident.entries)
    lines = [incident.summary, f"Wrong since {incident.since}, {entries}."]
    if incident.transactions:
        lines.append(f"Transactions: {', '.join(map(str, incident.transactions))}")
    if incident.progress:
        lines.append(incident.progress.text)
    repair = f"Repair: {incident.repair}. {incident.repair_wait}"
    lines.append(repair if incident.repair else NO_REPAIR)
    return "\n  ".join(" ".join(line.split()) for line in lines)


def _incident_fields(incident: "Incident") -> dict[str, object]:
    same = ("summary", "date", "tenants", "accounts", "transactions", "security", "entries")
    return {
        "cause": incident.cause.name,
        "rule": None if incident.rule is None else incident.rule.name,
        **{name: getattr(incident, name) for name in same},
        "effects": list(map(asdict, incident.effects)),
        "tasks": sorted(incident.task_ids + incident.repair_task_ids),
    }


def _print_entries(rows: Iterable["FindingRow"]) -> bool:
    from gtdesk import formats

    print(*ENTRY_HEADINGS, sep="\t")  # `echo` would flush each line
    deviates = False
    for row in rows:
        place = (row.table.label, row.client, row.account, row.security, row.day.isoformat())
        values = (row.expected_text, row.actual_text, formats.number(row.difference), row.currency)
        cells = (*place, row.kind.label, row.column_title, *values, row.note)
        print("\t".join(" ".join(cell.split()) for cell in cells))
        deviates = deviates or row.is_deviation
    return deviates


def _print_entries_as_json(rows: Iterable["FindingRow"]) -> bool:
    """One object to a line, so that the list is never in memory as a whole."""
    from gtdesk.desk.holdings import PartlyChecked

    before = "["
    try:
        for row in rows:
            if row.is_deviation:
                print(before, json.dumps(_fields(row), default=date.isoformat), sep="\n  ", end="")
                before = ","
    except PartlyChecked:
        typer.echo("[]" if before == "[" else "\n]")
        raise
    typer.echo("[]" if before == "[" else "\n]")
    return before != "["


def _fields(row: "FindingRow") -> dict[str, object]:
    return {
        "table": row.table.schema.name,
        "kind": row.kind.name,
        "tenant": row.client_id,
        "account": row.account_id,
        "security": row.security_id,
        "date": row.day,
        "column": row.column,
        "expected": row.expected,
        "actual": row.actual,
    }
