from datetime import timedelta

import pytest
from sqlalchemy import insert, select, update

from gtdesk import clock
from gtdesk.desk import messages, overview
from gtdesk.errors import DeskError
from gtdesk.messages.channels import allowed
from gtdesk.messages.codes import Channel, MessageType
from gtdesk.messages.sending import Addressee
from gtdesk.store.schema.messages import channel_choice, message
from gtdesk.store.schema.users import client, user
from gtdesk.users.administrators import main_administrator
from gtdesk.users.directory import users_of_client
from tests.support.messages import add_user, answer, bodies, choose_channel, tell, write

EDITORS = "Privileged users"


def rows(desk, *columns):
    with desk.store.read() as db:
        return [
            tuple(row) for row in db.execute(select(*message.c[columns]).order_by(message.c.id))
        ]


def test_a_direct_thread_is_stored_as_gt_does_and_each_side_deletes_its_own_copy(desk):
    anna, ben, other = (add_user(desk, name, "ROLE_USER") for name in ("Anna", "Ben", "Other"))
    key = write(anna, "Ben")
    assert [messages.unread_count(each) for each in (anna, ben, other)] == [0, 1, 0]
    answer(ben, "Anna", "Reply")

    assert rows(desk, "side", "thread_id") == [("S", None), ("R", key), ("S", key), ("R", key)]
    assert bodies(anna) == bodies(ben) == ["Opening", "Reply"]
    assert bodies(other) == bodies(desk) == []
    messages.mark_read(ben, messages.threads(ben))
    assert [messages.unread_count(each) for each in (anna, ben)] == [1, 0]
    messages.mark_read(ben, messages.threads(ben), read=False)
    assert messages.unread_count(ben) == 1

    messages.delete(anna, messages.threads(anna))
    assert (bodies(anna), bodies(ben)) == ([], ["Opening", "Reply"])
    messages.delete(ben, messages.threads(ben))
    assert rows(desk, "side", "thread_id") == []


def test_a_roles_members_share_its_thread_except_for_private_replies(desk):
    anna = add_user(desk, "Anna", "ROLE_USER")
    ben, cleo = (add_user(desk, name, "ROLE_ALLEDIT") for name in ("Ben", "Cleo"))
    write(anna, EDITORS)
    answer(ben, EDITORS, "For all")
    answer(cleo, "Anna", "Private")
    assert messages.reply_addressees(anna, messages.threads(anna)[0])[0].name == "Cleo"
    answer(anna, EDITORS, "Thanks")

    assert bodies(anna) == bodies(cleo) == ["Opening", "For all", "Private", "Thanks"]
    assert bodies(ben) == ["Opening", "For all", "Thanks"]
    assert bodies(desk) == []
    assert [messages.unread_count(each) for each in (anna, ben, cleo)] == [2, 2, 3]

    messages.delete(ben, messages.threads(ben))
    messages.delete(anna, messages.threads(anna))
    assert (bodies(anna), bodies(ben), len(bodies(cleo))) == ([], [], 4)
    answer(cleo, EDITORS, "Later")
    assert bodies(anna) == bodies(ben) == ["Later"]


def test_a_member_sees_a_roles_message_from_the_moment_of_joining(local_desk):
    ben = add_user(local_desk, "Ben", "ROLE_ALLEDIT")
    write(local_desk, EDITORS)
    sent_at = rows(local_desk, "side", "sent_at")[-1][1]

    for later, seen in ((0, ["Opening"]), (1, [])):
        with local_desk.store.write() as db:
            db.execute(update(user).values(roles_changed_at=sent_at + timedelta(seconds=later)))
        assert bodies(ben) == seen


def test_a_message_to_ones_own_role_shows_once_and_is_not_unread(local_desk):
    write(local_desk, "Administrators")

    assert (bodies(local_desk), messages.unread_count(local_desk)) == (["Opening"], 0)
    messages.delete(local_desk, messages.threads(local_desk))
    assert bodies(local_desk) == []


