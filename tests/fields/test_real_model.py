"""Task 57 against a real model server on this computer. docs/fields.md has the command."""

import os

import pytest
from sqlalchemy import select

from gtdesk.desk import fields, language_models
from gtdesk.fields import sdks
from gtdesk.fields.codes import RequestStatus
from gtdesk.fields.keys import ModelKey
from gtdesk.fields.providers import COMPATIBLE
from gtdesk.queue import State
from gtdesk.store.schema.language_models import model_request
from tests.support.fields import COST, HOME, origins_of, values_of
from tests.support.running import work_off_here

ADDRESS = os.environ.get("GTDESK_TEST_MODEL_ADDRESS")
LIMIT = 2  # fewer than the three securities need


@pytest.mark.skipif(not ADDRESS, reason="GTDESK_TEST_MODEL_ADDRESS names no model server")
@pytest.mark.timeout(600)
def test_a_real_model_is_asked_within_the_limit_and_sets_no_value(shares, monkeypatch):
    monkeypatch.setattr(sdks, "SECONDS", 280)  # a model on one busy core writes 3 tokens a second
    model = os.environ["GTDESK_TEST_MODEL"]
    key = ModelKey(
        client_id=HOME, provider=COMPATIBLE, address=ADDRESS, model=model, daily_limit=LIMIT
    )
    language_models.save_key(shares, key, "any text")
    cost = fields.save(shares, COST)
    fields.ask_model(shares, cost)

    (run,) = work_off_here(shares)

    print(run.duration, run.model_use, origins_of(shares, cost), sep="\n")
    assert run.state is State.FAILED
    assert run.summary == "Every key of the client has reached its daily limit."
    with shares.store.read() as db:
        requests = db.execute(select(model_request)).all()
    assert [request.status for request in requests] == [RequestStatus.ANSWERED] * LIMIT
    assert all(request.input_tokens > 100 and request.output_tokens for request in requests)
    assert not values_of(shares, cost)
