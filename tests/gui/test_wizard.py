"""Adding, editing and removing an installation."""

import asyncio

from PySide6.QtWidgets import QApplication, QLabel, QMessageBox

from gtdesk import hosts
from gtdesk.desk import saved, stores
from gtdesk.gui.connecting.grant_dialog import GrantDialog
from gtdesk.gui.connecting.wizard import Wizard
from gtdesk.store.connecting import Step
from tests.support.gt_server import PASSWORD, only_old
from tests.support.running import eventually
from tests.support.servers import free_port
from tests.support.window import (
    adding,
    choose,
    click,
    cut_off,
    dialog,
    fill,
    go_to,
    menu_action,
    open_window,
    saved_preferences,
    showing,
    verdict_of,
)

SECRET = "p@ss:w/örd-kept-secret"


async def test_a_file_is_tested_created_on_request_renamed_and_removed(local_desk, tmp_path):
    letter, other = tmp_path / "letter.db", tmp_path / "other.db"
    letter.write_text("Dear administrator, " * 20)
    async with open_window(local_desk, runs_engine=False) as window:
        wizard = await adding(window, "File on this computer")
        fill(wizard.kind, file=letter)
        assert "not a GT Desk store" in await verdict_of(wizard, "Save and open")
        assert wizard.checklist.outcomes == {Step.CONTENTS: "Failed", Step.RIGHTS: "Not tried"}
        fill(wizard.kind, file=tmp_path / "nowhere" / "x.db")
        assert "no folder" in await verdict_of(wizard)
        fill(wizard.kind, file=other)
        assert "no store here yet" in await verdict_of(wizard)
        assert not other.exists()
        click(wizard, "Save and open")
        click(await dialog(window, QMessageBox), "Create")
        assert (await showing(window, "other – ")).live.engine is not None

        wizard = await adding(window, "File on this computer")
        fill(wizard.kind, file=other)
        fill(wizard, name="Twin")
        click(wizard, "Save and open")
        await eventually(lambda: "already saved as other" in wizard.checklist.verdict.text())
        wizard.reject()

        menu_action(window, "File", "Edit this installation…").trigger()
        wizard = await dialog(window, Wizard)
        fill(wizard, name="Q&A")
        wizard.read_only.box.setChecked(True)
        click(wizard, "Save and open")
        await showing(window, "Q&A (view only)")
        assert saved.all_saved() == [saved.SavedInstallation("Q&A", str(other), True)]

        menu_action(window, "File", "Remove this installation…").trigger()
        click(await dialog(window, QMessageBox), "Remove")
        await showing(window, "desk.db")
        assert (saved.all_saved(), other.exists()) == ([], True)


async def test_a_servers_password_goes_to_the_keyring_and_nowhere_else(
    local_desk, postgres, postgres_address
):
    database = postgres_address.rpartition("/")[2]
    async with open_window(local_desk, runs_engine=False) as window:
        wizard = await adding(window, "PostgreSQL, shared with others")
        fill(wizard.kind, host="127.0.0.1", port=free_port(), database=database)
        fill(wizard.kind, user="desk", password=SECRET)
        fill(wizard, name="Team")
        refusal = await verdict_of(wizard)
        assert wizard.checklist.outcomes[Step.DATABASE] == "Failed"
        fill(wizard.kind, port=postgres.port)
        click(wizard, "Save and open")
        click(await dialog(window, QMessageBox), "Create")

        team = (await showing(window, "Team")).live
        assert team.engine is None
        shown = [refusal, window.windowTitle(), repr(team.choice)]
        shown += [label.text() for label in window.findChildren(QLabel)]
    written = saved_preferences()
    assert postgres_address in written
    assert "kept-secret" not in written + "".join(shown)
    assert stores.ServerAddress.at(saved.address_of(saved.named("Team"))).password == SECRET


@only_old
async def test_from_the_welcome_page_to_a_server_behind_ssh(local_desk, gt, sshd, ssh_folder):
    (ssh_folder / "known_hosts").unlink()
    async with open_window(local_desk, runs_engine=False) as window:
        welcome = go_to(window, "monitor").welcome
        await eventually(welcome.isVisible)
        click(welcome, "Connect to a server…")
        wizard = await dialog(window, Wizard)
        click(wizard, "GT server, by its database through SSH")
        fill(wizard.kind, ssh=sshd.target, port=gt.mariadb.port, database=gt.name, user="wizard")

        click(wizard, "Test the connection")
        question = await dialog(window, QMessageBox)
        assert "SHA256:" in question.text()
        assert wizard.checklist.outcomes[Step.HOST_KEY] == "Failed"
        click(question, "Trust this key")
        await eventually(lambda: wizard.checklist.outcomes[Step.LOGIN] == "Failed")
        assert list(wizard.checklist.outcomes.values()) == [
            *["Passed"] * 4,
            *("Failed", "Not tried", "Not tried"),
        ]
        assert "keeps its password" in wizard.checklist.verdict.text()
        assert not cut_off(wizard)

        click(wizard, "Create the account…")
        grants = await dialog(window, GrantDialog)
        choose(grants.origin, "own computer")
        click(grants, "Copy")
        grants.reject()
        with gt.changed(QApplication.clipboard().text(), "DROP USER wizard@localhost"):
            await asyncio.sleep(0.05)
            assert "you may create and delete" in await verdict_of(wizard)
            assert set(wizard.checklist.outcomes.values()) == {"Passed"}
            click(wizard, "Save and open")
            assert (await showing(window, "127.0.0.1 – ")).live.can_write
        QApplication.clipboard().clear()


@only_old
async def test_a_connection_in_clear_is_saved_only_after_a_yes(local_desk, gt, monkeypatch):
    monkeypatch.setattr(hosts, "is_loopback", lambda host: False)
    user = stores.ServerAddress.at(
        gt.account("GRANT SELECT ON task_data_change TO gtdesk@'%';")
    ).user
    gt.task(39)
    async with open_window(local_desk, runs_engine=False, offline=True) as window:
        wizard = await adding(window, "GT server, by its database")
        fill(wizard.kind, host="127.0.0.1", port=gt.mariadb.port, database=gt.name)
        fill(wizard.kind, user=user, password=PASSWORD)
        click(wizard, "Save and open")
        click(await dialog(window, QMessageBox), "Cancel")
        await asyncio.sleep(0.05)
        assert (wizard.checklist.outcomes[Step.ENCRYPTION], saved.all_saved()) == ("Failed", [])

        click(wizard, "Test the connection")
        click(await dialog(window, QMessageBox), "Connect in clear")
        await eventually(lambda: wizard.checklist.outcomes[Step.RIGHTS] == "Passed in part")
        assert wizard.checklist.outcomes[Step.ENCRYPTION] == "Passed in part"
        click(wizard, "Save and open")
        await showing(window, "127.0.0.1 (view only)")
    assert saved.all_saved()[0].address.endswith("?sslmode=prefer")
