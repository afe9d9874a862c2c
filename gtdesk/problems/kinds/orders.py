"""Standing orders that could not be executed."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta

from gtdesk import clock, formats
from gtdesk.abilities import Ability
from gtdesk.i18n import N_, _
from gtdesk.problems.declaration import Inspected, named, problem_kind
from gtdesk.problems.problem import Concerned, Destination, Problem, Severity
from gtdesk.problems.repairs import RetryOrders
from gtdesk.queue.entities import CLIENT
from gtdesk.store.masking import masked

RECENT = timedelta(days=30)


@problem_kind(
    title=N_("A standing order has failed"), subject=N_("standing orders"), is_costly=True
)
def ORDER_FAILED(inspected: Inspected) -> Iterator[Problem]:
    from gtdesk.orders import failures  # it loads the ledger

    by_order = defaultdict(list)
    with inspected.read_data(Ability.ORDERS) as db:
        for failure in failures.recorded_since(db, clock.now() - RECENT):
            by_order[failure.order_id].append(failure)
        orders, clients = failures.outlines_of(db, by_order), CLIENT.names(db)
    is_ours = inspected.can(Ability.KEEP_DATA)
    for order in orders:
        theirs, client = by_order[order.id], clients.get(order.client_id, "")
        yield Problem(
            key=str(order.id),
            severity=Severity.WARNING,
            summary=_("The standing order {order} of {client} was not booked on {days}.").format(
                order=order.title,
                client=client,
                days=named(formats.day(each.day) for each in theirs),
            ),
            since=min(each.created_at for each in theirs),
            objects=(
                Concerned("StandingOrder", order.id, order.title),
                Concerned(CLIENT.name, order.client_id, client),
                *(Concerned("StandingOrderFailure", each.id, str(each.day)) for each in theirs),
            ),
            advice=masked(theirs[-1].reason)
            + " "
            + (
                _("Remove that cause, and retry.")
                if is_ours
                else _("GT does not try that date again, so the client has to book it by hand.")
            ),
            repair=RetryOrders(_("Retry"), tuple(each.id for each in theirs)) if is_ours else None,
            destination=Destination("data", "orders") if is_ours else None,
        )
