"""A problem, and the report that lists all of them. These are plain values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from typing import NamedTuple

from gtdesk import formats
from gtdesk.codes import Code
from gtdesk.i18n import N_, _, counted
from gtdesk.market.price_questions import PriceQuestion
from gtdesk.problems.repairs import AnswerQuestion, Repair

TASK_ENTITY = "Task"


class Severity(Code):
    WARNING = 1, N_("Warning")
    CRITICAL = 2, N_("Critical")


class Verdict(Code):
    """The numbers are the exit codes of the Monitoring Plugins."""

    OK = 0, N_("All is well")
    WARNING = 1, N_("Warning")
    CRITICAL = 2, N_("Critical")
    UNKNOWN = 3, N_("Nothing could be checked")


class Concerned(NamedTuple):
    """An object that a problem is about. `entity` is GT's name for its kind."""

    entity: str
    id: int
    name: str


class Destination(NamedTuple):
    """Where the window shows more: a section, and a target that this section understands."""

    page: str
    target: object = None
    text: str = ""  # of its button, if that says more than "Show details"


class ClosesOf(NamedTuple):
    instrument_id: int


class DurationsOf(NamedTuple):
    type_id: int


class CourseOf(NamedTuple):
    """Stored against expected."""

    incident_key: str


class TimeSeries(NamedTuple):
    title: str
    times: tuple[date, ...]
    values: tuple[float | None, ...]  # None is a gap


@dataclass(frozen=True, kw_only=True)
class Problem:
    """A check gives `key`, which tells this cause from the others of its kind in any language.

    `kind` and `title` are filled in from the declaration. The title holds no name and no amount.
    """

    key: str = ""
    severity: Severity
    summary: str
    since: datetime | None = None
    objects: tuple[Concerned, ...] = ()
    advice: str = ""
    repair: Repair | None = None
    repair_task_ids: tuple[int, ...] = ()  # of a repair under way, if the check knows of it
    answers: tuple[AnswerQuestion, ...] = ()  # in place of a repair, where only a person can choose
    details: tuple[str, ...] = ()
    chart: ClosesOf | DurationsOf | CourseOf | TimeSeries | PriceQuestion | None = None
    destination: Destination | None = None
    extras: Mapping[str, object] = field(default_factory=dict)  # further keys of its JSON
    failure_ids: tuple[int, ...] = ()  # of the failed tasks whose acknowledgement is its own
    caused_by: tuple[int, ...] = ()  # failed tasks, which are then no problem of their own
    cost: float | None = None  # how far the clients' figures are off, only to rank incidents
    is_acknowledged: bool = False
    kind: str = ""
    title: str = ""

    @property
    def identity(self) -> str:
        return f"{self.kind}:{self.key}"

    @property
    def since_text(self) -> str:
        """The data often tells only the day, which is then kept as its midnight in UTC."""
        if self.since and self.since.astimezone(UTC).time() == time():
            return formats.day(self.since.astimezone(UTC).date())
        return formats.minute(self.since)


class Checked(NamedTuple):
    title: str  # of what was looked at
    at: datetime


@dataclass(frozen=True)
class HealthReport:
    problems: tuple[Problem, ...]  # the worst first, and the acknowledged last
    checked: tuple[Checked, ...]
    judged_kinds: frozenset[str]  # of which no problem can be missing from the list

    @property
    def open_problems(self) -> list[Problem]:
        return [each for each in self.problems if not each.is_acknowledged]

    @property
    def verdict(self) -> Verdict:
        if not self.checked:
            return Verdict.UNKNOWN
        return Verdict(max((each.severity for each in self.open_problems), default=0))

    @property
    def headline(self) -> str:
        """Such as "1 critical problem, 2 warnings"."""
        if self.verdict is Verdict.UNKNOWN or not self.problems:
            return self.verdict.label
        if not (severities := [each.severity for each in self.open_problems]):
            return _("No open problem")
        critical, warnings = severities.count(Severity.CRITICAL), severities.count(Severity.WARNING)
        parts = (
            critical and counted("{n} critical problem", "{n} critical problems", critical),
            warnings and counted("{n} warning", "{n} warnings", warnings),
        )
        return ", ".join(part for part in parts if part)

    def confirms(self, problem: Problem, after: datetime) -> bool:
        """Whether the problem was found again by a check that came later."""
        is_listed = any(each.identity == problem.identity for each in self.problems)
        return is_listed and any(each.at >= after for each in self.checked)

    def worse_than(self, earlier: "HealthReport") -> list[Problem]:
        """The open problems that are new since then, or have become critical."""
        known = {each.identity: each.severity for each in earlier.problems}
        return [each for each in self.open_problems if each.severity > known.get(each.identity, 0)]
