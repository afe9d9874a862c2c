"""How an instance is shown in the list of peers."""

from operator import attrgetter

from gtdesk.gtnet.codes import OnlineStatus
from gtdesk.gtnet.quotas import MOST_VIOLATIONS
from gtdesk.gtnet.views.peers import PeerRow
from gtdesk.gui.table import Badge, Column, Shape
from gtdesk.gui.theme import Tone
from gtdesk.i18n import N_, _, counted

_BADGES = {
    OnlineStatus.UNKNOWN: Badge("help-circle-outline", Tone.MUTED),
    OnlineStatus.ONLINE: Badge("check-circle", Tone.GOOD),
    OnlineStatus.OFFLINE: Badge("lan-disconnect", Tone.WARNING),
    OnlineStatus.OUT_OF_SERVICE: Badge("power-plug-off-outline", Tone.MUTED),
}


def _status(row: PeerRow) -> tuple[str, Badge]:
    if row.is_own:
        return _("Own entry"), Badge("home-outline", Tone.ACTIVE)
    if row.is_in_maintenance:
        return _("In maintenance"), Badge("wrench-outline", Tone.WARNING)
    return row.status.label, _BADGES[row.status]


def _remark(row: PeerRow) -> str:
    """What needs attention, or comes next."""
    is_peer = not row.is_own and row.status is not OnlineStatus.OUT_OF_SERVICE
    remarks = [
        row.to_answer and counted("{n} request to answer", "{n} requests to answer", row.to_answer),
        row.unread and counted("{n} unread message", "{n} unread messages", row.unread),
        row.reconnect_asked_at and _("Asks for a new handshake"),
        row.violations >= MOST_VIOLATIONS and _("Blocked for oversized requests"),
        row.has_unmatched_cancellation and _("Has cancelled one of its windows: remove that one"),
        row.lacks_offers and _("Cannot read all that we offer"),
        row.awaited and _("Answer expected"),
        is_peer and not row.handshake_at and _("No handshake yet"),
        row.closes_on and _("Closes on {day}").format(day=row.closes_on),
        row.is_busy and _("Busy"),
    ]
    return " · ".join(remark for remark in remarks if isinstance(remark, str))


def _hidden(name: str, title: str) -> Column[PeerRow]:
    return Column(name, title, attrgetter(name), hidden=True)


PEERS = Shape[PeerRow](
    [
        Column("address", N_("Domain"), attrgetter("address"), width=240),
        Column(
            "status",
            N_("Online status"),
            lambda row: _status(row)[0],
            width=140,
            badge=lambda row: _status(row)[1],
        ),
        Column("handshake_at", N_("Handshake"), attrgetter("handshake_at"), width=150),
        Column(
            "granted",
            N_("Exchange"),
            lambda row: ", ".join(kind.label for kind in row.granted),
            width=220,
        ),
        Column("daily_limit", N_("Daily limit"), attrgetter("daily_limit"), width=90, numeric=True),
        _hidden("time_zone", N_("Time zone")),
        _hidden("timeout", N_("Timeout in seconds")),
        _hidden("is_busy", N_("Busy")),
        _hidden("may_be_listed", N_("In server lists")),
        _hidden("admits_strangers", N_("Admits any peer")),
        _hidden("to_answer", N_("To be answered")),
        _hidden("awaited", N_("Answer expected")),
        _hidden("reconnect_asked_at", N_("Reconnect requested")),
        Column("remark", N_("Remark"), _remark, stretches=True),
    ],
    key=attrgetter("id"),
)
