"""Connecting, telling the version, and never harming the server."""

import re
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path

import pytest
import trustme
from sqlalchemy import delete, make_url, text

from gtdesk import cli, gui, paths
from gtdesk.abilities import Ability
from gtdesk.attached.mirror import path_of
from gtdesk.attached.server import Server
from gtdesk.desk import Desk, daily_values, gtnet_views, holdings, insights, servers, stores, tasks
from gtdesk.desk.connection_test import inspect_store
from gtdesk.desk.health import health
from gtdesk.errors import DeskError
from gtdesk.store import StoreUnavailable
from gtdesk.store.schema.tasks import task
from tests.support.gt_server import MANAGER, PASSWORD, Tunnel, only_later, only_old
from tests.support.mariadb import MariaDbServer
from tests.support.running import all_tasks, gtdesk

HARMLESS = r"SELECT |SHOW |SET (NAMES|AUTOCOMMIT|SESSION) |START TRANSACTION |COMMIT$|ROLLBACK$"
HARMLESS += r"|BEGIN NOT ATOMIC(\s+SET SESSION [^;]+;)+\s+END$"
HARMLESS += "|EXPLAIN DELETE FROM task_data_change WHERE false"
TASKS_ONLY = "GRANT SELECT ON task_data_change TO gtdesk@'%';"


@only_later
def test_the_query_log_shows_two_kinds_of_write_and_no_secret(gt, tmp_path):
    failed = gt.task(39, 2, trace="Broken")
    with gt.query_log() as statements, Desk.open(gt.root) as desk:
        health(desk)
        insights.failure_groups(desk, None)
        tasks.acknowledge(desk, [failed])
        tasks.run_again(desk, [failed])
        tasks.delete(desk, [failed])
        holdings.queue_check(desk)
        tasks.add(desk, 39, "Tenant", 7)
        daily_values.of(desk, 7)
        gtnet_views.peer_rows(desk)
        gtnet_views.threads(desk)
        servers.copy_to(desk, tmp_path / "copy.db")

    again, deleted, rebuild = (each for each in statements if not re.match(HARMLESS, each))
    assert again.startswith("INSERT INTO task_data_change ")
    assert rebuild.startswith("INSERT INTO task_data_change ")
    assert re.fullmatch(
        r"DELETE FROM task_data_change WHERE .* AND \S+progress_state != 4", deleted
    )
    assert statements.count("START TRANSACTION READ WRITE") == 3
    of_parameters = [each for each in statements if "message_param.param_value" in each]
    assert of_parameters
    assert all(re.search("param_name (IN|!= 'tokenThis')", each) for each in of_parameters)
    sent = "\n".join(statements)
    assert "FROM user" in sent
    forbidden = r"password|token_(?:this|remote|hash)|\.token\b|api_key|(?<!\()SELECT \*"
    forbidden += "|time_zone ?=|FOR UPDATE"
    assert re.findall(forbidden, sent) == []


@only_old
def test_a_poll_is_one_query_and_leaves_no_transaction_open(gt):
    gt.task(39)
    with Desk.open(gt.viewer) as desk:
        all_tasks(desk)
        with gt.query_log() as statements:
            desk.installation.database.mirror.follow()
        assert [each.split()[0] for each in statements if each != "ROLLBACK"] == [
            "START",
            "SELECT",
            "COMMIT",
        ]
        assert gt.sql("SELECT * FROM information_schema.innodb_trx") == ()


@only_old
def test_views_do_not_poll_before_it_is_time_but_show_a_write_at_once(gt, monkeypatch):
    monkeypatch.setattr("gtdesk.attached.mirror.POLL_SECONDS", 3600)
    with Desk.open(gt.administrator) as desk:
        assert all_tasks(desk) == []
        theirs = gt.task(30)
        assert all_tasks(desk) == []
        ours = tasks.add(desk, 39)
        assert {row.id for row in all_tasks(desk)} == {theirs, ours}


def test_each_host_port_and_database_has_its_own_mirror():
    def mirror(place):
        return path_of(Server(make_url(f"mariadb://{place}")).place)

    assert mirror("a@localhost/gt") == mirror("b:secret@localhost:3306/gt")
    places = ("a@localhost/gt", "a@127.0.0.1/gt", "a@localhost:3307/gt", "a@localhost/other")
    assert len(set(map(mirror, places))) == 4


@only_old
def test_an_account_that_may_only_insert_or_only_delete_is_a_viewer(gt):
    gt.task(39)
    for rights, manages in (("INSERT", False), ("DELETE", False), ("INSERT, DELETE", True)):
        address = gt.account(TASKS_ONLY.replace("SELECT", f"SELECT, {rights}"))
        assert inspect_store(address).can_write == manages
    assert not inspect_store(address, read_only=True).can_write


def test_no_view_or_command_asks_whether_the_store_is_attached():
    faces = [file for face in (cli, gui) for file in Path(face.__file__).parent.rglob("*.py")]
    telling = re.compile(r"(Own|Database)Installation|(Sqlite|Postgres)Store|\.dialect\b")
    assert len(faces) > 50
    assert [file.name for file in faces if telling.search(file.read_text("utf-8"))] == []


@only_old
def test_the_database_itself_refuses_any_other_write(gt):
    gt.task(39)
    with Desk.open(gt.root) as desk:
        for stray in (delete(task), text("CREATE TABLE desk_stray (id INT)")):
            with (
                pytest.raises(DeskError, match="READ ONLY"),
                desk.installation.holdings.read() as db,
            ):
                db.execute(stray)
        with pytest.raises(DeskError, match="only creates and deletes tasks"):
            desk.store.write()
    assert len(gt.tasks()) == 1


