"""Runs the checks of all kinds, and makes one report of what they find."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from gtdesk import clock, formats
from gtdesk.errors import Cancelled, DeskError, LoginNeeded
from gtdesk.i18n import _, untranslated
from gtdesk.problems import acknowledgements
from gtdesk.problems.declaration import CannotCheck, Inspected, ProblemKind
from gtdesk.problems.problem import Checked, HealthReport, Problem, Severity
from gtdesk.store import StoreUnavailable
from gtdesk.store.base import DiskFailure, StoreBusy
from gtdesk.store.connecting import Step, WrongAddress, step_of
from gtdesk.store.masking import masked

log = logging.getLogger(__name__)

UNREACHABLE, NOT_CHECKED = "UNREACHABLE", "NOT_CHECKED"


@dataclass(frozen=True)
class CheckOutcome:
    """A check that has failed halfway keeps what it had found."""

    problems: tuple[Problem, ...]
    at: datetime
    obstacle: CannotCheck | None


def run_checks(
    inspected: Inspected, kinds: Iterable[ProblemKind], reused: Mapping[ProblemKind, CheckOutcome]
) -> dict[ProblemKind, CheckOutcome]:
    """Raises `StoreUnavailable`. The quick checks run last, lest the slow ones outdate them."""
    wanted = [kind for kind in kinds if kind.applies(inspected)]
    slow_first = sorted(wanted, key=lambda kind: not kind.is_costly)
    outcomes = {kind: reused.get(kind) or _run(kind, inspected) for kind in slow_first}
    return {kind: outcomes[kind] for kind in wanted}


def report_of(inspected: Inspected, outcomes: Mapping[ProblemKind, CheckOutcome]) -> HealthReport:
    found = [problem for outcome in outcomes.values() for problem in outcome.problems]
    with inspected.read() as db:
        problems = acknowledgements.applied(db, [*found, *_not_checked(outcomes)])
    problems = sorted(_without_reasons(problems), key=_rank)
    unchecked = {kind.subject for kind, outcome in outcomes.items() if outcome.obstacle}
    times: dict[str, datetime] = {}
    for kind, outcome in outcomes.items():
        if kind.subject not in unchecked:
            times[kind.subject] = min(outcome.at, times.get(kind.subject, outcome.at))
    checked = sorted(
        (Checked(_(subject), at) for subject, at in times.items()),
        key=lambda each: formats.natural_order(each.title),
    )
    judged = (kind.code for kind, outcome in outcomes.items() if not outcome.obstacle)
    return HealthReport(
        tuple(problems), tuple(checked), frozenset((*judged, UNREACHABLE, NOT_CHECKED))
    )


def unreachable(error: DeskError, since: datetime | None = None) -> HealthReport:
    problem = Problem(
        kind=UNREACHABLE,
        title=_("The installation cannot be reached"),
        severity=Severity.CRITICAL,
        # Such a sentence quotes no address, only examples that the mask would spoil.
        summary=str(error) if isinstance(error, WrongAddress) else masked(str(error)),
        since=since or clock.now(),
        advice=_advice_on(error),
    )
    return HealthReport((problem,), (), frozenset([UNREACHABLE]))


def _advice_on(error: DeskError) -> str:
    """Empty where the error's own sentence says all."""
    match error:
        case LoginNeeded():
            return _("Log in to GT in the window, or with a command at a terminal.")
        case WrongAddress():
            return _("Correct the address.")
        case DiskFailure() | StoreBusy():
            return ""
        case StoreUnavailable() if step_of(error) in (Step.SSH_LOGIN, Step.LOGIN):
            return _("It answers, but refuses the login. Check the user and the password.")
        case StoreUnavailable() if step_of(error) not in (Step.HOST_KEY, Step.ENCRYPTION):
            return _("Check that it runs, and that the address and the network are right.")
    return ""


def _without_reasons(problems: list[Problem]) -> list[Problem]:
    """Leaves out the failures behind other problems. A quiet problem hides no open failure."""
    behind_any = {id_ for each in problems for id_ in each.caused_by}
    behind_open = {id_ for each in problems if not each.is_acknowledged for id_ in each.caused_by}
    return [
        each
        for each in problems
        if not each.failure_ids
        or not (behind_any if each.is_acknowledged else behind_open).issuperset(each.failure_ids)
    ]


def _rank(problem: Problem) -> tuple[bool, int, bool, float, float]:
    """Within a severity the newest come first, and then the incidents, which may be many."""
    return (
        problem.is_acknowledged,
        -problem.severity,
        problem.cost is not None,
        -(problem.cost or 0),
        -problem.since.timestamp() if problem.since else 0,
    )


def _run(kind: ProblemKind, inspected: Inspected) -> CheckOutcome:
    found, obstacle = [], None
    try:
        for problem in kind.check(inspected):
            found.append(replace(problem, kind=kind.code, title=_(kind.title)))
    except (StoreUnavailable, Cancelled):
        raise
    except CannotCheck as error:
        obstacle = error
    except DeskError as error:
        obstacle = CannotCheck(str(error))
    except Exception as error:  # odd data must not cost the other checks
        log.exception("The check for %s has failed", kind.code)
        reason = _("The check has failed: {cause}").format(cause=masked(repr(error)))
        obstacle = CannotCheck(reason, _("This is a fault of GT Desk. Please report it."))
    return CheckOutcome(tuple(found), clock.now() if obstacle else kind.as_of(inspected), obstacle)


def _not_checked(outcomes: Mapping[ProblemKind, CheckOutcome]) -> list[Problem]:
    """One problem for each reason."""
    by_reason: dict[str, dict[ProblemKind, CannotCheck]] = defaultdict(dict)
    for kind, outcome in outcomes.items():
        if outcome.obstacle:
            by_reason[str(outcome.obstacle)][kind] = outcome.obstacle
    return [_not_checked_for(reason, kinds) for reason, kinds in by_reason.items()]


def _not_checked_for(reason: str, kinds: Mapping[ProblemKind, CannotCheck]) -> Problem:
    subjects = ", ".join(dict.fromkeys(_(kind.subject) for kind in kinds))
    title = _("Not checked: {subjects}").format(subjects=subjects)
    advice = (line for each in kinds.values() for line in each.advice.splitlines())
    return Problem(
        kind=NOT_CHECKED,
        title=title,
        key=" ".join([*(kind.code for kind in kinds), untranslated(reason)]),
        severity=Severity.WARNING,
        summary=f"{title}. {reason}",
        advice="\n".join(dict.fromkeys(advice)),
        repair=next(iter(kinds.values())).repair,
    )
