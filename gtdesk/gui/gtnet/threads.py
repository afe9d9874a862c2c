"""The messages under an instance. A row is a thread, and opens to all that was said in it."""

from collections.abc import Callable
from operator import attrgetter

from gtdesk import formats
from gtdesk.desk import gtnet
from gtdesk.desk.gtnet_views import Standing
from gtdesk.gtnet.codes import Delivery, Direction
from gtdesk.gtnet.views.messages import MessageRow
from gtdesk.gui import dialogs
from gtdesk.gui.gtnet import message_forms
from gtdesk.gui.gtnet.attempt_columns import DELIVERY_BADGES
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Badge, Column, DataTable, Listed, Note, Shape
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets.list_editor import ask_and_delete
from gtdesk.i18n import N_, _, counted


def _state(thread: MessageRow) -> tuple[str, Badge | None]:
    if thread.is_to_be_answered:
        return _("To be answered"), Badge("help-circle", Tone.ACTIVE)
    if thread.is_open:
        return _("Answer expected"), Badge("timer-sand", Tone.WARNING)
    if _unread(thread):
        return _("Unread"), Badge("email", Tone.ACTIVE)
    if thread.is_cancelled:
        return _("Withdrawn"), Badge("cancel", Tone.MUTED)
    latest = (thread, *thread.replies)[-1]
    if latest.direction is Direction.RECEIVED:
        return _("Answered") if thread.replies else _("Read"), Badge("check", Tone.MUTED)
    return latest.delivery.label, DELIVERY_BADGES.get(latest.delivery)


def _unread(thread: MessageRow) -> list[int]:
    return [each.id for each in (thread, *thread.replies) if not each.is_read]


def _latest_received(thread: MessageRow) -> MessageRow | None:
    received = [each for each in (thread, *thread.replies) if each.direction is Direction.RECEIVED]
    return received[-1] if received else None


def _wording(message: MessageRow) -> str:
    return " · ".join(filter(None, (message.detail, message.text)))


def _in_full(thread: MessageRow) -> list[Note]:
    if not (thread.text or thread.replies):
        return []
    notes = []
    for each in (thread, *thread.replies):
        facts = [formats.moment(each.at), each.direction.label, each.subject.label]
        if each.direction is Direction.SENT and each.delivery is not Delivery.DELIVERED:
            facts.append(each.delivery.label)
        notes.append(Note(f"{' · '.join(facts)}\n{_wording(each)}".strip()))
    return notes


SHAPE = Shape[MessageRow](
    [
        Column("at", N_("Time"), attrgetter("at"), width=170),
        Column("direction", N_("Direction"), attrgetter("direction"), width=85),
        Column("subject", N_("Message code"), attrgetter("subject"), width=170),
        Column(
            "state", N_("Status"), lambda t: _state(t)[0], width=150, badge=lambda t: _state(t)[1]
        ),
        Column("text", N_("Text"), _wording, stretches=True),
        Column("replies", N_("Replies"), lambda t: len(t.replies) or None, width=70, numeric=True),
        Column("visibility", N_("Admins only"), attrgetter("is_for_admins"), width=100),
    ],
    key=attrgetter("id"),
    children=_in_full,
)


class ThreadTable(DataTable[MessageRow]):
    """Selecting a thread marks it as read."""

    def __init__(
        self, live: LiveDesk, source: Listed[MessageRow], standing: Callable[[], Standing]
    ) -> None:
        super().__init__(live, "gtnet-messages", _("Messages"), SHAPE, source)
        self._standing = standing

        def one(holds: Callable[[MessageRow], object]) -> Callable[[list[MessageRow]], bool]:
            return lambda rows: standing().can_act and len(rows) == 1 and bool(holds(rows[0]))

        self.answer_action = self.add_row_action(
            _("Answer…"), self._answer, when=one(_latest_received), icon="reply-outline"
        )
        self.cancel_action = self.add_row_action(
            _("Cancel announcement"),
            self._cancel,
            when=one(attrgetter("can_be_cancelled")),
            icon="cancel",
        )
        self.delete_action = self.add_row_action(
            _("Delete"),
            self._delete,
            when=lambda rows: standing().can_manage and bool(rows),
            icon="delete-outline",
        )
        self.selectionModel().selectionChanged.connect(live.slot(self._mark_read))

    async def _answer(self, rows: list[MessageRow]) -> None:
        if rows[0].is_to_be_answered:
            await message_forms.answer_request(self._live, rows[0])
        elif latest := _latest_received(rows[0]):
            await message_forms.reply(self._live, latest)

    async def _cancel(self, rows: list[MessageRow]) -> None:
        question, detail = _("Withdraw this announcement?"), _wording(rows[0])
        if await dialogs.confirm(self, question, detail, _("Withdraw")):
            await self._live.call(gtnet.cancel_announcement, rows[0].id)

    async def _delete(self, rows: list[MessageRow]) -> None:
        question = counted("Delete {n} message?", "Delete {n} messages?", len(rows))
        detail = _("Replies and delivery attempts go too, and what has not arrived is not sent.")
        ids = [row.id for row in rows]
        await ask_and_delete(self._live, question, detail, gtnet.delete_messages, ids)

    async def _mark_read(self) -> None:
        unread = [id_ for thread in self.selected() for id_ in _unread(thread)]
        if unread and self._standing().can_manage:
            await self._live.call(gtnet.mark_read, unread)
