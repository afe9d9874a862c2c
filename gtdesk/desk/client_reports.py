"""A report on one client's holdings, to hand to that client. It holds nothing of any other."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape
from pathlib import Path

from gtdesk import clock, formats
from gtdesk.desk import holdings, incident_details, incident_wording, incidents
from gtdesk.desk.desk import Desk
from gtdesk.desk.finding_rows import FindingRow, Names
from gtdesk.desk.incident_details import RepairRow
from gtdesk.desk.repair_progress import RepairStage
from gtdesk.errors import DeskError
from gtdesk.i18n import _, counted, language
from gtdesk.ledger import reading
from gtdesk.ledger.incidents.explaining import ClientCheck
from gtdesk.ledger.incidents.keeping import KeptIncident

MOST_LINES = 15  # of each list under an incident

# No more than Qt's rich text understands, since that lays out the PDF.
_STYLE = """
body { font-family: sans-serif; font-size: 10pt; color: #1c2128; background: white; }
h1 { font-size: 18pt; margin-bottom: 2px; }
h2 { font-size: 13pt; margin-top: 24px; }
h3 { font-size: 10.5pt; margin-top: 18px; margin-bottom: 4px; }
p { margin-top: 4px; margin-bottom: 4px; }
table { border-spacing: 0; margin-top: 6px; font-size: 8pt; }
th { background-color: #eef1f5; }
th, td { padding: 3px 4px; border-bottom: 1px solid #d0d7de; }
.muted { color: #57606a; }
@media screen { body { max-width: 60em; margin: 2em auto; padding: 0 1em; } }
"""

# Makes a file's content of a report's HTML.
Render = Callable[[str], bytes]


def client_names(desk: Desk) -> dict[int, str]:
    with desk.installation.holdings.read() as db:
        return reading.client_names(db)


def write(desk: Desk, client_id: int, path: Path, render: Render = str.encode) -> None:
    """Check this client now, and write what is found."""
    (checked,) = holdings.check_clients(desk, client_id, explains=True)
    content = render(_page(desk, client_id, checked))
    try:
        path.write_bytes(content)
    except OSError as error:
        raise DeskError(
            _("{file} cannot be written: {cause}.").format(file=path, cause=error.strerror)
        ) from error


def write_all(desk: Desk, folder: Path, suffix: str, render: Render = str.encode) -> list[Path]:
    """One file for each client. Raises `PartlyChecked` after those that can be checked."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DeskError(
            _("{file} cannot be written: {cause}.").format(file=folder, cause=error.strerror)
        ) from error
    written, left_out = [], []
    for client_id, name in client_names(desk).items():
        path = folder / file_name(client_id, name, suffix)
        try:
            write(desk, client_id, path, render)
            written.append(path)
        except holdings.PartlyChecked as partly:
            left_out.append(str(partly))
    if left_out:
        raise holdings.PartlyChecked(" ".join(left_out))
    return written


def file_name(client_id: int, name: str, suffix: str) -> str:
    return "-".join(["holdings", str(client_id), *re.findall(r"\w+", name[:40])]) + suffix


def _page(desk: Desk, client_id: int, checked: ClientCheck) -> str:
    with desk.read() as db:
        names = Names(db, client_id)
        found = incidents.joined(desk, db, list(map(KeptIncident, checked.incidents)))
    title = _("Holdings report for {client}").format(client=names.client(client_id))
    verdict = _("All holdings agree with the transactions.")
    if found:
        verdict = counted(
            "The holdings deviate from the transactions for {n} reason.",
            "The holdings deviate from the transactions for {n} reasons.",
            len(found),
        )
    body = [
        _tag("h1", title),
        _muted(_("Checked: {time}").format(time=formats.moment(clock.now()))),
        _tag("h2", verdict),
        _tag("p", _method()),
    ]
    for number, incident in enumerate(found, start=1):
        entries = [each for each in checked.findings if each.incident == incident.key]
        body += _incident(number, incident, names, list(map(names.row, entries[:MOST_LINES])))
    repairs = incident_details.repairs(desk, client_id)
    body += _repairs([each for each in repairs if each.progress.stage is RepairStage.CLEARED])
    head = f'<meta charset="utf-8">{_tag("title", title)}<style>{_STYLE}</style>'
    content = "\n".join(body)
    return (
        f'<!DOCTYPE html>\n<html lang="{language()}"><head>{head}</head>\n'
        f"<body>\n{content}\n</body></html>\n"
    )


def _method() -> str:
    return _(
        "Balances, deposits and quantities were calculated anew from the transactions, splits and"
        " exchange rates, and compared with the stored holdings on which reports rest."
    )


def _incident(
    number: int, incident: incidents.Incident, names: Names, entries: list[FindingRow]
) -> Iterator[str]:
    yield _tag("h3", f"{number}. {incident_wording.cause(incident.parts, names)}")
    yield _fact(_("Wrong since"), [incident.since.isoformat()])
    for heading, lines in incident_details.facts(incident, names):
        yield _fact(heading, lines)
    if not entries:
        return
    yield _table(
        [_("Date"), _("Account"), _("Value")],
        [_("Expected"), _("Stored"), _("Difference")],
        (
            [
                row.day.isoformat(),
                ", ".join(filter(None, (row.account, row.security))),
                row.column_title or row.kind.label,
                *map(row.rounded, (row.expected, row.actual), (row.expected_text, row.actual_text)),
                f"{row.currency} {row.rounded(row.difference)}" if row.difference else "",
            ]
            for row in entries
        ),
    )
    if more := incident.entries - len(entries):
        yield _muted(counted("And {n} more entry.", "And {n} more entries.", more))


def _repairs(repairs: list[RepairRow]) -> Iterator[str]:
    if repairs:
        yield _tag("h2", _("Repairs"))
        yield _table(
            [_("Repaired"), _("What was wrong"), _("Wrong since")],
            [_("Total before"), _("Total after")],
            (
                [
                    formats.moment(each.checked_at).partition(" ")[0],
                    each.cause,
                    each.since.isoformat(),
                    *(
                        "" if total is None else incident_wording.money(total, each.currency)
                        for total in (each.total_before, each.total_after)
                    ),
                ]
                for each in repairs
            ),
        )


def _fact(heading: str, lines: list[str]) -> str:
    shown = lines[:MOST_LINES]
    if more := len(lines) - len(shown):
        shown.append(counted("{n} more", "{n} more", more))
    return f'<p><span class="muted">{escape(heading)}:</span> {escape("; ".join(shown))}</p>'


def _table(texts: list[str], numbers: list[str], rows: Iterable[Sequence[str]]) -> str:
    """Three columns of `texts`, of which the second takes the room that is left, and `numbers`."""
    # Qt squeezes a column to nothing unless all have a width.
    widths = (14, 69 - 15 * len(numbers), 17)
    styles = [f'align="left" width="{width}%"' for width in widths]
    styles += ['align="right" width="15%"'] * len(numbers)

    def line(tag: str, cells: Sequence[str]) -> str:
        pairs = zip(styles, cells, strict=True)
        return "<tr>" + "".join(f"<{tag} {a}>{escape(cell)}</{tag}>" for a, cell in pairs) + "</tr>"

    body = "\n".join(line("td", row) for row in rows)
    head = f"<thead>{line('th', texts + numbers)}</thead>"
    return f'<table width="100%" cellspacing="0">{head}\n{body}</table>'


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"


def _muted(text: str) -> str:
    return f'<p class="muted">{escape(text)}</p>'
