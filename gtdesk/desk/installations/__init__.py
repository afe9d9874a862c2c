"""What the window and the command line need of an installation, whatever is behind it.

`own` implements it for a store of ours, `database` for a GT server's database, and `website` for
its web address. An operation in `desk` calls these protocols, and a view asks `why_not`. Neither
asks which kind it has.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import TYPE_CHECKING, Protocol

from sqlalchemy import Connection

from gtdesk.abilities import Ability
from gtdesk.market.price_health import PriceGrouping, PriceHealth
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.listing import TaskRow
from gtdesk.queue.rows import NewTask
from gtdesk.queue.waiting import Stall
from gtdesk.store import Store
from gtdesk.store.base import Watched

if TYPE_CHECKING:
    from gtdesk.desk.desk import Desk
    from gtdesk.ledger.book import Holdings as HoldingRows
    from gtdesk.ledger.incidents.model import ClientIncident
    from gtdesk.ledger.incidents.planning import Remedy
    from gtdesk.ledger.read_only_check import CheckedClient


class Tables(Protocol):
    """GT's tables of one subject. The same queries run on every installation."""

    def read(self) -> AbstractContextManager[Connection]:
        """One consistent snapshot."""


class Tasks(Protocol):
    """The methods that take a desk enter what they do in the history, under its name."""

    @property
    def waiting_for_runner(self) -> str:
        """What a due task waits for while `are_run` is false."""

    def are_run(self) -> bool:
        """Whether an engine or a server is working the queue off."""

    def stalls(self) -> list[Stall]:
        """For each queue in which due tasks wait while nothing runs, the first of them."""

    def missed_runs(self) -> dict[int, datetime] | None:
        """By task type, since when a scheduled run is overdue. None if nothing tells."""

    def add(self, desk: "Desk", new_tasks: Sequence[NewTask]) -> list[int]:
        """All or none. Returns each row's id, or that of a waiting task that does the same."""

    def delete(self, desk: "Desk", doomed: Sequence[TaskRow]) -> None:
        """All, or none if one is running."""

    def interrupt(self, desk: "Desk", row: TaskRow) -> None:
        """May raise `LoginNeeded` and `NotInterrupted`."""


class Holdings(Tables, Protocol):
    @property
    def are_rebuilt_by_gt(self) -> bool:
        """If so, a repair must allow for what GT's tasks pass over or get wrong."""

    def check_now(self, client_id: int | None, *, explains: bool) -> Iterator["CheckedClient"]:
        """Check one snapshot of this client or all, and store nothing."""

    def of(self, client_id: int) -> tuple["HoldingRows", "HoldingRows"]:
        """The expected and the stored rows."""

    def can_check(self) -> bool: ...

    def check_and_keep(self, desk: "Desk") -> int | None:
        """Check and keep the findings: by a task, whose row id is returned, or else at once."""

    def renew_findings(self) -> bool:
        """Check and keep the findings now. False where that is left to a daily task."""

    def catch_up(self) -> None:
        """Check again if holdings were rebuilt without a check after it."""

    def is_check_coming(self, desk: "Desk") -> bool:
        """Whether a pending task leads to new findings."""

    def repair(self, desk: "Desk", plan: Mapping["ClientIncident", "Remedy"]) -> list[int]:
        """Queue these tasks, which a check follows, and keep the record. Returns their row ids."""


class Prices(Tables, Protocol):
    def health(self, by: PriceGrouping) -> list[PriceHealth]: ...


class Gtnet(Tables, Protocol):
    def check_peers(self, desk: "Desk", peer_ids: Collection[int]) -> list[str]:
        """Returns a line for each peer. May raise `LoginNeeded`."""


class Installation(Watched, Protocol):
    @property
    def address(self) -> str:
        """What `Desk.open` needs to open it again. It may hold a password."""

    @property
    def name(self) -> str:
        """The address as it may be shown and logged."""

    @property
    def short_name(self) -> str: ...

    @property
    def can_write(self) -> bool:
        """False for a viewer."""

    @property
    def catalogue(self) -> Catalogue: ...

    @property
    def store(self) -> Store:
        """Raises `DeskError` if it lacks `Ability.KEEP_DATA`."""

    @property
    def tasks(self) -> Tasks: ...

    @property
    def holdings(self) -> Holdings: ...

    @property
    def prices(self) -> Prices: ...

    @property
    def messages(self) -> Tables: ...

    @property
    def gtnet(self) -> Gtnet: ...

    def why_not(self, ability: Ability) -> str | None:
        """A sentence if it lacks this ability, whoever uses it. It never blocks."""

    def grants_for(self, ability: Ability) -> list[str]:
        """The SQL statements that would give it this ability, if any would."""

    def read(self) -> AbstractContextManager[Connection]:
        """The tasks, the names of what they are about, and the `desk_*` tables."""

    def wait_until_current(self) -> None:
        """In a window, `read` shows a server's mirror while that is still being filled."""

    def read_data(self) -> AbstractContextManager[Connection]:
        """GT's tables as they are now, as far as `why_not` allows them."""

    def write_notes(self) -> AbstractContextManager[Connection]:
        """For the `desk_*` tables only, such as acknowledgements and the history."""

    def close(self) -> None: ...
