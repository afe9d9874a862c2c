"""Reads, saves and deletes stock exchanges."""

import re
from dataclasses import asdict, dataclass, fields
from datetime import date, time

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from gtdesk.calendars import days, naming
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.store.records import records
from gtdesk.store.schema.calendars import exchange, rule_set
from gtdesk.store.schema.market import security


@dataclass(frozen=True)
class Exchange:
    """Its closed days come from a rule set, from an index or from neither, never from both."""

    name: str
    time_zone: str
    opens_at: time
    closes_at: time
    mic: str | None = None
    country: str | None = None
    without_prices: bool = False
    rule_set_id: int | None = None
    calendar_index_id: int | None = None
    calendar_known_until: date | None = None  # set by the tasks alone
    id: int = 0  # until it is saved

    @property
    def source(self) -> tuple[int | None, int | None]:
        return self.rule_set_id, self.calendar_index_id


_EXCHANGES = select(*(exchange.c[field.name] for field in fields(Exchange)))


def find(db: Connection, *conditions: ColumnElement[bool]) -> list[Exchange]:
    found = records(db, _EXCHANGES.where(*conditions).order_by(exchange.c.name))
    return [Exchange(**row) for row in found]


def get(db: Connection, exchange_id: int) -> Exchange:
    if not (found := find(db, exchange.c.id == exchange_id)):
        raise DeskError(_("This stock exchange no longer exists."))
    return found[0]


def save(db: Connection, draft: Exchange) -> tuple[Exchange, bool]:
    """Returns what is stored, and whether the source of its calendar changed."""
    before = get(db, draft.id) if draft.id else None
    _check_source(db, draft, before)
    days.time_zone(draft.time_zone)
    country = (draft.country or "").strip().upper() or None
    if country is not None and not re.fullmatch("[A-Z]{2}", country):
        raise DeskError(_("A country code has two letters, such as CH."))
    if before and before.without_prices != draft.without_prices and _a_security(db, draft.id):
        raise DeskError(
            _("Whether an exchange has market prices cannot change while it lists securities.")
        )
    is_reassigned = draft.source != (before.source if before else (None, None))
    values = {
        **asdict(draft),
        **naming.checked(db, exchange, draft.id, draft.name, draft.mic),
        "country": country,
        "calendar_known_until": before.calendar_known_until if before else None,
    }
    del values["id"]
    if is_reassigned:
        values["calendar_known_until"] = None
    statement = update(exchange).filter_by(id=draft.id) if before else insert(exchange)
    saved_id = db.execute(statement.values(values).returning(exchange.c.id)).scalar_one()
    return get(db, saved_id), is_reassigned


def remove(db: Connection, exchange_id: int) -> None:
    """Its closed days go with it."""
    if name := _a_security(db, exchange_id):
        raise DeskError(_("The security {name} is listed on this exchange.").format(name=name))
    db.execute(delete(exchange).filter_by(id=exchange_id))


def _a_security(db: Connection, exchange_id: int) -> str | None:
    return db.scalar(select(security.c.name).filter_by(exchange_id=exchange_id).limit(1))


def _check_source(db: Connection, draft: Exchange, before: Exchange | None) -> None:
    if before and before.source == draft.source:
        return
    if None not in draft.source:
        raise DeskError(_("A calendar comes from a rule set or from an index, not from both."))
    for table, id_ in zip((rule_set, security), draft.source, strict=True):
        if id_ is not None and db.scalar(select(table.c.id).filter_by(id=id_)) is None:
            raise DeskError(_("The chosen source of the calendar no longer exists."))
