import asyncio

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox
from shiboken6 import isValid

from gtdesk.gui import dialogs
from gtdesk.gui.forms import ChoiceField, FormDialog, TextField
from gtdesk.gui.widgets.progress import ProgressDialog
from gtdesk.gui.window import Request
from tests.support.running import eventually
from tests.support.window import cut_off, dialog, empty_window


async def test_a_question_is_plain_text_and_enter_cancels_it(local_desk):
    async with empty_window(local_desk) as live:
        asking = asyncio.ensure_future(dialogs.confirm(live.window, "Delete <b>?", "", "Delete"))
        box = await dialog(live.window, QMessageBox)
        assert box.textFormat() is Qt.TextFormat.PlainText
        assert box.textInteractionFlags() & Qt.TextInteractionFlag.TextSelectableByMouse
        assert box.defaultButton().text() == "Cancel"
        QTest.keyClick(box, Qt.Key.Key_Return)
        assert await asking is False


async def test_a_signal_to_quit_does_not_wait_for_an_answer(local_desk):
    async with empty_window(local_desk) as live:
        asking = asyncio.ensure_future(dialogs.confirm(live.window, "Delete?", "", "Delete"))
        box = await dialog(live.window, QMessageBox)
        live.window.quit_now()
        assert not box.isVisible()
        assert (await asking, list(live.window.requests)) == (False, [Request.QUIT_NOW])


async def test_a_form_has_room_for_its_hints_and_a_long_problem(local_desk):
    async with empty_window(local_desk) as live:
        fields = [TextField("Same for all portfolios") for _ in range(2)]
        fields[0].explanation = "The client’s total is stated in it, such as CHF or EUR."
        fields[1].explanation = "Up to this day nothing can be booked, changed or deleted."
        for width in range(520, 580, 20):  # in some, one hint wraps and the other does not
            form = FormDialog(live, "Edit", fields, action="Save")
            form.setMinimumWidth(width)
            form.open()
            form.show_problem("It has much to say. " * 5)
            for _pass in range(5):  # each level of layouts asks the next
                QApplication.sendPostedEvents()
            assert cut_off(form) == []
            form.reject()


async def test_progress_has_room_for_its_words_and_is_cancelled_by_escape_not_enter(local_desk):
    async with empty_window(local_desk) as live:
        progress = ProgressDialog(live.window, "Importing")
        progress.open()
        progress.report(0.5, "It has much to say. " * 12)
        await eventually(lambda: progress.ui.activity.text() and not cut_off(progress))

        QTest.keyClick(progress, Qt.Key.Key_Return)
        assert not progress.is_cancelled()
        QTest.keyClick(progress, Qt.Key.Key_Escape)
        assert progress.is_cancelled()
        assert progress.isVisible()
        progress.accept()


async def test_a_choice_can_be_destroyed_while_it_has_the_focus():
    field = ChoiceField("Month", [(number, f"Month {number}") for number in range(1, 13)])
    field.combo.show()
    field.combo.activateWindow()
    await eventually(field.combo.hasFocus)

    field.combo.deleteLater()

    await eventually(lambda: not isValid(field.combo))


async def test_the_list_of_matches_shows_all_of_a_few():
    field = ChoiceField("Month", [(number, f"Month {number}") for number in range(1, 13)])
    field.combo.show()
    field.combo.clearEditText()
    QTest.keyClicks(field.combo.lineEdit(), "h 1")
    popup = field.combo.completer().popup()
    await eventually(popup.isVisible)
    last = popup.visualRect(popup.model().index(3, 0))
    assert 0 < last.bottom() < popup.viewport().height()
    popup.hide()
    field.combo.deleteLater()
