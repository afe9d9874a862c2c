import keyring
import pytest
from keyring.backends import fail

from gtdesk.errors import DeskError
from gtdesk.store.secrets import Secret

PASSWORD = Secret("smtp-password", "The SMTP password")


def test_a_secret_belongs_to_one_store():
    PASSWORD.write("one.db", "hush")
    assert (PASSWORD.read("one.db"), PASSWORD.read("other.db")) == ("hush", None)
    PASSWORD.forget("one.db")
    assert PASSWORD.read("one.db") is None


def test_the_variable_goes_before_the_keyring(monkeypatch):
    PASSWORD.write("one.db", "kept")
    monkeypatch.setenv("GTDESK_SMTP_PASSWORD", "given")

    assert PASSWORD.read("one.db") == "given"


def test_without_a_keyring_the_variable_is_named_and_stands_in(monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", fail.Keyring())
    with pytest.raises(DeskError, match="GTDESK_SMTP_PASSWORD"):
        PASSWORD.write("one.db", "hush")
    with pytest.raises(DeskError, match=r"The SMTP password is missing.*GTDESK_SMTP_PASSWORD"):
        PASSWORD.require("one.db")

    monkeypatch.setenv("GTDESK_SMTP_PASSWORD", "hush")

    assert PASSWORD.require("one.db") == "hush"


def test_an_error_that_the_keyring_passes_on_from_the_system_does_not_escape(monkeypatch):
    def refuse(*arguments):  # like `pywintypes.error`, it is no `KeyringError` or `OSError`
        raise Exception(1312, "CredRead", "A specified logon session does not exist.")

    for action in ("get", "set", "delete"):
        monkeypatch.setattr(keyring, f"{action}_password", refuse)

    assert PASSWORD.read("one.db") is None
    PASSWORD.forget("one.db")
    with pytest.raises(DeskError, match=r"logon session.*GTDESK_SMTP_PASSWORD"):
        PASSWORD.write("one.db", "hush")
