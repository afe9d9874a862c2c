"""What only a GT server needs and offers: a login, and a copy in a local store."""

from pathlib import Path
from typing import TYPE_CHECKING, cast

from gtdesk.abilities import Ability
from gtdesk.attached.rest import Login
from gtdesk.attached.settings import LOGIN_EMAIL, LOGIN_URL
from gtdesk.desk.desk import Desk
from gtdesk.desk.swapping import IsCancelled, OnProgress, SwapProgress, staging_file
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.store.secrets import Secret

if TYPE_CHECKING:
    from gtdesk.desk.installations.database import DatabaseInstallation

__all__ = ["PASSWORD", "Login", "copy_to", "last_login", "log_in"]

PASSWORD = Secret("gt-password", N_("The password of GT’s administrator"))


def log_in(desk: Desk, login: Login) -> None:
    """Log in to GT's REST interface until the desk is closed. The password is not kept."""
    server = _server(desk)
    server.rest(desk).log_in(login, server.database.features.version)
    with desk.installation.write_notes() as db:
        LOGIN_URL.write(db, login.url)
        LOGIN_EMAIL.write(db, login.email)


def last_login(desk: Desk) -> tuple[str, str]:
    """The web address and the e-mail address, or empty texts."""
    with desk.read() as db:
        return LOGIN_URL.read(db), LOGIN_EMAIL.read(db)


def copy_to(
    desk: Desk,
    path: Path,
    *,
    on_progress: OnProgress | None = None,
    is_cancelled: IsCancelled | None = None,
    in_child_process: bool = False,
) -> list[str]:
    """Make a new store that is an imported copy. Returns sentences, the headline first.

    `in_child_process` keeps a window responsive meanwhile.
    """
    from gtdesk.attached import copying
    from gtdesk.attached.child_process import read_in_process
    from gtdesk.desk.importing import import_staged

    desk.require(Ability.COPY)
    database, reporter = _server(desk).database, SwapProgress(on_progress, is_cancelled)
    if path.exists() or not path.parent.is_dir():
        raise DeskError(
            _("A copy needs a new file in an existing folder, which {file} is not.").format(
                file=path
            )
        )
    database.require(Ability.COPY)
    lacking = copying.left_out(database.server, database.features)
    with staging_file() as staging:
        source, progress = (database.server, database.features, staging), reporter.reading_server
        if in_child_process:
            contents = read_in_process(
                copying.stage, *source, progress=progress, scratch=staging.parent
            )
        else:
            contents = copying.stage(*source, progress)
        try:
            with Desk.open(path, task_sources=desk.catalogue.sources) as copy:
                name = desk.installation.short_name
                lines = import_staged(
                    copy, staging, contents, name, replace=False, reporter=reporter
                ).lines
        except BaseException:
            path.unlink(missing_ok=True)
            raise
    if lacking:
        lines.append(
            _("The server lacks these tables, or the account may not read them: {tables}.").format(
                tables=", ".join(lacking)
            )
        )
    return lines


def _server(desk: Desk) -> "DatabaseInstallation":
    return cast("DatabaseInstallation", desk.installation)
