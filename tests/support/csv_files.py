"""A small transaction file as GT writes it, and a portfolio that it fits."""

from gtdesk.store.schema import accounts

HEADER = (
    "Date;Order;Transaction;Symbol;Name;ISIN;Quantity;Unit price;Accrued interest;Costs;Taxes;"
    "Instrument currency;Net Amount;Currency;Exchange rate;Marker\n"
)
_GERMAN_HEADER = (
    "Datum;Order;Transaktion;Symbol;Name;ISIN;Anzahl;Kurs;Marchzinsen;Kosten;Steuern;"
    "Titelwährung;Nettobetrag;Währung;Wechselkurs;Marker\n"
)
_LINES = """\
02.03.2026 09:00;0;{deposit};;;;;;;;;;12'345.50;CHF;;
02.03.2026 10:15;1;{withdrawal};;;;;;;5.00;;;-905.00;CHF;1.11111111;
02.03.2026 10:15;1;{deposit};;;;;;;;;;1'000.00;USD;1.11111111;
03.03.2026 11:00;0;{buy};ACME;Acme;US0000000001;10;50.00;;5.00;1.00;USD;-455.40;CHF;0.90;
03.03.2026 12:00;0;{fee};;;;;;;;;;-2.50;CHF;;
03.03.2026 12:00;0;{fee};;;;;;;;;;-2.50;CHF;;
04.03.2026 12:00;0;{interest};;;;;;;;;;0.75;CHF;;
05.03.2026 12:00;0;{dividend};ACME;Acme;US0000000001;10;1.00;;;1.50;USD;8.50;USD;;
06.03.2026 16:30;0;{sell};ACME;Acme;US0000000001;4;55.00;;5.00;;USD;215.00;USD;;
"""
_WORDS = {
    "deposit": "Einzahlung",
    "withdrawal": "Auszahlung",
    "buy": "Kauf",
    "sell": "Verkauf",
    "fee": "Gebühr",
    "interest": "Zins",
    "dividend": "Dividende",
}
ENGLISH = HEADER + _LINES.format_map({word: word.title() for word in _WORDS})
GERMAN = _GERMAN_HEADER + _LINES.format_map(_WORDS)
BANK = """\
Kontoauszug März;;;;;;;;
Buchungstag;Vorgang;Titel;Menge;Whg;Spesen;Whg;Soll;Haben
02.03.2026;Zahlung;;;;;USD;;2.000,00
03.03.2026;Börsenkauf;Acme;10;USD;-5,00;USD;505,00;
04.03.2026;Zahlung;;;;;USD;20,50;
;Saldo;;;;;USD;;1.474,50
"""


def add_cash_account(build, owner, name, currency):
    place = {"client_id": owner.client_id, "portfolio_id": owner.id}
    account_id = build.add(accounts.account, **place, kind="C", name=name)
    return build.add(accounts.cash_account, id=account_id, currency=currency)


def furnish(build):
    owner = build.client()
    add_cash_account(build, owner, "Dollars", "USD")
    build.security("USD", name="Acme", ticker="ACME", isin="US0000000001")
    return owner
