"""`gtdesk check`"""

from typing import TYPE_CHECKING

import typer

from gtdesk.cli.options import AsJson, open_any_desk, print_json, print_table

if TYPE_CHECKING:
    from gtdesk.desk.holdings import FindingRow

DEVIATES = 1

app = typer.Typer()


@app.command()
def check(context: typer.Context, as_json: AsJson = False) -> None:
    """Compare the holdings with the transactions, changing nothing. Exits 1 on deviations."""
    from gtdesk.desk import holdings

    try:
        found = holdings.check_now(open_any_desk(context))
    except holdings.PartlyChecked as partly:
        _list(partly.found, as_json, agreement="The other clients have no deviation.")
        raise
    _list(found, as_json, agreement="The holdings agree with the transactions.")
    if any(row.is_deviation for row in found):
        raise typer.Exit(DEVIATES)


def _list(found: list["FindingRow"], as_json: bool, *, agreement: str) -> None:
    deviations = [row for row in found if row.is_deviation]
    if as_json:
        print_json([_fields(row) for row in deviations])
        return
    if found:
        place = ["Table", "Client", "Account", "Security", "Date"]
        headers = [*place, "Kind", "Column", "Expected", "Stored", "Note"]
        print_table(headers, [_cells(row) for row in found])
    advice = f"Deviations: {len(deviations)}. The task “Rebuild holdings” (39) repairs them."
    typer.echo(advice if deviations else agreement)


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


def _cells(row: "FindingRow") -> list[str]:
    place = [row.table.label, row.client, row.account, row.security, row.day.isoformat()]
    return [*place, row.kind.label, row.column_title, row.expected_text, row.actual_text, row.note]
