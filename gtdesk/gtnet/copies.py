"""What an import or a restore must do about GTNet."""

from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select, update

from gtdesk.gtnet import own, peers, tokens
from gtdesk.gtnet.codes import AttemptStatus
from gtdesk.gtnet.settings import IS_USED, LAST_MESSAGE_ID, LISTENS
from gtdesk.store.schema.gtnet import peer, peer_config, peer_link
from gtdesk.store.schema.gtnet_messages import attempt


def switch_off(db: Connection) -> None:
    """A copy joins GTNet only once it has taken over and is set up again."""
    for setting in (IS_USED, LISTENS):
        if setting.read(db):
            setting.write(db, False)


def adopt_import(db: Connection) -> None:
    switch_off(db)
    db.execute(update(peer_config).values(handshake_at=None))  # the tokens were left behind
    # V0.36 knows only whether an attempt has arrived.
    db.execute(update(attempt).where(attempt.c.is_delivered).values(status=AttemptStatus.DELIVERED))


class PeerCredentials(NamedTuple):
    """What a restore must keep, because the peers do not go back in time with it."""

    last_message_id: int  # a peer would drop a message whose id it has seen before
    own_address: str
    links: dict[str, Row[Any]]  # by the peer's address


def credentials_of(db: Connection) -> PeerCredentials:
    links = select(peer.c.address, peer_config.c.handshake_at, peer_link).select_from(
        peer.join(peer_link).join(peer_config)
    )
    by_address = {row.address: row for row in db.execute(links)}
    return PeerCredentials(LAST_MESSAGE_ID.read(db), own.setup_of(db).address, by_address)


def adopt_restore(db: Connection, before: PeerCredentials) -> None:
    """Only the tokens that this store had just now are used, never any from the backup."""
    if before.last_message_id > LAST_MESSAGE_ID.read(db):
        LAST_MESSAGE_ID.write(db, before.last_message_id)
    links = before.links if own.setup_of(db).address == before.own_address else {}
    for each in peers.every_peer(db):
        link = links.get(each.address)
        kept = {name: getattr(link, name, None) for name in tokens.COLUMNS}
        peers.save_link(db, each.id, may_shake_hands=bool(link and link.may_shake_hands), **kept)
        peers.save_config(db, each.id, handshake_at=link.handshake_at if link else None)
