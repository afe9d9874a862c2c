"""GT imports what GT Desk exports."""

import os
import secrets
from contextlib import closing
from datetime import date
from pathlib import Path

import httpx
import pytest

from gtdesk.desk import csv_exports
from gtdesk.ledger.codes import TransactionType
from gtdesk.ledger.drafts import CashBooking, Dividend, Trade, Transfer
from gtdesk.store.schema.bookings import transaction
from gtdesk.tasks.consequences import booking
from tests.support.csv_files import add_cash_account
from tests.support.ledger import Builder, day

TEMPLATE = "GTDESK_REAL_GT_TEMPLATE"
ISIN = "US0378331005"
# What a client leaves behind, in an order in which it can be deleted.
OF_A_CLIENT = """
    imp_trans_pos imp_trans_head transaction hold_cashaccount_balance hold_cashaccount_deposit
    hold_securityaccount_security
"""


class OwnClient:
    """A client with a user, a portfolio and a private security, all deleted at the end."""

    def __init__(self, gt, template):
        self._gt, name = gt, f"desk{secrets.token_hex(4)}"
        platform = self._add("imp_trans_platform", name=name)
        self.template = self._add(
            "imp_trans_template",
            id_trans_imp_platform=platform,
            template_format_type=1,
            template_purpose=name,
            template_as_txt=template.partition("templatePurpose=")[0],
            valid_since=date(2000, 1, 1),
            template_language="en",
        )
        self.id = self._add(
            "tenant", tenant_name=name, currency="CHF", id_gt_import_platform=platform
        )
        user = self._copy(
            "user",
            "email",
            gt.login.email,
            id_tenant=self.id,
            nickname=name,
            email=f"{name}@test.local",
        )
        gt.sql("INSERT INTO user_role (id_user, id_role) SELECT %s, id_role FROM role", user)
        gt.callback(gt.sql, "DELETE FROM user_role WHERE id_user = %s", user)
        gt.callback(gt.sql, "DELETE FROM user_entity_change_count WHERE id_user = %s", user)
        self.security = self._security(name)
        self.custody = self._portfolio()
        for table in reversed(OF_A_CLIENT.split()):
            gt.callback(gt.sql, f"DELETE FROM {table} WHERE id_tenant = %s", self.id)
        self._web = gt.enter_context(
            closing(httpx.Client(base_url=f"{gt.url}/api", trust_env=False, timeout=120))
        )
        login = {"email": f"{name}@test.local", "password": gt.login.password, "timezoneOffset": 0}
        reply = self._web.post("login", json=login).raise_for_status()
        self._web.headers["x-auth-token"] = reply.headers["x-auth-token"]

    def call(self, method, path, **options):
        reply = self._web.request(method, path, **options)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def _portfolio(self):
        owner = {"id_tenant": self.id}
        owner["id_portfolio"] = self._add("portfolio", **owner, name="Bank", currency="CHF")
        for currency in ("CHF", "USD"):
            cash = self._add("securitycashaccount", **owner, name=currency, dtype="C")
            self._add("cashaccount", id_securitycash_account=cash, currency=currency)
        custody = self._add("securitycashaccount", **owner, name="Depot", dtype="S")
        ((plan,),) = self._gt.sql("SELECT MIN(id_trading_platform_plan) FROM trading_platform_plan")
        self._add("securityaccount", id_securitycash_account=custody, id_trading_platform_plan=plan)
        return custody

    def _security(self, name):
        ((model,),) = self._gt.sql(
            "SELECT MIN(id_securitycurrency) FROM security JOIN assetclass USING (id_asset_class)"
            " WHERE category_type = 0 AND spec_invest_instrument = 0"
        )
        key = "id_securitycurrency"
        id_ = self._copy("securitycurrency", key, model)
        own = {"name": name, "isin": ISIN, "currency": "USD", "id_tenant_private": self.id}
        self._copy("security", key, model, **own, ticker_symbol=None, id_securitycurrency=id_)
        self._gt.callback(self._gt.sql, f"DELETE FROM historyquote WHERE {key} = %s", id_)
        return id_

    def _add(self, table, **values):
        """Columns that are not named get MariaDB's zeros."""
        sql, columns = self._gt.sql, ", ".join(f"{column} = %s" for column in values)
        id_ = sql(f"SET STATEMENT sql_mode = '' FOR INSERT {table} SET {columns}", *values.values())
        key = sql(f"SHOW KEYS FROM {table} WHERE key_name = 'PRIMARY'")[0][4]
        self._gt.callback(sql, f"DELETE FROM {table} WHERE {key} = %s", values.get(key, id_))
        return id_

    def _copy(self, table, column, value, **changes):
        described = self._gt.sql(f"DESCRIBE {table}")
        names = [each[0] for each in described if each[5] != "auto_increment"]
        (row,) = self._gt.sql(f"SELECT {', '.join(names)} FROM {table} WHERE {column} = %s", value)
        return self._add(table, **dict(zip(names, row, strict=True)) | changes)


