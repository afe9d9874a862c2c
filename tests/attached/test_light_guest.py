"""A change costs what has changed, and the packed rows are the plain ones."""

from contextlib import closing
from datetime import timedelta

import numpy as np

from gtdesk.attached import checking, packed
from gtdesk.attached.mirroring import BLOCK
from gtdesk.desk import Desk, holdings, incidents
from gtdesk.ledger import queries
from gtdesk.ledger.codes import HoldingTable
from gtdesk.ledger.reading import client_names
from gtdesk.queue import State
from tests.support.gt_server import only_old
from tests.support.running import all_tasks

MANY_TASKS = f"""
INSERT INTO task_data_change (id_task, execution_priority, progress_state, creation_time,
    earliest_start_time) SELECT 39, 20, 1, NOW(), NOW() FROM seq_1_to_{5 * BLOCK}"""


def rows_sent(gt):
    return int(gt.sql("SHOW GLOBAL STATUS LIKE 'Rows_sent'")[0][1])


@only_old
def test_one_changed_task_costs_one_block_also_at_a_later_start(gt):
    gt.sql(MANY_TASKS)
    with Desk.open(gt.viewer) as desk:
        first, *_others, last = (row.id for row in all_tasks(desk))
        before = rows_sent(gt)
        gt.set_state(first, State.FAILED.value)
        assert all_tasks(desk)[0].state is State.FAILED
        assert rows_sent(gt) - before < 2 * BLOCK
    gt.sql("DELETE FROM task_data_change WHERE id_task_data_change < %s", last)
    with Desk.open(gt.viewer) as desk:
        assert [row.id for row in all_tasks(desk)] == [last]


@only_old
def test_a_window_shows_the_newest_tasks_first_and_its_mirror_without_asking(gt):
    gt.sql(MANY_TASKS)
    newest = gt.task(30, ago=timedelta(hours=1))
    with Desk.open(gt.viewer) as desk, closing(desk.installation.watcher()) as watcher:
        assert watcher.wait(0)
        assert all_tasks(desk)[-1].id == newest
        assert len(all_tasks(desk)) <= BLOCK
        desk.installation.wait_until_current()
    with (
        gt.query_log() as statements,
        Desk.open(gt.viewer, trusts_mirror=True) as desk,
        closing(desk.installation.watcher()),
    ):
        assert len(all_tasks(desk)) == 5 * BLOCK + 1
        assert not desk.can_write
    assert statements == []


def test_packed_rows_are_the_plain_ones(gt):
    absent = queries.HOLDINGS[HoldingTable.BALANCES] if gt.is_old else queries.OLD_BALANCES
    with Desk.open(gt.viewer) as desk, desk.installation.read_data() as db:
        client_ids = list(client_names(db))
        reader = packed.PackedReader(db, client_ids)
        ids = queries.ACCOUNTS.read(db, ids=client_ids[1:3])["id"].tolist()
        for query in (each for each in packed.BY_ACCOUNT if each is not absent):
            plain, unpacked = np.sort(query.read(db, ids=ids)), np.sort(reader(query, {"ids": ids}))
            assert len(plain) > 0
            for field in plain.dtype.names:
                np.testing.assert_array_equal(unpacked[field], plain[field])


@only_old
def test_a_repeated_check_reads_the_clients_that_changed_and_misses_no_change(gt, monkeypatch):
    read, check_clients = [], checking.check_clients
    monkeypatch.setattr(
        checking,
        "check_clients",
        lambda db, ids, **more: read.extend(ids) or check_clients(db, ids, **more),
    )
    with Desk.open(gt.viewer) as desk:

        def checked():
            read.clear()
            holdings.queue_check(desk)
            return list(read)

        everyone, sound = checked(), incidents.kept(desk)
        assert (len(everyone), checked()) == (4, [])
        shift = "UPDATE {} SET {} = {} + {{}} WHERE {}"
        for table, column, where, expected in (
            ("transaction", "cashaccount_amount", "id_tenant = 12 LIMIT 1", [12]),
            ("hold_securityaccount_security", "holdings", "id_tenant = 7 LIMIT 1", [7]),
            ("securitysplit", "to_factor", "TRUE", everyone),
            ("historyquote", "close", "id_securitycurrency = 3001", everyone),
        ):
            change = shift.format(table, column, column, where)
            with gt.changed(change.format(1), change.format(-1)):
                assert checked() == expected
                assert incidents.kept(desk) != sound
            checked()
        assert incidents.kept(desk) == sound
