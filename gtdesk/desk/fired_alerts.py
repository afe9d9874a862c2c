"""The alerts that have fired. Every window asks, so this loads none of their rules."""

from datetime import datetime

from gtdesk.alerts import delivery, notifications
from gtdesk.alerts.notifications import Notification
from gtdesk.desk import overview
from gtdesk.desk.desk import Desk


def fired_since(desk: Desk, since: datetime) -> list[Notification]:
    """The notifications that are meant for the user whom the desk acts as."""
    with desk.store.read() as db:
        if not (fired := notifications.listed(db, since)):
            return []
        user_id = overview.acting_user_in(desk, db).id
        clients = {each.client_id for each in fired}
        own = {id_ for id_ in clients if delivery.owner_of(db, id_).id == user_id}
    return [each for each in fired if each.client_id in own]
