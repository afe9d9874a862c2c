"""What has not arrived, across all peers, and who has each message."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from PySide6.QtGui import QAction

from gtdesk.desk import gtnet, gtnet_views
from gtdesk.gtnet.views.attempts import AttemptRow, Mailing
from gtdesk.gui.gtnet.attempt_columns import (
    ATTEMPTS,
    COLUMNS,
    DELIVERY_BADGES,
    NEXT_TRY,
    STATUS_BADGES,
)
from gtdesk.gui.gtnet.view import GtnetTablesView
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Badge, Column, DataTable, Listed, Shape
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import ActionButton
from gtdesk.i18n import N_, _, counted

Line = Mailing | AttemptRow


def _of_message(name: str) -> Callable[[Line], Any]:
    return lambda line: getattr(line.attempts[0], name) if isinstance(line, Mailing) else None


def _of_attempt(name: str) -> Callable[[Line], Any]:
    return lambda line: getattr(line, name, None)


def _target(line: Line) -> str:
    if isinstance(line, AttemptRow):
        return line.target
    return _("{reached} of {targets} reached").format(
        reached=line.reached, targets=len(line.attempts)
    )


def _badge(line: Line) -> Badge | None:
    if isinstance(line, AttemptRow):
        return STATUS_BADGES.get(line.status)
    return DELIVERY_BADGES[line.delivery]


def _remark(line: Line) -> str:
    return line.error if isinstance(line, AttemptRow) else line.attempts[0].about


MAILINGS = Shape[Line](
    [
        Column("message_at", N_("Message timestamp"), _of_message("message_at"), width=170),
        Column("subject", N_("Message code"), _of_message("subject"), width=130),
        Column("target", N_("Target domain"), _target, width=220),
        Column(
            "status",
            N_("Status"),
            lambda line: line.status if isinstance(line, AttemptRow) else line.delivery,
            width=180,
            badge=_badge,
        ),
        Column("delivered_at", N_("Delivered at"), _of_attempt("delivered_at"), width=145),
        Column("remark", N_("Text or last error"), _remark, stretches=True),
    ],
    key=lambda line: line.id if isinstance(line, AttemptRow) else line.attempts[0].message_id,
    children=lambda line: line.attempts if isinstance(line, Mailing) else (),
    exported=[Column(each.key, each.title, _of_attempt(each.key)) for each in COLUMNS],
)
UNDELIVERED = replace(
    ATTEMPTS, columns=[NEXT_TRY if each.key == "delivered_at" else each for each in COLUMNS]
)


class DeliveriesView(GtnetTablesView):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live)
        titles = _("Open and failed attempts"), _("Who has which message")
        self.undelivered = DataTable(
            live,
            "gtnet-undelivered",
            titles[0],
            UNDELIVERED,
            Listed(gtnet_views.undelivered_attempts),
        )
        self.mailings = DataTable(
            live, "gtnet-mailings", titles[1], MAILINGS, Listed[Line](gtnet_views.mailings)
        )
        self.undelivered.when_empty = lambda: self.undelivered.placeholder.say(
            _("Nothing is waiting, and nothing has failed"),
            _("A message that cannot be delivered at once appears here, to be tried again."),
            "check-circle-outline",
            Tone.GOOD,
        )
        self.mailings.when_empty = lambda: self.mailings.placeholder.say(
            _("No message was sent yet"), _("Send one under Setup GTNet."), "send-outline"
        )
        self.offer(dict(zip(titles, (self.undelivered, self.mailings), strict=True)))
        self.retry = QAction(_("Retry now"), self)
        self.retry.setEnabled(False)
        self.retry.triggered.connect(live.slot(lambda: live.call(gtnet.retry_now)))
        self.ui.tools.addWidget(ActionButton(self.retry, primary=True))

    async def refresh(self) -> None:
        attempts = await self.live.call(gtnet_views.undelivered_attempts)
        still_open = sum(each.is_open for each in attempts)
        self.retry.setEnabled(self.standing.can_act and still_open > 0)
        self.ui.summary.setText(
            counted("{n} attempt is open.", "{n} attempts are open.", still_open)
        )
        await super().refresh()
