"""The acting user's threads, with the selected one beside them."""

from collections.abc import Hashable
from functools import partial

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QWidget

from gtdesk.abilities import Ability
from gtdesk.desk import messages
from gtdesk.generated.inbox import Ui_Inbox
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.messages import reader, writing
from gtdesk.gui.table import Badge, Column, DataTable, Listed, Shape
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import ActionButton, SearchField
from gtdesk.gui.widgets.list_editor import ask_and_delete
from gtdesk.i18n import N_, _, counted
from gtdesk.messages.inbox import Thread


def _subject(thread: Thread) -> str:
    count = len(thread.messages)
    return f"{thread.subject} ({count})" if count > 1 else thread.subject


def _envelope(thread: Thread) -> Badge:
    if thread.unread_ids:
        return Badge("email", Tone.ACTIVE)
    return Badge("email-open-outline", Tone.MUTED)


SHAPE = Shape[Thread](
    (
        Column(
            "state",
            N_("Status"),
            lambda thread: _("Unread") if thread.unread_ids else _("Read"),
            badge=_envelope,
            width=105,
        ),
        Column("subject", N_("Subject"), lambda t: t.subject, text=_subject, stretches=True),
        Column("partner", N_("From or to"), lambda thread: thread.partner, width=120),
        Column("time", N_("Latest"), lambda thread: thread.messages[-1].sent_at, width=150),
        Column(
            "text",
            N_("Text"),
            lambda thread: " ".join(each.body for each in thread.messages),
            hidden=True,  # the search reads it all the same
        ),
    ),
    key=lambda thread: thread.key,
)


class InboxView(QWidget):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self._live = live
        self._shown: Thread | None = None
        self._opened: Hashable = None
        self.ui = Ui_Inbox()
        self.ui.setupUi(self)
        self.table = DataTable(live, "inbox", _("Inbox"), SHAPE, Listed(messages.threads))
        self.table.when_empty = lambda: self.table.placeholder.say(
            _("No messages"),
            _("What the tasks find and what other users write appears here."),
            "email-outline",
        )
        self.ui.splitter.insertWidget(0, self.table)
        self.ui.splitter.setSizes([620, 440])
        self.ui.reader.setPlaceholderText(_("Select a thread to read it."))
        self.ui.reader.document().setDocumentMargin(12)
        self.table.selection_changed.connect(self._follow_selection)
        self._is_ours = not live.why_not(Ability.KEEP_DATA)  # a server's are only read
        self.search = SearchField(self.table.search)
        self.ui.filters.addWidget(self.search)
        if self._is_ours:
            self._add_actions()

    def _add_actions(self) -> None:
        add = self.table.add_row_action
        self.new_action = add(
            _("New message…"),
            self._write,
            when=lambda threads: True,
            icon="plus",
            shortcut=QKeySequence.StandardKey.New,
        )
        self.reply_action = add(
            _("Reply…"),
            lambda threads: writing.reply(self._live, threads[0]),
            when=lambda threads: len(threads) == 1 and threads[0].takes_replies,
            icon="reply-outline",
            shortcut="Ctrl+R",
        )
        self.mark_action = add(
            _("Mark as read"),
            lambda threads: self._live.call(messages.mark_read, threads, read=_has_unread(threads)),
            when=lambda threads: any(thread.has_received for thread in threads),
            icon="email-check-outline",
            shortcut="Ctrl+U",
        )
        self.delete_action = add(
            _("Delete"),
            self._delete,
            icon="delete-outline",
            shortcut=QKeySequence.StandardKey.Delete,
        )
        for action in (self.mark_action, self.delete_action, self.reply_action):
            self.ui.tools.addWidget(ActionButton(action))
        self.ui.tools.addWidget(ActionButton(self.new_action, primary=True))

    def _follow_selection(self) -> None:
        selected = self.table.selected()
        if self._is_ours:
            is_all_read = bool(selected) and not _has_unread(selected)
            self.mark_action.setText(_("Mark as unread") if is_all_read else _("Mark as read"))
        thread = selected[0] if len(selected) == 1 else None
        # Only opening a thread reads it: not a reply that arrives, nor a change of user.
        opened = thread and thread.key
        if thread and opened != self._opened:
            self._mark_read(thread)
        if _content(thread) != _content(self._shown):
            reader.show(self.ui.reader, thread)
            if thread and not self._is_ours:
                self._live.spawn(partial(self._add_remark, thread))
        self._opened, self._shown = opened, thread

    async def _add_remark(self, thread: Thread) -> None:
        from gtdesk.desk.incident_details import remark_on  # numpy is slow to import

        remark = await self._live.call(remark_on, thread)
        if remark and _content(thread) == _content(self._shown):
            reader.add_remark(self.ui.reader, remark)

    def _mark_read(self, thread: Thread) -> None:
        if thread.unread_ids and self._live.can_write and self._is_ours:
            self._live.spawn(partial(self._live.call, messages.mark_read, [thread]))

    async def _write(self, _selected: list[Thread]) -> None:
        if (key := await writing.new_thread(self._live)) is not None:
            self.table.select(key)

    async def _delete(self, threads: list[Thread]) -> None:
        question = counted("Delete {n} thread?", "Delete {n} threads?", len(threads))
        detail = _("Everyone else who sent or received these messages keeps them.")
        await ask_and_delete(self._live, question, detail, messages.delete, threads)


def _has_unread(threads: list[Thread]) -> bool:
    return any(thread.unread_ids for thread in threads)


def _content(thread: Thread | None) -> list[int]:
    """The thread's message ids. The reader is redrawn only when these change."""
    return [each.id for each in thread.messages] if thread else []
