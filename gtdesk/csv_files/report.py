"""What becomes of each line of an imported file."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from gtdesk import formats
from gtdesk.codes import Code
from gtdesk.csv_files.table import LineProblem
from gtdesk.i18n import N_, _, counted


class LineVerdict(Code):
    PROBLEM = 0, N_("Problem")
    NEW = 1, N_("New")
    REPLACES = 2, N_("Replaces")
    DIFFERS = 3, N_("Differs")
    KNOWN = 4, N_("Already there")
    CORRECTS = 5, N_("Corrects")


@dataclass(frozen=True)
class LineReport:
    line: int
    verdict: LineVerdict
    remark: str = ""
    day: date | None = None
    subject: str = ""
    value: float | None = None  # an amount or a close
    currency: str = ""

    @property
    def figure(self) -> str:
        """With two decimals at least."""
        texts = formats.money(self.value), formats.number(self.value)
        return f"{max(texts, key=len)} {self.currency}".strip()


class ImportReport:
    def __init__(self, read: Iterable[LineReport], unread: Iterable[LineProblem]) -> None:
        problems = (LineReport(number, LineVerdict.PROBLEM, text) for number, text in unread)
        self.lines = sorted([*read, *problems], key=lambda each: each.line)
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
        problems, new, replacing, differing, known, correcting = counts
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
            problems and counted("{n} line has a problem", "{n} lines have a problem", problems),
        )
        return ", ".join(part for part in parts if part) or _("There is no line below the header")

    @property
    def outcome(self) -> str:
        """What an import that was kept has done."""
        return counted("{n} line was imported.", "{n} lines were imported.", self.changes)
