"""A request to a language model costs a field's owner money, so only the owner may cause one."""

from sqlalchemy import Connection

from gtdesk.abilities import Ability
from gtdesk.desk.desk import Desk
from gtdesk.desk.overview import acting_user_in
from gtdesk.errors import DeskError
from gtdesk.fields import definitions
from gtdesk.i18n import _
from gtdesk.queue.entities import FIELD, entity_named
from gtdesk.queue.rows import NewTask
from gtdesk.tasks.fields import PROPOSE_VALUES
from gtdesk.users.directory import user_with


def why_not_ask(desk: Desk, db: Connection, owner_id: int) -> str | None:
    """Why the desk may not ask a model for this owner, or None if it acts as the owner."""
    if acting_user_in(desk, db).id == owner_id:
        return None
    return _(
        "Only the field’s owner may ask the model: in the window, choose {owner} under"
        " Messages > Act as."
    ).format(owner=user_with(db, owner_id).nickname)


def require_owner(desk: Desk, db: Connection, owner_id: int) -> None:
    if reason := why_not_ask(desk, db, owner_id):
        raise DeskError(reason)


def check_new_task(desk: Desk, new_task: NewTask) -> None:
    """Others may repeat a field's run only if its owner has agreed to runs by a fill period."""
    if new_task.type.id != PROPOSE_VALUES.id or entity_named(new_task.entity) is not FIELD:
        return
    if desk.why_not(Ability.KEEP_DATA):  # the desk is none of the server's users
        raise DeskError(
            _(
                "Only the field’s owner may ask the model, in GT; you can create the task for a"
                " client."
            )
        )
    with desk.read() as db:
        field = definitions.find(db, new_task.entity_id)
        if field is not None and field.definition.period_months is None:
            require_owner(desk, db, field.definition.owner_id)
