from dataclasses import replace

import pytest
from PySide6.QtWidgets import QMessageBox

from gtdesk.desk import fields
from gtdesk.fields.providers import OPENAI
from gtdesk.fields.settings import ALLOWED_PROVIDERS
from gtdesk.fields.value_types import ValueType
from gtdesk.gui.fields.editor import FieldEditor
from gtdesk.gui.fields.proposals import ProposalsDialog
from gtdesk.gui.fields.trials import TrialsDialog
from gtdesk.gui.forms import FormDialog
from gtdesk.gui.widgets.progress import ProgressDialog
from gtdesk.queue import Queue
from tests.support.fields import (
    APPLE,
    BERKSHIRE,
    COST,
    ISINS,
    LINK,
    NESTLE,
    OWNER,
    add_shares,
    values_of,
)
from tests.support.models import fake_web, scripted_model
from tests.support.running import eventually, work_off_here
from tests.support.web import STALL, Reply
from tests.support.window import (
    button,
    cells,
    choose,
    click,
    dialog,
    go_to,
    offered,
    open_window,
    select_row,
    workspace,
)


@pytest.fixture
def model(local_desk):
    add_shares(local_desk)
    with scripted_model() as model:
        yield model


def entries(form):
    return {field.label: field for field in form.form.fields}


async def closed(window, kind):
    await eventually(lambda: not any(each.isVisible() for each in window.findChildren(kind)))


async def test_a_template_field_from_its_editor_to_its_values(local_desk, model):
    model.add_key(local_desk)
    model.script = lambda asked: {"rule": LINK.rule}
    async with open_window(local_desk, runs_engine=False) as window:
        workspace(window).live.act_as(OWNER, "user70")
        view = go_to(window, "data", "fields").current
        click(view, "New field…")
        editor = await dialog(window, FieldEditor)
        choose(editor.data_type, "Decimal")
        assert offered(editor.source) == ["Manual", "Language model"]
        choose(editor.data_type, "Web address")
        choose(editor.source, "Template")
        editor.name.line.setText("Link")
        rule = editor.rules[LINK.source]
        rule.editor.setPlainText("# mine\n{tiker}")
        assert rule.problem().startswith("Line 2, position 2")
        rule.editor.setPlainText("# mine")

        click(editor, "Propose rule…")
        example = await dialog(editor, FormDialog)
        entries(example)["Its value"].line.setText("https://quotes.example/AAPL")
        click(example, "Ask the model")
        await eventually(lambda: rule.editor.toPlainText() == f"# mine\n{LINK.rule}")
        click(editor, "Test rule")
        trials = await dialog(window, TrialsDialog)
        await eventually(lambda: trials.table.rows)
        assert cells(trials.table, "value")[2] == "https://quotes.example/BRK%20B"
        click(trials, "Close")
        click(editor, "Save")

        grid = view.grid.table
        await eventually(lambda: cells(grid, "origin") == ["Empty"] * 3)
        work_off_here(local_desk)
        await eventually(lambda: cells(grid, "origin") == ["Template"] * 3)
        await select_row(grid, APPLE)
        click(view, "Take over manually")
        await eventually(lambda: cells(grid, "origin")[0] == "Taken over manually")
        await select_row(grid, NESTLE)
        click(view, "Edit value…")
        form = await dialog(window, FormDialog)
        entries(form)["Link"].line.setText("https://mine.example/")
        click(form, "Save")
        expected = ["Taken over manually", "Template", "Manual"]
        await eventually(lambda: cells(grid, "origin") == expected)

        grid.selectAll()
        click(view, "Fill automatically again")
        question = await dialog(window, QMessageBox)
        assert question.text().startswith("Remove 1 value entered by hand?")
        click(question, "Remove")
        await eventually(lambda: cells(grid, "origin") == ["Template", "Template", "Empty"])

        wide = fields.save(local_desk, replace(COST, type=ValueType(COST.type.data_type, (22, 2))))
        await select_row(view.owners.table, wide)
        await eventually(lambda: cells(grid, "origin") == ["Empty"] * 3)
        await select_row(grid, APPLE)
        click(view, "Edit value…")
        form = await dialog(window, FormDialog)
        entries(form)["Cost"].line.setText("12345678901234567,89")  # more than a float holds
        click(form, "Save")
        stored = await eventually(lambda: values_of(local_desk, wide))
        assert stored == {APPLE: "12345678901234567.89"}


