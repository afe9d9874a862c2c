"""An open installation, and who works on it."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self
from uuid import uuid4

from sqlalchemy import Connection

from gtdesk import addresses, paths
from gtdesk.abilities import Ability
from gtdesk.errors import DeskError
from gtdesk.queue.catalogue import TASK_SOURCES, Catalogue
from gtdesk.store import Store, open_store
from gtdesk.store.opening import gt_server_at
from gtdesk.users.administrators import ensure_administrator

if TYPE_CHECKING:
    from gtdesk.desk.installations import Installation


@dataclass
class Desk:
    installation: "Installation"
    offline: bool = False
    acting_user_id: int | None = None  # see `overview.acting_user`
    acting_nickname: str | None = None  # whose id that was when it was chosen
    session: str = field(default_factory=lambda: uuid4().hex)  # marks its entries in the history
    is_preview: bool = False  # see `gateway.preview_deletion`

    @classmethod
    def open(
        cls,
        address: str | Path | None = None,
        *,
        read_only: bool = False,
        offline: bool = False,
        trusts_mirror: bool = False,
        task_sources: tuple[str, ...] = TASK_SOURCES,
    ) -> Self:
        """Open what is at `address`, or the user's own store. A missing store is created.

        With `trusts_mirror`, a GT server that was opened before opens without being asked.
        """
        catalogue = Catalogue(*task_sources)
        if addresses.is_web(str(address)):
            from gtdesk.desk.installations.website import WebsiteInstallation

            return cls(WebsiteInstallation(str(address), catalogue, read_only=read_only), offline)
        if address and (url := gt_server_at(address)):
            from gtdesk.desk.installations.database import DatabaseInstallation

            return cls(
                DatabaseInstallation(
                    url, catalogue, read_only=read_only, trusts_mirror=trusts_mirror
                ),
                offline,
            )
        from gtdesk.desk.installations.own import OwnInstallation
        from gtdesk.tasks.consequences import correct_gts_faults

        store = open_store(
            address or paths.default_store(),
            read_only=read_only,
            seed=seed_defaults,
            after_migration=correct_gts_faults,
        )
        return cls(OwnInstallation(store, catalogue), offline)

    @property
    def store(self) -> Store:
        """For what only a store of ours can do. On a GT server it raises `DeskError`."""
        return self.installation.store

    @property
    def catalogue(self) -> Catalogue:
        return self.installation.catalogue

    @property
    def name(self) -> str:
        return self.installation.name

    @property
    def can_write(self) -> bool:
        return self.installation.can_write

    def read(self) -> AbstractContextManager[Connection]:
        """The tasks, the names of what they are about, and the `desk_*` tables."""
        return self.installation.read()

    def why_not(self, ability: Ability) -> str | None:
        return self.installation.why_not(ability)

    def require(self, ability: Ability) -> None:
        if reason := self.why_not(ability):
            raise DeskError(reason)

    def close(self) -> None:
        self.installation.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self.close()


def seed_defaults(db: Connection) -> None:
    """Add what no store can do without, as far as it is missing. Also runs after an import."""
    from gtdesk.calendars.defaults import seed_calendars
    from gtdesk.fields.general import seed_general_fields
    from gtdesk.market.asset_classes import seed_asset_classes

    ensure_administrator(db)
    seed_calendars(db)
    seed_asset_classes(db)
    seed_general_fields(db)
