"""A server's database through a real sshd."""

import asyncio
import io
import shutil
import subprocess
from contextlib import closing, contextmanager
from datetime import timedelta

import asyncssh
import pytest

from gtdesk import addresses, clock
from gtdesk.attached import checking, ssh_login
from gtdesk.attached.host_keys import UnknownHostKey
from gtdesk.attached.server import Server
from gtdesk.cli.app import run
from gtdesk.desk import Desk, holdings, saved, stores
from gtdesk.desk.connection_test import failed_step, inspect_store
from gtdesk.desk.watch.rounds import WatchedInstallation
from gtdesk.errors import DeskError
from gtdesk.store import StoreUnavailable
from gtdesk.store.connecting import Step
from gtdesk.store.opening import url_of
from tests.support.gt_server import Tunnel, only_later, only_old
from tests.support.running import all_tasks, gtdesk
from tests.support.servers import free_port, program
from tests.support.sshd import keygen, new_key


@pytest.fixture
def tunnelled(gt, sshd, ssh_folder):
    return addresses.through_ssh(gt.administrator, sshd.target)


def failure_of(address):
    with pytest.raises(DeskError) as raised:
        inspect_store(address)
    return failed_step(address, raised.value), raised.value


@only_old
def test_the_command_line_reads_and_writes_through_one_login(gt, sshd, ssh_folder, capsys):
    before = sshd.logins()
    assert gtdesk(gt.administrator, "--ssh", sshd.target, "task", "add", 39) == 0
    assert gt.tasks() == [(39, None, None, 0)]
    assert sshd.logins() == before + 1

    for call in (["--ssh", "a@b"], ["--db", "x.db", "--ssh", "a@b"]):
        assert run([*call, "task", "list"]) == 2
        assert "needs a server, and --db with a mariadb:// URL" in capsys.readouterr().err
    for target in ("a@127.0.0.1:port", "a:hunter2@127.0.0.1", "a@", "a@127.0.0.1/x"):
        assert gtdesk(gt.viewer, "--ssh", target, "task", "list") == 2
        assert capsys.readouterr().err.endswith("like USER@HOST or USER@HOST:PORT.\n")


@only_old
def test_an_unknown_key_is_shown_and_trusted_only_after_a_yes_in_a_terminal(
    tunnelled, sshd, ssh_folder, monkeypatch, capsys
):
    def answering(answer, *, is_terminal):
        typed = io.StringIO(f"{answer}\n")
        typed.isatty = lambda: is_terminal
        monkeypatch.setattr("sys.stdin", typed)
        return gtdesk(tunnelled, "task", "list")

    known_hosts = ssh_folder / "known_hosts"
    known_hosts.write_text(other := sshd.known_host(port=1).strip())
    fingerprint = keygen("-l", "-f", sshd.host_key).split()[1]
    for answer, is_terminal in (("y", False), ("n", True)):
        assert answering(answer, is_terminal=is_terminal) == 2
        assert fingerprint in capsys.readouterr().err
        assert known_hosts.read_text() == other

    assert answering("y", is_terminal=True) == 0
    assert answering("", is_terminal=False) == 0
    for port in (1, sshd.port):
        assert keygen("-F", f"[127.0.0.1]:{port}", "-f", known_hosts)  # as OpenSSH reads it


@only_old
def test_a_changed_key_is_refused_whatever_the_config_says(tunnelled, sshd, ssh_folder, tmp_path):
    stranger = new_key(tmp_path / "stranger").with_suffix(".pub").read_text()
    (ssh_folder / "known_hosts").write_text(f"[127.0.0.1]:{sshd.port} {stranger}")
    keygen("-H", "-f", ssh_folder / "known_hosts")
    before = sshd.logins()
    for config in ("", "StrictHostKeyChecking no\nUserKnownHostsFile none"):
        (ssh_folder / "config").write_text(config)
        step, error = failure_of(tunnelled)
        assert (step, "has changed" in str(error)) == (Step.HOST_KEY, True)
        assert not isinstance(error, UnknownHostKey)
    assert sshd.logins() == before


