"""Tasks that do not start, do not end, or fail."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta

from sqlalchemy import Connection

from gtdesk import formats
from gtdesk.abilities import Ability
from gtdesk.i18n import N_, _, counted, untranslated
from gtdesk.problems.declaration import Inspected, named, problem_kind, queueing
from gtdesk.problems.problem import (
    TASK_ENTITY,
    Concerned,
    Destination,
    DurationsOf,
    Problem,
    Severity,
)
from gtdesk.problems.repairs import (
    DeleteTask,
    InterruptTask,
    Repair,
    ResumeQueue,
    RunAgain,
    StartEngine,
)
from gtdesk.queue import Queue, State, durations, failures, history, listing, waiting
from gtdesk.queue.diagnosis import diagnose
from gtdesk.queue.entities import entity_named
from gtdesk.queue.listing import TaskRow
from gtdesk.queue.rows import NewTask
from gtdesk.queue.waiting import Stall, StallCause
from gtdesk.store.masking import masked

TASKS = N_("tasks")
# The engine and GT need a moment to end a run, and the two clocks may differ.
LEEWAY = timedelta(minutes=3)
FAR_BEYOND_USUAL, LEAST_HANG = 10, timedelta(minutes=30)
MOST_LISTED = 200


@problem_kind(title=N_("Tasks wait while nothing runs"), subject=TASKS)
def STOPPED(inspected: Inspected) -> Iterator[Problem]:
    by_cause = {stall.cause: stall for stall in reversed(inspected.stalls())}
    with inspected.read() as db:
        for stall in by_cause.values():
            for row in listing.by_ids(db, inspected.catalogue, [stall.task_id]):
                summary, advice, repair = _explained(stall, row)
                yield Problem(
                    key=stall.cause.name,
                    severity=(
                        Severity.WARNING if stall.cause is StallCause.PAUSED else Severity.CRITICAL
                    ),
                    summary=summary.format(task=_name(row), time=formats.moment(row.due_at)),
                    since=row.due_at,
                    objects=_objects([row]),
                    advice=advice,
                    repair=repair,
                    details=(_backlog(db, inspected, row),),
                    destination=Destination("monitor", row.id),
                )


@problem_kind(title=N_("A task hangs"), subject=TASKS)
def TASK_HANGS(inspected: Inspected) -> Iterator[Problem]:
    with inspected.read() as db:
        running = listing.in_state(db, inspected.catalogue, State.RUNNING)
        for row in running:
            if (elapsed := row.duration) is None or elapsed <= LEEWAY:
                continue
            usual = durations.usual_duration(db, row.type.id, for_all=row.entity_id is None)
            limit = row.type.timeout + LEEWAY
            if usual is not None:
                limit = min(limit, max(usual * FAR_BEYOND_USUAL, LEAST_HANG))
            if elapsed <= limit:
                continue
            summary = _("{task} has been running for {duration}.").format(
                task=_name(row), duration=formats.duration(elapsed)
            )
            details = [_backlog(db, inspected, row)]
            if usual is not None:
                details.append(_("It usually takes {time}.").format(time=formats.duration(usual)))
            is_left_behind = _is_left_behind(db, inspected, row)
            yield Problem(
                key=str(row.id),
                severity=Severity.WARNING if is_left_behind else Severity.CRITICAL,
                summary=summary,
                since=row.started_at,
                objects=_objects([row]),
                advice=_advice_for_hang(inspected, row, is_left_behind),
                repair=InterruptTask(_("Interrupt"), row.id) if row.can_be_interrupted else None,
                details=tuple(details),
                chart=DurationsOf(row.type.id),
                destination=Destination("monitor", row.id),
            )


@problem_kind(title=N_("A task has failed"), subject=TASKS)
def TASK_FAILED(inspected: Inspected) -> Iterator[Problem]:
    is_on_server = not inspected.can(Ability.RUN_TASKS)
    groups = defaultdict(list)
    with inspected.read() as db:
        for failure in failures.unresolved(db):
            if not (is_on_server and failure.state == State.ZOMBIE):
                cause = untranslated(history.pattern_of(failure.cause))
                groups[failure.type_id, cause].append(failure)
        for (type_id, cause), theirs in groups.items():
            still_open = [each for each in theirs if not each.is_acknowledged]
            ids = sorted(each.id for each in still_open or theirs)
            rows = listing.by_ids(db, inspected.catalogue, {ids[0], *ids[-MOST_LISTED:]})
            first, last = rows[0], rows[-1]
            diagnosis = diagnose(last.failure_code, last.summary, listing.trace_of(db, last))
            yield Problem(
                key=f"{type_id} {cause}",
                severity=Severity.WARNING,
                summary=f"{_failed(rows, len(ids))} {masked(diagnosis.cause)}".strip(),
                since=first.ended_at or first.started_at or first.created_at,
                objects=_objects(rows),
                advice=diagnosis.advice or _("The task’s details show its trace."),
                repair=RunAgain(_("Run again"), tuple(ids)) if last.can_run_again else None,
                destination=Destination("monitor", last.id),
                is_acknowledged=not still_open,
                failure_ids=tuple(ids),
            )


@problem_kind(
    title=N_("A task could not be stopped"),
    subject=TASKS,
    applies=lambda inspected: not inspected.can(Ability.RUN_TASKS),  # our engine kills it
)
def ZOMBIE(inspected: Inspected) -> Iterator[Problem]:
    with inspected.read() as db:
        rows = listing.in_state(db, inspected.catalogue, State.ZOMBIE)
    if rows:
        yield Problem(
            severity=Severity.CRITICAL,
            summary=_("GT could not stop {tasks}, which may still be running unseen.").format(
                tasks=named(map(_name, rows))
            ),
            since=rows[0].ended_at or rows[0].started_at,
            objects=_objects(rows),
            advice=_("Restart GT. Only that ends the task’s thread; a later success does not."),
            destination=Destination("monitor", rows[-1].id),
        )


@problem_kind(title=N_("A daily task has not run"), subject=N_("schedules"))
def SCHEDULE_MISSED(inspected: Inspected) -> Iterator[Problem]:
    if not (missed := inspected.missed_runs()):
        return
    types = [inspected.catalogue[type_id] for type_id in sorted(missed)]
    if inspected.can(Ability.RUN_TASKS):
        advice = _("No engine was running at that time. The next one catches up when it starts.")
    else:
        advice = _("GT may have stopped, or these schedules were switched off in its settings.")
    yield Problem(
        severity=Severity.WARNING,
        summary=_("These daily tasks are overdue: {tasks}.").format(
            tasks=named(each.label for each in types)
        ),
        since=min(missed.values()),
        advice=advice,
        repair=queueing(_("Run now"), (NewTask(each) for each in types if each.is_runnable)),
        details=tuple(
            _("{task} was due by {time}.").format(
                task=each.label, time=formats.moment(missed[each.id])
            )
            for each in types
        ),
        destination=Destination("schedules" if inspected.can(Ability.RUN_TASKS) else "monitor"),
    )


def _explained(stall: Stall, row: TaskRow) -> tuple[str, str, Repair | None]:
    """The summary, with `task` and `time` still to fill in, the advice and the repair."""
    match stall.cause:
        case StallCause.PAUSED:
            return (
                _("{task} has been due since {time}, but its queue is paused."),
                _("Someone has paused the queue. History says who."),
                ResumeQueue(_("Resume queue"), row.type.queue),
            )
        case StallCause.NO_ENGINE:
            return (
                _("{task} has been due since {time}, but no engine runs."),
                _("Run the tasks in a window, or start “gtdesk run” on a computer that stays on."),
                StartEngine(_("Run the tasks here")),
            )
        case StallCause.UNKNOWN_TYPE:
            return (
                _("{task} has blocked the queue since {time}."),
                _("This GT does not know its type, and starts nothing else while it waits."),
                DeleteTask(_("Delete task"), row.id),
            )
    return (
        _("{task} has been due since {time} while nothing runs."),
        _("GT may have stopped. Check that it runs, and look into its log."),
        None,
    )


def _is_left_behind(db: Connection, inspected: Inspected, row: TaskRow) -> bool:
    """The main queue runs one task at a time, so a later one proves that it has gone on."""
    main_queue = [each.id for each in inspected.catalogue if each.queue is Queue.MAIN]
    return (
        row.type.queue is Queue.MAIN
        and row.started_at is not None
        and history.last_finished_start(db, main_queue, after=row.started_at) is not None
    )


def _advice_for_hang(inspected: Inspected, row: TaskRow, is_left_behind: bool) -> str:
    if is_left_behind:
        return _("Later tasks have run, so this one was given up. A restart of GT clears it.")
    if inspected.can(Ability.RUN_TASKS):
        return _("Its log shows where it stands. The engine ends it at its timeout.")
    if row.can_be_interrupted:
        return _("GT may hang or have stopped. Interrupt the task, or else restart GT.")
    return _("GT may hang or have stopped. It cannot interrupt this task, so restart GT.")


def _backlog(db: Connection, inspected: Inspected, row: TaskRow) -> str:
    count = waiting.count_due(db, inspected.catalogue, row.type.queue)
    return counted("{n} due task waits in its queue.", "{n} due tasks wait in its queue.", count)


def _failed(rows: Sequence[TaskRow], count: int) -> str:
    task = rows[0].type.label
    if objects := named(row.object_label for row in rows if row.object_label):
        task = _("{task} for {objects}").format(task=task, objects=objects)
    if count == 1:
        return _("{task} has failed.").format(task=task)
    return _("{task} has failed {count} times.").format(task=task, count=count)


def _name(row: TaskRow) -> str:
    if not row.object_label:
        return row.type.label
    return _("{task} for {objects}").format(task=row.type.label, objects=row.object_label)


def _objects(rows: Sequence[TaskRow]) -> tuple[Concerned, ...]:
    """The tasks, and then what they are about."""
    about = (
        Concerned(entity.name, row.entity_id, row.object_label)
        for row in rows
        if (entity := entity_named(row.entity)) and row.entity_id is not None
    )
    tasks = (Concerned(TASK_ENTITY, row.id, row.type.label) for row in rows)
    return (*tasks, *dict.fromkeys(about))