async def test_from_a_new_key_to_accepted_proposals_and_their_cost(local_desk, model, monkeypatch):
    fake_web(monkeypatch)["https://funds.example/"] = " ".join([*ISINS.values(), "Cost 0,25 %"])
    cost = fields.save(local_desk, COST)

    async def allow(providers, status):
        with local_desk.store.write() as db:
            ALLOWED_PROVIDERS.write(db, providers)
        await eventually(lambda: cells(keys.owners.table, "status") == [status])

    async with open_window(local_desk, runs_engine=False) as window:
        keys = go_to(window, "data", "model_keys").current
        click(keys, "New key…")
        form = await dialog(window, FormDialog)
        choose(entries(form)["Provider"], "OpenAI")
        for label, text in {"Key": "k3y", "Address": model.address, "Requests a day": "9"}.items():
            entries(form)[label].line.setText(text)
        click(form, "Save")
        await eventually(lambda: keys.test_action.isEnabled())
        assert cells(keys.owners.table, "status") == ["Ready"]
        await allow("gemini", "Barred in Settings")
        await allow("openai", "Ready")

        for reply, verdict in ((Reply(status=401), "was refused"), ("OK", "The key works")):
            model.script = lambda asked, reply=reply: reply
            click(keys, "Test key")
            box = await dialog(window, QMessageBox)
            assert verdict in box.text()
            box.accept()
        model.script = lambda asked: STALL
        click(keys, "Test key")
        await eventually(lambda: len(model.asked) == 3)
        click(await dialog(window, ProgressDialog), "Cancel")
        await closed(window, ProgressDialog)

        await select_row(keys.limits.table, OWNER)
        click(keys, "Change limit…")
        form = await dialog(window, FormDialog)
        entries(form)["Requests a day"].line.setText("20")
        click(form, "Save")
        await eventually(lambda: cells(keys.limits.table, "limit") == ["20"])

        answer = {"value": 0.25, "sourceUrl": "https://funds.example/", "excerpt": "Cost 0,25 %"}
        model.script = lambda asked: answer
        view = go_to(window, "data", "fields").current
        await select_row(view.owners.table, cost)
        click(view, "Proposals…")
        proposals = await dialog(window, ProposalsDialog)
        await eventually(lambda: proposals.ui.status.text().startswith("Only the field’s owner"))
        assert not button(proposals, "Ask the model for values").isEnabled()
        click(proposals, "Close")
        await closed(window, ProposalsDialog)
        workspace(window).live.act_as(OWNER, "user70")
        click(view, "Proposals…")
        proposals = await dialog(window, ProposalsDialog)
        await eventually(button(proposals, "Ask the model for values").isEnabled)
        assert proposals.ui.status.text() == "The next run asks about 3 securities."
        click(proposals, "Ask the model for values")
        await eventually(lambda: "waiting" in proposals.ui.status.text())
        work_off_here(local_desk)
        await select_row(proposals.table, BERKSHIRE)
        assert proposals.ui.evidence.text() == "“Cost 0,25 %”\nhttps://funds.example/"
        assert cells(proposals.table, "source") == ["funds.example"] * 3
        assert not button(proposals, "Close").isDefault()
        button(proposals, "Reject selected").setFocus()
        click(proposals, "Reject selected")
        await eventually(lambda: len(proposals.table.rows) == 2)
        assert proposals.focusWidget() is proposals.table
        click(proposals, "Accept all")
        await eventually(lambda: not proposals.table.rows)
        assert values_of(local_desk, cost) == {NESTLE: "0.25", APPLE: "0.25"}
        click(proposals, "Ask again for rejected and not found")
        await eventually(lambda: "waiting" in proposals.ui.status.text())
        click(proposals, "Close")

        monitor = go_to(window, "monitor")
        monitor.ui.tabs.setCurrentIndex(Queue.LANGUAGE_MODEL)
        await eventually(lambda: len(monitor.table.rows) == 2)
        assert [
            cells(monitor.table, key)[1] for key in ("object", "models", "requests", "tokens")
        ] == [
            "Cost (user70)",
            f"OpenAI · {OPENAI.default_model}",
            "3",
            "330",
        ]
        meters = await eventually(lambda: [m for m in monitor.model_use.meters if m.isVisible()])
        texts = [meter.label.text() for meter in meters]
        assert texts == ["6 of 20 · User user70", "6 of 9 · OpenAI, Home 7"]
