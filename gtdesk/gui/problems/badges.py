"""How a verdict and a problem's severity look, wherever they are shown."""

from typing import TYPE_CHECKING

from gtdesk.gui import theme
from gtdesk.gui.switcher import Standing
from gtdesk.gui.table import Badge
from gtdesk.gui.theme import Tone
from gtdesk.i18n import _
from gtdesk.problems.problem import HealthReport, Problem, Verdict

if TYPE_CHECKING:
    from gtdesk.desk.incidents import Incident

ACKNOWLEDGED = Badge("bell-off-outline", Tone.MUTED)
_BADGES = {
    Verdict.OK: Badge("check-circle", Tone.GOOD),
    Verdict.WARNING: Badge("alert", Tone.WARNING),
    Verdict.CRITICAL: Badge("alert-octagon", Tone.BAD),
    Verdict.UNKNOWN: Badge("help-circle", Tone.BAD),
}
_BY_URGENCY = (Verdict.OK, Verdict.WARNING, Verdict.UNKNOWN, Verdict.CRITICAL)


def of_report(report: HealthReport | None) -> Badge:
    """Nothing is green before the first check has ended."""
    return _BADGES[report.verdict] if report else Badge("timer-sand", Tone.MUTED)


def standing_of(report: HealthReport | None) -> Standing:
    badge = of_report(report)
    icon = theme.icon(badge.icon, badge.tone)
    if report is None:
        return Standing(_("Checking…"), icon=icon)
    alarm = theme.colour(badge.tone) if report.verdict else None
    urgency = _BY_URGENCY.index(report.verdict)
    return Standing(report.verdict.label, report.headline, icon, alarm, urgency)


def of_problem(problem: "Problem | Incident") -> Badge:
    return ACKNOWLEDGED if problem.is_acknowledged else _BADGES[Verdict(problem.severity)]
