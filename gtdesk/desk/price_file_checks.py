"""Stores the closes of a file as far as they fit, and says on their lines what became of them."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection

from gtdesk.csv_files.report import LineReport, LineVerdict
from gtdesk.i18n import _
from gtdesk.market import held_closes
from gtdesk.market.codes import PriceAnswer, Source
from gtdesk.market.held_closes import HeldClose
from gtdesk.market.price_questions import REASONS, rescaling
from gtdesk.market.prices import Close, store_closes
from gtdesk.tasks.consequences import prices_changed


def store_fitting(
    db: Connection,
    instrument_id: int,
    closes: Sequence[Close],
    lines: Sequence[LineReport],
    given: PriceAnswer | None,
) -> list[LineReport]:
    """The others get the answer that is `given`, or else are held back."""
    days = {each.day for each in closes}
    if given:
        held_closes.forget(db, instrument_id, days)
    fitting = held_closes.sift(db, instrument_id, closes, Source.IMPORT)
    if given:
        waiting = held_closes.of(db, instrument_id, held_closes.IS_OPEN)
        able = {e.prices.day for e in waiting if e.factor != 1 or given is not PriceAnswer.RESCALE}
        fitting += held_closes.answer(db, instrument_id, days & able, given).get(Source.IMPORT, [])
    prices_changed(db, instrument_id, store_closes(db, instrument_id, fitting, Source.IMPORT).since)
    held = {e.prices.day: e for e in held_closes.of(db, instrument_id) if e.prices.day in days}
    return [_marked(line, held[line.day]) if line.day in held else line for line in lines]


def _marked(line: LineReport, held: HeldClose) -> LineReport:
    if held.answer is PriceAnswer.USE:
        return line
    if held.answer is PriceAnswer.RESCALE:
        return replace(line, value=held.as_answered.close, remark=_("Rescaled."))
    if held.answer is PriceAnswer.LEAVE_OUT:
        return replace(line, verdict=LineVerdict.MISFIT, remark=_("Left out, as you have said."))
    proposal = f" {rescaling(held.factor)}?" if held.factor != 1 else ""
    return replace(line, verdict=LineVerdict.MISFIT, remark=_(REASONS[held.doubt]) + proposal)
