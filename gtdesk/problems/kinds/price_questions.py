"""Closes and splits that do not fit what is known."""

from collections.abc import Iterator
from datetime import date

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from gtdesk.abilities import Ability
from gtdesk.i18n import N_, _
from gtdesk.market import completeness, price_questions, spin_offs
from gtdesk.market.codes import Doubt
from gtdesk.market.price_questions import PriceQuestion
from gtdesk.problems.declaration import Inspected, problem_kind, start_of
from gtdesk.problems.kinds.prices import PRICES
from gtdesk.problems.problem import Concerned, Destination, Problem, Severity
from gtdesk.problems.repairs import AnswerQuestion
from gtdesk.queue.entities import CURRENCY_PAIR, SECURITY

_ADVICE = {
    Doubt.JUMP: N_("After a real crash or rally they are right. After a split, enter that."),
    Doubt.MAYBE_UNADJUSTED: N_("Rescale them if they are the prices that were paid at the time."),
    Doubt.OTHER_BASIS: N_("If there was a split or a spin-off, enter it."),
    Doubt.FAR_FROM_TRADES: N_("The symbol may be another company’s, or a split may be missing."),
    Doubt.UNUSUAL_RATIO: N_("A split changes the number of units. A spin-off adds another share."),
    Doubt.LISTED_TWICE: N_("Ignore it if it is the same split, listed twice."),
}
# Stored closes with only these doubts may well be right.
_MAY_BE_REAL = (Doubt.JUMP, Doubt.UNUSUAL_RATIO)


@problem_kind(title=N_("Prices do not fit"), subject=PRICES, is_costly=True)
def PRICE_IMPLAUSIBLE(inspected: Inspected) -> Iterator[Problem]:
    is_ours = inspected.can(Ability.KEEP_DATA)
    with inspected.read_data(Ability.PRICES) as db:
        needed = {each.listing.id: each.listing for each in completeness.needed_instruments(db)}
        for question in price_questions.held_back(db) if is_ours else ():
            yield _problem(question, is_ours, is_grave=question.listing.id in needed)
    with inspected.read_data(Ability.HOLDINGS) as db, inspected.read() as notes:
        spun_off, asked = _spin_off_days(db, is_ours), price_questions.waiting_ids(notes)
        for id_ in needed.keys() - asked:
            for question in price_questions.stored_of(
                db, notes, needed[id_], spun_off.get(id_, ())
            ):
                yield _problem(question, is_ours, is_grave=question.doubt not in _MAY_BE_REAL)


def _spin_off_days(db: Connection, is_ours: bool) -> dict[int, set[date]]:
    try:
        return spin_offs.all_days(db)
    except DBAPIError as error:
        if is_ours or error.connection_invalidated:
            raise
        return {}  # an older GT, or no grant: a spin-off's step is then asked about


def _problem(question: PriceQuestion, is_ours: bool, *, is_grave: bool) -> Problem:
    listing = question.listing
    answers = question.answers if is_ours else {}
    first_day = question.split.day if question.split else min(question.closes)
    if not is_ours:
        effect = _("Check them in GT, which computes with them.")
    elif question.held_on:
        effect = _("Until you answer, the days that depend on this get no total.")
    else:
        effect = _("The totals are computed with them.")
    advice = _(_ADVICE[question.doubt]) if question.doubt in _ADVICE else ""
    page = "pairs" if listing.pair else "securities"
    return Problem(
        key=question.key,
        severity=Severity.CRITICAL if is_grave else Severity.WARNING,
        summary=question.summary,
        since=start_of(question.held_on or first_day),
        objects=(
            Concerned((CURRENCY_PAIR if listing.pair else SECURITY).name, listing.id, listing.name),
        ),
        advice=f"{advice} {effect}".strip(),
        answers=tuple(AnswerQuestion(answers[each], question.key, each.word) for each in answers),
        details=(question.reason,),
        chart=question,
        destination=_destination(question, page) if is_ours else None,
        extras={"question": question.key, "answers": [each.word for each in answers]},
    )


def _destination(question: PriceQuestion, page: str) -> Destination:
    if question.doubt is Doubt.FAR_FROM_TRADES:
        target = (page, question.listing.id, _("Connectors"))
        return Destination("data", target, _("Another symbol…"))
    return Destination("data", (page, question.listing.id))
