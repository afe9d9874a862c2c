"""Keeps price limits in today's units: a limit of 100 is one of 25 after a 4-for-1 split.

The stored limit stays as it was entered, so a split may be recorded late, corrected or deleted.
"""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress

from sqlalchemy import Connection, select

from gtdesk import clock
from gtdesk.alerts.scope import watched
from gtdesk.alerts.terms import LOWER, UPPER
from gtdesk.store.keyed import replace_row
from gtdesk.store.schema.alerts import limits_set, node_rule
from gtdesk.store.schema.market import split


def note(db: Connection, alert_id: int) -> None:
    """Record that the alert's stored limits are in today's units."""
    replace_row(db, limits_set, {"strategy_id": alert_id}, day=clock.today())


def note_unless_known(db: Connection, alert_id: int) -> None:
    """Like `note`, for an alert from GT, which does not record when a limit was set."""
    if db.scalar(select(limits_set.c.day).filter_by(strategy_id=alert_id)) is None:
        note(db, alert_id)


def factors(db: Connection) -> dict[tuple[int, int], float]:
    """By alert and security, how many units one has become since its limits were set."""
    since = (
        select(limits_set.c.strategy_id, *split.c["security_id", "old_units", "new_units"])
        .join_from(limits_set, node_rule, node_rule.c.id == limits_set.c.strategy_id)
        .join(watched, watched.c.node_id == node_rule.c.node_id)
        .join(split, split.c.security_id == watched.c.security_id)
        .where(split.c.day > limits_set.c.day, split.c.day <= clock.today())
        .where(split.c.old_units > 0, split.c.new_units > 0)
    )
    found: dict[tuple[int, int], float] = defaultdict(lambda: 1)
    for alert_id, security_id, old_units, new_units in db.execute(since):
        found[alert_id, security_id] *= new_units / old_units
    return found


def restated(parameters: Mapping[str, str], factor: float) -> dict[str, str]:
    values = dict(parameters)
    if factor != 1:
        for key in (LOWER.key, UPPER.key):
            with suppress(KeyError, ValueError):  # `terms.checked` names what is no number
                values[key] = f"{float(values[key]) / factor:.6g}"
    return values
