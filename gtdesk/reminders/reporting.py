"""Tells each user of a client what the checks found, once."""

from collections.abc import Collection
from datetime import date
from itertools import accumulate
from typing import NamedTuple

from sqlalchemy import Connection, insert, select

from gtdesk import clock
from gtdesk.i18n import N_, _, counted, written_for
from gtdesk.ledger.codes import SIMULATION_CLIENT
from gtdesk.messages.codes import BODY_LENGTH, MessageType
from gtdesk.messages.sending import notify
from gtdesk.queue import Run
from gtdesk.reminders.checks import Check, Reminder, reminders_of
from gtdesk.store.schema.clients import user_notice
from gtdesk.store.schema.messages import notice
from gtdesk.store.schema.users import client
from gtdesk.users.administrators import User, main_administrator
from gtdesk.users.directory import users_of_client

_WORDING = {  # the subject, and the line of one finding
    Check.INACTIVE: (
        N_("You hold instruments that are no longer traded"),
        N_("{name} ({currency}): traded until {day}"),
    ),
    Check.FREQUENCY: (
        N_("A regular dividend or interest payment may be missing"),
        N_("{name} ({currency}): last payment booked on {day}"),
    ),
    Check.FIRST_INTEREST: (
        N_("The first interest payment of a bond may be missing"),
        N_("{name} ({currency}): bought on {day}, no interest booked since"),
    ),
    Check.DIVIDEND_TABLE: (
        N_("A dividend that was paid out may be missing"),
        N_("{name} ({currency}): payable on {day}, but not booked"),
    ),
    Check.EX_DAY: (
        N_("A dividend without a known pay date may be missing"),
        N_("{name} ({currency}): held on the ex-date {day}, but no payment is booked"),
    ),
}

_Key = tuple[int, int, date]  # message type, security and day


class _Recipient(NamedTuple):
    user: User
    client_id: int
    prefix: str = ""  # names the client where the administrator stands in for its users


def send_reminders(run: Run) -> str:
    today = clock.today()
    with run.read() as db:
        real = select(client.c.id, client.c.name).where(client.c.kind != SIMULATION_CLIENT)
        names = dict(db.execute(real.order_by(client.c.id)).all())
        known_to_all: set[_Key] = {
            (type_, security_id, day)
            for type_, security_id, day in db.execute(
                select(*notice.c["message_type", "entity_id", "day"])
            )
        }
    reported = 0
    for done, (client_id, name) in enumerate(names.items()):
        run.progress(done, len(names), name)
        with run.read() as db:
            found = reminders_of(db, client_id, today)
        if found := {each for each in found if _key(each) not in known_to_all}:
            with run.write() as db:
                recipients = [
                    _Recipient(user, client_id) for user in users_of_client(db, client_id)
                ]
                for recipient in recipients or [
                    _Recipient(main_administrator(db), client_id, f"{name}: ")
                ]:
                    reported += _report(db, recipient, found)
    if not reported:
        return _("Nothing new to report")
    return counted("{n} finding reported", "{n} findings reported", reported)


def _report(db: Connection, recipient: _Recipient, found: Collection[Reminder]) -> int:
    notices = select(*user_notice.c["message_type", "security_id", "day"])
    theirs = notices.filter_by(user_id=recipient.user.id, client_id=recipient.client_id)
    told = set(map(tuple, db.execute(theirs)))
    reported = 0
    for check in Check:
        unsent = [each for each in found if each.check is check and _key(each) not in told]
        if unsent:
            sent = _send(db, recipient, check, sorted(unsent, key=_sort_key))
            told.update(map(_key, sent))
            reported += len(sent)
    return reported


def _send(
    db: Connection, recipient: _Recipient, check: Check, unsent: list[Reminder]
) -> list[Reminder]:
    """Send one message with as many reminders as fit. The next run sends the others."""
    user, (subject, line) = recipient.user, _WORDING[check]
    with written_for(user.locale):
        lines = [_(line).format_map(vars(each)) for each in unsent]
        ends = accumulate(len(each) + 1 for each in lines)
        fitting = max(sum(end <= BODY_LENGTH + 1 for end in ends), 1)
        notify(
            db,
            user,
            _message_type(check),
            recipient.prefix + _(subject),
            "\n".join(lines[:fitting]),
        )
    db.execute(
        insert(user_notice).values(user_id=user.id, client_id=recipient.client_id),
        [
            {"message_type": type_, "security_id": security_id, "day": day}
            for type_, security_id, day in map(_key, unsent[:fitting])
        ],
    )
    return unsent[:fitting]


def _message_type(check: Check) -> MessageType:
    is_inactive = check is Check.INACTIVE
    return MessageType.INACTIVE_INSTRUMENT if is_inactive else MessageType.MISSING_PAYMENT


def _key(finding: Reminder) -> _Key:
    return _message_type(finding.check).value, finding.security_id, finding.day


def _sort_key(finding: Reminder) -> tuple[date, str, date]:
    first = finding.day if finding.check is Check.INACTIVE else date.min
    return first, finding.name.casefold(), finding.day
