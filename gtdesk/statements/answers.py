"""What a user has answered about lines that can be read in several ways."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from gtdesk.csv_files.report import LineQuestion
from gtdesk.ledger.drafts import BookingRefused
from gtdesk.statements.reading import StatementLine


class AnswerNeeded(BookingRefused):
    """The line can be booked once its question is answered."""

    def __init__(self, text: str, question: LineQuestion) -> None:
        super().__init__(text)
        self.question = question


@dataclass(frozen=True)
class Answers:
    by_place: Mapping[str, str]

    def choice(self, item: StatementLine) -> str | None:
        return self.by_place.get(str(item.place))

    def number(self, item: StatementLine) -> float | None:
        """None unless the answer is a number above zero."""
        with suppress(ValueError):
            if 0 < (number := float(self.choice(item) or "")) < math.inf:
                return number
        return None
