"""The forms for this desk's own entry, for a peer, and for the terms of an exchange."""

from collections.abc import Hashable

from gtdesk.desk import gtnet
from gtdesk.desk.gateway import Seen
from gtdesk.gtnet.codes import PRICE_KINDS, ExchangeKind
from gtdesk.gtnet.own import Setup
from gtdesk.gtnet.peers import Service
from gtdesk.gtnet.views.peers import PeerRow, ServiceRow
from gtdesk.gui.forms import FlagField, FormDialog, IntegerField, SetField, TextField
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.widgets.list_editor import ask_and_save
from gtdesk.i18n import _


async def set_up(live: LiveDesk) -> None:
    now = await live.call(gtnet.setup)
    is_used = FlagField(_("Use GTNet"), now.is_used or not now.address)
    address = TextField(_("This desk’s address"), now.address)
    address.hint = "https://desk.example"
    address.explanation = _("Peers know the desk by it, and call it there if it listens.")
    keeps_log = FlagField(_("Keep the exchange log"), now.keeps_log)
    listens = FlagField(_("Listen for peers"), now.listens)
    listens.explanation = _("Needed to serve prices and to get messages.")
    host, port = TextField(_("Interface"), now.host), IntegerField(_("Port"), now.port)
    host.explanation = _("Keep 127.0.0.1 behind a reverse proxy that adds HTTPS.")
    served = SetField[ExchangeKind](
        _("Serve"), [(kind, kind.label) for kind in PRICE_KINDS], now.served
    )
    served.is_required = False
    daily_limit = IntegerField(_("Requests per peer and day"), now.daily_limit, optional=True)
    daily_limit.hint = _("No limit")
    query_limit = IntegerField(_("Instruments per request"), now.query_limit)
    is_busy = FlagField(_("Busy: serve nothing for now"), now.is_busy)
    listening = (host, port, served, daily_limit, query_limit, is_busy)
    fields = (is_used, address, keeps_log, listens, *listening)
    dialog = FormDialog(live, _("Set up GTNet"), fields, action=_("Save"))

    def follow_listening() -> None:
        for field in listening:
            dialog.form.set_visible(field, listens.value)
        dialog.fit()

    seen = Seen(now)

    async def save() -> None:
        wanted = Setup(
            address=address.value,
            is_used=is_used.value,
            listens=listens.value,
            host=host.value,
            port=port.value,
            served=tuple(sorted(served.entered or ())) if listens.value else (),
            daily_limit=daily_limit.entered,
            query_limit=query_limit.value,
            is_busy=is_busy.value,
            keeps_log=keeps_log.value,
        )
        await live.call(gtnet.set_up, wanted, seen=seen)

    listens.changed.connect(follow_listening)
    follow_listening()
    await dialog.submit(save)


async def edit_peer(live: LiveDesk, row: PeerRow | None) -> Hashable:
    """Returns the peer's id, or None if the user gave up."""
    address = TextField(_("Address"), row.address if row else None)
    address.hint = "https://gt.example"
    timeout = IntegerField(_("Timeout in seconds"), row.timeout if row else None, optional=True)
    timeout.hint = _("As in the settings")
    allows_http = FlagField(_("Allow plain HTTP"), bool(row and row.allows_http))
    allows_http.explanation = _("Only in a network that you trust: tokens travel unencrypted.")
    seen = Seen((row.address, row.timeout, bool(row.allows_http))) if row else None
    return await ask_and_save(
        live,
        _("Edit peer") if row else _("Add peer"),
        [address, timeout, allows_http],
        lambda: live.call(
            gtnet.save_peer,
            row.id if row else None,
            address.value,
            allows_http=allows_http.value,
            timeout=timeout.entered,
            seen=seen,
        ),
        "" if row else _("Once both sides have added each other, either starts the handshake."),
    )


async def edit_terms(live: LiveDesk, row: ServiceRow) -> None:
    priority = IntegerField(
        _("Priority"), Service.priority if row.priority is None else row.priority
    )
    priority.explanation = _("The lowest is asked first. With 0 this peer is never asked.")
    logs_supplier = FlagField(_("Supplier log"), row.logs_supplier is not False)
    logs_consumer = FlagField(_("Consumer log"), row.logs_consumer is not False)
    seen = Seen((priority.value, logs_supplier.value, logs_consumer.value))
    await ask_and_save(
        live,
        row.kind.label,
        [priority, logs_supplier, logs_consumer],
        lambda: live.call(
            gtnet.set_terms,
            row.peer_id,
            row.kind,
            priority=priority.value,
            logs_supplier=logs_supplier.value,
            logs_consumer=logs_consumer.value,
            seen=seen,
        ),
    )
