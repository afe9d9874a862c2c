"""Shares a table's width among its columns, whatever the language, font and content."""

from collections.abc import Sequence
from typing import NamedTuple

MOST_GROWTH = 1.5  # times the declared width


class WidthHint(NamedTuple):
    """What a column asks for, in pixels."""

    declared: int
    heading: int
    content: int

    @property
    def minimum(self) -> int:
        return max(self.heading, min(self.content, self.declared))

    @property
    def preferred(self) -> int:
        return max(self.heading, min(self.content, round(self.declared * MOST_GROWTH)))


def distribute(room: int, hints: Sequence[WidthHint], elastic: int) -> list[int]:
    """Share out `room`: first to fit the headings, then the contents, then the declared widths.

    The column at `elastic` takes what is left, but while it has little to show, the others grow
    to their whole content. The sum exceeds `room` only if it has to.
    """
    widths = [hint.minimum for hint in hints]
    rounds = [[hint.preferred for hint in hints], [hint.declared for hint in hints]]
    if hints[elastic].content <= hints[elastic].declared:
        rounds.append([hint.content for hint in hints])
    for targets in rounds:
        # Serve the smallest shortfall first, so that as many columns as possible are uncut.
        for lack, place in sorted((target - widths[at], at) for at, target in enumerate(targets)):
            widths[place] += max(min(lack, room - sum(widths)), 0)
    widths[elastic] += max(room - sum(widths), 0)
    return widths
