"""The holdings check outside a task: clients in one snapshot, and nothing written."""

from collections.abc import Iterable, Iterator

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from gtdesk.ledger import reading
from gtdesk.ledger.book import Holdings
from gtdesk.ledger.checking import check_client, comparable
from gtdesk.ledger.expected import expected_holdings
from gtdesk.ledger.incidents.explaining import ClientCheck

# A client's id with its result, or with the reason why it cannot be checked.
CheckedClient = tuple[int, ClientCheck | str]


def expected_and_stored(
    db: Connection, client_id: int, *, is_old: bool = False
) -> tuple[Holdings, Holdings]:
    book, stored = comparable(db, client_id, reading.PriceCache(db), is_old=is_old)
    return expected_holdings(book), stored


def check_clients(
    db: Connection,
    client_ids: Iterable[int],
    *,
    explains: bool = True,
    is_old: bool = False,
    has_period_prices: bool = True,
) -> Iterator[CheckedClient]:
    """Check them one at a time, so that few findings are in memory at once."""
    market = reading.PriceCache(db, has_period_prices=has_period_prices)
    for id_ in client_ids:
        result: ClientCheck | str
        try:
            result = check_client(db, id_, market, is_old=is_old, explains=explains)
        except DBAPIError:
            raise  # the snapshot is lost, which is no fault of this client's
        except Exception as error:
            result = str(error).partition("\n")[0] or type(error).__name__
        yield id_, result
