"""What each message from a peer does here, and how it is answered."""

from collections.abc import Callable

from sqlalchemy import select

from gtdesk.gtnet import (
    admission,
    announcements,
    grants,
    journal,
    own,
    parameters,
    peers,
    supplying,
    syncing,
)
from gtdesk.gtnet.codes import (
    Direction,
    MessageCode,
    MessageParameter,
    OnlineStatus,
    Reason,
    ServiceState,
)
from gtdesk.gtnet.incoming import Incoming
from gtdesk.gtnet.journal import PeerMessage
from gtdesk.gtnet.payloads import DataRequest
from gtdesk.gtnet.wire import PROCESSED, Content, MessageRefused, wrapped
from gtdesk.store.schema.gtnet_messages import attempt


def _ping(incoming: Incoming) -> Content:
    return Content(code=MessageCode.PING)


def _note(incoming: Incoming) -> Content:
    incoming.store()
    return PROCESSED


def _going_offline(incoming: Incoming) -> Content:
    peers.set_status(incoming.db, incoming.peer.id, OnlineStatus.OFFLINE)
    peers.set_service_states(incoming.db, incoming.peer.id, ServiceState.CLOSED)
    return _note(incoming)


def _admin_message(incoming: Incoming) -> Content:
    if incoming.envelope.answers_id is None:
        return _note(incoming)
    original = _answered(incoming)
    visibility = max(original.visibility, incoming.envelope.visibility)
    incoming.store(
        incoming.envelope.model_copy(update={"visibility": visibility}), answers=original.id
    )
    return PROCESSED


def _data_request(incoming: Incoming) -> Content:
    """Handle a request for an exchange. Kinds that are granted already need no decision."""
    in_parameter = incoming.envelope.parameters.get(MessageParameter.KINDS, "").split(",")
    named = incoming.payload(DataRequest).kinds or in_parameter
    if not (kinds := parameters.kinds_named(named)):
        raise MessageRefused(Reason.MISSING_KINDS, "The request names no kind of prices.")
    if not own.setup_of(incoming.db).served:
        raise MessageRefused(Reason.NOT_ACCEPTING, "This instance serves no prices.")
    named_kinds = {"wrapped": wrapped(parameters.of_kinds(kinds))}
    request_id = incoming.store(incoming.envelope.model_copy(update=named_kinds))
    if not all(incoming.peer.service(kind).is_granted for kind in kinds):
        return Content(code=MessageCode.DEFERRED)
    journal.mark_read(incoming.db, [request_id])
    return incoming.answer(request_id, Content(code=MessageCode.DATA_ACCEPTED))


def _data_answer(incoming: Incoming) -> Content:
    request = _answered(incoming)
    if request.subject is not MessageCode.DATA_REQUEST or journal.answer_to(incoming.db, request):
        raise MessageRefused(Reason.NO_ORIGINAL, "That is no open data request.")
    incoming.store(answers=request.id)
    kinds = parameters.kinds(request.parameters)
    grants.settle(incoming.db, incoming.peer, kinds, incoming.envelope.subject, incoming.follow_ups)
    return PROCESSED


def _revocation(incoming: Incoming) -> Content:
    kinds = parameters.kinds(incoming.envelope.parameters)
    peers.set_grants(incoming.db, incoming.peer.id, kinds, granted=False)
    return _note(incoming)


def _list_request(incoming: Incoming) -> Content:
    refusal = Content(
        code=MessageCode.LIST_REJECTED, text="This instance passes no server list on."
    )
    return incoming.answer(incoming.store(), refusal)


def _quote_push(incoming: Incoming) -> Content:
    raise MessageRefused(Reason.NOT_A_HUB, "This instance is no hub.")


def _lookup(incoming: Incoming) -> Content:
    text = "This instance looks up no securities."
    raise MessageRefused(Reason.NOT_ACCEPTING, text, MessageCode.LOOKUP_REJECTED)


def _answered(incoming: Incoming) -> PeerMessage:
    """The message of ours that is answered. It must have been meant for this very peer."""
    original = journal.by_id(incoming.db, incoming.envelope.answers_id)
    if original is not None and original.direction is Direction.SENT:
        target = select(attempt.c.id).filter_by(message_id=original.id, peer_id=incoming.peer.id)
        if original.peer_id == incoming.peer.id or incoming.db.scalar(target):
            return original
    raise MessageRefused(Reason.NO_ORIGINAL, "There is no such message to you here.")


HANDLERS: dict[MessageCode, Callable[[Incoming], Content]] = {
    MessageCode.PING: _ping,
    MessageCode.REFRESH: admission.refresh,
    MessageCode.LIST_REQUEST: _list_request,
    MessageCode.LIST_REVOKED: _note,
    MessageCode.GOING_OFFLINE: _going_offline,
    MessageCode.MAINTENANCE: announcements.take_maintenance,
    MessageCode.DISCONTINUATION: announcements.take_discontinuation,
    MessageCode.MAINTENANCE_CANCELLED: announcements.take_cancellation,
    MessageCode.DISCONTINUATION_CANCELLED: announcements.take_cancellation,
    MessageCode.SETTINGS_CHANGED: _note,
    MessageCode.ADMIN_MESSAGE: _admin_message,
    MessageCode.DATA_REQUEST: _data_request,
    MessageCode.DATA_ACCEPTED: _data_answer,
    MessageCode.DATA_REJECTED: _data_answer,
    MessageCode.DATA_REVOKED: _revocation,
    MessageCode.QUOTE_QUERY: supplying.quotes,
    MessageCode.QUOTE_PUSH: _quote_push,
    MessageCode.SYNC: syncing.answer,
    MessageCode.HISTORY_QUERY: supplying.history,
    MessageCode.HISTORY_PUSH: supplying.take_pushed_history,
    MessageCode.COVERAGE_QUERY: supplying.coverage,
    MessageCode.LOOKUP: _lookup,
    MessageCode.BATCH_LOOKUP: _lookup,
}
