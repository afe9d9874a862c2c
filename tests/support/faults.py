"""Plants faults at random behind the holdings' back, and says what each should be called."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import delete, insert, select, update

from gtdesk.ledger.codes import TRADES, TRANSFERS, TransactionType
from gtdesk.ledger.incidents.codes import IncidentCause
from gtdesk.store.schema.accounts import account, cash_account
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.holdings import position
from gtdesk.store.schema.market import currency_pair, price, split
from gtdesk.store.schema.users import client

RATIOS = [(1, 2), (1, 3), (2, 3), (1, 10), (3, 1), (5, 1)]


@dataclass(frozen=True)
class Fault:
    cause: IncidentCause
    transaction_id: int | None = None
    instrument_id: int | None = None
    day: object = None  # of a removed transaction

    def is_named_by(self, diagnosis):
        if diagnosis.cause is not self.cause:
            return False
        if self.transaction_id:
            return self.transaction_id in {each.id for each in diagnosis.bookings}
        if self.day:
            return diagnosis.as_held.day == self.day
        return diagnosis.instrument_id == self.instrument_id


class Saboteur:
    """Each method plants one fault for this client and returns it, or None if it finds no place."""

    def __init__(self, db, client_id, random):
        self._db, self._client_id, self._random = db, client_id, random
        self._bookings = db.execute(select(*transaction.c).filter_by(client_id=client_id)).all()
        self._untouched = list(self._bookings)
        random.shuffle(self._untouched)
        held = select(position.c.security_id).filter_by(client_id=client_id).distinct()
        self._securities = sorted(db.scalars(held))
        random.shuffle(self._securities)
        self.kinds = [self.add, self.remove, self.change, self.move]
        self.kinds += [self.add_split, self.remove_split, self.correct_rate]

    def add(self):
        model, factor = self._untouched.pop(), self._factor()
        values = {column.key: model._mapping[column] for column in transaction.c}
        values |= self._scaled(model, factor)
        values |= {"day": self._near(model.day), "connected_id": None}
        if model.type in TRANSFERS:
            values |= {"pair_id": None, "rate": None}
        del values["id"]
        added = self._db.execute(insert(transaction).values(values)).inserted_primary_key[0]
        return Fault(IncidentCause.TRANSACTION_NOT_APPLIED, added)

    def remove(self):
        row = self._untouched.pop()
        if row.type in TRADES and any(each.connected_id == row.id for each in self._bookings):
            return None  # without its opening, a margin position cannot be checked at all
        if row.type not in TRADES and self._has_sibling(row):
            return None  # the rows would be exactly those of a change to the other one
        self._db.execute(delete(transaction).where(transaction.c.id.in_(self._legs(row))))
        return Fault(IncidentCause.TRANSACTION_REMOVED, day=row.day)

    def change(self):
        row = self._untouched.pop()
        values = self._scaled(row, self._factor())
        if row.type in TRADES and self._random.random() < 0.4:
            del values[self._random.choice(["units", "amount"])]
        self._db.execute(update(transaction).filter_by(id=row.id).values(values))
        return Fault(IncidentCause.TRANSACTION_CHANGED, row.id)

    def move(self):
        row = self._untouched.pop()
        currency = select(cash_account.c.currency).filter_by(id=row.cash_account_id)
        others = self._db.scalars(
            select(account.c.id)
            .join_from(account, cash_account, account.c.id == cash_account.c.id)
            .where(account.c.client_id == self._client_id, account.c.id != row.cash_account_id)
            .where(cash_account.c.currency == self._db.scalar(currency))
        ).all()
        ids, values = self._legs(row), {"day": self._near(row.day)}
        if others and len(ids) == 1 and self._random.random() < 0.4:
            values = {"cash_account_id": self._random.choice(others)}
        self._db.execute(update(transaction).where(transaction.c.id.in_(ids)).values(values))
        return Fault(IncidentCause.TRANSACTION_MOVED, row.id)

    def add_split(self):
        if not self._securities:
            return None
        security_id, (old, new) = self._securities.pop(), self._random.choice(RATIOS)
        first = min(each.day for each in self._bookings if each.security_id == security_id)
        day = first + timedelta(days=self._random.randint(1, 400))
        if self._db.scalar(select(split.c.id).filter_by(security_id=security_id, day=day)):
            return None
        values = {"security_id": security_id, "day": day, "old_units": old, "new_units": new}
        self._db.execute(insert(split).values(values))
        return Fault(IncidentCause.SPLIT_NOT_APPLIED, instrument_id=security_id)

    def remove_split(self):
        splits = self._db.execute(select(split).where(split.c.security_id.in_(self._securities)))
        if not (splits := splits.all()):
            return None
        row = self._random.choice(splits)
        self._securities.remove(row.security_id)
        self._db.execute(delete(split).filter_by(id=row.id))
        return Fault(IncidentCause.SPLIT_REMOVED, instrument_id=row.security_id)

    def correct_rate(self):
        closes = self._db.execute(
            select(price.c.instrument_id, price.c.day)
            .select_from(transaction)
            .join(client, client.c.id == transaction.c.client_id)
            .join(cash_account, cash_account.c.id == transaction.c.cash_account_id)
            .join(currency_pair, currency_pair.c.from_currency == cash_account.c.currency)
            .join(price, price.c.instrument_id == currency_pair.c.id)
            .where(client.c.id == self._client_id, transaction.c.type.in_(TRANSFERS))
            .where(currency_pair.c.to_currency == client.c.currency)
            .where(price.c.day == transaction.c.day)
            .order_by(price.c.instrument_id, price.c.day)
        ).all()
        if not closes:
            return None
        pair_id, day = self._random.choice(closes)
        corrected = update(price).filter_by(instrument_id=pair_id, day=day)
        self._db.execute(corrected.values(close=price.c.close * self._random.uniform(0.9, 1.1)))
        return Fault(IncidentCause.RATE_CHANGED, instrument_id=pair_id)

    def _factor(self):
        return self._random.choice([self._random.uniform(0.3, 0.9), self._random.uniform(1.1, 3)])

    def _near(self, day):
        return day + timedelta(days=self._random.choice([-1, 1]) * self._random.randint(1, 90))

    def _scaled(self, row, factor):
        values = {"amount": round(row.amount * factor, 2)}
        if row.type in (*TRADES, TransactionType.DIVIDEND):
            values["units"] = round(row.units * factor, 3)
        return values

    def _legs(self, row):
        is_leg = row.type in TRANSFERS and row.connected_id
        ids = [row.id, row.connected_id] if is_leg else [row.id]
        self._untouched = [each for each in self._untouched if each.id not in ids]
        return ids

    def _has_sibling(self, row):
        def place(each):
            kind = {0: 1, 7: 3}.get(each.type, each.type)  # these share a sum
            return each.cash_account_id, each.day, kind

        legs = self._legs(row)
        places = {place(each) for each in self._bookings if each.id in legs}
        return any(place(each) in places and each.id not in legs for each in self._bookings)
