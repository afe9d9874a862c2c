"""Takes GT's own faults out of holdings that came from it, and leaves every other deviation."""

from collections import Counter
from collections.abc import Iterable

from sqlalchemy import Connection, delete, update
from sqlalchemy.exc import DBAPIError

from gtdesk import clock
from gtdesk.ledger import invalidation, reading
from gtdesk.ledger.book import HoldingFinding, Positions
from gtdesk.ledger.codes import DeviationKind
from gtdesk.ledger.expected import expected_holdings
from gtdesk.ledger.gt_rules import findings_in
from gtdesk.ledger.incidents.explaining import causes_of
from gtdesk.ledger.incidents.model import Steps
from gtdesk.store import columns
from gtdesk.store.schema.holdings import deposit, position


def correct(db: Connection) -> Counter[int]:
    """Returns how many values were corrected for each client that had any."""
    market, corrected = reading.PriceCache(db), Counter[int]()
    for client_id in reading.client_names(db):
        try:
            book = reading.book_of(db, client_id, market)
            stored = reading.stored_holdings(db, book.accounts)
            findings = findings_in(book, stored) if len(stored.balances) else []
        except DBAPIError:
            raise
        except Exception:  # the check names this client and the cause
            continue
        if not findings:
            continue
        expected = expected_holdings(book)
        for explanation, own in causes_of(db, book, expected, stored, findings):
            if explanation.diagnosis.rule is None:
                continue
            if explanation.steps:
                _take_back(db, explanation.steps)
            else:
                _correct_positions(db, own, expected.positions)
            corrected[client_id] += len(explanation.steps or own)
    for client_id in corrected:
        invalidation.outdate_totals(db, client_id)
    return corrected


def _take_back(db: Connection, steps: Steps) -> None:
    """From every later sum, so that whatever else is wrong with it remains."""
    for (series, column, day), step in steps.items():
        later = update(deposit).where(
            deposit.c.account_id == series.account_id, deposit.c.first_day >= day
        )
        values = {column: deposit.c[column] - step, "written_at": deposit.c.written_at}
        db.execute(later.values(values))


def _correct_positions(
    db: Connection, findings: Iterable[HoldingFinding], expected: Positions
) -> None:
    for found in findings:
        row = {"account_id": found.account_id, "security_id": found.security_id}
        due = expected[
            (expected["account_id"] == found.account_id)
            & (expected["security_id"] == found.security_id)
            & (expected["first_day"] == found.day)
        ]
        if not len(due):  # such as the rest that a cut ratio leaves after all is sold
            db.execute(delete(position).filter_by(**row, first_day=found.day))
        elif found.column is None:
            columns.write(db, position, due, written_at=clock.now())
        else:
            values = {found.column: found.expected, "written_at": position.c.written_at}
            if found.kind is DeviationKind.ROW_HOLDINGS:  # one finding stands for both
                values |= {name: due[name].item() for name in ("units", "split_factor")}
            db.execute(update(position).filter_by(**row, first_day=found.day).values(values))
