"""The four switches by which an instrument takes part in the exchange."""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, or_, update

from gtdesk import clock
from gtdesk.gtnet.codes import ExchangeKind
from gtdesk.i18n import N_
from gtdesk.store.schema.market import instrument

SWITCHES = {
    "receives_quotes": N_("Receive last prices"),
    "receives_history": N_("Receive history"),
    "sends_quotes": N_("Send last prices"),
    "sends_history": N_("Send history"),
}


def states_for(
    received: Collection[ExchangeKind] | None, sent: Collection[ExchangeKind] | None
) -> dict[str, bool]:
    """The switches' values by column. A direction that is None is left out."""
    return {
        f"{verb}_{noun}": kind in kinds
        for verb, kinds in (("receives", received), ("sends", sent))
        for noun, kind in (
            ("quotes", ExchangeKind.LAST_PRICE),
            ("history", ExchangeKind.HISTORICAL_PRICES),
        )
        if kinds is not None
    }


def set_switches(db: Connection, ids: Collection[int], states: Mapping[str, bool]) -> int:
    """Returns how many instruments have changed."""
    if not states:
        return 0
    differs = or_(*(instrument.c[name] != is_on for name, is_on in states.items()))
    changed = update(instrument).where(instrument.c.id.in_(ids), differs)
    return db.execute(changed.values(**states, switched_at=clock.now())).rowcount
