"""Tries the way to an installation without changing it, and says how each step went."""

from contextlib import closing
from dataclasses import dataclass

from sqlalchemy import URL

from gtdesk import addresses
from gtdesk.desk import stores
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.store import StoreUnavailable, versions
from gtdesk.store.connecting import (
    UNENCRYPTED_IF_NEED_BE,
    Step,
    StepFailed,
    WrongAddress,
    is_beyond_this_computer,
    step_of,
)
from gtdesk.store.opening import connect, gt_server_at, is_current, url_of
from gtdesk.store.sqlite import SqliteStore

# The steps that `inspect_store` takes, in their order.
TO_A_FILE = (Step.CONTENTS, Step.RIGHTS)
TO_A_DATABASE = (Step.DATABASE, Step.ENCRYPTION, Step.LOGIN, *TO_A_FILE)
TO_A_WEB_ADDRESS = (Step.WEB_SERVER, Step.GT_LOGIN, Step.RIGHTS)
THROUGH_SSH = (
    Step.SSH_SERVER,
    Step.HOST_KEY,
    Step.SSH_LOGIN,
    Step.DATABASE,
    Step.LOGIN,
    *TO_A_FILE,
)


@dataclass(frozen=True)
class StoreInfo:
    is_new: bool  # opening it would create a store
    can_write: bool
    gt_version: str | None = None  # the lowest that it can be; None for a store of ours
    may_be_in_clear: bool = False  # beyond this computer, by the user's yes
    unreadable: tuple[str, ...] = ()  # the tables that the grant script would add
    lacks_database: bool = False  # it is a GT server's web address

    @property
    def sentence(self) -> str:
        if self.is_new:
            return _("There is no store here yet. Opening creates one.")
        if self.gt_version and self.can_write:
            return _(
                "This is a GT server, {version} or later, and you may create and delete its tasks."
            ).format(version=self.gt_version)
        if self.gt_version:
            return _("This is a GT server, {version} or later, and you may view it.").format(
                version=self.gt_version
            )
        if self.can_write:
            return _("This is a GT Desk store, and you may change it.")
        return _("This is a GT Desk store, and you may view it.")


def failed_step(address: str, error: DeskError) -> Step | None:
    """Where an error of `inspect_store` arose. None if the address itself is wrong."""
    if isinstance(error, WrongAddress):
        return None
    if isinstance(error, StoreUnavailable) and addresses.is_url(address):
        return step_of(error)
    return Step.CONTENTS


def inspect_store(address: str, *, read_only: bool = False, code: str | None = None) -> StoreInfo:
    """Say what is at `address` without changing it. Raises `DeskError` if it cannot be opened.

    `code` is the second factor of a login at a web address.
    """
    address = stores.with_password(address)
    if addresses.is_web(address):
        return _inspect_website(address, read_only, code)
    if url := gt_server_at(address):
        return _inspect_server(url, read_only)
    with closing(connect(address, read_only=read_only)) as store:
        if (
            isinstance(store, SqliteStore)
            and not store.path.exists()
            and store.path.parent.is_dir()
        ):
            return StoreInfo(is_new=True, can_write=True)
        is_current(store)
        with store.read() as db:
            return StoreInfo(
                versions.stored_version(db) is None,
                store.can_write,
                may_be_in_clear=_allows_clear(url_of(address)),
            )


def _allows_clear(url: URL | None) -> bool:
    if url is None or addresses.SSH in url.query or not is_beyond_this_computer([url.host or ""]):
        return False
    return url.query.get("sslmode") in (UNENCRYPTED_IF_NEED_BE, "allow", "disable")


def _inspect_website(address: str, read_only: bool, code: str | None) -> StoreInfo:
    from gtdesk.attached.website.session import WebSession
    from gtdesk.imports.gt_version import name_of

    session, step = WebSession(address), Step.WEB_SERVER
    try:
        session.reach()
        step = Step.GT_LOGIN
        if not session.resume():
            session.log_in_by_hand(None, code)
    except DeskError as error:
        raise StepFailed(str(error), step) from None
    return StoreInfo(
        is_new=False,
        can_write=session.claims.is_administrator and not read_only,
        gt_version=name_of(session.version),
        lacks_database=True,
    )


def _inspect_server(url: URL, read_only: bool) -> StoreInfo:
    from gtdesk.attached import features, limits, server
    from gtdesk.imports.gt_version import name_of

    with closing(server.Server(url)) as gt:
        found = features.features_of(gt)
    return StoreInfo(
        is_new=False,
        can_write=found.may_manage_tasks and not read_only,
        gt_version=name_of(found.version),
        may_be_in_clear=_allows_clear(url),
        unreadable=tuple(limits.unreadable(found)),
    )
