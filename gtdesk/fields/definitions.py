"""Reads, checks and saves the definitions of fields."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from dateutil.relativedelta import relativedelta
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from gtdesk.errors import DeskError
from gtdesk.fields.codes import FillSource, FillState, GeneralKind
from gtdesk.fields.lookup_rules import languages_of
from gtdesk.fields.templates import RULE_LENGTH, Template
from gtdesk.fields.value_types import ValueType
from gtdesk.i18n import _
from gtdesk.store.schema.fields import field, fill, security_field
from gtdesk.store.schema.users import user
from gtdesk.users.administrators import SYSTEM_USER_ID

NAME_LENGTH, HELP_LENGTH = 24, 80
ONCE = 0
PERIODS = (ONCE, 1, 3, 6, 12)


@dataclass(frozen=True, kw_only=True)
class Definition:
    """What the owner decides. `categories` and `kinds` are the codes of the scope."""

    owner_id: int
    name: str
    help: str | None = None
    type: ValueType
    categories: frozenset[int]
    kinds: frozenset[int]
    source: FillSource = FillSource.MANUAL
    rule: str = ""
    period_months: int | None = None

    def fills_like(self, other: "Definition") -> bool:
        """Whether both give the same values to the same securities."""
        return self == replace(
            other, name=self.name, help=self.help, period_months=self.period_months
        )


@dataclass(frozen=True, kw_only=True)
class UserField:
    id: int
    definition: Definition
    rule_version: int
    owner_name: str
    client_id: int | None  # the owner's home
    general_kind: GeneralKind | None

    @property
    def name(self) -> str:
        return self.general_kind.label if self.general_kind else self.definition.name

    @property
    def source(self) -> FillSource:
        return self.definition.source

    def expired_before(self, now: datetime) -> datetime | None:
        """What was checked before this is due again. None without a period that repeats."""
        months = self.definition.period_months
        return now - relativedelta(months=months) if months else None


_IS_KNOWN = (field.c.owner_id != SYSTEM_USER_ID) | field.c.general_kind.in_(
    [kind.value for kind in GeneralKind]
)
_FIELDS = (
    select(
        field,
        *(column for column in security_field.c if column.key != "id"),
        user.c.nickname,
        user.c.client_id,
    )
    .join_from(field, security_field)
    .join(user, user.c.id == field.c.owner_id)
    .where(_IS_KNOWN)
    .order_by(field.c.owner_id, field.c.position, field.c.id)
)


def fields(db: Connection, *conditions: ColumnElement[bool]) -> list[UserField]:
    return [_field(row) for row in db.execute(_FIELDS.where(*conditions))]


def filled_by(db: Connection, *sources: FillSource) -> list[UserField]:
    return [
        each for each in fields(db, field.c.owner_id != SYSTEM_USER_ID) if each.source in sources
    ]


def find(db: Connection, field_id: int | None) -> UserField | None:
    return next(iter(fields(db, field.c.id == field_id)), None)


def existing(db: Connection, field_id: int) -> UserField:
    if (found := find(db, field_id)) is None:
        raise DeskError(_("This field has been deleted."))
    return found


def is_current(db: Connection, seen: UserField) -> bool:
    """Whether values worked out for `seen` may still be written."""
    now = find(db, seen.id)
    if now is None or now.rule_version != seen.rule_version:
        return False
    return now.definition.fills_like(seen.definition)


def check_rule(source: FillSource, rule: str) -> None:
    if source is FillSource.TEMPLATE:
        Template(rule)
    elif source is FillSource.LOOKUP:
        languages_of(rule)
    elif source is FillSource.MODEL and not 0 < len(rule.strip()) <= RULE_LENGTH:
        raise DeskError(
            _("Describe the value in up to {limit} characters.").format(limit=RULE_LENGTH)
        )


def add(db: Connection, wanted: Definition) -> int:
    _check(db, wanted, None)
    return insert_field(db, wanted)


def insert_field(db: Connection, wanted: Definition, general_kind: int | None = None) -> int:
    last = db.scalar(select(func.max(field.c.position)).filter_by(owner_id=wanted.owner_id)) or 0
    common, own = _rows(wanted)
    added = insert(field).values(**common, position=last + 1, general_kind=general_kind)
    field_id = db.scalars(added.returning(field.c.id)).one()
    db.execute(insert(security_field).values(id=field_id, **own))
    return field_id


def change(db: Connection, before: UserField, wanted: Definition) -> None:
    check_editable(before)
    was = before.definition
    if (wanted.owner_id, wanted.type.data_type) != (was.owner_id, was.type.data_type):
        raise DeskError(_("The owner and the type of a field cannot be changed."))
    _check(db, wanted, before.id)
    common, own = _rows(wanted)
    if (wanted.source, own["rule"] or "") != (was.source, was.rule):
        own["rule_version"] = before.rule_version + 1
        db.execute(delete(fill).filter_by(field_id=before.id, state=FillState.PROPOSED.value))
    db.execute(update(field).filter_by(id=before.id), common)
    db.execute(update(security_field).filter_by(id=before.id), own)


def check_editable(found: UserField) -> None:
    if found.general_kind is not None:
        raise DeskError(
            _("The general fields are kept by “Fill user-defined fields” and cannot be changed.")
        )


def _check(db: Connection, wanted: Definition, field_id: int | None) -> None:
    if not 0 < len(wanted.name) <= NAME_LENGTH:
        raise DeskError(_("A field’s name has 1 to {limit} characters.").format(limit=NAME_LENGTH))
    if db.scalar(select(user.c.client_id).filter_by(id=wanted.owner_id)) is None:
        raise DeskError(_("The owner of a field must belong to a client."))
    for other in fields(db, field.c.owner_id == wanted.owner_id):
        if other.id != field_id and other.name.casefold() == wanted.name.casefold():
            raise DeskError(_("This owner already has a field {name}.").format(name=other.name))
    if not (wanted.categories and wanted.kinds):
        raise DeskError(_("Choose at least one asset class and one kind of instrument."))
    if wanted.source not in wanted.type.data_type.sources:
        raise DeskError(_("This fill source cannot fill a field of this type."))
    if wanted.period_months not in (None, *PERIODS):
        raise DeskError(_("A fill period is once, or 1, 3, 6 or 12 months."))
    wanted.type.check_size()
    check_rule(wanted.source, wanted.rule)


def _rows(wanted: Definition) -> tuple[dict[str, Any], dict[str, Any]]:
    has_period = wanted.source in (FillSource.LOOKUP, FillSource.MODEL)
    common = {
        "owner_id": wanted.owner_id,
        "name": wanted.name,
        "help": wanted.help,
        "data_type": wanted.type.data_type.value,
        "size": wanted.type.size_text,
    }
    own = {
        "category_bits": sum(1 << code for code in wanted.categories),
        "kind_bits": sum(1 << code for code in wanted.kinds),
        "source": wanted.source.value,
        "rule": None if wanted.source is FillSource.MANUAL else wanted.rule,
        "period_months": wanted.period_months if has_period else None,
    }
    return common, own


def _field(row: Any) -> UserField:
    return UserField(
        id=row.id,
        definition=Definition(
            owner_id=row.owner_id,
            name=row.name,
            help=row.help,
            type=ValueType.stored(row.data_type, row.size),
            categories=_codes(row.category_bits),
            kinds=_codes(row.kind_bits),
            source=FillSource(row.source),
            rule=row.rule or "",
            period_months=row.period_months,
        ),
        rule_version=row.rule_version,
        owner_name=row.nickname,
        client_id=row.client_id,
        general_kind=GeneralKind(row.general_kind) if row.owner_id == SYSTEM_USER_ID else None,
    )


def _codes(bits: int) -> frozenset[int]:
    return frozenset(code for code in range(63) if bits >> code & 1)
