"""Tells the main administrator of a split on which the figures cannot decide."""

from collections.abc import Iterable

from sqlalchemy import Connection, exists, select

from gtdesk.i18n import N_, _, written_for
from gtdesk.market.splits import Split
from gtdesk.messages.codes import MessageType
from gtdesk.messages.sending import notify
from gtdesk.store.schema.market import security
from gtdesk.store.schema.messages import message
from gtdesk.users.administrators import main_administrator

UNCONFIRMED = N_(
    "A split of {security}, {new} for {old} on {day}, was announced, but the connector does not"
    " list it and the closes do not show it. If it has taken place, the totals are off by its"
    " factor until it is listed or you enter it in Data > Securities > Splits."
)
MAYBE_UNADJUSTED = N_(
    "The closes of {security} before {day} do not show whether they are adjusted for the split of"
    " {new} for {old}, and are taken to be. If they are as traded, the totals before that day are"
    " off by its factor: select the split in Data > Securities > Splits and choose “Earlier"
    " closes”."
)


def tell(db: Connection, security_id: int, doubt: str, splits: Iterable[Split]) -> None:
    """One message for all these splits, unless the inbox still has it."""
    if not (splits := sorted(splits)):
        return
    name = db.scalar(select(security.c.name).filter_by(id=security_id))
    administrator = main_administrator(db)
    with written_for(administrator.locale):
        subject = _("Check a split of {security}").format(security=name)
        body = "\n\n".join(
            _(doubt).format(security=name, day=each.day, old=each.old_units, new=each.new_units)
            for each in splits
        )
        is_told = exists().where(message.c.recipient_id == administrator.id, message.c.body == body)
        if not db.scalar(select(is_told)):
            notify(db, administrator, MessageType.ALERT, subject, body)
