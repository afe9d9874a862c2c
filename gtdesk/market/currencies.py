"""Currency codes, and the decimals that an amount in each may have."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.questions import require_confirmation
from gtdesk.rounding import round_amount

USUAL_DECIMALS = 2
CRYPTO_CURRENCIES = frozenset({"BNB", "BTC", "ETC", "ETH", "LTC", "XRP"})  # those that GT supports


def currency_code(text: str) -> str:
    code = text.strip().upper()
    if not re.fullmatch("[A-Z]{3}", code):
        raise DeskError(_("A currency is a code of three letters, such as CHF."))
    return code


def known_currency(text: str, former: str | None = None) -> str:
    """The code that a person has entered. An unknown one is questioned, unless it is `former`."""
    from babel.numbers import is_currency

    code = currency_code(text)
    if code != former and code not in CRYPTO_CURRENCIES and not is_currency(code):
        question = _("{code} is not a known currency. Is this code right?")
        require_confirmation(question.format(code=code))
    return code


@dataclass(frozen=True)
class Precision:
    exceptions: Mapping[str, int]

    @classmethod
    def parse(cls, text: str) -> Self:
        entries = [entry.strip() for entry in text.split(",") if entry.strip()]
        if not all(re.fullmatch("[A-Z]{3}=[0-8]", entry) for entry in entries):
            raise DeskError(_("List currencies with 0 to 8 decimals each, such as BTC=8,JPY=0."))
        return cls({entry[:3]: int(entry[4:]) for entry in entries})

    def decimals(self, currency: str) -> int:
        return self.exceptions.get(currency, USUAL_DECIMALS)

    def smallest_unit(self, currency: str) -> float:
        return 10.0 ** -self.decimals(currency)

    def rounded(self, amount: float, currency: str) -> float:
        return round_amount(amount, self.decimals(currency))
