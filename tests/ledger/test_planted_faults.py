"""Of faults planted at random, at least 97 % get the right cause, and none a wrong one.

`GTDESK_FAULTS=3000` plants faults that many times, and `GTDESK_SEED` others.
"""

import os
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from random import Random

import pytest

from gtdesk import clock
from gtdesk.desk import importing
from gtdesk.errors import Cancelled
from gtdesk.ledger import reading
from gtdesk.ledger.checking import check_client
from gtdesk.ledger.incidents.codes import IncidentCause
from tests.support import family
from tests.support.faults import Saboteur
from tests.support.recordings import RECORDED, needs_recordings

ROUNDS = int(os.environ.get("GTDESK_FAULTS", "100"))
SEED = int(os.environ.get("GTDESK_SEED", "1"))
NO_CAUSE = (IncidentCause.UNEXPLAINED, IncidentCause.ROWS_DAMAGED)


def load_family(desk):
    family.load_family(desk, family.DUMP)


def load_recorded(desk):
    clock.travel_to(datetime(2027, 1, 1, tzinfo=UTC))  # after GT wrote its rows
    importing.import_file(desk, RECORDED / "server-dump.sql.gz")


def checked(db, client_id, *, explains=True):
    return check_client(db, client_id, reading.PriceCache(db), explains=explains)


def planted(db, client_id, random):
    """One fault or several, and those of them that make the check find something else."""
    saboteur, faults, showing = Saboteur(db, client_id, random), [], []
    before = checked(db, client_id, explains=False).findings
    for plant in random.choices(saboteur.kinds, k=random.choice([1, 1, 2, 3])):
        if fault := plant():
            after = checked(db, client_id, explains=False).findings
            if [f for f in after if not f.by_gt_rule] != [f for f in before if not f.by_gt_rule]:
                showing.append(fault)
            faults.append(fault)
            before = after
    return faults, showing


@pytest.mark.parametrize("load", [load_family, pytest.param(load_recorded, marks=needs_recordings)])
@pytest.mark.slow
def test_planted_faults_get_their_cause(local_desk, load):
    load(local_desk)
    with local_desk.store.read() as db:
        client_ids = [
            id_ for id_ in reading.client_names(db) if len(reading.accounts_of(db, [id_]))
        ]
    tried, missed, wrong = Counter(), [], []

    for number in range(ROUNDS):
        random = Random(f"{SEED}/{number}")
        with suppress(Cancelled), local_desk.store.write() as db:
            client_id = random.choice(client_ids)
            faults, showing = planted(db, client_id, random)
            result = checked(db, client_id)
            named = [each.diagnosis for each in result.incidents]
            tried.update(fault.cause for fault in showing)
            missed += [(number, f) for f in showing if not any(map(f.is_named_by, named))]
            wrong += [
                (number, each, faults)
                for each in named
                if each.cause not in NO_CAUSE and not any(f.is_named_by(each) for f in faults)
            ]
            assert all(each.incident for each in result.findings if each.is_deviation)
            raise Cancelled  # rolls the faults back

    print(f"{tried.total()} faults, {len(missed)} missed, {len(wrong)} wrong")
    assert wrong == []
    assert len(missed) <= 0.03 * tried.total(), missed
    assert len(tried) == 7
