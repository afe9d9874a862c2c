"""Dialogs as coroutines. `exec()` would nest a second event loop and break asyncio."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QMessageBox, QWidget

from gtdesk.i18n import _


class GrowingDialog(QDialog):
    """A dialog that grows to fit its wrapped texts, which Qt would cut off."""

    def event(self, event: QEvent) -> bool:
        is_handled = super().event(event)
        if event.type() in (QEvent.Type.Show, QEvent.Type.LayoutRequest):
            needed = min(self.heightForWidth(self.width()), self.screen().availableSize().height())
            self.resize(self.width(), max(self.height(), needed))
        return is_handled


async def accepted(dialog: QDialog) -> bool:
    """Show a dialog until it is closed. It is deleted at the caller's next `await`."""
    closed: asyncio.Future[int] = asyncio.get_running_loop().create_future()
    dialog.finished.connect(lambda result: None if closed.done() else closed.set_result(result))
    dialog.open()
    try:
        return await closed == QDialog.DialogCode.Accepted
    finally:
        dialog.hide()
        dialog.deleteLater()


async def tell(parent: QWidget, headline: str, detail: str = "") -> None:
    await accepted(message_box(parent, QMessageBox.Icon.Information, headline, detail))


async def show_error(parent: QWidget, problem: str) -> None:
    await accepted(message_box(parent, QMessageBox.Icon.Warning, problem))


async def choose(parent: QWidget, question: str, detail: str, answers: Sequence[str]) -> int | None:
    """The index of the chosen answer, or None for Cancel, which is also the default."""
    box = message_box(parent, QMessageBox.Icon.Question, question, detail)
    buttons = [box.addButton(answer, QMessageBox.ButtonRole.AcceptRole) for answer in answers]
    box.setDefaultButton(box.addButton(_("Cancel"), QMessageBox.ButtonRole.RejectRole))
    await accepted(box)
    return next((i for i, button in enumerate(buttons) if button is box.clickedButton()), None)


async def confirm(parent: QWidget, question: str, detail: str, action: str) -> bool:
    return await choose(parent, question, detail, [action]) is not None


async def file_to_open(
    parent: QWidget, title: str, kinds: str, folder: Path | None = None
) -> Path | None:
    dialog = QFileDialog(parent, title, str(folder or ""), f"{kinds};;{_('All files')} (*)")
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    return await _chosen_file(dialog)


async def file_to_save(parent: QWidget, title: str, suggestion: str) -> Path | None:
    dialog = QFileDialog(parent, title)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(Path(suggestion).suffix)
    dialog.selectFile(suggestion)
    return await _chosen_file(dialog)


async def folder_to_save_in(parent: QWidget, title: str) -> Path | None:
    dialog = QFileDialog(parent, title)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    return await _chosen_file(dialog)


def message_box(
    parent: QWidget | None, icon: QMessageBox.Icon, headline: str, detail: str = ""
) -> QMessageBox:
    # Informative text ignores the text format on some systems, so both go into the one label.
    box = QMessageBox(icon, "GT Desk", f"{headline}\n\n{detail}".strip(), parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return box


async def _chosen_file(dialog: QFileDialog) -> Path | None:
    return Path(dialog.selectedFiles()[0]) if await accepted(dialog) else None