def test_a_reply_that_arrives_meanwhile_is_not_deleted_unseen(local_desk):
    anna = add_user(local_desk, "Anna")
    write(local_desk, "Anna")
    seen = messages.threads(local_desk)
    answer(anna, "Administrator", "Just now")

    messages.delete(local_desk, seen)

    assert bodies(local_desk) == ["Just now"]


def test_gts_system_message_shows_once_takes_no_reply_and_is_deleted_whole(local_desk):
    common = {"sender_id": 0, "subject": "From GT", "body": "Text"}
    common["recipient_id"] = overview.acting_user(local_desk).id
    with local_desk.store.write() as db:
        db.execute(insert(message).values(id=10, side="S", **common))
        db.execute(insert(message).values(id=11, side="R", thread_id=10, **common))

    (thread,) = messages.threads(local_desk)
    assert (thread.partner, thread.unread_ids) == ("System", [11])
    assert messages.reply_addressees(local_desk, thread) == []
    messages.delete(local_desk, [thread])
    assert rows(local_desk, "side", "thread_id") == []


def test_only_an_administrator_announces_and_answers_reach_only_them(local_desk):
    anna, ben = (add_user(local_desk, name, "ROLE_USER") for name in ("Anna", "Ben"))
    write(local_desk, "All users")
    answer(anna, "Administrator", "Noted")

    assert bodies(local_desk) == bodies(anna) == ["Opening", "Noted"]
    assert bodies(ben) == ["Opening"]
    with pytest.raises(DeskError, match="cannot write to All users"):
        messages.send(anna, Addressee("All users"), "Subject", "Text")
    with pytest.raises(DeskError, match="1 to 4096"):
        write(anna, "Ben", body="x" * 4097)
    with pytest.raises(DeskError, match="1 to 96"):
        write(anna, "Ben", subject=" ")


def test_the_first_administrator_is_the_main_one_and_has_gts_default_channels(local_desk):
    add_user(local_desk, "Aaron", "ROLE_ADMIN")

    with local_desk.store.read() as db:
        assert main_administrator(db).nickname == "Administrator"
    shown = {each.type_: each.channel for each in messages.own_channels(local_desk).choices}
    assert shown == {1: 1, 2: 1, 3: 3, 4: 3, 5: 3, 6: 1, 52: 1, 100: 3, 101: 1}
    never_mail_alone = [type_ for type_ in MessageType if Channel.EMAIL not in allowed(type_)]
    assert never_mail_alone == [4, 5, 6, 100]


def test_only_holdings_deviations_can_be_switched_off(local_desk):
    choose_channel(local_desk, MessageType.HOLDINGS_DEVIATE, Channel.OFF)
    assert tell(local_desk, MessageType.HOLDINGS_DEVIATE) is None
    assert bodies(local_desk) == []

    for type_ in set(MessageType) - {MessageType.HOLDINGS_DEVIATE}:
        with pytest.raises(DeskError, match="not possible"):
            choose_channel(local_desk, type_, Channel.OFF)


def test_an_alert_stays_in_the_inbox_whatever_was_chosen_in_gt(local_desk):
    anna = add_user(local_desk, "Anna")
    with local_desk.store.write() as db:
        chosen = {"user_id": anna.acting_user_id, "message_type": 6, "channel": Channel.EMAIL}
        db.execute(insert(channel_choice).values(chosen))

    shown = {each.type_: each.channel for each in messages.own_channels(anna).choices}

    assert shown[MessageType.SECURITY_ALERT] is Channel.BOTH
    assert MessageType.HOLDINGS_DEVIATE not in shown


def test_the_users_of_a_client_are_found_and_a_deleted_one_is_not_acted_as(local_desk):
    with local_desk.store.write() as db:
        db.execute(insert(client).values(id=7, name="Family", currency="CHF"))
    anna = add_user(local_desk, "Anna", client_id=7, roles_changed_at=clock.now())
    add_user(local_desk, "Ben")

    with local_desk.store.write() as db:
        assert [each.nickname for each in users_of_client(db, 7)] == ["Anna"]
        db.execute(user.delete().where(user.c.client_id == 7))
    assert overview.acting_user(anna).nickname == "Administrator"