@only_old
def test_a_lost_connection_shows_no_stale_row_and_heals(gt):
    gt.task(39)
    with closing(Tunnel(gt.mariadb.port)) as tunnel, Desk.open(tunnel.through(gt.viewer)) as desk:
        assert len(all_tasks(desk)) == 1
        tunnel.cut()
        gt.task(30)
        for view in (all_tasks, health, holdings.last_check):
            with pytest.raises(StoreUnavailable, match=f"127.0.0.1:{tunnel.port}"):
                view(desk)
        tunnel.is_up = True
        assert len(all_tasks(desk)) == 2


@only_old
def test_a_poll_that_hangs_holds_up_no_view(gt, monkeypatch):
    monkeypatch.setattr("gtdesk.attached.mirror.PATIENCE_SECONDS", 0.1)
    with Desk.open(gt.viewer) as desk, ThreadPoolExecutor() as threads:
        gt.sql("LOCK TABLES task_data_change WRITE")
        views = [threads.submit(all_tasks, desk) for _ in range(2)]
        (refused,), (polling,) = wait(views, return_when=FIRST_COMPLETED)
        gt.sql("UNLOCK TABLES")

        assert "does not answer" in str(refused.exception())
        assert polling.result() == []


@only_old
def test_the_version_is_told_by_features(gt):
    def types_at(address):
        with Desk.open(address) as desk:
            return {type_.id for type_ in desk.catalogue.creatable()} & {39, 53, 54, 55}

    def migrated_to(version):
        row = f"(1, '{version}', 'd', 'SQL', 's', 1, 'gt', NOW(), 1, 1)"
        row += ", (2, '0.36.5', 'failed', 'SQL', 's', 1, 'gt', NOW(), 1, 0)"
        history = "flyway_schema_history"
        return gt.changed(f"INSERT INTO {history} VALUES {row}", f"DELETE FROM {history}")

    least = gt.account(TASKS_ONLY + MANAGER)
    with pytest.raises(DeskError, match=r"Nothing shows .* V0\.36\.1"):
        types_at(least)

    with_history = gt.account(f"{TASKS_ONLY} GRANT SELECT ON flyway_schema_history TO gtdesk@'%';")
    with migrated_to("0.35.7"), pytest.raises(DeskError, match=r"runs GT V0\.35\.7.* V0\.36\.1"):
        types_at(with_history)
    for version, types in (("0.36.1", {39}), ("0.36.3", {39, 53}), ("0.36.4", {39, 53, 54})):
        with migrated_to(version):
            assert types_at(with_history) == types

    with_mark = gt.account(f"{TASKS_ONLY} GRANT SELECT ON globalparameters TO gtdesk@'%';")
    assert types_at(with_mark) == {39}
    rename = "UPDATE globalparameters SET property_name = '{}' WHERE property_name = '{}'"
    names = ("other", "g.migration.task_id_renumber_done")
    with (
        gt.changed(rename.format(*names), rename.format(*reversed(names))),
        pytest.raises(DeskError, match=r"older than V0\.36\.1"),
    ):
        types_at(with_mark)

    gt.task(44, 1, "Tenant", 7)
    with Desk.open(least) as desk:
        assert desk.can_write
        assert desk.catalogue[39].entities == (None,)
        assert "hold_cashaccount_balance" in desk.why_not(Ability.HOLDINGS)
    with pytest.raises(DeskError, match="is no GT database"):
        types_at(gt.mariadb.address("mysql"))


@only_old
def test_the_password_is_in_no_message_and_no_file(gt, monkeypatch, capsys):
    place = gt.viewer.rpartition("@")[2]
    user = stores.ServerAddress.at(gt.viewer).user
    for address in (
        f"mariadb://{user}:hunter2@{place}",
        f"mariadb://{user}:x@hunter2@{place}",
        f"mysql://{user}@{place}?password=hunter2",
        f"mariadb://{user}:hunter2@127.0.0.1:port/gt",
        f"mariadb://{user}:hunter2@127.0.0.1",
    ):
        assert gtdesk(address, "task", "list") == 2
        said = capsys.readouterr().err
        assert "hunter2" not in said
        assert said.count("\n") == 1

    monkeypatch.setenv("GTDESK_STORE_PASSWORD", PASSWORD)
    assert gtdesk(f"mysql://{user}@{place}", "task", "list") == 0
    (mirror,) = (paths.data_folder() / "servers").iterdir()
    assert PASSWORD.encode() not in mirror.read_bytes()


@only_old
def test_encryption_that_is_asked_for_is_had_or_refused(gt, tmp_path):
    with pytest.raises(DeskError, match="SSL is required"):
        inspect_store(f"{gt.viewer}?sslmode=require")

    authority, own, stranger = trustme.CA(), tmp_path / "own.pem", tmp_path / "stranger.pem"
    authority.cert_pem.write_to_path(own)
    trustme.CA().cert_pem.write_to_path(stranger)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        key := tmp_path / "server.pem"
    )
    options = (f"--ssl-cert={key}", f"--ssl-key={key}", "--require-secure-transport")
    with MariaDbServer(*options) as mariadb:
        for query, outcome in (
            ("", "is no GT database"),
            ("sslmode=require", "is no GT database"),
            (f"sslmode=verify-full&sslrootcert={own}", "is no GT database"),
            (f"sslmode=verify-full&sslrootcert={stranger}", "certificate verify failed"),
            ("sslmode=verify-full", "certificate verify failed"),
        ):
            with pytest.raises(DeskError, match=outcome):
                inspect_store(f"{mariadb.address('mysql')}?{query}")
        by_name = mariadb.address("mysql").replace("127.0.0.1", "localhost")
        with pytest.raises(DeskError, match="not valid for 'localhost'"):
            inspect_store(f"{by_name}?sslmode=verify-full&sslrootcert={own}")
