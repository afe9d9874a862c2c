"""The holdings check outside a task: clients in one snapshot, and nothing written."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from gtdesk.ledger import checking, old_layout, reading
from gtdesk.ledger.book import HoldingFinding


class ClientFindings(NamedTuple):
    """By client id, its findings or the reason why it cannot be checked."""

    found: dict[int, list[HoldingFinding]]
    failed: dict[int, str]  # why it cannot be checked


def check_clients(
    db: Connection, client_ids: Iterable[int] | None = None, *, is_old: bool = False
) -> ClientFindings:
    """Check these clients, by default all. `is_old` says that the tables are GT V0.36's."""
    market, result = reading.PriceCache(db), ClientFindings({}, {})
    findings_of = old_layout.findings_of if is_old else checking.findings_of
    for client_id in reading.client_names(db) if client_ids is None else client_ids:
        try:
            result.found[client_id] = findings_of(db, client_id, market)
        except DBAPIError:
            raise  # the snapshot is lost, which is no fault of this client's
        except Exception as error:
            result.failed[client_id] = str(error).partition("\n")[0] or type(error).__name__
    return result
