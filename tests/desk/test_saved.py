from concurrent.futures import ThreadPoolExecutor

import pytest

from gtdesk import paths
from gtdesk.desk import Desk, overview, saved, stores
from gtdesk.desk.saved import SavedInstallation
from gtdesk.errors import DeskError
from gtdesk.gui.app import listed
from gtdesk.gui.window import StoreChoice
from tests.support.ledger import Builder
from tests.support.running import gtdesk

SERVER = "mariadb://desk@localhost/gt"


def test_a_saved_store_opens_by_its_name(tmp_path):
    Desk.open(tmp_path / "a.db").close()
    saved.save(SavedInstallation("Family", str(tmp_path / "a.db"), read_only=True))
    with saved.open_saved(saved.named("family")) as desk:
        assert (desk.name, desk.can_write) == (str(tmp_path / "a.db"), False)


def test_a_saved_store_that_is_gone_is_not_created_anew(tmp_path):
    with pytest.raises(DeskError, match="There is no store at"):
        saved.open_saved(SavedInstallation("Family", str(tmp_path / "a.db")))
    assert not (tmp_path / "a.db").exists()


def test_a_mistyped_name_opens_no_new_store(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert gtdesk("first", "task", "list") == 0  # with nothing saved, it can only be a file
    saved.save(SavedInstallation("Family", SERVER))
    assert gtdesk("Famly", "task", "list") == 2
    assert "No installation is named Famly, only Family" in capsys.readouterr().err
    assert not (tmp_path / "Famly").exists()
    for store in ("first", "./Famly", "new.db"):
        assert gtdesk(store, "task", "list") == 0


def test_the_own_store_is_watched_beside_others_while_it_is_in_use():
    def watched():
        return [each.name for each in saved.to_watch()]

    assert watched() == ["gtdesk.db"]
    saved.save(SavedInstallation("Server", SERVER))
    with Desk.open() as own:
        assert watched() == ["Server"]
        Builder(own).client()
    assert watched() == ["gtdesk.db", "Server"]
    listed.remove(StoreChoice())
    assert watched() == ["Server"]
    saved.save(SavedInstallation("Mine", str(paths.default_store())))
    assert watched() == ["Server", "Mine"]


def test_a_renamed_installation_keeps_its_place_and_a_name_serves_once():
    first, second = SavedInstallation("One", SERVER), SavedInstallation("Two", SERVER + "2")
    saved.save(first)
    saved.save(second)
    saved.save(SavedInstallation("Uno", SERVER), instead_of=first)
    assert [each.name for each in saved.all_saved()] == ["Uno", "Two"]
    with pytest.raises(DeskError, match="already named two"):
        saved.save(SavedInstallation("two", SERVER))


def test_no_password_reaches_the_file_and_each_installation_has_its_own(monkeypatch):
    secret = "mariadb://desk:kept@localhost/gt"
    stores.remember_password(secret)
    saved.save(SavedInstallation("At home", secret))
    (home,) = saved.all_saved()
    assert "kept" not in (paths.config_folder() / "installations.json").read_text()
    monkeypatch.setenv("GTDESK_STORE_PASSWORD", "general")
    assert saved.address_of(home) == secret
    saved.forget(home)
    assert saved.all_saved() == []
    assert ":general@" in saved.address_of(home)
    monkeypatch.setenv("GTDESK_STORE_PASSWORD_AT_HOME", "own")
    assert ":own@" in saved.address_of(home)


def test_a_damaged_list_is_named_and_not_overwritten():
    file = paths.config_folder() / "installations.json"
    file.write_text("[{")
    with pytest.raises(DeskError, match=r"installations\.json cannot be read"):
        saved.save(SavedInstallation("One", SERVER))
    assert file.read_text() == "[{"


def test_several_new_stores_can_be_opened_at_once(tmp_path):
    with ThreadPoolExecutor() as threads:
        for desk in threads.map(Desk.open, [tmp_path / f"{name}.db" for name in "ab"]):
            with desk:
                assert not overview.has_clients(desk)
