import gc
import os
import shutil
import time
from datetime import UTC, datetime, timedelta

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
if "SYSTEMROOT" in os.environ:  # on Windows, that platform finds no font by itself
    os.environ.setdefault("QT_QPA_FONTDIR", os.environ["SYSTEMROOT"] + "/Fonts")
os.environ["GTDESK_LOOPBACK_ONLY"] = "1"  # workers inherit it, so no test reaches another host
os.environ["GTDESK_LOCALE"] = "C"  # numbers and days look the same on every machine
# Or each of several hundred workers would compile its libraries anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

import pytest

from gtdesk import clock, i18n
from gtdesk.desk import Desk
from gtdesk.gui.app.qt_libraries import remove_import_hook
from gtdesk.queue.catalogue import TASK_SOURCES
from gtdesk.store.identity import set_identity
from tests.support import family, gt_server
from tests.support.mariadb import LATER, OLD, MariaDbServer
from tests.support.postgres import PostgresServer
from tests.support.providers import Providers
from tests.support.real_gt import named_by_environment
from tests.support.sshd import Sshd

SAMPLE_TASKS = "tests.support.sample_tasks"


def pytest_addoption(parser):
    parser.addoption(
        "--other-database",
        action="store_true",
        help="run only the tests that use `local_desk`, and on PostgreSQL",
    )


def pytest_sessionstart():
    remove_import_hook()


def pytest_itemcollected(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    if {"postgres", "gt_servers"} & {*item.fixturenames, parameters.get("address")}:
        item.add_marker("slow")


def pytest_collection_modifyitems(config, items):
    if config.option.other_database:
        items[:] = [
            item
            for item in items
            if "local_desk" in item.fixturenames and not item.get_closest_marker("needs_a_file")
        ]


def pytest_xdist_auto_num_workers(config):
    """One more than there are cores, since tests wait for workers. None for chosen files."""
    return 0 if config.option.file_or_dir else min((os.cpu_count() or 1) + 1, 8)


def pytest_collection_finish():
    gc.freeze()  # or each collection of garbage would look through all that was imported
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """No test sees or changes the developer's store, preferences, keyring, clock or language."""
    home = tmp_path_factory.mktemp("home")
    for folder in ("DATA", "CONFIG", "STATE", "CACHE"):
        monkeypatch.setenv(f"XDG_{folder}_HOME", str(home / folder.lower()))
    for variable in ("HOME", "USERPROFILE", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(variable, str(home))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "tests.support.keyring.FileKeyring")
    monkeypatch.delenv("GTDESK_DB", raising=False)
    yield home
    clock.set_offset(timedelta())
    i18n.set_language("en")


@pytest.fixture
def live_in_zone():
    """Sets the time zone of this process until the test ends."""
    if not hasattr(time, "tzset"):
        pytest.skip("on Windows, Python cannot change its time zone")
    with pytest.MonkeyPatch.context() as patch:
        yield lambda zone: (patch.setenv("TZ", zone), time.tzset())
    time.tzset()


@pytest.fixture(scope="session")
def postgres():
    # Tests crash the server but never the machine, so what it has written needs no sync.
    with PostgresServer("fsync=off", "full_page_writes=off") as server:
        yield server


@pytest.fixture
def providers(monkeypatch):
    """The price providers, on loopback."""
    with Providers(monkeypatch).serving() as serving:
        yield serving


@pytest.fixture
def sqlite_address(tmp_path):
    return str(tmp_path / "desk.db")


@pytest.fixture
def postgres_address(postgres, request):
    """An empty database, unless it is to hold the test's `desk`."""
    is_for_desk = "desk" in request.fixturenames
    template = [request.getfixturevalue("new_postgres_store")] if is_for_desk else []
    with postgres.database(*template) as address:
        yield address


@pytest.fixture(params=["sqlite", "postgres"])
def address(request):
    """The address of a store that does not exist yet, once on each database."""
    return request.getfixturevalue(f"{request.param}_address")


@pytest.fixture(scope="session")
def new_sqlite_store(tmp_path_factory):
    """Copying a new store is far quicker than creating one."""
    path = tmp_path_factory.mktemp("new") / "desk.db"
    create_store(path)
    return path


@pytest.fixture(scope="session")
def new_postgres_store(postgres):
    with postgres.database() as address:
        create_store(address)
        yield address


@pytest.fixture
def desk(address, request):
    """A new desk, once on each database, that also knows the sample task types."""
    if not address.startswith("postgresql"):
        shutil.copy(request.getfixturevalue("new_sqlite_store"), address)
    yield from opened_copy(address)


@pytest.fixture
def local_desk(request):
    """Like `desk`, but only once, for tests in which the kind of database should not matter."""
    if request.config.option.other_database:
        template = request.getfixturevalue("new_postgres_store")
        with request.getfixturevalue("postgres").database(template) as address:
            yield from opened_copy(address)
    else:
        address = request.getfixturevalue("sqlite_address")
        shutil.copy(request.getfixturevalue("new_sqlite_store"), address)
        yield from opened_copy(address)


def create_store(address):
    """On a fixed day, since the year decides how far its calendars reach."""
    offset = clock.offset()
    clock.travel_to(datetime(2026, 1, 5, tzinfo=UTC))
    Desk.open(address).close()
    clock.set_offset(offset)


def opened_copy(address):
    with Desk.open(address, task_sources=(*TASK_SOURCES, SAMPLE_TASKS)) as desk:
        with desk.store.write() as db:
            set_identity(db)
        yield desk


@pytest.fixture(scope="session")
def gt_servers():
    with (
        MariaDbServer(gt_server.TIME_ZONE) as mariadb,
        gt_server.family_server(mariadb, OLD, family.OLD_DUMP) as old,
        gt_server.family_server(mariadb, LATER, family.DRIFTED_DUMP) as later,
    ):
        yield {OLD: old, LATER: later}


@pytest.fixture(params=[OLD, LATER])
def gt(request, gt_servers, monkeypatch):
    """A GT server without tasks, once in each layout. The later one's holdings have drifted."""
    monkeypatch.setattr("gtdesk.attached.mirror.POLL_SECONDS", 0)
    server = gt_servers[request.param]
    server.sql("DELETE FROM task_data_change")
    return server


@pytest.fixture
def site(monkeypatch):
    """A stand-in for GT's web address. Waiting for GT's limits moves the clock."""
    from tests.support.gt_website import GtSite, without_waiting

    without_waiting(monkeypatch)
    with GtSite().serving() as site:
        yield site


@pytest.fixture
def real_gt(monkeypatch):
    """The running GT that the environment names. Without one, the test is skipped."""
    monkeypatch.setattr("gtdesk.attached.mirror.POLL_SECONDS", 0)
    with named_by_environment() as server:
        yield server


@pytest.fixture(scope="session")
def sshd():
    with Sshd() as server:
        yield server


@pytest.fixture
def ssh_folder(sshd, private_home, monkeypatch):
    """The `.ssh` of a user who has a key for `sshd` and knows its host key."""
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    return sshd.furnish(private_home)
