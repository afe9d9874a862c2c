"""A database beyond this computer is reached encrypted, unless its address allows otherwise."""

import pytest

from gtdesk import addresses, hosts
from gtdesk.desk import Desk
from gtdesk.desk.connection_test import failed_step, inspect_store
from gtdesk.errors import DeskError
from gtdesk.store.connecting import NotEncrypted, Step
from gtdesk.store.postgres import must_be_encrypted
from tests.support.gt_server import only_old
from tests.support.running import gtdesk
from tests.support.servers import free_port


@pytest.mark.parametrize(
    ("given", "must"),
    [
        ({"host": "db.example"}, True),
        ({"host": "192.0.2.1"}, True),
        ({"host": "localhost.example"}, True),
        ({"host": "localhost,db.example"}, True),
        ({"host": "localhost", "hostaddr": "192.0.2.1"}, True),
        ({"host": "db.example", "sslmode": "prefer"}, False),
        ({"host": "db.example", "service": "team"}, False),
        *(({"host": host}, False) for host in ("localhost", "127.0.0.2", "::1", "/run/pg", "")),
    ],
)
def test_which_of_libpqs_parameters_lead_beyond_this_computer(given, must):
    assert must_be_encrypted(given) == must


def test_libpqs_variables_count_and_a_stricter_mode_is_kept(monkeypatch):
    monkeypatch.setenv("PGHOST", "db.example")
    assert must_be_encrypted({})
    monkeypatch.setenv("PGSSLMODE", "verify-full")
    assert not must_be_encrypted({})


def test_a_shared_store_in_clear_needs_a_yes(postgres_address, monkeypatch):
    monkeypatch.setattr(hosts, "is_loopback", lambda host: False)
    with pytest.raises(NotEncrypted, match="sslmode=prefer"):
        Desk.open(postgres_address)
    assert inspect_store(f"{postgres_address}?sslmode=prefer").may_be_in_clear


@only_old
def test_a_gt_server_in_clear_needs_a_yes_before_any_login(gt, monkeypatch, capsys):
    monkeypatch.setattr(hosts, "is_loopback", lambda host: False)
    with gt.query_log() as statements:
        assert gtdesk(gt.viewer, "task", "list") == 2
    assert "offers no encryption" in capsys.readouterr().err
    assert not statements
    assert not gt.sql("SELECT 1 FROM mysql.general_log WHERE argument LIKE 'desk%@%'")
    assert gtdesk(f"{gt.viewer}?sslmode=prefer", "task", "list") == 0


@only_old
def test_a_tunnel_needs_no_yes(gt, sshd, ssh_folder, monkeypatch):
    monkeypatch.setattr("gtdesk.attached.server.is_beyond_this_computer", lambda names: True)
    assert inspect_store(addresses.through_ssh(gt.viewer, sshd.target)).gt_version


def test_the_steps_to_a_shared_store_are_told_apart(postgres, postgres_address):
    for address, step in (
        (postgres_address.replace(str(postgres.port), str(free_port())), Step.DATABASE),
        (f"{postgres_address}?sslmode=require", Step.ENCRYPTION),
        (f"{postgres_address}_missing", Step.LOGIN),
    ):
        with pytest.raises(DeskError) as raised:
            inspect_store(address)
        assert failed_step(address, raised.value) is step
