"""Handshake and token refresh, from the side that asks."""

from gtdesk import clock
from gtdesk.errors import DeskError
from gtdesk.gtnet import addresses, calls, conversation, entries, journal, own, peers, tokens
from gtdesk.gtnet.access import FollowUps
from gtdesk.gtnet.codes import MessageCode
from gtdesk.gtnet.peers import Peer
from gtdesk.gtnet.wire import Content, Envelope, wrapped
from gtdesk.i18n import _
from gtdesk.queue import Transactions


def shake_hands(access: Transactions, peer_id: int, follow_ups: FollowUps) -> None:
    issued = tokens.generate()
    with access.read() as db:
        own.require_on(db)
        peer, entry = peers.by_id(db, peer_id), entries.ours_for_handshake(db)
    if peer.has_token:
        raise DeskError(
            _("The handshake with {peer} is done; a new one needs its tokens discarded.").format(
                peer=peer.address
            )
        )
    request = Content(
        code=MessageCode.HANDSHAKE,
        wrapped=wrapped(tokens.as_parameters(issued)),
        payload=entry,
    )
    request_id, reply = conversation.send(access, peer, request, MessageCode.HANDSHAKE_ACCEPTED)
    theirs = _token_in(peer, reply)
    with access.write() as db:
        tokens.establish(db, peers.by_id(db, peer_id).id, issued=issued, theirs=theirs)
        entries.store_peer_entry(db, peer_id, reply)
        journal.notice_renumbering(db, peer_id, reply.id)
        journal.record_received(db, peer_id, reply, clock.now(), answers=request_id)
        follow_ups.shook_hands(db, peer.address)
    # The tokens are kept all the same, since the peer would refuse a second handshake.
    if not addresses.are_same(reply.sender, peer.address):
        raise calls.CallFailed(
            _(
                "The handshake is done, but {peer} calls itself {name}. Its calls are refused until"
                " you change its address to that."
            ).format(peer=peer.address, name=reply.sender)
        )


def refresh_tokens(access: Transactions, peer_id: int) -> None:
    issued = tokens.generate()
    with access.write() as db:
        peer = peers.by_id(db, peer_id)
        calls.check_callable(peer)
        tokens.propose(db, peer_id, issued)
    request = Content(code=MessageCode.REFRESH, wrapped=wrapped(tokens.as_parameters(issued)))
    request_id, reply = conversation.send(access, peer, request, MessageCode.REFRESH_ACCEPTED)
    theirs = _token_in(peer, reply)
    with access.write() as db:
        tokens.refresh(db, peers.by_id(db, peer_id).id, issued=issued, theirs=theirs)
        journal.record_received(db, peer_id, reply, clock.now(), answers=request_id)


def _token_in(peer: Peer, reply: Envelope) -> str:
    if (token := tokens.offered_in(reply.parameters)) is None:
        raise DeskError(_("The reply of {peer} holds no usable token.").format(peer=peer.address))
    return token
