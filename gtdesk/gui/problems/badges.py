"""How a verdict and a problem's severity look, wherever they are shown."""

from gtdesk.gui.table import Badge
from gtdesk.gui.theme import Tone
from gtdesk.problems.problem import HealthReport, Problem, Verdict

_BADGES = {
    Verdict.OK: Badge("check-circle", Tone.GOOD),
    Verdict.WARNING: Badge("alert", Tone.WARNING),
    Verdict.CRITICAL: Badge("alert-octagon", Tone.BAD),
    Verdict.UNKNOWN: Badge("help-circle", Tone.BAD),
}


def of_report(report: HealthReport | None) -> Badge:
    """Nothing is green before the first check has ended."""
    return _BADGES[report.verdict] if report else Badge("timer-sand", Tone.MUTED)


def of_problem(problem: Problem) -> Badge:
    if problem.is_acknowledged:
        return Badge("bell-off-outline", Tone.MUTED)
    return _BADGES[Verdict(problem.severity)]
