"""What the window needs to know about the store as a whole."""

from collections.abc import Collection

from sqlalchemy import Connection

from gtdesk.desk.desk import Desk
from gtdesk.queue import TaskType, rows
from gtdesk.queue.entities import CLIENT
from gtdesk.users.administrators import User, main_administrator
from gtdesk.users.directory import find_user


def acting_user(desk: Desk) -> User:
    with desk.read() as db:
        return acting_user_in(desk, db)


def acting_user_in(desk: Desk, db: Connection) -> User:
    chosen = None if desk.acting_user_id is None else find_user(db, desk.acting_user_id)
    # An import or a restore, by whichever desk, may have given the id to someone else.
    if chosen is not None and desk.acting_nickname in (None, chosen.nickname):
        return chosen
    return main_administrator(db)


def act_as(desk: Desk, user_id: int, nickname: str) -> None:
    """Act as this user until the desk is closed, or the store no longer has that user."""
    desk.acting_user_id, desk.acting_nickname = user_id, nickname


def has_clients(desk: Desk) -> bool:
    with desk.read() as db:
        return bool(CLIENT.names(db))


def is_in_progress(desk: Desk, types: Collection[TaskType]) -> bool:
    """Whether a task of one of these types runs or is due."""
    with desk.read() as db:
        return rows.is_running_or_due(db, types)
