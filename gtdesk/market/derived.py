"""Securities whose prices are a formula over those of other instruments."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, insert, select, true, union, update

from gtdesk.errors import DeskError
from gtdesk.formulas import Formula, FormulaError
from gtdesk.i18n import _
from gtdesk.market import held_closes
from gtdesk.market.codes import Source
from gtdesk.market.connectors.units import positive
from gtdesk.market.prices import (
    IS_NOT_OWN,
    Close,
    Quote,
    StoredCloses,
    delete_closes,
    series_of,
    store_closes,
)
from gtdesk.market.securities import check_exists
from gtdesk.rounding import PRICE_DIGITS, significant
from gtdesk.store.schema.market import derived_link, instrument, price, security

BASE, FURTHER = "o", ("p", "q", "r", "s")
LONGEST_FORMULA = 255


class NotDerivable(DeskError):
    """A derivation is faulty, or lacks an instrument."""


class Derivation(NamedTuple):
    inputs: dict[str, int]  # the instrument of each variable
    formula: str | None = None  # without one, the base's prices are copied


def derivation_of(db: Connection, security_id: int) -> Derivation | None:
    own = select(security.c.base_id, security.c.formula).filter_by(id=security_id)
    base_id, formula = db.execute(own).first() or (None, None)
    if base_id is None:
        return None
    links = select(*derived_link.c["variable", "instrument_id"]).filter_by(security_id=security_id)
    return Derivation({BASE: base_id, **dict(db.execute(links).all())}, formula or None)


def all_ids(db: Connection) -> list[int]:
    return list(db.scalars(select(security.c.id).where(security.c.base_id.is_not(None))))


def dependants(db: Connection, instrument_id: int) -> list[int]:
    """The securities that are derived from this instrument directly."""
    as_base = select(security.c.id).filter_by(base_id=instrument_id)
    as_further = select(derived_link.c.security_id).filter_by(instrument_id=instrument_id)
    return list(db.scalars(union(as_base, as_further)))


def inputs_of(db: Connection, ids: Iterable[int]) -> set[int]:
    """The instruments that these are derived from, also by way of others."""
    found: set[int] = set()
    waiting = list(ids)
    while waiting:
        if derivation := derivation_of(db, waiting.pop()):
            waiting += set(derivation.inputs.values()) - found
            found.update(derivation.inputs.values())
    return found


def save(db: Connection, security_id: int, derivation: Derivation | None) -> date | None:
    """Replace the closes too, except for the user's own. Returns the first day that has changed.

    A security that is no longer derived keeps them.
    """
    inputs, formula = derivation or ({}, None)
    for id_ in (security_id, *inputs.values()):
        check_exists(db, id_)
    if len(set(inputs.values())) < len(inputs):
        raise DeskError(_("An instrument can stand for one variable only."))
    used = set(re.findall(r"(?<![a-z_])[a-z](?![a-z_])", (formula or BASE).lower()))
    if unused := sorted(inputs.keys() - used):
        raise DeskError(_("The formula does not use {names}.").format(names=", ".join(unused)))
    own = update(security).filter_by(id=security_id)
    db.execute(own.values(base_id=inputs.get(BASE), formula=formula))
    db.execute(delete(derived_link).filter_by(security_id=security_id))
    for variable in sorted(inputs.keys() - {BASE}):
        link = {"security_id": security_id, "variable": variable, "instrument_id": inputs[variable]}
        db.execute(insert(derived_link).values(link))
    if derivation is None:
        return None
    dropped = delete_closes(db, security_id, series_of(db, security_id, IS_NOT_OWN))
    return min(filter(None, (dropped, calculate(db, security_id).since)), default=None)


def calculate(db: Connection, security_id: int, since: date = date.min) -> StoredCloses:
    """Calculate the closes from that day on anew. Raises `NotDerivable`."""
    closes = _closes(db, security_id, since, but=~IS_NOT_OWN)
    former = series_of(db, security_id, price.c.day >= since, price.c.source == Source.CALCULATED)
    # An imported security may have closes from before those of its inputs.
    first = closes[0].day if closes and since == date.min else since
    baseless = {day for day in former if day >= first} - {each.day for each in closes}
    dropped = delete_closes(db, security_id, baseless)
    stored = _store(db, security_id, closes)
    return stored._replace(since=min(filter(None, (dropped, stored.since)), default=None))


def fill(db: Connection, security_id: int) -> StoredCloses:
    """Like `calculate`, for the days that have no close."""
    return _store(db, security_id, _closes(db, security_id, date.min, but=true()))


def quote_of(db: Connection, security_id: int) -> Quote:
    """The formula over the inputs' last prices, with the newest of their times."""
    inputs, value_of = _rule(db, security_id)
    quoted = select(*instrument.c["last_price", "previous_close", "quoted_at"])
    rows = {name: db.execute(quoted.filter_by(id=id_)).one() for name, id_ in inputs.items()}
    last = value_of({name: row.last_price for name, row in rows.items()})
    if not (last and all(row.quoted_at for row in rows.values())):
        raise DeskError(_("An instrument that it is derived from has no last price."))
    previous = value_of({name: row.previous_close for name, row in rows.items()})
    return Quote(last, max(row.quoted_at for row in rows.values()), previous)


def _store(db: Connection, security_id: int, closes: list[Close]) -> StoredCloses:
    """They must fit like delivered ones: the formula may be wrong, or an input may have split."""
    fitting = held_closes.sift(db, security_id, closes, Source.CALCULATED)
    return store_closes(db, security_id, fitting, Source.CALCULATED)


def _closes(db: Connection, security_id: int, since: date, but: ColumnElement[bool]) -> list[Close]:
    """For the days on which every input has a close, except those of such stored closes."""
    inputs, value_of = _rule(db, security_id)
    traded = select(*security.c["active_from", "active_until"]).filter_by(id=security_id)
    first, last = db.execute(traded).one()
    in_span = price.c.day.between(max(since, first or since), last)
    series = {name: series_of(db, id_, in_span) for name, id_ in inputs.items()}
    return [
        Close(day, close)
        for day in sorted(series[BASE].keys() - series_of(db, security_id, in_span, but).keys())
        if (close := value_of({name: closes.get(day) for name, closes in series.items()}))
    ]


def _rule(
    db: Connection, security_id: int
) -> tuple[dict[str, int], Callable[[Mapping[str, float | None]], float | None]]:
    """The inputs, and a function that gives None if one is missing or the result is no price."""
    if (derivation := derivation_of(db, security_id)) is None:
        raise NotDerivable(_("This security is not derived from another instrument."))
    if security_id in inputs_of(db, [security_id]):
        raise NotDerivable(
            _("A security cannot be derived from itself, not even by way of others.")
        )
    there = select(instrument.c.id).where(instrument.c.id.in_(derivation.inputs.values()))
    if set(derivation.inputs.values()) - set(db.scalars(there)):  # as after an import of an export
        raise NotDerivable(_("The instrument that it is derived from is missing."))
    try:
        formula = Formula(derivation.formula or BASE, list(derivation.inputs))
    except FormulaError as error:
        raise NotDerivable(str(error)) from None

    def value_of(prices: Mapping[str, float | None]) -> float | None:
        known = {name: each for name, each in prices.items() if each}
        with suppress(FormulaError):
            if len(known) == len(prices) and (value := positive(formula.value(known))):
                return significant(value, PRICE_DIGITS)
        return None

    return derivation.inputs, value_of
