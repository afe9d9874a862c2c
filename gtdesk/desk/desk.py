"""An open store together with the task types that may run on it."""

from dataclasses import dataclass, field
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self
from uuid import uuid4

from sqlalchemy import Connection

from gtdesk import paths
from gtdesk.calendars.defaults import seed_calendars
from gtdesk.fields.general import seed_general_fields
from gtdesk.market.asset_classes import seed_asset_classes
from gtdesk.queue.catalogue import TASK_SOURCES, Catalogue
from gtdesk.store import Store, open_store
from gtdesk.store.opening import gt_server_at
from gtdesk.users.administrators import ensure_administrator

if TYPE_CHECKING:
    from gtdesk.attached.store import AttachedStore


@dataclass
class Desk:
    store: Store
    catalogue: Catalogue
    offline: bool = False
    acting_user_id: int | None = None  # see `overview.acting_user`
    acting_nickname: str | None = None  # whose id that was when it was chosen
    session: str = field(default_factory=lambda: uuid4().hex)  # marks its entries in the history
    is_preview: bool = False  # see `gateway.preview_deletion`
    attached: "AttachedStore | None" = None  # the store again, if it is a GT server

    @classmethod
    def open(
        cls,
        address: str | Path | None = None,
        *,
        read_only: bool = False,
        offline: bool = False,
        task_sources: tuple[str, ...] = TASK_SOURCES,
    ) -> Self:
        """Open the store at `address`, or the user's own. A missing one is created."""
        catalogue = Catalogue(*task_sources)
        if address and (url := gt_server_at(address)):
            from gtdesk.attached.store import AttachedStore

            attached = AttachedStore(url, catalogue, read_only=read_only)
            return cls(attached, attached.catalogue, offline, attached=attached)
        store = open_store(
            address or paths.default_store(), read_only=read_only, seed=seed_defaults
        )
        return cls(store, catalogue, offline)

    def close(self) -> None:
        self.store.close()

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
    ensure_administrator(db)
    seed_calendars(db)
    seed_asset_classes(db)
    seed_general_fields(db)
