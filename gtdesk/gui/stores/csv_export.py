"""Exports transactions or prices, after a form that asks whose and of which period."""

import asyncio
from collections.abc import Callable
from datetime import date
from typing import TypeVar

from gtdesk.csv_files import files
from gtdesk.desk import Desk, csv_exports, csv_imports
from gtdesk.desk.account_choices import account_choices
from gtdesk.errors import DeskError
from gtdesk.gui import dialogs
from gtdesk.gui.forms import ChoiceField, DateField, FormDialog
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.i18n import _
from gtdesk.statements.writing import ZIP_NAME

Owner = TypeVar("Owner")


async def export_transactions(live: LiveDesk) -> None:
    scopes = csv_exports.scopes(await live.call(account_choices))
    if not scopes:
        raise DeskError(_("There is no transaction to export."))
    whose = ChoiceField(_("Client or portfolio"), [(s.portfolio_ids, s.title) for s in scopes])
    await _export(live, _("Export transactions"), whose, csv_exports.transactions)


async def export_prices(live: LiveDesk) -> None:
    if not (known := await live.call(csv_imports.instruments)):
        raise DeskError(_("There is no close to export."))
    whose = ChoiceField(_("Instrument"), [(each.id, each.title) for each in known])
    await _export(live, _("Export prices"), whose, csv_exports.prices)


async def _export(
    live: LiveDesk,
    title: str,
    whose: ChoiceField[Owner],
    read: Callable[[Desk, Owner, date | None, date | None], dict[str, str]],
) -> None:
    first, last = (DateField(label, optional=True) for label in (_("First day"), _("Last day")))
    texts: dict[str, str] = {}

    async def collect() -> None:
        texts.update(await live.call(read, whose.value, first.entered, last.entered))

    if not await FormDialog(live, title, [whose, first, last], action=_("Export…")).submit(collect):
        return
    suggestion = ZIP_NAME if len(texts) > 1 else next(iter(texts))
    if path := await dialogs.file_to_save(live.window, title, suggestion):
        await asyncio.to_thread(files.save, path, texts)
        await dialogs.tell(live.window, _("The export is at {file}.").format(file=path))
