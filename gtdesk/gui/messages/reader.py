"""Sets a thread out for reading. Every text is inserted as plain text."""

from PySide6.QtGui import QFont, QTextBlockFormat, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QTextEdit

from gtdesk import formats
from gtdesk.gui import theme
from gtdesk.gui.theme import Tone
from gtdesk.i18n import _
from gtdesk.messages.inbox import InboxMessage, Thread


def show(view: QTextEdit, thread: Thread | None) -> None:
    view.clear()
    if thread is None:
        return
    title = _style(bold=True)
    title.setFontPointSize(view.font().pointSizeF() * 1.25)
    cursor = QTextCursor(view.document())
    cursor.insertText(thread.subject, title)
    for message in thread.messages:
        _add_paragraph(cursor, _heading(message), _style(bold=True), space_above=18)
        _add_paragraph(cursor, formats.moment(message.sent_at), _style(Tone.MUTED))
        for number, line in enumerate(message.body.splitlines()):
            _add_paragraph(cursor, line, _style(), space_above=2 if number else 6)
    view.moveCursor(QTextCursor.MoveOperation.Start)


def add_remark(view: QTextEdit, remark: str) -> None:
    """What GT Desk has to say about the thread that is shown."""
    cursor = QTextCursor(view.document())
    cursor.movePosition(QTextCursor.MoveOperation.End)
    _add_paragraph(cursor, "GT Desk", _style(Tone.ACTIVE, bold=True), space_above=18)
    _add_paragraph(cursor, remark, _style(), space_above=6)


def _heading(message: InboxMessage) -> str:
    if message.is_private:
        heading = _("{sender} to {addressee}, in private")
    else:
        heading = _("{sender} to {addressee}")
    return heading.format(sender=message.sender, addressee=message.addressee)


def _add_paragraph(
    cursor: QTextCursor, text: str, style: QTextCharFormat, space_above: int = 0
) -> None:
    paragraph = QTextBlockFormat()
    paragraph.setTopMargin(space_above)
    cursor.insertBlock(paragraph, style)
    cursor.insertText(text, style)


def _style(tone: Tone = Tone.PLAIN, *, bold: bool = False) -> QTextCharFormat:
    style = QTextCharFormat()
    style.setForeground(theme.colour(tone))
    style.setFontWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    return style
