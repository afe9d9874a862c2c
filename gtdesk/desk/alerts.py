"""Alerts, their diagnostics and their notifications."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from gtdesk import formats
from gtdesk.alerts import definitions, notifications, terms, timing
from gtdesk.alerts.codes import Outcome
from gtdesk.alerts.definitions import Alert
from gtdesk.alerts.notifications import Notification
from gtdesk.alerts.timing import AlertTiming, LastCheck
from gtdesk.desk import gateway, overview
from gtdesk.desk.desk import Desk
from gtdesk.desk.gateway import Seen
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.market import last_prices
from gtdesk.market.codes import Feed
from gtdesk.market.feeds import listings
from gtdesk.queue import Cause, Priority, rows
from gtdesk.queue.entities import CLIENT, SECURITY
from gtdesk.tasks.alerts import AT_ONCE, EVALUATE_ALERTS


@dataclass(frozen=True)
class AlertRow:
    alert: Alert
    condition: str
    problem: str | None  # why it cannot fire


@dataclass(frozen=True)
class EvaluationRow:
    alert: Alert
    last: LastCheck
    reason: str | None  # why the last check fell short, or else why none is due


def list_alerts(desk: Desk) -> list[AlertRow]:
    with desk.store.read() as db:
        alerts = definitions.find(db)
        quoted = listings(db, Feed.QUOTE, {each.security_id for each in alerts})
    fed = {each.id for each in quoted if each.is_fed}

    def row(alert: Alert) -> AlertRow:
        try:
            condition = terms.described(terms.checked(alert.kind, alert.parameters))
        except DeskError as error:
            return AlertRow(alert, "", str(error))
        unfed = _("The security has no connector for last prices.")
        return AlertRow(alert, condition, None if alert.security_id in fed else unfed)

    return list(map(row, alerts))


def other_strategies(desk: Desk) -> int:
    with desk.store.read() as db:
        return definitions.other_strategies(db)


def clients_and_securities(desk: Desk) -> tuple[dict[int, str], dict[int, str]]:
    with desk.store.read() as db:
        return CLIENT.names(db), SECURITY.names(db)


def save(desk: Desk, draft: Alert, *, seen: Seen[Alert | None] | None = None) -> int:
    with gateway.change(desk, N_("New alert") if not draft.id else N_("Edit alert")) as db:
        if seen and draft.id:
            stored = definitions.get(db, draft.id, draft.security_id)
            seen.check(stored, apart_from=("security_name", "context"))
        return definitions.save(db, draft)


def passed_limit(desk: Desk, alert: Alert) -> str | None:
    """A sentence if the last known price is beyond one of the alert's limits already."""
    with desk.store.read() as db:
        price = last_prices.last_known(db, alert.security_id)
    limits = terms.checked(alert.kind, alert.parameters)
    if price is None or not alert.is_active:
        return None
    if price < limits.get(terms.LOWER, price):
        sentence, limit = _("The price, {price}, is below {limit} already."), limits[terms.LOWER]
    elif price > limits.get(terms.UPPER, price):
        sentence, limit = _("The price, {price}, is above {limit} already."), limits[terms.UPPER]
    else:
        return None
    return sentence.format(price=formats.number(price), limit=formats.number(limit))


def switch(desk: Desk, alert_ids: Collection[int], *, on: bool) -> None:
    with gateway.change(desk, N_("Switch alert on") if on else N_("Switch alert off")) as db:
        definitions.switch(db, alert_ids, on=on)


def delete(desk: Desk, alert_ids: Collection[int]) -> None:
    with gateway.change(desk, N_("Delete alert")) as db:
        definitions.remove(db, alert_ids)


def evaluations(desk: Desk) -> list[EvaluationRow]:
    is_under_way = overview.is_in_progress(desk, (EVALUATE_ALERTS,))
    with desk.store.read() as db:
        watches = timing.timings(db)

    def row(watch: AlertTiming) -> EvaluationRow:
        last = watch.last
        if last.outcome == Outcome.RUNNING and not is_under_way:
            last = replace(last, outcome=Outcome.UNAVAILABLE, reason=_("The check was cut off."))
        waiting = watch.window.waiting if watch.alert.is_active else None
        return EvaluationRow(watch.alert, last, last.reason or watch.window.fault or waiting)

    return list(map(row, watches))


def evaluate_now(desk: Desk) -> int:
    """Queue a check of all active alerts, whatever the hour."""
    with gateway.change(desk, N_("Queue task"), EVALUATE_ALERTS.label, is_final=True) as db:
        return rows.enqueue(
            db, EVALUATE_ALERTS, cause=Cause.PERSON, argument=AT_ONCE, priority=Priority.NORMAL
        )


def list_notifications(desk: Desk) -> list[Notification]:
    with desk.store.read() as db:
        return notifications.listed(db)


def retry_notification(desk: Desk, notification_id: int) -> None:
    with gateway.change(desk, N_("Retry notification"), is_final=True) as db:
        notifications.retry(db, notification_id)


def delete_notifications(desk: Desk, notification_ids: Collection[int]) -> None:
    with gateway.change(desk, N_("Delete notification")) as db:
        notifications.remove(db, notification_ids)
