"""The family's desk with every subject in use, and on loopback all that it talks to."""

import math
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import date, timedelta

from sqlalchemy import select

from gtdesk import clock
from gtdesk.alerts.codes import AlertKind
from gtdesk.alerts.definitions import Alert
from gtdesk.demos.settings import ENGLISH_PATTERN, ENGLISH_SOURCE
from gtdesk.desk import (
    Desk,
    alerts,
    connectors,
    fields,
    histories,
    language_models,
    orders,
    schedules,
    settings,
)
from gtdesk.fields.keys import ModelKey
from gtdesk.fields.providers import ANTHROPIC, COMPATIBLE, OPENAI
from gtdesk.ledger.codes import TransactionType
from gtdesk.market.codes import Feed
from gtdesk.market.connectors.csv_file import CSV
from gtdesk.market.connectors.ecb import ECB
from gtdesk.market.connectors.twelve_data import TWELVE_DATA, TWELVE_DATA_PACE
from gtdesk.market.connectors.yahoo import YAHOO
from gtdesk.market.prices import Close
from gtdesk.messages.codes import Channel, MessageType
from gtdesk.orders.terms import CashTerms, Order, Recurrence, RepeatUnit, SecurityTerms
from gtdesk.store.schema.market import security
from tests.support import gtnet
from tests.support.calendars import add_exchange, add_rule_set
from tests.support.fields import COST, LINK
from tests.support.messages import choose_channel, mail_server
from tests.support.models import scripted_model, token_of
from tests.support.providers import Listed, Providers, connect, stored_closes

LAST_STORED_DAY = date(2022, 12, 28)

# The ids of the family data.
HOUSEHOLD, ITS_USER, DOLLARS, CUSTODY = 7, 1, 1002, 1004
NEIGHBOUR, NEIGHBOURS_USER = 12, 2
DEMO_SOURCE, DEMO_ADDRESS = 15, "user4@example.org"
PAIRS = range(3001, 3007)
APPLE, MICROSOFT, QUALITY_FUND, BOND = 3007, 3008, 3012, 3015
AT_TWELVE_DATA = (MICROSOFT, 3009, 3010, 3011, QUALITY_FUND, 3013, 3017, 3018)

RULES = """\
rules:
  - {name: New Year, type: FIXED, month: 1, day: 1}
  - {name: Day of Arafat, type: HIJRI, month: 12, day: 9}
"""


@contextmanager
def family_world(desk, monkeypatch, folder, until):
    """For a desk that has imported the family. The providers know prices `until` that day."""
    with ExitStack() as stack:
        peer = stack.enter_context(Desk.open(folder / "peer.db"))
        gtnet.join(peer)
        stack.enter_context(gtnet.listening(peer))
        world = World(
            desk,
            peer,
            stack.enter_context(Providers(monkeypatch).serving()),
            stack.enter_context(scripted_model()),
            stack.enter_context(mail_server()),
        )
        world.furnish(monkeypatch, until)
        yield world