@only_old
def test_the_users_config_gives_host_port_user_files_and_jump_host(gt, sshd, ssh_folder):
    (ssh_folder / "id_ed25519").rename(ssh_folder / "other")
    (ssh_folder / "known_hosts").rename(ssh_folder / "hosts")
    (ssh_folder / "config").write_text(
        "Host Behind\n ProxyJump GT\n IdentityFile ~/.ssh/gone\n"
        f"Host GT Behind\n HostName 127.0.0.1\n Port {sshd.port}\n User {sshd.user}\n"
        " IdentityFile ~/.ssh/other\n UserKnownHostsFile ~/.ssh/hosts\n"
    )
    for alias, logins in (("GT", 1), ("Behind", 2)):
        before = sshd.logins()
        assert inspect_store(addresses.through_ssh(gt.viewer, alias)).gt_version
        assert sshd.logins() == before + logins


@only_old
def test_a_locked_key_works_by_the_agent_or_its_passphrase_in_the_keyring(
    tunnelled, sshd, ssh_folder, monkeypatch
):
    keygen("-p", "-a", "1", "-N", "öpen up", "-f", ssh_folder / "id_ed25519")
    assert failure_of(tunnelled)[0] is Step.SSH_LOGIN

    with agent_holding(sshd.key) as path, monkeypatch.context() as patch:
        patch.setenv("SSH_AUTH_SOCK", path)
        assert inspect_store(tunnelled).can_write

    assert failure_of(f"{tunnelled}&ssh_key_password=wrong")[0] is Step.SSH_LOGIN
    stores.remember_password(complete := f"{tunnelled}&ssh_key_password=%C3%B6pen+up")
    saved.save(saved.SavedInstallation("Home", complete))
    assert "password" not in saved.named("Home").address
    assert gtdesk("home", "task", "list") == 0


