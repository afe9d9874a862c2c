"""Records that derived values are out of date. Call these in the transaction of the change."""

from collections.abc import Collection
from datetime import date

from sqlalchemy import Connection, delete, insert, or_, select, union, update

from gtdesk.store.schema.holdings import balance, position, revision, totals_state
from gtdesk.store.schema.users import client


def revisions(db: Connection, client_ids: Collection[int] | None = None) -> dict[int, int]:
    """The revision of each client that exists."""
    query = select(client.c.id, revision.c.number).outerjoin(revision)
    if client_ids is not None:
        query = query.where(client.c.id.in_(client_ids))
    return {client_id: number or 0 for client_id, number in db.execute(query)}


def raise_revision(db: Connection, client_id: int) -> None:
    """Make a task that is computing for this client start over."""
    raised = update(revision).values(number=revision.c.number + 1)
    if not db.execute(raised.where(revision.c.client_id == client_id)).rowcount:
        db.execute(insert(revision).values(client_id=client_id, number=1))


def lower_watermark(db: Connection, client_id: int, day: date) -> None:
    """Outdate the client's totals from `day` on. This raises its revision too."""
    raise_revision(db, client_id)
    db.execute(
        update(totals_state)
        .where(totals_state.c.client_id == client_id, totals_state.c.watermark > day)
        .values(watermark=day)
    )


def outdate_totals(db: Connection, client_id: int) -> None:
    """Outdate all of the client's totals. This raises its revision too."""
    raise_revision(db, client_id)
    db.execute(delete(totals_state).where(totals_state.c.client_id == client_id))


def outdate_holders(db: Connection, instrument_id: int, day: date) -> list[int]:
    """Outdate from `day` on the totals of all clients that depend on this instrument's prices.

    Returns those clients: they hold the security or convert with the pair.
    """
    holders = union(
        select(position.c.client_id).where(position.c.security_id == instrument_id),
        *(
            select(table.c.client_id).where(
                or_(
                    table.c.client_pair_id == instrument_id,
                    table.c.portfolio_pair_id == instrument_id,
                )
            )
            for table in (balance, position)
        ),
    )
    client_ids = list(db.scalars(select(client.c.id).where(client.c.id.in_(holders))))
    for client_id in client_ids:
        lower_watermark(db, client_id, day)
    return client_ids


def outdate_everyone(db: Connection, day: date) -> None:
    """Outdate every client's totals from `day` on, as a change of the trading days requires."""
    for client_id in revisions(db):
        lower_watermark(db, client_id, day)
