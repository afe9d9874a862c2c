"""Holdings that disagree with the transactions, and transactions that cannot be right."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import date, datetime, timedelta

from gtdesk import clock, formats
from gtdesk.abilities import Ability
from gtdesk.i18n import N_, _
from gtdesk.problems.declaration import (
    CannotCheck,
    ExplainedDeviation,
    Inspected,
    named,
    problem_kind,
    start_of,
)
from gtdesk.problems.problem import (
    TASK_ENTITY,
    Concerned,
    CourseOf,
    Destination,
    Problem,
    Severity,
    TimeSeries,
)
from gtdesk.problems.repairs import CheckHoldings, RepairIncident
from gtdesk.queue import listing
from gtdesk.queue.diagnosis import diagnose
from gtdesk.queue.entities import CLIENT, CURRENCY_PAIR, SECURITY
from gtdesk.store.masking import masked

HOLDINGS = N_("holdings")
OLDEST_CHECK = timedelta(hours=26)


def _checked_at(inspected: Inspected) -> datetime:
    return inspected.holdings().checked_at or clock.now()


@problem_kind(title=N_("Holdings deviate"), subject=HOLDINGS, as_of=_checked_at)
def HOLDINGS_DEVIATE(inspected: Inspected) -> Iterator[Problem]:
    result = inspected.holdings()
    for incident in result.incidents:
        if incident.rule is None:
            advice = _("The repair rebuilds the holdings from the transactions, and checks again.")
            yield _problem(inspected, incident, advice)
    check = CheckHoldings(_("Check now"))
    with inspected.read() as db:
        has_clients = bool(CLIENT.names(db))
    if has_clients and result.checked_at is None:
        raise CannotCheck(_("No check has run yet."), repair=check)
    if has_clients and result.checked_at and result.checked_at < clock.now() - OLDEST_CHECK:
        reason = _("The last check is from {time}.").format(time=formats.moment(result.checked_at))
        raise CannotCheck(reason, repair=check)
    if result.left_out:
        raise CannotCheck(" ".join(result.left_out), repair=check)


@problem_kind(
    title=N_("GT miscalculates a figure"),
    subject=HOLDINGS,
    applies=lambda inspected: not inspected.can(Ability.KEEP_DATA),
    as_of=_checked_at,
)
def GT_MISCALCULATES(inspected: Inspected) -> Iterator[Problem]:
    advice = _(
        "This is a fault of GT, and no task of GT’s clears it. Its details are a bug report for"
        " GT’s makers. File > Copy to a local store gives the right figures."
    )
    for incident in inspected.holdings().incidents:
        if incident.rule is not None:
            yield _problem(inspected, incident, advice)


@problem_kind(title=N_("More is sold than was held"), subject=HOLDINGS, is_costly=True)
def NEGATIVE_HOLDING(inspected: Inspected) -> Iterator[Problem]:
    from gtdesk.ledger.overselling import oversold_positions  # numpy is slow to import

    by_security = defaultdict(list)
    with inspected.read_data(Ability.HOLDINGS) as db:
        for position in oversold_positions(db):
            by_security[position.security_id].append(position)
        securities, clients = SECURITY.names(db, by_security), CLIENT.names(db)
    for security_id, positions in by_security.items():
        first = min(positions, key=lambda each: each.since)
        owners = {each.client_id: clients.get(each.client_id, "") for each in positions}
        yield Problem(
            key=str(security_id),
            severity=Severity.CRITICAL,
            summary=_("From {day}, more of {security} is sold than was held, by {clients}.").format(
                day=first.since, security=securities[security_id], clients=named(owners.values())
            ),
            since=start_of(first.since),
            objects=(
                Concerned(SECURITY.name, security_id, securities[security_id]),
                *(Concerned(CLIENT.name, id_, name) for id_, name in owners.items()),
            ),
            advice=_(
                "A split or a purchase is missing, or a sale has the wrong quantity. Enter what is"
                " missing; no rebuild can make up for it."
            ),
            details=tuple(
                _("{client}: {units} units at the lowest.").format(
                    client=owners[each.client_id], units=formats.number(min(each.units))
                )
                for each in positions
            ),
            chart=_steps(first.days, first.units),
            destination=(
                Destination("data", ("securities", security_id))
                if inspected.can(Ability.KEEP_DATA)
                else None
            ),
        )


def _steps(days: Sequence[date], units: Sequence[float]) -> TimeSeries:
    """A quantity stays as it is until the next trade."""
    points = {day - timedelta(days=1): held for day, held in zip(days[1:], units, strict=False)}
    points |= dict(zip(days, units, strict=True))
    return TimeSeries(_("Quantity"), tuple(sorted(points)), tuple(map(points.get, sorted(points))))


def _problem(inspected: Inspected, incident: ExplainedDeviation, advice: str) -> Problem:
    instrument_ids = [incident.security] if incident.security else []
    with inspected.read() as db:
        tasks = listing.by_ids(db, inspected.catalogue, incident.task_ids)
        failed = [row for row in tasks if row.has_failed]
        diagnoses = [
            diagnose(row.failure_code, row.summary, listing.trace_of(db, row))
            for row in failed[-1:]
        ]
        objects = [
            Concerned(entity.name, id_, name)
            for entity, ids in (
                (SECURITY, instrument_ids),
                (CURRENCY_PAIR, instrument_ids),
                (CLIENT, incident.tenants),
            )
            for id_, name in entity.names(db, ids).items()
        ]
    clients = [each.name for each in objects if each.entity == CLIENT.name]
    reasons = (
        _("The likely reason: {task}, status {state}.").format(
            task=row.type.label, state=row.state.label
        )
        for row in failed or tasks
    )
    why = [*dict.fromkeys(reasons), *(masked(each.cause) for each in diagnoses)]
    steps = [*(each.advice for each in diagnoses), advice, incident.repair_wait]
    return Problem(
        key=incident.key,
        severity=incident.severity,
        summary=incident.summary,
        since=start_of(incident.since),
        objects=(*objects, *(Concerned(TASK_ENTITY, row.id, row.type.label) for row in tasks)),
        advice=" ".join(filter(None, [*why, *steps])),
        repair=RepairIncident(incident.repair, incident.key) if incident.repair else None,
        repair_task_ids=incident.repair_task_ids,
        details=(_("Clients: {names}.").format(names=named(clients)),) if len(clients) > 1 else (),
        chart=CourseOf(incident.key),
        destination=Destination("holdings", ("deviations", incident.key)),
        extras={
            "effects": [asdict(each) for each in incident.effects],
            **({} if incident.rule is None else {"rule": incident.rule.name}),
        },
        caused_by=tuple(row.id for row in failed),
        cost=incident.cost,
        is_acknowledged=incident.is_acknowledged,
    )
