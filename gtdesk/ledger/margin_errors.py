"""Takes GT's margin bugs out of imported holdings. The check passes them, yet they skew values."""

from sqlalchemy import Connection, select, update

from gtdesk.ledger.read_only_check import check_clients
from gtdesk.market.codes import MARGIN_KINDS
from gtdesk.store.schema.holdings import position
from gtdesk.store.schema.market import asset_class, security


def correct_averages(db: Connection) -> int:
    """Correct the prices that GT's bugs explain, and count them. Others stay for the check."""
    on_margin = select(security.c.id).join(asset_class)
    on_margin = on_margin.where(asset_class.c.instrument_kind.in_(MARGIN_KINDS))
    holders = select(position.c.client_id).where(position.c.security_id.in_(on_margin)).distinct()
    errors = [
        found
        for of_client in check_clients(db, db.scalars(holders).all()).found.values()
        for found in of_client
        if found.by_gt_rule and found.column == position.c.margin_average_price.key
    ]
    for error in errors:
        db.execute(
            update(position)
            .filter_by(account_id=error.account_id, security_id=error.security_id)
            .filter_by(first_day=error.day)
            .values(margin_average_price=error.expected, written_at=position.c.written_at)
        )
    return len(errors)
