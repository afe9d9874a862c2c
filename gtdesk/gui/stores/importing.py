"""Imports a GT export or backup, and offers the sample."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction

from gtdesk.abilities import Ability
from gtdesk.gui import dialogs
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.widgets.progress import ProgressDialog
from gtdesk.i18n import _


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
    from gtdesk.desk import importing  # the window starts without the parser

    window = live.window
    live.desk.require(Ability.KEEP_DATA)  # a file can be dropped on any window
    if importing.is_csv(path) and live.can_write:
        from gtdesk.gui.stores import csv_import

        await csv_import.import_either(live, path)
        return
    discarded = await live.call(importing.would_discard) if live.can_write else None
    if discarded:
        question = _("Replace this store’s data with {file}?").format(file=path.name)
        if not await dialogs.confirm(window, question, discarded, _("Replace")):
            return
    progress = ProgressDialog(window, _("Importing {file}").format(file=path.name))
    summary = await progress.during(
        live.call(
            importing.import_file,
            path,
            replace=discarded is not None,
            on_progress=progress.report,
            is_cancelled=progress.is_cancelled,
            in_child_process=True,
        )
    )
    live.show_page("monitor")
    headline, *details = summary.lines
    await dialogs.tell(window, headline, "\n\n".join(details))


async def _choose_and_import(live: LiveDesk) -> None:
    kinds = (
        _("GT exports and backups") + " (*.zip *.sql *.gz);;" + _("CSV files") + " (*.csv *.tsv)"
    )
    if path := await dialogs.file_to_open(live.window, _("Import"), kinds):
        await import_file(live, path)
