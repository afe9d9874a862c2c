"""What an administrator does about a problem."""

from collections.abc import Collection

from gtdesk import clock
from gtdesk.abilities import Ability
from gtdesk.desk import (
    automatic_backups,
    engine,
    gateway,
    holdings,
    incident_details,
    incidents,
    price_questions,
    tasks,
)
from gtdesk.desk.desk import Desk
from gtdesk.desk.incident_details import Course
from gtdesk.desk.price_questions import QuestionChart
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.market import completeness
from gtdesk.market.price_questions import PriceQuestion
from gtdesk.problems import acknowledgements, repairs
from gtdesk.problems.kinds.holdings import GT_MISCALCULATES, HOLDINGS_DEVIATE
from gtdesk.problems.problem import ClosesOf, CourseOf, DurationsOf, Problem, TimeSeries
from gtdesk.problems.repairs import Repair
from gtdesk.queue import State, history

RUNS_IN_CHART = 60


def repair(desk: Desk, chosen: Repair) -> list[int]:
    """Returns the row ids of the tasks that it has queued."""
    match chosen:
        case repairs.QueueTasks():
            return tasks.queue(desk, chosen.tasks)
        case repairs.RunAgain():
            return tasks.run_again(desk, chosen.task_ids)
        case repairs.RepairIncident():
            return incidents.repair(desk, _incidents(desk, chosen.key))
        case repairs.CheckHoldings():
            return list(filter(None, [holdings.queue_check(desk)]))
        case repairs.InterruptTask():
            tasks.interrupt(desk, chosen.task_id)
        case repairs.DeleteTask():
            tasks.delete(desk, [chosen.task_id])
        case repairs.ResumeQueue():
            engine.resume(desk, chosen.queue)
        case repairs.RetryOrders():
            from gtdesk.desk import orders  # it loads the ledger

            orders.retry(desk, chosen.failure_ids)
        case repairs.AnswerQuestion():
            price_questions.answer(desk, chosen.key, chosen.word)
        case repairs.BackUp():
            automatic_backups.back_up_now(desk)
        case _:
            raise DeskError(_("Only a window can do this."))
    return []


def acknowledge(desk: Desk, chosen: Collection[Problem], *, on: bool = True) -> None:
    """Failures and incidents keep their own acknowledgements, which their views show too."""
    for problem in chosen:
        if failure_ids := problem.failure_ids or problem.caused_by:
            (tasks.acknowledge if on else tasks.unacknowledge)(desk, failure_ids)
        if problem.kind in (HOLDINGS_DEVIATE.code, GT_MISCALCULATES.code):
            theirs = _incidents(desk, problem.key)
            (incidents.acknowledge if on else incidents.unacknowledge)(desk, theirs)
        elif not failure_ids:
            label = N_("Acknowledge problem") if on else N_("Take acknowledgement back")
            with gateway.change(desk, label, problem.summary, in_notes=True) as db:
                (acknowledgements.add if on else acknowledgements.remove)(db, problem)


def chart(desk: Desk, problem: Problem) -> TimeSeries | QuestionChart | Course | None:
    match problem.chart:
        case PriceQuestion() as question:
            return price_questions.chart(desk, question)
        case CourseOf(key):
            incident = next((each for each in incidents.kept(desk) if each.key == key), None)
            return incident_details.course(desk, incident) if incident else None
        case ClosesOf(instrument_id):
            desk.require(Ability.PRICES)
            with desk.installation.prices.read() as db:
                closes = completeness.recent_closes(db, instrument_id, clock.today())
            name = next(each.name for each in problem.objects if each.id == instrument_id)
            return TimeSeries(name, tuple(closes), tuple(closes.values()))
        case DurationsOf(type_id):
            with desk.read() as db:
                runs = history.of_type(db, type_id, RUNS_IN_CHART)
            runs = [run for run in runs if run.state in (State.EXECUTED, State.RUNNING)]
            minutes = tuple(run.duration.total_seconds() / 60 for run in runs)
            return TimeSeries(_("Minutes"), tuple(run.started_at for run in runs), minutes)
        case series:
            return series


def _incidents(desk: Desk, key: str) -> list[incidents.Incident]:
    if found := [each for each in incidents.kept(desk) if each.key == key]:
        return found
    raise DeskError(_("The last check no longer shows this."))
