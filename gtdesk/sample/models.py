"""The sample's field that a language model fills, and the key for the model's stand-in."""

from sqlalchemy import Connection

from gtdesk.fields import definitions, keys
from gtdesk.fields.codes import DataType, FillSource
from gtdesk.fields.definitions import Definition
from gtdesk.fields.keys import ModelKey
from gtdesk.fields.providers import COMPATIBLE
from gtdesk.fields.value_types import ValueType
from gtdesk.i18n import _
from gtdesk.market.codes import Category, InstrumentKind
from gtdesk.users.administrators import main_administrator

MODEL_HOST, PAGES_HOST = "model.sample.example", "pages.sample.example"


def add_field(db: Connection, client_id: int) -> int:
    address = f"https://{MODEL_HOST}/v1"
    keys.save(
        db, ModelKey(client_id=client_id, provider=COMPATIBLE, model="stand-in", address=address)
    )
    employees = Definition(
        owner_id=main_administrator(db).id,
        name=_("Employees"),
        type=ValueType(DataType.INTEGER, (0, 1_000_000)),
        categories=frozenset([Category.EQUITIES]),
        kinds=frozenset([InstrumentKind.DIRECT]),
        source=FillSource.MODEL,
        rule=_("The number of the company’s employees."),
        period_months=12,
    )
    return definitions.add(db, employees)


def key_variables(db: Connection) -> dict[str, str]:
    """The environment in which the keys count as entered. The names hold the stand-in's host."""
    return {key.secret.variable: "sample" for key in keys.listed(db)}