@pytest.fixture
def own(real_gt):
    if not os.environ.get(TEMPLATE):
        pytest.skip(f"it needs GT's English template for its own CSV files: set {TEMPLATE}")
    return OwnClient(real_gt, Path(os.environ[TEMPLATE]).read_text("utf-8"))


def test_gt_books_our_transactions_and_stores_our_prices(real_gt, own, local_desk):
    known = real_gt.sql(  # GT refuses a rate that is far from its own
        "SELECT close FROM historyquote JOIN currencypair USING (id_securitycurrency)"
        " WHERE from_currency = 'USD' AND to_currency = 'CHF' AND date = %s",
        day(3),
    )
    rate = round(float(known[0][0]), 2) if known else 0.9
    build = Builder(local_desk)
    bank = build.client()
    dollars = add_cash_account(build, bank, "Dollars", "USD")
    share = build.security("USD", name="Acme; Inc", isin=ISIN, closes={2: 1.083, 3: 1234.5})
    with local_desk.store.write() as db, booking(db, "") as books:
        francs = {"day": day(2), "cash_account_id": bank.cash}
        books.add(CashBooking(**francs, type=TransactionType.DEPOSIT, amount=12_345.5, note="a; b"))
        francs["day"] = day(3)
        books.add(
            Transfer(**francs, target_account_id=dollars, received=1000, rate=1 / rate, cost=5)
        )
        books.add(CashBooking(**francs, type=TransactionType.FEE, amount=-2.5))
        books.add(CashBooking(**francs, type=TransactionType.INTEREST, amount=0.75))
        held = {"security_account_id": bank.securities, "security_id": share, "units": 10}
        books.add(Trade(**francs, **held, type=TransactionType.BUY, price=50, cost=5, rate=rate))
        held["cash_account_id"] = dollars
        books.add(Dividend(**held, day=day(5), price=1, tax=1.5, ex_day=day(4), taxable=True))
        books.add(Trade(**held, day=day(6), type=TransactionType.SELL, price=55, cost=5))
    (bookings,) = csv_exports.transactions(local_desk, [bank.id], None, None).items()
    (closes,) = csv_exports.prices(local_desk, share, None, None).items()

    account = {"idSecuritycashAccount": own.custody}
    named = {"name": "Desk", "securityaccount": account, "useGtPlatform": True}
    head = own.call("POST", "importtransactionhead", json=named)["idTransactionHead"]
    own.call(
        "POST",
        f"importtransactionhead/{head}/uploadtransaction",
        params={"idTransactionImportTemplate": own.template},
        files={"file": (bookings[0], bookings[1].encode())},
    )
    read = own.call("GET", f"importtransactionpos/importtransactionhead/{head}")
    ids = [each["importTransactionPos"]["idTransactionPos"] for each in read]
    answer = own.call("POST", "importtransactionpos/createtransaction", json=ids)
    own.call(
        "POST",
        f"historyquote/{own.security}/uploadhistoryquotes",
        params={"decimalSeparator": ".", "thousandSeparator": "'", "dateFormat": "yyyy-MM-dd"},
        files={"file": (closes[0], closes[1].encode())},
    )

    booked = real_gt.sql(
        "SELECT tt_date, transaction_type, cashaccount_amount FROM transaction"
        " WHERE id_tenant = %s ORDER BY 1, 2, 3",
        own.id,
    )
    assert [(*row[:2], float(row[2])) for row in booked] == build.rows(
        transaction, "day", "type", "amount"
    ), [each.get("transactionError") for each in answer]
    stored = "SELECT date, close FROM historyquote WHERE id_securitycurrency = %s ORDER BY date"
    prices = real_gt.sql(stored, own.security)
    assert [(on, float(close)) for on, close in prices] == [(day(2), 1.083), (day(3), 1234.5)]
