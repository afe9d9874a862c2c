"""Lists and edits securities and currency pairs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date

from sqlalchemy import Connection

from gtdesk.desk import gateway
from gtdesk.desk.desk import Desk
from gtdesk.desk.gateway import Seen
from gtdesk.desk.overview import acting_user_in
from gtdesk.fields import definitions, values
from gtdesk.fields.definitions import UserField
from gtdesk.i18n import N_, _
from gtdesk.ledger import listing
from gtdesk.market import derived, feeds, gap_filling, pairs, securities
from gtdesk.market.asset_classes import AssetClass, all_classes
from gtdesk.market.derived import Derivation
from gtdesk.market.pairs import Pair
from gtdesk.market.price_queries import last_close_days, last_closes
from gtdesk.market.securities import Security
from gtdesk.queue.entities import CURRENCY_PAIR, EXCHANGE, SECURITY
from gtdesk.store.references import in_use
from gtdesk.tasks import consequences


@dataclass(frozen=True)
class SecurityRow:
    id: int
    security: Security
    exchange: str
    asset_class: AssetClass
    last_close_on: date | None
    last_close: float | None
    field_values: Mapping[int, str]  # by the id of each of `own_fields`


@dataclass(frozen=True)
class PairRow:
    id: int
    pair: Pair
    last_close_on: date | None


def security_rows(desk: Desk) -> list[SecurityRow]:
    with desk.store.read() as db:
        exchanges, classes, last = EXCHANGE.names(db), all_classes(db), last_close_days(db)
        closes = last_closes(db)
        filled = {field.id: values.read(db, field) for field in _own_fields(desk, db)}
        return [
            SecurityRow(
                each.id,
                each,
                exchanges[each.exchange_id],
                classes[each.asset_class_id],
                last[each.id],
                closes[each.id],
                {id_: of[each.id] for id_, of in filled.items() if each.id in of},
            )
            for each in securities.securities_where(db)
            if each.id is not None
        ]


def own_fields(desk: Desk) -> list[UserField]:
    """The fields of the user whom the desk acts as."""
    with desk.store.read() as db:
        return _own_fields(desk, db)


def exchange_names(desk: Desk) -> dict[int, str]:
    with desk.store.read() as db:
        return EXCHANGE.names(db)


def save_security(desk: Desk, edited: Security, *, seen: Seen[Security] | None = None) -> int:
    label = N_("New security") if edited.id is None else N_("Edit security")
    with gateway.change(desk, label) as db:
        if seen and edited.id:
            seen.check(securities.security_with(db, edited.id))
        former = None if edited.id is None else securities.security_with(db, edited.id)
        security_id = securities.save_security(db, edited)
        if former is not None and not former.is_valued_like(edited):
            note = _("{name} changed").format(name=edited.name)
            consequences.valuation_changed(db, security_id, date.min, note)
        if former is not None and former.is_bankrupt and not edited.is_bankrupt:
            consequences.prices_changed(
                db, security_id, gap_filling.drop_interpolated(db, security_id)
            )
        return security_id


def instrument_names(desk: Desk) -> dict[int, str]:
    """The securities, and then the currency pairs."""
    with desk.store.read() as db:
        named = {id_: f"{e.name} ({e.currency})" for id_, e in securities.tradables(db).items()}
        return named | CURRENCY_PAIR.names(db)


def derivation_of(desk: Desk, security_id: int) -> Derivation | None:
    with desk.store.read() as db:
        return derived.derivation_of(db, security_id)


def save_derivation(
    desk: Desk,
    security_id: int,
    derivation: Derivation | None,
    *,
    seen: Seen[Derivation | None] | None = None,
) -> None:
    """Derive its prices in this way from now on, in place of its connectors, or no longer."""
    from gtdesk.market import last_prices

    with gateway.change(desk, N_("Derive prices")) as db:
        former = derived.derivation_of(db, security_id)
        if seen:
            seen.check(former)
        if derivation == former:
            return
        for feed in feeds.PAIR_FEEDS:
            feeds.assign(db, feeds.listing_of(db, feed, security_id), None, "")
        consequences.prices_changed(db, security_id, derived.save(db, security_id, derivation))
        last_prices.store_derived_quote(db, security_id)


def delete_securities(desk: Desk, rows: Iterable[SecurityRow]) -> None:
    with gateway.change(desk, N_("Delete security")) as db:
        for row in rows:
            securities.delete_instrument(db, row.id, row.security.name)
            values.forget_security(db, row.id)
            consequences.deleted(db, SECURITY, row.id)


def pair_rows(desk: Desk) -> list[PairRow]:
    with desk.store.read() as db:
        last = last_close_days(db)
        return [PairRow(id_, pair, last[id_]) for id_, pair in pairs.all_pairs(db).items()]


def save_pair(
    desk: Desk, pair: Pair, pair_id: int | None = None, *, seen: Seen[Pair | None] | None = None
) -> int:
    """Add a pair, or change the note of the one with `pair_id`."""
    label = N_("New currency pair") if pair_id is None else N_("Edit currency pair")
    with gateway.change(desk, label) as db:
        if seen and pair_id:
            seen.check(pairs.all_pairs(db).get(pair_id))
        pair_id = pair_id or pairs.add_pair(db, pair.source, pair.target)
        pairs.set_note(db, pair_id, pair.note)
        return pair_id


def delete_pairs(desk: Desk, rows: Iterable[PairRow]) -> None:
    with gateway.change(desk, N_("Delete currency pair")) as db:
        for row in rows:
            if listing.converts_bookings(db, row.id):
                raise in_use(row.pair.name, _("transactions"))
            securities.delete_instrument(db, row.id, row.pair.name)
            consequences.deleted(db, CURRENCY_PAIR, row.id)


def _own_fields(desk: Desk, db: Connection) -> list[UserField]:
    user_id = acting_user_in(desk, db).id
    return [each for each in definitions.fields(db) if each.definition.owner_id == user_id]
