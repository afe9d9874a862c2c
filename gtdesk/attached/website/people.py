"""The users, the messages of the one who is logged in, and the global parameters."""

from datetime import UTC, date, datetime, timedelta
from functools import partial

from pydantic import BaseModel
from sqlalchemy import Connection, delete, select

from gtdesk.attached.website.copier import Resource
from gtdesk.attached.website.replies import MaskedText, Moment, replace_rows, row_for, sent_as
from gtdesk.store.schema.messages import message, reader_state
from gtdesk.store.schema.settings import parameter
from gtdesk.store.schema.users import client, role, user, user_role
from gtdesk.users.administrators import ROLES, SYSTEM_USER_ID

_ROLE_IDS = {name: id_ for id_, name in enumerate(ROLES, 1)}
_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


class _SentUser(BaseModel):
    id: int = sent_as("idUser")
    client_id: int | None = sent_as("idTenant")
    nickname: str


class _SentMessage(BaseModel):
    id: int = sent_as("idMailSendRecv")
    side: str = sent_as("sendRecv")
    sender_id: int = sent_as("idUserFrom")
    recipient_id: int | None = sent_as("idUserTo")
    role_name: str | None = sent_as("roleNameTo")
    thread_id: int | None = sent_as("idReplyToLocal")
    reply_kind: int | None = sent_as("replyToRolePrivate")
    subject: str
    body: str = sent_as("message")
    sent_at: Moment = sent_as("sendRecvTime")
    read: bool | None = sent_as("hasBeenRead")


class _SentInbox(BaseModel):
    messages: list[_SentMessage] = sent_as("mailSendRecvList")


class _SentParameter(BaseModel):
    name: str = sent_as("propertyName")
    number: int | None = sent_as("propertyInt")
    string: MaskedText | None = sent_as("propertyString")
    day: date | None = sent_as("propertyDate")
    moment: Moment | None = sent_as("propertyDateTime")


def enter_reader(db: Connection, user_id: int, email: str) -> None:
    """Only this user has roles in the mirror, so its queries read as this user.

    It has all of them, since GT sends no message that the user may not see.
    """
    db.execute(delete(user).where(user.c.roles_changed_at != _LONG_AGO))  # a new mirror's own
    nickname = db.scalar(select(user.c.nickname).where(user.c.id == user_id)) or email
    reader = row_for(user, id=user_id, nickname=nickname, roles_changed_at=_LONG_AGO)
    replace_rows(db, user, [reader], user.c.id == user_id)
    replace_rows(db, role, ({"id": id_, "name": name} for name, id_ in _ROLE_IDS.items()))
    roles = ({"user_id": user_id, "role_id": id_} for id_ in _ROLE_IDS.values())
    replace_rows(db, user_role, roles)


def inbox_of(user_id: int) -> Resource[_SentInbox]:
    return Resource(
        "mailsendrecv", _SentInbox, partial(_keep_messages, user_id), timedelta(minutes=10)
    )


def _keep_messages(reader_id: int, db: Connection, sent: _SentInbox) -> None:
    rows = (row_for(message, m, role_id=_ROLE_IDS.get(m.role_name or "")) for m in sent.messages)
    replace_rows(db, message, rows)
    marks = (row_for(reader_state, m, message_id=m.id, user_id=reader_id) for m in sent.messages)
    replace_rows(db, reader_state, marks)


def _keep_users(db: Connection, sent: list[_SentUser]) -> None:
    """GT tells nobody the name of another's client, so a client goes by its first user's."""
    people = [each for each in sent if each.id != SYSTEM_USER_ID]
    replace_rows(db, user, (row_for(user, each, roles_changed_at=_LONG_AGO) for each in people))
    latest_first = sorted(people, key=lambda each: -each.id)
    names = {each.client_id: each.nickname for each in latest_first if each.client_id}
    replace_rows(db, client, (row_for(client, id=id_, name=name) for id_, name in names.items()))


def _keep_parameters(db: Connection, sent: list[_SentParameter]) -> None:
    replace_rows(db, parameter, (row_for(parameter, each) for each in sent))


USERS = Resource("useradmin", list[_SentUser], _keep_users, timedelta(minutes=30))
PARAMETERS = Resource(
    "globalparameters", list[_SentParameter], _keep_parameters, timedelta(minutes=30)
)
