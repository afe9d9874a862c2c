"""The views on a database that has only what GT V0.36 has."""

import csv

from sqlalchemy import create_engine, inspect

from gtdesk.gtnet.codes import AttemptStatus, ExchangeKind, LogPeriod
from gtdesk.gtnet.sample import add_sample_traffic
from gtdesk.gtnet.views import attempts, exchange, log, messages, peers
from tests.support import DATA
from tests.support.gtnet import add_pair, add_security


def test_the_views_need_nothing_that_an_old_server_lacks(local_desk):
    add_security(local_desk), add_pair(local_desk, "EUR", "CHF")
    with local_desk.store.write() as db:
        add_sample_traffic(db)
    with (DATA / "gt-columns.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    old_columns = {(row["table"], row["column"]) for row in rows if row["since"] == "0.36"}
    engine = create_engine("sqlite://")

    with engine.connect() as db:
        db.exec_driver_sql("ATTACH ? AS desk", (local_desk.store.address,))
        inspector = inspect(db)
        for table in inspector.get_table_names("desk"):
            names = [each["name"] for each in inspector.get_columns(table, "desk")]
            if kept := ", ".join(f'"{name}"' for name in names if (table, name) in old_columns):
                db.exec_driver_sql(
                    f'CREATE TABLE main."{table}" AS SELECT {kept} FROM desk."{table}"'
                )
        db.exec_driver_sql("DETACH desk")

        own, *others = peers.peer_rows(db, as_admin=True)
        assert (own.is_own, own.windows, len(others)) == (True, (), 4)
        assert len(messages.threads(db, own.id, as_admin=True)) == 2
        assert messages.count_news(db, as_admin=True) == 1
        found = {(each.status, each.tries) for each in attempts.under(db, own.id)}
        assert found == {(AttemptStatus.QUEUED, None), (AttemptStatus.DELIVERED, None)}
        assert [
            len(row.offers) for row in exchange.securities(db) + exchange.currency_pairs(db)
        ] == [1, 0]
        assert len(log.statistics(db, ExchangeKind.LAST_PRICE, LogPeriod.WEEK)) == 4
    engine.dispose()
