from PySide6.QtWidgets import QLabel, QMessageBox

from gtdesk.desk import settings
from gtdesk.gui.messages.mail_setup import MailSetupDialog
from gtdesk.gui.window import Request
from gtdesk.ledger.settings import RETRY_DAYS
from gtdesk.messages.settings import SMTP_ENCRYPTION, SMTP_PORT, TLS
from gtdesk.queue.settings import RETENTION_DAYS
from gtdesk.settings import IS_IMPORTED_COPY
from tests.support.running import eventually
from tests.support.window import (
    choose,
    click,
    click_row,
    cut_off,
    dialog,
    go_to,
    open_window,
    workspace,
)


async def settings_page(window, target=None):
    page = go_to(window, "settings", target)
    await eventually(page.cards[0].isEnabled)
    return page


def shown(page):
    return {setting for setting, field in page.fields.items() if field.widget.isVisible()}


def problems(page):
    labels = page.findChildren(QLabel)
    return [
        each.text() for each in labels if each.property("role") == "problem" and each.isVisible()
    ]


def stored(desk, *wanted):
    return [settings.values(desk)[setting] for setting in wanted]


async def test_every_setting_is_found_in_its_group_and_by_search(local_desk):
    async with open_window(local_desk, runs_engine=False) as window:
        window.resize(1280, 720)
        page = await settings_page(window)
        groups, seen = page.ui.groups, []
        for row in range(groups.count()):
            click_row(groups, groups.model().index(row, 0))
            seen.append(shown(page))
            await eventually(lambda: not cut_off(page))
        assert set(map(frozenset, seen)) == {frozenset(g.settings) for g in settings.groups()}

        page.search.setText("G.TASK.data days")
        await eventually(lambda: shown(page) == {RETENTION_DAYS})
        page.search.setText("days")
        await eventually(lambda: shown(page) >= {RETENTION_DAYS, RETRY_DAYS})
        page.search.setText("xylophone")
        await eventually(page.nothing_found.isVisible)
        click_row(groups, groups.currentIndex())
        assert (shown(page), page.search.text()) == (seen[-1], "")


async def test_a_bad_value_is_refused_in_place_and_holds_back_all_changes(local_desk):
    async with open_window(local_desk, runs_engine=False) as window:
        page = await settings_page(window, RETENTION_DAYS)
        days = page.fields[RETENTION_DAYS].line
        for text, problem in (("0", "a number from 1 to 36500"), ("", "a whole number")):
            days.setText(text)
            assert problems(page) == [f"Enter {problem}."]
        page.show_target(SMTP_ENCRYPTION)
        page.fields[SMTP_ENCRYPTION].combo.setCurrentText("TLS")
        assert page.ui.state.text() == "2 unsaved changes"

        click(page, "Save")
        await eventually(days.isVisible)
        assert stored(local_desk, SMTP_ENCRYPTION) == [SMTP_ENCRYPTION.default]

        days.setText("30")
        assert problems(page) == []
        click(page, "Save")
        await eventually(lambda: not page.ui.save.isEnabled())
        assert stored(local_desk, RETENTION_DAYS, SMTP_ENCRYPTION) == [30, TLS]

        click(page, "Restore defaults")
        assert (days.text(), page.ui.state.text()) == ("10", "1 unsaved change")
        settings.change(local_desk, {RETENTION_DAYS: 40, RETRY_DAYS: 3})
        await eventually(lambda: page.fields[RETRY_DAYS].value == 3)
        assert days.text() == "10"
        click(page, "Discard")
        assert (days.text(), page.ui.state.text()) == ("40", "")


async def test_the_mail_dialog_carries_on_from_what_was_typed(local_desk):
    async with open_window(local_desk, runs_engine=False) as window:
        page = await settings_page(window, SMTP_PORT)
        page.fields[SMTP_PORT].line.setText("25")
        click(page, "Password and test…")
        form = await dialog(window, MailSetupDialog)
        assert form.fields[SMTP_PORT].value == 25
        await eventually(lambda: not cut_off(form))
        form.show_problem("The server has much to say. " * 40)
        await eventually(lambda: form.ui.problem.height() > 50 and not cut_off(form))
        form.fields[SMTP_PORT].line.setText("2525")
        choose(form.fields[SMTP_ENCRYPTION], "No encryption")
        click(form, "Save")
        await eventually(lambda: page.fields[SMTP_PORT].value == 2525)
        assert (page.ui.state.text(), stored(local_desk, SMTP_PORT)) == ("", [2525])


async def test_a_copy_takes_over_only_when_that_is_confirmed(local_desk):
    settings.change(local_desk, {IS_IMPORTED_COPY: True})
    async with open_window(local_desk, runs_engine=False) as window:
        page = await settings_page(window, IS_IMPORTED_COPY)
        click(page, "Restore defaults")
        click(page, "Save")
        question = await dialog(window, QMessageBox)
        click(question, "Cancel")
        assert stored(local_desk, IS_IMPORTED_COPY) == [True]

        click(page, "Save")
        click(await dialog(window, QMessageBox), "Take over")
        await eventually(lambda: stored(local_desk, IS_IMPORTED_COPY) == [False])


async def test_unsaved_changes_outlast_a_new_theme_and_hold_up_a_quit(local_desk):
    async with open_window(local_desk, runs_engine=False) as window:
        before = await settings_page(window)
        assert RETENTION_DAYS in shown(before)
        before.fields[RETENTION_DAYS].line.setText("3o")
        go_to(window, "monitor")
        old = workspace(window)
        window.request(Request.REBUILD)
        await eventually(lambda: workspace(window) is not old)

        window.request(Request.QUIT)
        click(await dialog(window, QMessageBox), "Cancel")
        page = workspace(window).page
        await eventually(lambda: page.fields[RETENTION_DAYS].line.text() == "3o")
        window.request(Request.QUIT)
        question = await dialog(window, QMessageBox)
        assert "1 unsaved change" in question.text()
        click(question, "Discard")
        await eventually(window.serving.done)
