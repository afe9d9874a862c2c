"""Lists and answers the questions about closes and splits, and records spin-offs."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from sqlalchemy import Connection

from gtdesk import clock
from gtdesk.desk import gateway
from gtdesk.desk.desk import Desk
from gtdesk.desk.gateway import Seen
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.market import (
    held_closes,
    held_splits,
    history,
    price_questions,
    prices,
    securities,
    spin_offs,
    splits,
)
from gtdesk.market.codes import Doubt, Feed, PriceAnswer, answer_named
from gtdesk.market.feeds import listing_of, listings
from gtdesk.market.held_splits import HeldSplit
from gtdesk.market.plausibility import Misfit, Series
from gtdesk.market.price_questions import PriceQuestion
from gtdesk.market.spin_offs import SpinOff
from gtdesk.queue import Cause, rows
from gtdesk.queue.entities import SECURITY
from gtdesk.store.schema.base import LARGEST_ID
from gtdesk.tasks import consequences
from gtdesk.tasks.prices import LOAD_HISTORY

CHART_MARGIN = timedelta(days=60)


class QuestionChart(NamedTuple):
    title: str
    closes: Series  # the stored ones that are not in question
    doubted: Series
    trades: Series
    split_days: list[date]


class SpinOffRow(NamedTuple):
    security_id: int
    id: int
    spin_off: SpinOff
    new_security: str


def answer(desk: Desk, key: str, word: str) -> str:
    """`key` is that of a `PriceQuestion`, and `word` that of one of its answers.

    Returns the instrument and the answer in words.
    """
    with desk.store.read() as db:
        question = _find(db, key)
    given = answer_named(word, question.answers)
    subject = f"{question.listing.name}: {question.answers[given]}"
    with gateway.change(desk, N_("Answer about prices"), subject) as db:
        question = _find(db, key)  # a colleague may have been quicker
        if question.split:
            _answer_split(db, question, question.split, given)
        else:
            _answer_closes(db, question, given)
    return subject


def chart(desk: Desk, question: PriceQuestion) -> QuestionChart:
    """The weeks around what is in question."""
    days = [question.split.day] if question.split else list(question.closes)
    first, last = min(days) - CHART_MARGIN, max(days) + CHART_MARGIN
    with desk.installation.read_data() as db:
        stored = prices.closes_between(db, question.listing.id, first, last)
        split_days = [each.day for each in splits.splits_of(db, question.listing.id)]
    is_stored = question.held_on is None
    return QuestionChart(
        question.listing.name,
        {e.day: e.close for e in stored if not (is_stored and e.day in question.closes)},
        question.closes,
        {day: paid for day, paid in question.trades.items() if first <= day <= last},
        days if question.split else [day for day in split_days if first <= day <= last],
    )


def spin_off_rows(desk: Desk, security_id: int) -> list[SpinOffRow]:
    with desk.store.read() as db:
        found = spin_offs.of(db, security_id)
        names = SECURITY.names(db, [each.new_security_id or 0 for each in found.values()])
    return [
        SpinOffRow(security_id, id_, each, names.get(each.new_security_id or 0, ""))
        for id_, each in found.items()
    ]


def save_spin_off(
    desk: Desk,
    security_id: int,
    spin_off: SpinOff,
    action_id: int | None = None,
    *,
    seen: Seen[SpinOff | None] | None = None,
) -> None:
    """Add a spin-off of this parent, or replace the one with `action_id`."""
    if clock.is_future(spin_off.day):
        raise DeskError(_("A spin-off is recorded once it has taken place."))
    with gateway.change(desk, N_("Edit spin-off") if action_id else N_("New spin-off")) as db:
        if seen and action_id:
            seen.check(spin_offs.of(db, security_id).get(action_id))
        for id_ in filter(None, (security_id, spin_off.new_security_id)):
            securities.check_exists(db, id_)
        before = spin_offs.days_of(db, security_id)
        spin_offs.save(db, security_id, spin_off, action_id)
        if spin_off.day not in before:
            _follow_spin_off(db, security_id, spin_off.day)


def delete_spin_offs(desk: Desk, doomed: list[SpinOffRow]) -> None:
    """All are of one security."""
    with gateway.change(desk, N_("Delete spin-off")) as db:
        spin_offs.remove(db, [row.id for row in doomed])
        consequences.spin_offs_changed(db, doomed[0].security_id)


def _find(db: Connection, key: str) -> PriceQuestion:
    for question in _questions_near(db, key):
        if question.key == key:
            return question
    raise DeskError(_("The question {key} is not open, or no longer.").format(key=key))


def _questions_near(db: Connection, key: str) -> Iterator[PriceQuestion]:
    """Those of the instrument that a key names."""
    number = key.partition("-")[0]
    if number.isdecimal() and len(number) < len(str(LARGEST_ID)):
        for listing in listings(db, Feed.HISTORY, [int(number)]):
            yield from price_questions.held_of(db, listing)
            yield from price_questions.stored_of(db, db, listing, spin_offs.days_of(db, listing.id))


def _answer_closes(db: Connection, question: PriceQuestion, given: PriceAnswer) -> None:
    id_ = question.listing.id
    if question.held_on is None:
        misfits = {day: Misfit(question.doubt, each) for day, each in question.factors.items()}
        consequences.prices_changed(db, id_, held_closes.take_back(db, id_, misfits))
    released = held_closes.answer(db, id_, question.closes.keys(), given)
    consequences.prices_changed(db, id_, history.store_released(db, id_, released))
    if question.doubt is Doubt.OTHER_BASIS and given is PriceAnswer.USE:
        note = _("The source’s closes are to be used")  # so the earlier ones must follow
        rows.enqueue(db, LOAD_HISTORY, SECURITY, id_, cause=Cause.CHANGE, note=note)


def _answer_split(
    db: Connection, question: PriceQuestion, split: splits.Split, given: PriceAnswer
) -> None:
    id_ = question.listing.id
    if given is PriceAnswer.SPIN_OFF:
        spin_offs.save(db, id_, SpinOff(split.day))
        _follow_spin_off(db, id_, split.day)
        return
    held = HeldSplit(split, question.held_on or clock.today(), question.doubt)
    held_splits.answer(db, id_, held, given)
    consequences.splits_changed(db, id_)


def _follow_spin_off(db: Connection, security_id: int, day: date) -> None:
    """Put the store right at once, as task 81 has to wait for the network."""
    listed = [each.split for each in held_splits.of(db, security_id) if each.split.day == day]
    spin_offs.true_splits(db, security_id, listed)  # which notes the factor
    stored = splits.splits_of(db, security_id)
    splits.write_splits(db, security_id, spin_offs.true_splits(db, security_id, stored))
    consequences.splits_changed(db, security_id)
    listing = listing_of(db, Feed.HISTORY, security_id)
    consequences.prices_changed(db, security_id, history.restore_for_spin_off(db, listing, day))
    consequences.spin_offs_changed(db, security_id)
