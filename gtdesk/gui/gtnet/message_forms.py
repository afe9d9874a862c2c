"""The forms for what an administrator sends to peers."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import timedelta
from typing import Any

from gtdesk import clock
from gtdesk.desk import gtnet
from gtdesk.gtnet.codes import PRICE_KINDS, ExchangeKind
from gtdesk.gtnet.views.messages import MessageRow
from gtdesk.gtnet.views.peers import PeerRow
from gtdesk.gui import dialogs
from gtdesk.gui.forms import (
    ChoiceField,
    DateField,
    Field,
    FlagField,
    FormDialog,
    IntegerField,
    LongTextField,
    MomentField,
    SetField,
    TextField,
)
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.widgets.list_editor import saved_with
from gtdesk.i18n import _


async def write_message(live: LiveDesk, targets: Sequence[PeerRow]) -> None:
    text, admins_only = LongTextField(_("Text")), FlagField(_("For administrators only"), True)
    ids, names = [each.id for each in targets], ", ".join(each.address for each in targets)
    await _send(
        live,
        _("Send message"),
        [text, admins_only],
        lambda: live.call(gtnet.send_message, ids, text.value, admins_only=admins_only.value),
        _("To {peers}.").format(peers=names),
    )


async def reply(live: LiveDesk, message: MessageRow) -> None:
    text = LongTextField(_("Text"))
    quoted = f"{message.address}: {message.text or message.subject.label}"
    await _send(
        live, _("Reply"), [text], lambda: live.call(gtnet.reply, message.id, text.value), quoted
    )


async def announce_maintenance(live: LiveDesk) -> None:
    tomorrow = clock.now().replace(minute=0, second=0) + timedelta(days=1)
    start = MomentField(_("Start"), tomorrow)
    end, text = MomentField(_("End"), tomorrow + timedelta(hours=2)), _optional_text()
    await _send(
        live,
        _("Announce maintenance"),
        [start, end, text],
        lambda: live.call(gtnet.announce_maintenance, start.value, end.value, text.entered),
        _("Every peer with an exchange is told, and leaves this desk alone meanwhile."),
    )


async def announce_discontinuation(live: LiveDesk) -> None:
    day, text = DateField(_("Out of service from")), _optional_text()
    await _send(
        live,
        _("Announce discontinuation"),
        [day, text],
        lambda: live.call(gtnet.announce_discontinuation, day.value, text.entered),
        _("From that day on no peer calls this desk again. Until then you can cancel."),
    )


async def request_data(live: LiveDesk, peer: PeerRow) -> None:
    lacking = [kind for kind in PRICE_KINDS if kind not in peer.granted]
    kinds, text = _kinds(PRICE_KINDS, lacking), _optional_text()
    await _send(
        live,
        _("Request exchange"),
        [kinds, text],
        lambda: live.call(gtnet.request_data, peer.id, sorted(kinds.value), text.entered),
        _("An exchange with {peer} holds in both directions.").format(peer=peer.address),
    )


async def revoke(live: LiveDesk, peer: PeerRow) -> None:
    kinds, text = _kinds(peer.granted, peer.granted), _optional_text()
    await _send(
        live,
        _("Revoke exchange"),
        [kinds, text],
        lambda: live.call(gtnet.revoke, peer.id, sorted(kinds.value), text.entered),
        _("An exchange with {peer} holds in both directions.").format(peer=peer.address),
    )


async def answer_request(live: LiveDesk, request: MessageRow) -> None:
    accept = ChoiceField[bool](_("Answer"), [(True, _("Accept")), (False, _("Reject"))])
    wait_days, text = IntegerField(_("Days until it may ask again"), 0), _optional_text()
    wait_days.widget.setEnabled(False)
    accept.changed.connect(lambda: wait_days.widget.setEnabled(not accept.value))
    asked = _("{peer} asks for: {kinds}.").format(peer=request.address, kinds=request.detail)
    await _send(
        live,
        _("Answer request"),
        [accept, wait_days, text],
        lambda: live.call(
            gtnet.answer_request,
            request.id,
            accept=accept.value,
            text=text.entered,
            wait_days=wait_days.value,
        ),
        f"{asked}\n{request.text}".strip(),
    )


def _optional_text() -> TextField:
    return TextField(_("Text"), optional=True)


def _kinds(
    offered: Sequence[ExchangeKind], ticked: Sequence[ExchangeKind]
) -> SetField[ExchangeKind]:
    return SetField[ExchangeKind](_("Prices"), [(kind, kind.label) for kind in offered], ticked)


async def _send(
    live: LiveDesk,
    title: str,
    fields: Sequence[Field[Any]],
    send: Callable[[], Awaitable[Any]],
    explanation: str,
) -> None:
    """Show a form that calls `send`. If that returns a text, show it afterwards."""
    dialog = FormDialog(live, title, fields, action=_("Send"), explanation=explanation)
    if isinstance(outcome := await saved_with(dialog, send), str):
        await dialogs.tell(live.window, outcome)
