"""Securities and currency pairs with their retry counters, and what else a task can be about."""

import re
from dataclasses import replace
from datetime import date, timedelta

from pydantic import AliasPath, BaseModel, Field
from sqlalchemy import Connection, delete, false, func, select

from gtdesk.attached.website.copier import Copier, Resource
from gtdesk.attached.website.replies import replace_rows, row_for, sent_as
from gtdesk.queue import TaskId
from gtdesk.queue.entities import SECURITY, Entity
from gtdesk.store.schema.calendars import exchange, rule_set
from gtdesk.store.schema.market import asset_class, currency_pair, instrument, security
from gtdesk.store.schema.tasks import task

LASTS = timedelta(minutes=30)
_CHANGING_COUNTERS = (TaskId.UPDATE_PRICES, TaskId.RESET_COUNTERS)
_ISIN_AND_CURRENCY = re.compile(r"(, [A-Z]{2}[A-Z0-9]{9}[0-9])?, [A-Z]{3}$")


class _SentInstrument(BaseModel):
    id: int = sent_as("idSecuritycurrency")
    history_connector: str | None = sent_as("idConnectorHistory")
    history_failures: int | None = sent_as("retryHistoryLoad")
    quote_connector: str | None = sent_as("idConnectorIntra")
    quote_failures: int | None = sent_as("retryIntraLoad")


class _SentPair(_SentInstrument):
    from_currency: str = sent_as("fromCurrency")
    to_currency: str = sent_as("toCurrency")


class _SentSecurity(_SentInstrument):
    name: str
    currency: str
    exchange_id: int = Field(validation_alias=AliasPath("stockexchange", "idStockexchange"))
    active_from: date | None = sent_as("activeFromDate")
    active_until: date = sent_as("activeToDate")


class _SentExchange(BaseModel):
    id: int = sent_as("idStockexchange")
    name: str
    without_prices: bool = sent_as("noMarketValue")


class _SentRuleSet(BaseModel):
    id: int = sent_as("idTradingCalendarRuleSet")
    name: str


def _keep_securities(db: Connection, sent: list[_SentSecurity]) -> None:
    """Another client's private security is known only by its name, which stays."""
    is_security = instrument.c.kind == "S"
    db.execute(delete(security).where(security.c.id.in_(select(instrument.c.id))))
    replace_rows(db, instrument, (row_for(instrument, s, kind="S") for s in sent), is_security)
    replace_rows(db, security, (row_for(security, each) for each in sent), false())
    replace_rows(db, asset_class, [row_for(asset_class)])  # queries join it


def _keep_pairs(db: Connection, sent: list[_SentPair]) -> None:
    is_pair = instrument.c.kind == "C"
    replace_rows(db, instrument, (row_for(instrument, each, kind="C") for each in sent), is_pair)
    replace_rows(db, currency_pair, (row_for(currency_pair, each) for each in sent))


def _keep_names(db: Connection, sent: dict[int, str]) -> None:
    names = {id_: sent[id_] for id_ in unnamed(db, SECURITY) if id_ in sent}
    rows = (row_for(security, id=i, name=_ISIN_AND_CURRENCY.sub("", n)) for i, n in names.items())
    replace_rows(db, security, rows, false())


def _keep_exchanges(db: Connection, sent: list[_SentExchange]) -> None:
    replace_rows(db, exchange, (row_for(exchange, each) for each in sent))


def _keep_rule_sets(db: Connection, sent: list[_SentRuleSet]) -> None:
    replace_rows(db, rule_set, (row_for(rule_set, each) for each in sent))


_SECURITIES = Resource("security/search", list[_SentSecurity], _keep_securities, LASTS)
PAIRS = Resource("currencypair", list[_SentPair], _keep_pairs, LASTS)
NAMES = Resource("security/tooltip", dict[int, str], _keep_names, LASTS)
EXCHANGES = Resource(
    "stockexchange?includeNameOfCalendarIndex=false", list[_SentExchange], _keep_exchanges, LASTS
)
RULE_SETS = Resource("tradingcalendarruleset", list[_SentRuleSet], _keep_rule_sets, LASTS)


def renew(copier: Copier) -> None:
    stamp = stamp_of_prices(copier)
    for resource in (EXCHANGES, replace(PAIRS, stamp=stamp), replace(_SECURITIES, stamp=stamp)):
        copier.renew(resource)


def stamp_of_prices(copier: Copier) -> str:
    """It changes when a task has changed the counters of many instruments."""
    latest = select(func.max(task.c.ended_at)).where(task.c.type_id.in_(_CHANGING_COUNTERS))
    with copier.store.read() as db:
        return str(db.scalar(latest))


def unnamed(db: Connection, entity: Entity) -> set[int]:
    """The objects of tasks that have no name in the mirror."""
    is_about = func.lower(task.c.entity) == entity.name.lower()
    ids = db.scalars(select(task.c.entity_id).where(is_about).distinct())
    return {id_ for id_ in ids if id_ is not None} - entity.names(db).keys()
