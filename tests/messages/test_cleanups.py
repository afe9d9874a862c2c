from datetime import UTC, datetime, timedelta

from sqlalchemy import insert, select

from gtdesk import clock
from gtdesk.desk import messages, overview
from gtdesk.store.schema.messages import message
from gtdesk.store.schema.users import access_token, oauth_authorization
from gtdesk.tasks.cleanups import delete_abandoned_role_messages, delete_expired_access_tokens
from gtdesk.users import access_tokens
from tests.support.messages import add_user, answer, bodies, write
from tests.support.running import queue, work_off_here

NOW = datetime(2026, 3, 31, 23, 40, tzinfo=UTC)
SECOND, DAY = timedelta(seconds=1), timedelta(days=1)
EDITORS = "Privileged users"


def run(desk, type_):
    queue(desk, type_)
    return work_off_here(desk)[-1].summary


def ids(desk, table):
    with desk.store.read() as db:
        return set(db.scalars(select(table.c.id)))


def test_tokens_and_authorizations_go_just_past_their_limits(desk):
    owner = {"user_id": overview.acting_user(desk).id}
    authorizations = {1: (NOW, None), 2: (NOW - SECOND, None), 3: (NOW + DAY, NOW - DAY)}
    tokens = {  # kind, expiry, consumed, authorization
        10: (1, NOW - 30 * DAY, None, None),
        11: (1, NOW - 30 * DAY - SECOND, None, None),
        12: (2, NOW, None, 1),
        13: (2, NOW - SECOND, None, 1),
        14: (3, NOW - 90 * DAY, NOW - 91 * DAY, 1),
        15: (3, NOW + DAY, NOW - DAY, 2),
        16: (2, NOW + DAY, None, 3),
    }
    with desk.store.write() as db:
        for id_, (expires_at, revoked_at) in authorizations.items():
            row = {"id": id_, "expires_at": expires_at, "revoked_at": revoked_at}
            db.execute(insert(oauth_authorization).values(row | owner))
        for id_, values in tokens.items():
            names = ("kind", "expires_at", "consumed_at", "authorization_id")
            db.execute(
                insert(access_token).values(
                    id=id_, **dict(zip(names, values, strict=True)), **owner
                )
            )

    with desk.store.write() as db:
        assert access_tokens.delete_expired(db, NOW) == (4, 2)
    assert (ids(desk, access_token), ids(desk, oauth_authorization)) == ({10, 12, 14}, {1})

    clock.travel_to(NOW + SECOND)
    assert run(desk, delete_expired_access_tokens) == "3 tokens and 1 authorization deleted"
    assert run(desk, delete_expired_access_tokens) == "Nothing to delete"


def test_a_roles_thread_goes_once_every_member_of_that_time_has_deleted_it(desk):
    anna = add_user(desk, "Anna")
    ben, cleo = (add_user(desk, name, "ROLE_ALLEDIT") for name in ("Ben", "Cleo"))
    write(desk, "Anna", body="Direct")
    messages.mark_read(anna, messages.threads(anna))
    write(anna, EDITORS)
    with desk.store.read() as db:
        sent_at = db.scalar(select(message.c.sent_at).order_by(message.c.id.desc()))
    on_time = add_user(desk, "Dora", "ROLE_ALLEDIT", roles_changed_at=sent_at)
    add_user(desk, "Late", "ROLE_ALLEDIT", roles_changed_at=sent_at + SECOND)

    for member in (ben, cleo, on_time):
        messages.mark_read(member, messages.threads(member))
        assert run(desk, delete_abandoned_role_messages) == "Nothing to delete"
        messages.delete(member, messages.threads(member))

    assert run(desk, delete_abandoned_role_messages) == "1 thread deleted"
    assert bodies(anna) == ["Opening", "Direct"]
    assert len(ids(desk, message)) == 3


def test_later_messages_that_nobody_has_seen_keep_the_thread(local_desk):
    anna, ben = add_user(local_desk, "Anna"), add_user(local_desk, "Ben", "ROLE_ALLEDIT")
    write(anna, EDITORS)
    messages.delete(ben, messages.threads(ben))
    answer(anna, EDITORS, "Anyone?")
    assert run(local_desk, delete_abandoned_role_messages) == "Nothing to delete"

    answer(ben, EDITORS, "Yes")
    messages.delete(ben, messages.threads(ben))
    assert run(local_desk, delete_abandoned_role_messages) == "Nothing to delete"

    messages.mark_read(anna, messages.threads(anna))
    assert run(local_desk, delete_abandoned_role_messages) == "1 thread deleted"
    assert (bodies(anna), len(ids(local_desk, message))) == (["Opening"], 1)


def test_a_reply_that_is_deleted_unread_keeps_nothing_and_other_threads_stay(local_desk):
    anna, ben = add_user(local_desk, "Anna"), add_user(local_desk, "Ben", "ROLE_ALLEDIT")
    write(anna, EDITORS)
    answer(ben, EDITORS, "Yes")
    for reader in (anna, ben):
        messages.delete(reader, messages.threads(reader))
    write(anna, EDITORS, body="Another")

    assert run(local_desk, delete_abandoned_role_messages) == "1 thread deleted"
    assert bodies(ben) == ["Another"]


def test_a_thread_to_a_role_without_members_goes_and_one_run_covers_those_waiting(local_desk):
    write(local_desk, EDITORS)
    for _ in range(2):
        queue(local_desk, delete_abandoned_role_messages)

    assert [row.summary for row in work_off_here(local_desk)] == ["1 thread deleted"]
