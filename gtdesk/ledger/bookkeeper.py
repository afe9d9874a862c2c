"""The one way in which transactions are written. Get one from `tasks.consequences.booking`."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import cache, partial
from itertools import groupby

from sqlalchemy import Connection, delete, insert, update

from gtdesk import clock
from gtdesk.i18n import _
from gtdesk.ledger import drafting, invalidation, rebuilding
from gtdesk.ledger.drafts import BookingRefused, Draft, SecurityDraft, Trade
from gtdesk.ledger.entries import Entry, draft_of, legs_of
from gtdesk.ledger.facts import Facts
from gtdesk.ledger.validation import BookingValidator
from gtdesk.market.pairs import ensure_pair
from gtdesk.questions import Question, require_confirmation
from gtdesk.store.schema.bookings import transaction

_ADD = insert(transaction).returning(transaction.c.id)

Outcome = int | BookingRefused | Question  # the transaction's id, or why nothing was booked


class Bookkeeper:
    """Books inside its caller's write transaction, each booking against all before it.

    A refusal writes nothing, so the caller may catch it and go on. Holdings follow with `settle`.
    """

    def __init__(self, db: Connection) -> None:
        self._db = db
        self._facts = Facts(db)
        self.validator = BookingValidator(db, self._facts)
        self._pair_id = cache(partial(ensure_pair, db))
        self._changed_accounts: dict[int, set[int]] = defaultdict(set)
        self._changed_since: dict[int, date] = {}

    def add(self, draft: Draft) -> int:
        """Returns the transaction's id; for a transfer, that of the withdrawal."""
        return self._write([], self.entries(draft))[0]

    def add_all(
        self,
        drafts: Sequence[Draft],
        replacing: Mapping[int, int] | None = None,
        opened_by: Mapping[int, int] | None = None,
    ) -> list[Outcome]:
        """Book what can be booked, whatever its order, and return the outcome of each draft.

        `replacing` gives, by a draft's index, the id of a transaction whose place it takes, and
        `opened_by` the index of the draft that opens its margin position.
        """
        replacing, opened_by = replacing or {}, opened_by or {}
        outcomes: dict[int, Outcome] = {}

        def attempt(index: int) -> Outcome:
            draft = drafts[index]
            if index in opened_by and isinstance(draft, SecurityDraft):
                if not isinstance(opening_id := outcomes.get(opened_by[index]), int):
                    return BookingRefused(_("The opening of this margin position is not booked."))
                draft = replace(draft, opening_id=opening_id)
            return self._attempt(draft, replacing.get(index))

        by_time = sorted(range(len(drafts)), key=lambda i: (drafts[i].day, drafts[i].time_of_day))
        for _day, indexes in groupby(by_time, key=lambda index: drafts[index].day):
            waiting = list(indexes)
            # A purchase may be listed before the deposit that pays for it.
            while waiting:
                for index in waiting:
                    outcomes[index] = attempt(index)
                refused = [
                    index for index in waiting if isinstance(outcomes[index], BookingRefused)
                ]
                waiting = refused if len(refused) < len(waiting) else []
        left = (index for index in by_time if isinstance(outcomes[index], BookingRefused))
        plain = (index for index in left if index not in replacing and index not in opened_by)
        outcomes |= self._add_together({index: drafts[index] for index in plain})
        for index in by_time:
            if index in opened_by and isinstance(outcomes[index], BookingRefused):
                outcomes[index] = attempt(index)
        return [outcomes[index] for index in range(len(drafts))]

    def edit(self, transaction_id: int, draft: Draft) -> None:
        """Put `draft` in the place of a transaction, or of the transfer that it is a leg of."""
        old = legs_of(self._db, transaction_id)
        # A note changes no figure, so even a row that today's rules would refuse can have one.
        if replace(draft_of(old, self._facts), note=draft.note) == draft:
            theirs = transaction.c.id.in_([leg.id for leg in old])
            self._db.execute(update(transaction).where(theirs).values(note=draft.note or None))
        else:
            self._write(old, self.entries(draft))

    def remove(self, transaction_ids: Collection[int]) -> None:
        """Delete transactions with their other legs, in an order in which that is possible.

        After a refusal some may be deleted already, so the caller must not commit.
        """
        whole = {tuple(legs_of(self._db, id_)) for id_ in transaction_ids}
        waiting = sorted(whole, key=lambda legs: (legs[0].day, legs[0].id), reverse=True)
        while waiting:
            refusals = {}
            for legs in waiting:
                try:
                    self._write(legs, [])
                except BookingRefused as refusal:
                    refusals[legs] = refusal
            if len(refusals) == len(waiting):
                raise refusals[waiting[0]]
            waiting = list(refusals)

    def assign_to_order(self, transaction_id: int, order_id: int | None) -> None:
        """Let a stored transaction count as an execution of that standing order."""
        chosen = update(transaction).filter_by(id=transaction_id)
        self._db.execute(chosen.values(standing_order_id=order_id))

    def expect(self, old: Sequence[Entry], new: Sequence[Entry]) -> None:
        """An undo is about to put `new` in the place of `old`, exactly as they were stored.

        `settle` follows that even if this raises `BookingRefused`.
        """
        for entry in (*old, *new):
            self._note_change(entry)
        for entry in (*old, *new):
            drafting.check_not_closed(self._facts.account(entry.cash_account_id), entry.day)
        self.validator.check_and_apply_amounts(old, new)

    def forget_orders(self, order_ids: Collection[int]) -> None:
        """Unlink transactions from standing orders that are about to be deleted."""
        booked = transaction.c.standing_order_id.in_(order_ids)
        self._db.execute(update(transaction).where(booked).values(standing_order_id=None))

    def entries(self, draft: Draft) -> list[Entry]:
        """What `draft` would write, checked by itself but not against other bookings."""
        opening_id = draft.opening_id if isinstance(draft, SecurityDraft) else None
        opening = None if opening_id is None else legs_of(self._db, opening_id)[0]
        return drafting.entries_for(draft, self._facts, opening)

    def settle(self) -> list[int]:
        """Replay each changed client once, and outdate its totals. Returns those clients."""
        for client_id, account_ids in self._changed_accounts.items():
            rebuilding.replay(self._db, client_id, account_ids)
            invalidation.lower_watermark(self._db, client_id, self._changed_since[client_id])
        return list(self._changed_accounts)

    def _attempt(self, draft: Draft, replaced_id: int | None) -> Outcome:
        old = [] if replaced_id is None else legs_of(self._db, replaced_id)
        try:
            return self._write(old, self.entries(draft))[0]
        except (BookingRefused, Question) as reason:
            return reason

    def _add_together(self, drafts: Mapping[int, Draft]) -> dict[int, int]:
        """Book, as one change, the drafts that are valid by themselves; if that is refused, none.

        A purchase whose money is spent later on is covered only together with its sale.
        """
        sound = {}
        for index, draft in drafts.items():
            is_closing = isinstance(draft, Trade) and draft.opening_id is not None
            if not is_closing:
                with suppress(BookingRefused):
                    sound[index] = self.entries(draft)
        try:
            self.validator.check_and_apply_amounts(
                [], [leg for legs in sound.values() for leg in legs]
            )
        except BookingRefused:
            return {}
        return {index: self._store([], legs)[0] for index, legs in sound.items()}

    def _write(self, old: Sequence[Entry], new: Sequence[Entry]) -> list[int]:
        for entry in old:
            drafting.check_not_closed(self._facts.account(entry.cash_account_id), entry.day)
        if new and clock.is_future(day := new[0].day) and not (old and old[0].day == day):
            require_confirmation(_("{day} lies in the future. Is this date right?").format(day=day))
        self.validator.check_and_apply(old, new)
        return self._store(old, new)

    def _store(self, old: Sequence[Entry], new: Sequence[Entry]) -> list[int]:
        """Write `new` under the ids of `old`, because closings may point to those ids."""
        ids = [entry.id for entry in old if entry.id is not None]
        if surplus := ids[len(new) :]:
            self._db.execute(delete(transaction).where(transaction.c.id.in_(surplus)))
        for index, entry in enumerate(new):
            values = {key: value for key, value in vars(entry).items() if key != "id"}
            values |= {"pair_id": self._pair_of(new), "rounding_difference": None}
            if index < len(ids):
                self._db.execute(update(transaction).filter_by(id=ids[index]), values)
            else:
                ids.append(self._db.scalars(_ADD, values).one())
        if len(new) == 2:
            for id_, other in (ids, reversed(ids)):
                self._db.execute(update(transaction).filter_by(id=id_).values(connected_id=other))
        for entry in (*old, *new):
            self._note_change(entry)
        return ids

    def _pair_of(self, legs: Sequence[Entry]) -> int | None:
        if legs[0].rate is None:
            return None
        currencies = [self._facts.account(leg.cash_account_id).currency for leg in legs]
        if legs[0].security_id is not None:
            currencies.insert(0, self._facts.security(legs[0].security_id).currency)
        return self._pair_id(*currencies)

    def _note_change(self, entry: Entry) -> None:
        for account_id in filter(None, (entry.cash_account_id, entry.security_account_id)):
            client_id = self._facts.account(account_id).client_id
            self._changed_accounts[client_id].add(account_id)
            since = self._changed_since.get(client_id, date.max)
            self._changed_since[client_id] = min(since, entry.day)
