"""What only a GT server needs and offers: a login, and a copy in a local store."""

from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from gtdesk.abilities import Ability
from gtdesk.attached import grants
from gtdesk.attached.rest import Login
from gtdesk.attached.settings import PASSWORD
from gtdesk.desk.desk import Desk
from gtdesk.desk.swapping import IsCancelled, OnProgress, SwapProgress, staging_file
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.store.copying import writing_to
from gtdesk.store.scratch import scratch_folder

if TYPE_CHECKING:
    from gtdesk.desk.installations.database import DatabaseInstallation

__all__ = ["PASSWORD", "Login", "copy_to", "last_login", "log_in", "log_in_at", "require_copy"]


class _TakesLogin(Protocol):
    def last_login(self) -> tuple[str, str]: ...

    def log_in(self, desk: Desk, login: Login) -> None: ...


def log_in(desk: Desk, login: Login) -> None:
    """Log in to GT's REST interface until the desk is closed. May raise `SecondFactorNeeded`."""
    cast(_TakesLogin, desk.installation).log_in(desk, login)


def last_login(desk: Desk) -> tuple[str, str]:
    """The web address and the e-mail address, or empty texts."""
    return cast(_TakesLogin, desk.installation).last_login()


def log_in_at(address: str, password: str | None = None, code: str | None = None) -> str:
    """A person's login at a web address. Returns the address with which it then opens."""
    from gtdesk.attached.website.session import WebSession

    session = WebSession(address)
    session.reach()
    session.log_in_by_hand(password, code)
    return session.login.address


def require_copy(desk: Desk) -> None:
    """Raise unless it can be copied. A grant counts even if it was given a moment ago."""
    if desk.installation.grants_for(Ability.COPY):
        database = cast("DatabaseInstallation", desk.installation).database
        database.server.drop_connections()  # an open one keeps its former rights
        database.mirror.follow(names=True)
        if desk.installation.grants_for(Ability.COPY):
            grant, revoke = grants.for_a_copy(
                database.features.account, str(database.server.url.database)
            )
            advice = _(
                "For the time of the copy, run this as MariaDB’s root: {grant} It also shows"
                " password hashes, so afterwards run: {revoke}"
            )
            raise DeskError(
                f"{desk.why_not(Ability.COPY)} {advice.format(grant=grant, revoke=revoke)}"
            )
    desk.require(Ability.COPY)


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

    require_copy(desk)
    database = cast("DatabaseInstallation", desk.installation).database
    reporter = SwapProgress(on_progress, is_cancelled)
    if path.exists() or not path.parent.is_dir():
        raise DeskError(
            _("A copy needs a new file in an existing folder, which {file} is not.").format(
                file=path
            )
        )
    database.require(Ability.COPY)  # a grant may have been revoked
    lacking = copying.left_out(database.server, database.features)
    with staging_file() as staging:
        source, progress = (database.server, database.features, staging), reporter.reading_server
        if in_child_process:
            contents = read_in_process(
                copying.stage, *source, progress=progress, scratch=staging.parent
            )
        else:
            contents = copying.stage(*source, progress)
        # It gets its name only when it is whole, however this process ends.
        with scratch_folder(path.parent) as folder:
            with Desk.open(folder / path.name, task_sources=desk.catalogue.sources) as copy:
                name = desk.installation.short_name
                lines = import_staged(
                    copy, staging, contents, name, replace=False, reporter=reporter
                ).lines
                copy.store.reclaim_space()  # the write-ahead log stays behind
            with writing_to(path):
                (folder / path.name).replace(path)
    if lacking:
        lines.append(
            _("The server lacks these tables, or the account may not read them: {tables}.").format(
                tables=", ".join(lacking)
            )
        )
    return lines
