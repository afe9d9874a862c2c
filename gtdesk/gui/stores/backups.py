"""File > Back up and File > Restore."""

from gtdesk import clock
from gtdesk.desk import backups, stores
from gtdesk.gui import dialogs
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.widgets.progress import ProgressDialog
from gtdesk.i18n import _


async def back_up(live: LiveDesk) -> None:
    window = live.window
    suggestion = f"gtdesk-{clock.now().astimezone():%Y-%m-%d}.db"
    if path := await dialogs.file_to_save(window, _("Back up"), suggestion):
        progress = ProgressDialog(window, _("Backing up to {file}").format(file=path.name))
        progress.show_as_unmeasured()
        await progress.during(live.call(backups.back_up, path))
        await dialogs.tell(window, _("The backup is at {file}.").format(file=path))


async def restore(live: LiveDesk) -> None:
    window = live.window
    kinds = _("GT Desk backups") + " (*.db *.db.gz)"
    path = await dialogs.file_to_open(window, _("Restore"), kinds, stores.backup_folder(live.desk))
    if path is None or not await dialogs.confirm(
        window,
        _("Replace everything in this store with {file}?").format(file=path.name),
        _("Data, tasks and settings are replaced. What the store holds now is backed up first."),
        _("Restore"),
    ):
        return
    progress = ProgressDialog(window, _("Restoring {file}").format(file=path.name))
    summary = await progress.during(
        live.call(
            backups.restore, path, on_progress=progress.report, is_cancelled=progress.is_cancelled
        )
    )
    headline, *details = summary.lines
    await dialogs.tell(window, headline, "\n\n".join(details))
