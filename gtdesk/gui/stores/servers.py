"""The dialogs of a GT server: its login, and its copy in a local store."""

from dataclasses import replace

from gtdesk import clock
from gtdesk.desk import servers
from gtdesk.errors import SecondFactorNeeded
from gtdesk.gui import dialogs
from gtdesk.gui.forms import FormDialog, TextField
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.widgets.progress import ProgressDialog
from gtdesk.i18n import _


async def log_in(live: LiveDesk) -> bool:
    outage = live.outage if live.needs_login else None  # then the same user logs in again
    last_url, last_email = await live.call(servers.last_login)
    url = TextField(_("GT’s web address"), last_url)
    url.line.setPlaceholderText("https://gt.example.org")
    email = TextField(_("E-mail"), last_email)
    password = TextField(_("Password"), secret=True, optional=bool(outage))
    if outage:
        password.line.setPlaceholderText(_("If it has changed"))
        url.line.setReadOnly(True)
        email.line.setReadOnly(True)
    reason = _("Only GT itself can do this. Log in as one of its administrators.")
    code = TextField(_("Second factor"), optional=True)
    code.line.setPlaceholderText(_("If this user has one"))
    dialog = FormDialog(
        live,
        _("Log in to GT"),
        (url, email, password, code),
        action=_("Log in"),
        explanation=outage or reason,
    )
    if last_url:
        password.widget.setFocus()

    async def send() -> None:
        login = servers.Login(url.value, email.value, password.entered or "", code.entered)
        try:
            await live.call(servers.log_in, login)
        except SecondFactorNeeded:
            code.line.clear()
            code.widget.setFocus()
            raise

    return await dialog.submit(send)


async def copy_to_local_store(live: LiveDesk) -> None:
    window = live.window
    await live.call(servers.require_copy)
    suggestion = f"gt-copy-{clock.now().astimezone():%Y-%m-%d-%H%M}.db"
    if not (path := await dialogs.file_to_save(window, _("Copy to a local store"), suggestion)):
        return
    progress = ProgressDialog(window, _("Copying to {file}").format(file=path.name))
    headline, *details = await progress.during(
        live.call(
            servers.copy_to,
            path,
            on_progress=progress.report,
            is_cancelled=progress.is_cancelled,
            in_child_process=True,
        )
    )
    if await dialogs.confirm(window, headline, "\n\n".join(details), _("Open the copy")):
        window.request(replace(live.choice, address=str(path), read_only=False, name=None))