class World:
    def __init__(self, desk, peer, providers, model, mail):
        self.desk, self.peer = desk, peer
        self.providers, self.model, self.mail = providers, model, mail

    def furnish(self, monkeypatch, until):
        """What the administrator sets up, with the tasks that this queues."""
        schedules.take_over(self.desk)
        self.mail.set_up(self.desk)
        choose_channel(self.desk, MessageType.SECURITY_ALERT, Channel.BOTH)
        demo = {ENGLISH_PATTERN: DEMO_ADDRESS, ENGLISH_SOURCE: DEMO_SOURCE}
        settings.change(self.desk, demo | {TWELVE_DATA_PACE: 9999})
        self._list_prices(until)
        self._connect_providers()
        self._derive_calendars()
        self._place_orders()
        self._set_alerts()
        self._add_fields(monkeypatch)
        self._join_peer()
        self.publish()

    def publish(self):
        """Yesterday's closes appear in the bond's file and at the peer."""
        yesterday = clock.today() - timedelta(days=1)
        lines = [f"{day},{close}" for day, close in self._bond.items() if day <= yesterday]
        self.providers.files["bond.csv"] = "\n".join(["Date,Close", *lines])
        if yesterday.weekday() < 5:
            histories.save_close(self.peer, self._peers_fund, Close(yesterday, 100 + yesterday.day))

    def _list_prices(self, until):
        """After the last stored day, each price swings by 5 % about once in twelve days."""
        later = (LAST_STORED_DAY + timedelta(n) for n in range((until - LAST_STORED_DAY).days))
        swings = {day: 1 + math.sin(n / 2) / 20 for n, day in enumerate(later) if day.weekday() < 5}

        def closes(id_):
            stored = stored_closes(self.desk, id_)
            last = stored[LAST_STORED_DAY]
            return {day: round(last * swing, 3) for day, swing in swings.items()} | stored

        with self.desk.store.read() as db:
            listed = db.execute(select(*security.c["id", "ticker", "currency"])).all()
        self._symbols = {id_: ticker for id_, ticker, _currency in listed}
        for id_, ticker, currency in listed:
            if id_ in (APPLE, *AT_TWELVE_DATA):
                zone = "America/New_York" if currency == "USD" else "Europe/Zurich"
                self.providers.symbols[ticker] = Listed(closes(id_), currency, zone)
        self._bond = closes(BOND)
        self.providers.per_euro = {
            day: {"CHF": round(0.9863 * swing, 4), "USD": 1.064} for day, swing in swings.items()
        }

    def _connect_providers(self):
        connect(self.desk, APPLE, YAHOO, "AAPL", (Feed.HISTORY, Feed.SPLITS, Feed.DIVIDENDS))
        connect(self.desk, BOND, CSV, f"{self.providers.address}/bond.csv")
        symbols = {id_: self._symbols[id_] for id_ in AT_TWELVE_DATA}
        connectors.switch(self.desk, TWELVE_DATA, [Feed.HISTORY, Feed.QUOTE], symbols)
        connectors.switch(self.desk, ECB, [Feed.HISTORY], dict.fromkeys(PAIRS, ""))

    def _derive_calendars(self):
        days = (LAST_STORED_DAY - timedelta(n) for n in range(6000))
        closes = {str(day): 100.0 for day in days if day.weekday() < 5 and day.day != 13}
        index_id = gtnet.add_security(self.desk, "XS0000000017", closes=closes)
        add_exchange(self.desk, "By index", calendar_index_id=index_id)
        add_exchange(self.desk, "By rules", rule_set_id=add_rule_set(self.desk, "Feasts", RULES))

    def _place_orders(self):
        """Weekly, from next Tuesday on."""
        first = clock.today() + timedelta(days=(1 - clock.today().weekday()) % 7 or 7)
        weekly = Recurrence(valid_from=first, repeat_unit=RepeatUnit.DAYS, repeat_interval=7)
        shares = SecurityTerms(security_id=MICROSOFT, security_account_id=CUSTODY, units=1)
        for type_, account_id, terms in (
            (TransactionType.DEPOSIT, DOLLARS, CashTerms(amount=500, currency="CHF")),
            (TransactionType.BUY, DOLLARS, replace(shares, cost_formula="MAX(1, a / 100)")),
        ):
            what = {"transaction_type": type_, "cash_account_id": account_id, "terms": terms}
            orders.save(self.desk, Order(**what, recurrence=weekly, valid_until=date(2099, 12, 31)))

    def _set_alerts(self):
        limit = str(round(self.providers.symbols["QCHF"].closes[LAST_STORED_DAY] * 1.02))
        average = {"indicatorType": "SMA", "period": "3", "crossDirection": "BELOW"}
        for kind, terms in ((AlertKind.PRICE, {"upperValue": limit}), (AlertKind.AVERAGE, average)):
            alerts.save(self.desk, Alert(HOUSEHOLD, QUALITY_FUND, kind, terms))

    def _add_fields(self, monkeypatch):
        """One client asks each SDK, after the keyring was asked in vain for an earlier key."""
        fields.save(self.desk, replace(LINK, owner_id=ITS_USER))
        for client_id, user_id, provider in (
            (HOUSEHOLD, ITS_USER, OPENAI),
            (NEIGHBOUR, NEIGHBOURS_USER, ANTHROPIC),
        ):
            key = ModelKey(client_id=client_id, provider=provider, address=self.model.address)
            monkeypatch.setenv(key.secret.variable, token_of(provider, client_id))
            language_models.save_key(self.desk, replace(key, provider=COMPATIBLE, model="m"), None)
            language_models.save_key(self.desk, replace(key, priority=2), None)
            fields.save(self.desk, replace(COST, owner_id=user_id, period_months=1))

    def _join_peer(self):
        """It alone has the prices of one fund."""
        known = {str(LAST_STORED_DAY - timedelta(days=1)): 99.0}
        self.fund = gtnet.add_security(self.desk, closes=known, **gtnet.RECEIVES)
        self._peers_fund = gtnet.add_security(self.peer, closes=known, **gtnet.SENDS)
        gtnet.join(self.desk)
        with gtnet.listening(self.desk):
            self.peer_id, self.id_at_peer = gtnet.connect(self.desk, self.peer)
