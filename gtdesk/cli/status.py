"""`gtdesk status` and `gtdesk answer`"""

from typing import TYPE_CHECKING, Annotated

import typer

from gtdesk.cli.options import AsJson, open_any_desk, open_desk, print_json
from gtdesk.errors import DeskError
from gtdesk.i18n import _

if TYPE_CHECKING:
    from gtdesk.problems.problem import HealthReport, Problem

app = typer.Typer()


@app.command()
def status(context: typer.Context, as_json: AsJson = False) -> None:
    """Check everything now, and list the problems. Exits 1 on warnings, 2 if one is critical,
    and 3 if nothing could be checked.
    """
    from gtdesk.desk.inspector import Inspector
    from gtdesk.problems.inspection import unreachable

    try:
        report = Inspector(open_any_desk(context), checks_holdings=True).report()
    except DeskError as error:  # its usual exit code would mean a critical problem
        report = unreachable(error)
    if as_json:
        print_json([as_object(each) for each in report.problems])
    else:
        typer.echo("\n\n".join(_paragraphs(report)))
    raise typer.Exit(int(report.verdict))


@app.command()
def answer(
    context: typer.Context,
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="As `status` names it.")],
    word: Annotated[str, typer.Argument(metavar="ANSWER", help="One that `status` offers.")],
) -> None:
    """Answer a question about closes or a split. `changes undo` takes the answer back."""
    from gtdesk.desk import price_questions

    typer.echo(price_questions.answer(open_desk(context), question, word))


def as_object(problem: "Problem") -> dict[str, object]:
    return {
        "kind": problem.kind,
        "severity": problem.severity.name.lower(),
        "summary": problem.summary,
        "since": problem.since,
        "objects": [each._asdict() for each in problem.objects],
        "advice": problem.advice,
        "repair": " / ".join(each.text for each in (problem.repair, *problem.answers) if each)
        or None,
        "acknowledged": problem.is_acknowledged,
        **problem.extras,
    }


def _paragraphs(report: "HealthReport") -> list[str]:
    found = [f"{report.verdict.name}: {report.headline}"]
    for problem in report.problems:
        grade = _("Acknowledged") if problem.is_acknowledged else problem.severity.label
        lines = [*problem.details, *problem.advice.splitlines()]
        if problem.since:
            lines.insert(0, _("Since {time}").format(time=problem.since_text))
        if problem.repair:
            lines.append(_("Repair in the window: {repair}").format(repair=problem.repair.text))
        lines += [f"{each.text}: gtdesk answer {each.key} {each.word}" for each in problem.answers]
        found.append("\n  ".join([f"{grade}: {problem.summary}", *lines]))
    if report.checked:
        subjects = ", ".join(each.title for each in report.checked)
        found.append(_("Checked: {subjects}.").format(subjects=subjects))
    return found
