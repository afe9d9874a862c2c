"""Why a server, or the account on it, cannot do something."""

from typing import Any

from sqlalchemy import Table

from gtdesk.abilities import Ability
from gtdesk.attached import grants
from gtdesk.attached.features import AFTER_0_36, Features
from gtdesk.i18n import _
from gtdesk.store.schema import (
    accounts,
    bookings,
    calendars,
    gtnet,
    gtnet_messages,
    holdings,
    market,
    messages,
)
from gtdesk.store.schema.settings import parameter
from gtdesk.store.schema.users import client, role, user, user_role

_SHARED: tuple[Table[Any], ...] = (
    parameter,
    market.security,
    market.currency_pair,
    market.asset_class,
)
_HOLDINGS: tuple[Table[Any], ...] = (
    *_SHARED,
    *(client, accounts.portfolio, accounts.account, accounts.cash_account, bookings.transaction),
    *(calendars.exchange, market.split, market.price),
    *(holdings.balance, holdings.deposit, holdings.position),
)
NEEDED: dict[Ability, tuple[Table[Any], ...]] = {
    Ability.SETTINGS: (parameter,),
    Ability.PRICES: (
        *_SHARED,
        *(market.instrument, market.price, holdings.balance, holdings.position),
        *(calendars.exchange, calendars.candidate_day, calendars.closed_day),
    ),
    Ability.MESSAGES: (user, role, user_role, messages.message, messages.reader_state),
    Ability.ORDERS: (client, accounts.account, bookings.standing_order, bookings.order_failure),
    Ability.HOLDINGS: _HOLDINGS,
    Ability.POSITIONS: (*_HOLDINGS, market.period_price),
    Ability.DAILY_TOTALS: (
        *_HOLDINGS,
        *(holdings.daily_total, holdings.totals_state, market.period_price),
        *(calendars.candidate_day, calendars.closed_day),
    ),
    Ability.GTNET: (
        *_SHARED,
        *(market.instrument, gtnet.peer, gtnet.peer_config, gtnet.service, gtnet.terms),
        *(gtnet.offer, gtnet.history_offer, gtnet.quote_offer, gtnet.exchange_log),
        *(gtnet_messages.peer_message, gtnet_messages.attempt),
    ),
    Ability.COPY: (
        *_HOLDINGS,
        *(user, role, user_role, market.instrument, market.dividend, market.period_price),
        *(accounts.security_account, accounts.watchlist, bookings.standing_order),
    ),
}


# A database has these whenever it has the ability that they are part of.
_PART_OF = {
    Ability.CONNECTORS: Ability.PRICES,
    Ability.GTNET_ATTEMPTS: Ability.GTNET,
    Ability.GTNET_OFFERS: Ability.GTNET,
}


def why_not(features: Features, ability: Ability) -> str | None:
    if ability is Ability.RUN_TASKS:
        return _("A GT server runs its tasks itself, by schedules that its database does not hold.")
    if ability in (Ability.KEEP_DATA, Ability.AUTOMATIC_BACKUPS):
        return only_tasks()
    if (
        ability is Ability.DAILY_TOTALS
        and features.version < AFTER_0_36
        and not features.has_table(holdings.daily_total)
    ):
        return _("GT V0.36 keeps no daily values. A copy in a local store calculates them.")
    if lacking := sorted({table.name for table in _lacking(features, ability)}):
        return _(
            "The server lacks these tables, or the account may not read them: {tables}."
        ).format(tables=", ".join(lacking))
    return None


def grants_for(features: Features, ability: Ability) -> list[str]:
    return list(grants.statements(features.account, _lacking(features, ability)))


def unreadable(features: Features) -> list[str]:
    """The tables that every supported version has, and that the account needs and lacks."""
    abilities = NEEDED.keys() - {Ability.COPY, Ability.DAILY_TOTALS}
    return sorted({table.name for each in abilities for table in _lacking(features, each)})


def _lacking(features: Features, ability: Ability) -> list[Table[Any]]:
    ability = _PART_OF.get(ability, ability)
    lacking = [table for table in NEEDED.get(ability, ()) if not features.has_table(table)]
    needs_more_of_user = ability is Ability.MESSAGES and not features.has(user.c.roles_changed_at)
    return [*lacking, user] if needs_more_of_user else lacking


def only_tasks() -> str:
    return _(
        "On a GT server, GT Desk only creates and deletes tasks; for all else, use GT"
        " itself or a copy in a local store."
    )
