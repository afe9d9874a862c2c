"""What becomes of each line of an imported file."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from gtdesk import formats
from gtdesk.codes import Code
from gtdesk.i18n import N_, _, counted


class LineVerdict(Code):
    PROBLEM = 0, N_("Problem")
    NEW = 1, N_("New")
    REPLACES = 2, N_("Replaces")
    DIFFERS = 3, N_("Differs")
    KNOWN = 4, N_("Already there")
    CORRECTS = 5, N_("Corrects")
    PASSED_OVER = 6, N_("Passed over")
    MISFIT = 7, N_("Does not fit")


class Place(NamedTuple):
    file: int  # its number in a ZIP file, otherwise 0
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.file else str(self.line)


@dataclass(frozen=True)
class LineQuestion:
    """What the user can say about a line. Without choices, the answer is a number."""

    label: str
    choices: Mapping[str, str] = field(default_factory=dict)  # the text of each answer
    proposed: str | None = None  # the answer that holds meanwhile


@dataclass(frozen=True)
class LineReport:
    place: Place
    verdict: LineVerdict
    remark: str = ""
    day: date | None = None
    subject: str = ""
    value: float | None = None  # an amount or a close
    currency: str = ""
    question: LineQuestion | None = None

    @property
    def figure(self) -> str:
        """With two decimals at least."""
        texts = formats.money(self.value), formats.number(self.value)
        return formats.in_currency(self.currency, max(texts, key=len))


class ImportReport:
    def __init__(self, lines: Iterable[LineReport], notes: Sequence[str] = ()) -> None:
        self.lines = sorted(lines, key=lambda each: each.place)
        self.notes = list(notes)  # sentences about the whole file
        self._counts = Counter(each.verdict for each in self.lines)

    @property
    def problems(self) -> list[LineReport]:
        return [each for each in self.lines if each.verdict is LineVerdict.PROBLEM]

    @property
    def changes(self) -> int:
        return sum(
            self._counts[each]
            for each in (LineVerdict.NEW, LineVerdict.REPLACES, LineVerdict.CORRECTS)
        )

    @property
    def summary(self) -> str:
        counts = (self._counts[each] for each in LineVerdict)
        problems, new, replacing, differing, known, correcting, passed_over, misfits = counts
        parts = (
            new and counted("{n} line is new", "{n} lines are new", new),
            correcting
            and counted(
                "{n} line corrects the booking of a standing order",
                "{n} lines correct bookings of standing orders",
                correcting,
            ),
            replacing
            and counted("{n} line replaces a close", "{n} lines replace a close", replacing),
            differing
            and counted(
                "{n} line differs from a close that is kept",
                "{n} lines differ from closes that are kept",
                differing,
            ),
            known and counted("{n} line is already there", "{n} lines are already there", known),
            passed_over
            and counted("{n} line is passed over", "{n} lines are passed over", passed_over),
            misfits and counted("{n} line does not fit", "{n} lines do not fit", misfits),
            problems and counted("{n} line has a problem", "{n} lines have a problem", problems),
        )
        counted_lines = ", ".join(part for part in parts if part)
        return "\n".join([counted_lines or _("There is no line below the header"), *self.notes])

    @property
    def outcome(self) -> str:
        """What an import that was kept has done."""
        return counted("{n} line was imported.", "{n} lines were imported.", self.changes)
