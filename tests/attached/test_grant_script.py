from contextlib import closing

from sqlalchemy import make_url

from gtdesk.abilities import Ability
from gtdesk.attached import grant_script, limits
from gtdesk.attached.features import features_of
from gtdesk.attached.server import Server
from gtdesk.store.schema.gtnet import peer_config

AWKWARD_USER, AWKWARD_PASSWORD = "o'brien", "a'; \\ // \"€"


def test_the_script_fits_each_version_twice_over_and_keeps_typed_text_as_text(gt):
    script = grant_script.script(
        gt.name, AWKWARD_USER, AWKWARD_PASSWORD, host="localhost", manages_tasks=True
    )
    url = make_url(gt.root).set(username=AWKWARD_USER, password=AWKWARD_PASSWORD)
    with gt.changed(script + script, "DROP USER 'o''brien'@localhost"), closing(Server(url)) as db:
        found = features_of(db)

    lacking = {each for each in limits.NEEDED if limits.why_not(found, each)} - {Ability.COPY}
    assert lacking == ({Ability.DAILY_TOTALS} if gt.is_old else set())
    assert found.may_manage_tasks
    assert found.has(peer_config.c.counted_on) != gt.is_old
    assert not [column for _table, column in found.readable if "password" in column]
    assert not [column for _table, column in found.readable if column.startswith("token")]