@contextmanager
def agent_holding(key):
    path = str(key.parent / "agent")
    command = [program("ssh-agent", package="openssh-client"), "-D", "-a", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as agent:
        try:
            agent.stdout.readline()
            adding = [shutil.which("ssh-add"), "-q", key]
            subprocess.run(adding, env={"SSH_AUTH_SOCK": path}, check=True)
            yield path
        finally:
            agent.terminate()


@only_old
async def test_a_password_logs_in_and_a_passphrase_is_never_sent(gt, sshd, ssh_folder):
    """A real sshd would need an account of the system for this."""
    offered = []

    class ByPassword(asyncssh.SSHServer):
        def password_auth_supported(self):
            return True

        def validate_password(self, username, password):
            offered.append(password)
            return password == "right"

        def connection_requested(self, host, port, *origin):
            return (host, port) == ("127.0.0.1", gt.mariadb.port)

    port = free_port()
    (ssh_folder / "known_hosts").write_text(sshd.known_host(port))
    address = addresses.through_ssh(gt.viewer, f"anna@127.0.0.1:{port}")
    async with asyncssh.listen(
        "127.0.0.1", port, server_factory=ByPassword, server_host_keys=[sshd.host_key]
    ):
        step, _error = await asyncio.to_thread(failure_of, f"{address}&ssh_key_password=mine")
        assert (step, offered) == (Step.SSH_LOGIN, [])
        assert (await asyncio.to_thread(inspect_store, f"{address}&ssh_password=right")).gt_version
        await asyncio.sleep(0.2)  # for the hang-up


@only_old
def test_each_step_that_fails_is_named(gt, tunnelled, sshd):
    closed = free_port()
    for address, step in (
        (addresses.through_ssh(gt.viewer, f"a@127.0.0.1:{closed}"), Step.SSH_SERVER),
        (tunnelled.replace(f":{gt.mariadb.port}/", f":{closed}/"), Step.DATABASE),
        (tunnelled.replace("%C3%A9", "e"), Step.LOGIN),
        (addresses.through_ssh(gt.mariadb.address("mysql"), sshd.target), Step.CONTENTS),
        (f"{tunnelled}&colour=red", None),
    ):
        assert failure_of(address)[0] is step


def test_behind_each_ssh_server_is_another_mirror_and_another_password():
    first, second = (f"mariadb://a:{name}@127.0.0.1/gt?ssh={name}" for name in ("one", "two"))
    for address in (first, second):
        stores.remember_password(address)
    assert stores.with_password(stores.without_password(first)) == first
    assert addresses.identity(first) != addresses.identity(second)
    assert Server(url_of(first)).place != Server(url_of(second)).place


class Line(Tunnel):
    """It can leave its connections open and let them carry nothing, as sleep does."""

    def __init__(self, port):
        self._silenced = set()
        super().__init__(port)

    def fall_silent(self):
        self._silenced = set(self._ends)

    def _pump(self, source, target):
        try:
            while data := source.recv(4096):
                if source not in self._silenced:
                    target.sendall(data)
        except OSError:
            pass


@only_old
def test_it_heals_after_a_cut_and_after_a_line_has_gone_silent(gt, sshd, ssh_folder, monkeypatch):
    monkeypatch.setattr(ssh_login, "KEEPALIVE_SECONDS", 0.3)
    with closing(Line(sshd.port)) as line:
        (ssh_folder / "known_hosts").write_text(sshd.known_host(line.port))
        target = f"{sshd.user}@127.0.0.1:{line.port}"
        with Desk.open(addresses.through_ssh(gt.viewer, target)) as desk:
            line.cut()
            with pytest.raises(StoreUnavailable, match="The SSH server"):
                all_tasks(desk)
            line.is_up = True
            first = gt.task(39)
            assert [row.id for row in all_tasks(desk)] == [first]

            before = sshd.logins()
            line.fall_silent()
            second = gt.task(45)
            assert {row.id for row in all_tasks(desk)} == {first, second}
            assert sshd.logins() == before + 1


@only_old
def test_a_refused_login_is_not_repeated_at_every_poll(gt, sshd, ssh_folder):
    with closing(Tunnel(sshd.port)) as line:
        (ssh_folder / "known_hosts").write_text(sshd.known_host(line.port))
        target = f"{sshd.user}@127.0.0.1:{line.port}"
        with Desk.open(addresses.through_ssh(gt.viewer, target)) as desk:
            (ssh_folder / "id_ed25519").rename(ssh_folder / "away")
            line.cut()
            line.is_up = True
            for _poll in range(3):
                with pytest.raises(StoreUnavailable, match="accepts none of your keys"):
                    all_tasks(desk)
                line.is_up = False  # another try would now fail in other words


@only_later
def test_the_child_process_that_checks_holdings_has_its_own_tunnel(tunnelled, sshd, monkeypatch):
    monkeypatch.setattr(checking, "MANY_TRANSACTIONS", 0)
    with Desk.open(tunnelled) as desk:
        before = sshd.logins()
        desk.installation.holdings.renew_findings()
        assert holdings.last_check(desk).checked_at
        assert not holdings.last_check(desk).unchecked
        assert sshd.logins() == before + 1


@only_old
def test_a_watcher_repeats_a_refused_login_only_after_five_minutes(tunnelled, ssh_folder):
    (key := ssh_folder / "id_ed25519").rename(away := ssh_folder / "away")
    with closing(WatchedInstallation(saved.at(tunnelled))) as watched:
        watched.check([])
        away.rename(key)
        watched.check([])
        assert "accepts none of your keys" in watched.latest.report.problems[0].summary
        clock.set_offset(timedelta(minutes=5))
        watched.check([])
        assert watched.latest.report.checked
