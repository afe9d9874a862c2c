"""The questions about closes and splits: those held back, and stored ones that would have been."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from itertools import pairwise

from sqlalchemy import Connection, func, select, union

from gtdesk import formats
from gtdesk.i18n import N_, _, counted
from gtdesk.market import held_closes, held_splits, plausibility
from gtdesk.market.codes import Doubt, Feed, PriceAnswer, Source
from gtdesk.market.feeds import Listing, listings
from gtdesk.market.plausibility import TRADE_WITHIN, Known, Misfit, Series
from gtdesk.market.prices import series_of, traded_prices
from gtdesk.market.splits import Split, splits_of, valid_splits
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.held_back import held_close, held_split
from gtdesk.store.schema.market import price

REASONS = {
    Doubt.JUMP: N_("Prices hardly ever jump so far in a day."),
    Doubt.OTHER_UNITS: N_("They seem to be in other units, such as pence for pounds."),
    Doubt.PARTLY_ADJUSTED: N_("They differ from the other closes by the ratio of a split."),
    Doubt.MAYBE_UNADJUSTED: N_("Nothing shows whether they are adjusted for a later split."),
    Doubt.OTHER_BASIS: N_("The source’s past closes have become a multiple of the stored ones."),
    Doubt.FAR_FROM_TRADES: N_("They lie far from the prices of the trades."),
    Doubt.UNUSUAL_RATIO: N_("Splits hardly have such a ratio, but spin-offs are listed like that."),
    Doubt.LISTED_TWICE: N_("Another split lies within a week of it."),
    Doubt.CONTRADICTED: N_("The closes or the prices of the trades contradict it."),
    Doubt.ONLY_ANNOUNCED: N_("It was announced, but is not listed, and the closes do not show it."),
}


@dataclass(frozen=True, kw_only=True)
class PriceQuestion:
    """About one split, or about all closes of an instrument that raise the same doubt."""

    listing: Listing
    doubt: Doubt
    held_on: date | None  # None: it is stored, as by an import or on a server
    split: Split | None = None
    closes: Series = field(default_factory=dict)
    factors: Series = field(default_factory=dict)  # by which rescaling divides each close
    trades: Series = field(default_factory=dict)

    @property
    def key(self) -> str:
        """Names it on the command line, as "12-jump" or "12-split-2024-06-03"."""
        what = (
            f"split-{self.split.day}" if self.split else self.doubt.name.lower().replace("_", "-")
        )
        return f"{self.listing.id}-{'' if self.held_on else 'stored-'}{what}"

    @property
    def summary(self) -> str:
        name = self.listing.name
        if split := self.split:
            sentence = (
                _("A split of {name} is held back: {new} for {old} on {day}.")
                if self.held_on
                else _("A stored split of {name} does not fit: {new} for {old} on {day}.")
            )
            return sentence.format(
                name=name, day=split.day, old=split.old_units, new=split.new_units
            )
        first, last = min(self.closes), max(self.closes)
        if first == last:
            sentence = (
                _("The close of {name} on {first} is held back.")
                if self.held_on
                else _("The stored close of {name} on {first} does not fit.")
            )
        else:
            sentence = (
                _("{closes} of {name} are held back, from {first} to {last}.")
                if self.held_on
                else _("{closes} of {name} are stored and do not fit, from {first} to {last}.")
            )
        closes = counted("{n} close", "{n} closes", len(self.closes))
        return sentence.format(closes=closes, name=name, first=first, last=last)

    @property
    def reason(self) -> str:
        return _(REASONS[self.doubt])

    @property
    def answers(self) -> dict[PriceAnswer, str]:
        """Each with the text of its button."""
        if self.split:
            splits = (PriceAnswer.SPLIT, PriceAnswer.SPIN_OFF, PriceAnswer.IGNORE)
            return {each: each.label for each in splits}
        if self.doubt is Doubt.FAR_FROM_TRADES:
            return {PriceAnswer.USE: _("They are right")}
        answers = {PriceAnswer.USE: _("Use them") if self.held_on else _("They are right")}
        factors = {rescaling(each) for each in self.factors.values() if each != 1}
        if factors:
            only = factors.pop()
            answers[PriceAnswer.RESCALE] = _("Rescale them") if factors else only
        return answers | {PriceAnswer.LEAVE_OUT: _("Leave them out")}


def rescaling(factor: float) -> str:
    sentence = _("Divide them by {factor}") if factor > 1 else _("Multiply them by {factor}")
    return sentence.format(factor=formats.number(round(plausibility.size(factor), 4)))


def waiting_ids(db: Connection) -> set[int]:
    """The instruments of which something is held back."""
    closes = select(held_close.c.instrument_id).filter_by(answer=None)
    return set(db.scalars(union(closes, select(held_split.c.security_id).filter_by(answer=None))))


def held_back(db: Connection) -> list[PriceQuestion]:
    ids = waiting_ids(db)
    return [each for listing in listings(db, Feed.HISTORY, ids) for each in held_of(db, listing)]


def held_of(db: Connection, listing: Listing) -> Iterator[PriceQuestion]:
    """Splits come first and alone, since their answers may settle the closes."""
    trades = traded_prices(db, listing.id, valid_splits(db, listing.id))
    if splits := [each for each in held_splits.of(db, listing.id) if each.answer is None]:
        for split, held_on, doubt, *_rest in splits:
            yield PriceQuestion(
                listing=listing, doubt=doubt, held_on=held_on, split=split, trades=trades
            )
        return
    by_doubt = defaultdict(list)
    for each in held_closes.of(db, listing.id, held_closes.IS_OPEN):
        by_doubt[each.doubt].append(each)
    for doubt, held in by_doubt.items():
        yield PriceQuestion(
            listing=listing,
            doubt=doubt,
            held_on=min(each.held_on for each in held),
            closes={each.prices.day: each.as_answered.close for each in held},
            factors={each.prices.day: each.factor for each in held},
            trades=trades,
        )


def stored_of(
    db: Connection, notes: Connection, listing: Listing, spun_off: Collection[date]
) -> Iterator[PriceQuestion]:
    """The same tests on what is stored since the first booking. `db` may be a GT server's.

    `notes` has our own tables, with the answers.
    """
    bookings = select(func.min(transaction.c.day))
    first = db.scalar(bookings if listing.pair else bookings.filter_by(security_id=listing.id))
    if first is None:
        return
    splits = valid_splits(db, listing.id)
    closes = series_of(db, listing.id, price.c.day >= first - TRADE_WITHIN)
    trades = traded_prices(db, listing.id, splits)
    answered = {each.split.day for each in held_splits.of(notes, listing.id)}
    listed = {each.day for each in splits_of(db, listing.id) if each.source is Source.CONNECTOR}
    doubts = {
        split: plausibility.split_doubt(split, splits[:number], closes, trades)
        for number, split in enumerate(splits)
        if split.day > first and split.day in listed - answered
    }
    for split, doubt in doubts.items():
        if doubt:
            theirs = split._replace(source=Source.CONNECTOR)
            yield PriceQuestion(
                listing=listing, doubt=doubt, held_on=None, split=theirs, trades=trades
            )
    if any(doubts.values()) or not closes:
        return

    is_used = held_close.c.answer == PriceAnswer.USE
    used = {each.prices.day for each in held_closes.of(notes, listing.id, is_used)} & closes.keys()
    after_used = {then for day, then in pairwise(sorted(closes)) if day in used}
    known = Known(splits, trades, trusted=used, explained={*spun_off, *used, *after_used})
    for doubt, misfits in _by_doubt(plausibility.misfits(closes, known)).items():
        yield PriceQuestion(
            listing=listing,
            doubt=doubt,
            held_on=None,
            closes={day: closes[day] for day in misfits},
            factors=misfits,
            trades=trades,
        )


def _by_doubt(misfits: Mapping[date, Misfit]) -> dict[Doubt, dict[date, float]]:
    factors: dict[Doubt, dict[date, float]] = defaultdict(dict)
    for day, (doubt, factor) in misfits.items():
        factors[doubt][day] = factor
    return factors
