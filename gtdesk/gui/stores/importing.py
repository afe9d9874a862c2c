"""Imports a GT export or backup, and offers the sample."""

import asyncio
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMessageBox

from gtdesk.abilities import Ability
from gtdesk.gui import dialogs
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.widgets.progress import ProgressDialog
from gtdesk.i18n import _

if TYPE_CHECKING:
    from gtdesk.desk.importing import ImportSummary


def import_action(live: LiveDesk, parent: QObject) -> QAction:
    action = QAction(_("Import…"), parent)
    action.setEnabled(live.can_write)
    live.restrict(action, Ability.KEEP_DATA)
    action.triggered.connect(live.slot(partial(_choose_and_import, live)))
    return action


def sample_action(live: LiveDesk, parent: QObject) -> QAction:
    action = QAction(_("Try the sample"), parent)
    action.setEnabled(not live.choice.sample)
    action.triggered.connect(lambda: live.window.request(replace(live.choice, sample=True)))
    return action


async def import_file(live: LiveDesk, path: Path) -> None:
    # The window starts without the parsers.
    from gtdesk.csv_files.files import is_csv
    from gtdesk.desk import holdings, importing
    from gtdesk.imports.server_zone import ZoneNeeded

    window = live.window
    live.desk.require(Ability.KEEP_DATA)  # a file can be dropped on any window
    if live.can_write and await asyncio.to_thread(is_csv, path):
        from gtdesk.gui.stores import csv_import

        await csv_import.import_either(live, path)
        return
    discarded = await live.call(importing.would_discard) if live.can_write else None
    if discarded:
        question = _("Replace this store’s data with {file}?").format(file=path.name)
        if not await dialogs.confirm(window, question, discarded, _("Replace")):
            return

    async def run(server_zone: str | None) -> importing.ImportSummary:
        progress = ProgressDialog(window, _("Importing {file}").format(file=path.name))
        return await progress.during(
            live.call(
                importing.import_file,
                path,
                replace=discarded is not None,
                server_zone=server_zone,
                on_progress=progress.report,
                is_cancelled=progress.is_cancelled,
                in_child_process=True,
            )
        )

    try:
        summary = await run(None)
    except ZoneNeeded as cause:
        if (zone := await _ask_zone(live, str(cause))) is None:
            return
        summary = await run(zone)
    await live.call(holdings.queue_first_check)
    live.show_page("monitor")
    await _sum_up(live, summary)


async def _sum_up(live: LiveDesk, summary: "ImportSummary") -> None:
    """Say what needs attention and offer the next step. The rest is under the details."""
    headline, *details = summary.lines
    cautions = "\n\n".join(summary.cautions)
    box = dialogs.message_box(live.window, QMessageBox.Icon.Information, headline, cautions)
    box.setDetailedText("\n\n".join(each for each in details if each not in summary.cautions))
    if summary.lacks_prices:
        text, page, target = _("Set up the prices"), "data", "connectors"
    else:
        text, page, target = _("Show the positions"), "holdings", "positions"
    next_step = box.addButton(text, QMessageBox.ButtonRole.ActionRole)
    box.setEscapeButton(box.addButton(QMessageBox.StandardButton.Ok))
    box.setDefaultButton(next_step)
    await dialogs.accepted(box)
    if box.clickedButton() is next_step:
        live.show_page(page, target)


async def _ask_zone(live: LiveDesk, cause: str) -> str | None:
    from gtdesk.gui.forms import ChoiceField, FormDialog
    from gtdesk.imports.server_zone import zone_names

    names = [(each, each) for each in await asyncio.to_thread(zone_names)]
    field = ChoiceField(_("Time zone of GT’s database"), [(None, ""), *names])
    chosen = []

    async def note() -> None:
        chosen.append(field.value)

    form = FormDialog(live, _("Import"), [field], action=_("Import"), explanation=cause)
    return chosen[0] if await form.submit(note) else None


async def _choose_and_import(live: LiveDesk) -> None:
    kinds = _("GT exports, backups and CSV files") + " (*.zip *.sql *.gz *.csv *.tsv)"
    if path := await dialogs.file_to_open(live.window, _("Import"), kinds):
        await import_file(live, path)
