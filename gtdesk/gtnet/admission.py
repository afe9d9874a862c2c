"""Handshake and token refresh, from the side that is asked."""

from sqlalchemy import Connection

from gtdesk import clock
from gtdesk.gtnet import addresses, entries, journal, own, peers, tokens
from gtdesk.gtnet.access import FollowUps
from gtdesk.gtnet.codes import MessageCode, Reason
from gtdesk.gtnet.incoming import Incoming
from gtdesk.gtnet.settings import OWN_ID
from gtdesk.gtnet.wire import Content, Envelope, MessageRefused, PublicEntry, wrapped


def shake_hands(db: Connection, envelope: Envelope, follow_ups: FollowUps) -> Content:
    """Answer a handshake. It succeeds once, for a peer that the administrator has admitted."""
    peer_id = peers.id_at(db, envelope.sender)
    if peer_id is None or peer_id == OWN_ID.read(db):
        return Content(code=MessageCode.NOT_IN_LIST, text="The administrator must add you first.")
    incoming = Incoming(db, peers.by_id(db, peer_id), envelope, None, follow_ups)
    if not envelope.payload:
        raise MessageRefused(Reason.MISSING_PAYLOAD, "The handshake has no public entry.")
    if not addresses.are_same(incoming.payload(PublicEntry).address, envelope.sender):
        raise MessageRefused(Reason.DOMAIN_MISMATCH, "The public entry names another domain.")
    theirs = _offered_token(envelope)
    if not tokens.may_shake_hands(db, peer_id):
        peers.save_config(db, peer_id, reconnect_asked_at=clock.now())
        text = "The administrator must allow a new handshake first."
        raise MessageRefused(Reason.ALREADY_ESTABLISHED, text, MessageCode.HANDSHAKE_REJECTED)
    if not (incoming.peer.allows_http or addresses.is_private_line(own.setup_of(db).address)):
        text = "The administrator must allow plain HTTP for you first."
        raise MessageRefused(Reason.NOT_ACCEPTING, text, MessageCode.HANDSHAKE_REJECTED)
    issued = tokens.generate()
    tokens.establish(db, peer_id, issued=issued, theirs=theirs)
    entries.store_peer_entry(db, peer_id, envelope)
    journal.notice_renumbering(db, peer_id, envelope.id)
    follow_ups.shook_hands(db, incoming.peer.address)
    accepted = Content(
        code=MessageCode.HANDSHAKE_ACCEPTED,
        wrapped=wrapped(tokens.as_parameters(issued)),
        payload=entries.ours_for_handshake(db),
    )
    return incoming.answer(incoming.store(), accepted)


def refresh(incoming: Incoming) -> Content:
    issued, theirs = tokens.generate(), _offered_token(incoming.envelope)
    tokens.refresh(
        incoming.db, incoming.peer.id, issued=issued, theirs=theirs, presented=incoming.token
    )
    accepted = Content(
        code=MessageCode.REFRESH_ACCEPTED, wrapped=wrapped(tokens.as_parameters(issued))
    )
    return incoming.answer(incoming.store(), accepted)


def _offered_token(envelope: Envelope) -> str:
    if (token := tokens.offered_in(envelope.parameters)) is None:
        raise MessageRefused(Reason.MISSING_TOKEN, "A token of 32 hexadecimal digits is needed.")
    return token
