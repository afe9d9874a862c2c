"""How delivery attempts are shown, wherever they are listed."""

from operator import attrgetter

from gtdesk import formats
from gtdesk.gtnet.codes import AttemptStatus, Delivery
from gtdesk.gtnet.views.attempts import AttemptRow
from gtdesk.gui.table import Badge, Column, Note, Shape
from gtdesk.gui.theme import Tone
from gtdesk.i18n import N_, _

STATUS_BADGES = {
    AttemptStatus.QUEUED: Badge("clock-outline", Tone.MUTED),
    AttemptStatus.WAITING_FOR_HANDSHAKE: Badge("handshake-outline", Tone.WARNING),
    AttemptStatus.RETRYABLE: Badge("refresh", Tone.WARNING),
    AttemptStatus.DELIVERED: Badge("check-circle", Tone.GOOD),
    AttemptStatus.OUT_OF_SERVICE: Badge("power-plug-off-outline", Tone.MUTED),
    AttemptStatus.EXPIRED: Badge("timer-sand-complete", Tone.MUTED),
    AttemptStatus.REFUSED: Badge("close-circle", Tone.BAD),
}
DELIVERY_BADGES = {
    Delivery.PENDING: Badge("clock-outline", Tone.WARNING),
    Delivery.DELIVERED: Badge("check-circle", Tone.GOOD),
    Delivery.FAILED: Badge("close-circle", Tone.BAD),
}


def _time_column(name: str, title: str, width: int = 128) -> Column[AttemptRow]:
    """A column of times without seconds, so that all eight columns fit."""
    moment = attrgetter(name)
    return Column(
        name, title, moment, width=width, text=lambda row: formats.moment(moment(row))[:-3]
    )


def _next_try(row: AttemptRow) -> str:
    if row.is_open and row.next_try_at is None:  # a GT server does not tell its schedules
        return _("With the next run")
    return formats.moment(row.next_try_at)[:-3]


NEXT_TRY = Column[AttemptRow](
    "next_try_at", N_("Next try"), attrgetter("next_try_at"), width=128, text=_next_try
)
COLUMNS: list[Column[AttemptRow]] = [
    _time_column("message_at", N_("Message timestamp"), 144),
    Column("subject", N_("Message code"), attrgetter("subject"), width=108),
    Column("about", N_("Text"), attrgetter("about"), width=220, hidden=True),
    Column("target", N_("Target domain"), attrgetter("target"), width=165),
    Column(
        "status",
        N_("Attempt status"),
        attrgetter("status"),
        width=175,
        badge=lambda row: STATUS_BADGES.get(row.status),
    ),
    Column("tries", N_("Try count"), attrgetter("tries"), width=75, numeric=True),
    _time_column("tried_at", N_("Last attempt")),
    _time_column("delivered_at", N_("Delivered at")),
    Column("error", N_("Last error"), attrgetter("error"), width=65, stretches=True),
]
ATTEMPTS = Shape(COLUMNS, attrgetter("id"), lambda row: [Note(row.error)] if row.error else [])
