"""Reads, saves and deletes alerts."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, delete, exists, func, insert, select, update

from gtdesk import formats
from gtdesk.alerts import limits, terms
from gtdesk.alerts.codes import AlertKind
from gtdesk.alerts.scope import AlertScope, watched
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.store.schema.alerts import (
    crossing,
    evaluation,
    lower_node,
    node,
    node_rule,
    notification,
    security_node,
    strategy,
    strategy_parameter,
    top_node,
)
from gtdesk.store.schema.market import security
from gtdesk.store.schema.users import client

_SECURITY_NODE = _STRATEGY = "S"
_ON_SECURITY = strategy.join(node_rule).join(watched, watched.c.node_id == node_rule.c.node_id)
_IS_ALERT = strategy.c.kind.in_([kind.value for kind in AlertKind])


@dataclass(frozen=True)
class Alert:
    """One on an asset class or a watchlist comes once per security, with the same `id`."""

    client_id: int
    security_id: int
    kind: AlertKind
    parameters: Mapping[str, str]  # texts, with limits in today's units; see `terms.checked`
    is_active: bool = True
    id: int = 0  # until it is saved, as are the names
    security_name: str = ""
    context: str = ""  # the client and, if the alert is part of one in GT, its strategy
    split_factor: float = 1  # how many units one has become since the parameters were set
    scope: AlertScope = AlertScope.SECURITY

    @property
    def fingerprint(self) -> str:
        """A hash of kind and parameters. State that was stored under another one is ignored."""
        content = json.dumps([self.kind, self.parameters], sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()

    @property
    def units_remark(self) -> str | None:
        """A note for an expression written before a split, on how today's prices are scaled."""
        if self.kind is not AlertKind.EXPRESSION or self.split_factor == 1:
            return None
        return _(
            "The expression counts in units from before a split, so today’s prices are multiplied"
            " by {factor}."
        ).format(factor=formats.number(self.split_factor))

    @property
    def key(self) -> dict[str, int]:
        """The columns by which states and notifications name it."""
        return {
            "client_id": self.client_id,
            "strategy_id": self.id,
            "security_id": self.security_id,
        }


def find(db: Connection, *conditions: ColumnElement[bool]) -> list[Alert]:
    """By the name of their security."""
    rows = db.execute(
        select(strategy, node_rule.c.client_id, *watched.c["security_id", "scope"])
        .add_columns(security.c.name, client.c.name.label("client"), top_node.c.name.label("top"))
        .select_from(
            _ON_SECURITY.join(security, security.c.id == watched.c.security_id)
            .join(client, client.c.id == node_rule.c.client_id)
            .outerjoin(top_node, top_node.c.id == watched.c.top_id)
        )
        .where(_IS_ALERT, *conditions)
        .order_by(security.c.name, strategy.c.id)
    ).all()
    parameters: dict[int, dict[str, str]] = defaultdict(dict)
    theirs = select(strategy_parameter).join(
        strategy, strategy.c.id == strategy_parameter.c.strategy_id
    )
    for each in db.execute(theirs.where(*conditions)):
        parameters[each.strategy_id][each.name] = each.value
    factors = limits.factors(db)
    return [
        Alert(
            row.client_id,
            row.security_id,
            AlertKind(row.kind),
            limits.restated(
                parameters[row.id] or _from_json(row.config), factors[row.id, row.security_id]
            ),
            row.is_activatable and row.is_enabled,
            row.id,
            row.name,
            " / ".join(filter(None, (row.client, row.top))),
            factors[row.id, row.security_id],
            AlertScope(row.scope),
        )
        for row in rows
    ]


def get(db: Connection, alert_id: int, security_id: int) -> Alert | None:
    theirs = find(db, strategy.c.id == alert_id)
    return next((each for each in theirs if each.security_id == security_id), None)


def any_is_active() -> ColumnElement[bool]:
    is_active = strategy.c.is_activatable & strategy.c.is_enabled
    return exists().select_from(_ON_SECURITY).where(_IS_ALERT, is_active)


def other_strategies(db: Connection) -> int:
    """How many of GT's strategies are no alert, or have no security to watch."""
    alerts = select(strategy.c.id).select_from(_ON_SECURITY).where(_IS_ALERT).correlate(None)
    return db.scalar(select(func.count()).where(strategy.c.id.not_in(alerts))) or 0


def save(db: Connection, draft: Alert) -> int:
    """An existing alert keeps its client and security. After a change it starts afresh."""
    checked = terms.checked(draft.kind, draft.parameters)
    alert_id = draft.id or _add(db, draft)
    if (before := get(db, alert_id, draft.security_id)) is None:
        raise DeskError(_("This alert no longer exists."))
    if before.kind is not draft.kind or not _has_terms(before, checked):
        db.execute(
            update(strategy).filter_by(id=alert_id).values(kind=draft.kind.value, config=None)
        )
        db.execute(delete(strategy_parameter).filter_by(strategy_id=alert_id))
        rows = [{"name": each.key, "value": str(value)} for each, value in checked.items()]
        db.execute(insert(strategy_parameter).values(strategy_id=alert_id), rows)
        limits.note(db, alert_id)
        _forget(db, [alert_id])
    switch(db, [alert_id], on=draft.is_active)
    return alert_id


def switch(db: Connection, alert_ids: Collection[int], *, on: bool) -> None:
    """Switch alerts on or off. Their state is reset, so that no move meanwhile fires them."""
    changed = [each.id for each in find(db, strategy.c.id.in_(alert_ids)) if each.is_active != on]
    flags = {"is_enabled": on, **({"is_activatable": True} if on else {})}
    db.execute(update(strategy).where(strategy.c.id.in_(changed)).values(flags))
    _forget(db, changed)


def remove(db: Connection, alert_ids: Collection[int]) -> None:
    """With their notifications, and the nodes that served them alone."""
    node_ids = db.scalars(select(node_rule.c.node_id).where(node_rule.c.id.in_(alert_ids))).all()
    db.execute(delete(notification).where(notification.c.strategy_id.in_(alert_ids)))
    db.execute(delete(strategy_parameter).where(strategy_parameter.c.strategy_id.in_(alert_ids)))
    db.execute(delete(node_rule).where(node_rule.c.id.in_(alert_ids)))
    db.execute(
        delete(node).where(
            node.c.id.in_(node_ids),
            node.c.id.in_(select(security_node.c.id).filter_by(parent_id=None)),
            node.c.id.not_in(select(node_rule.c.node_id)),
        )
    )


def _add(db: Connection, draft: Alert) -> int:
    owner = select(security.c.private_client_id).filter_by(id=draft.security_id)
    if (listed := db.execute(owner).first()) is None:
        raise DeskError(_("This security no longer exists."))
    if db.scalar(select(client.c.id).filter_by(id=draft.client_id)) is None:
        raise DeskError(_("This client no longer exists."))
    if listed.private_client_id not in (None, draft.client_id):
        raise DeskError(_("This security is private to another client."))
    values = {"node_id": _node_for(db, draft), "kind": _STRATEGY, "client_id": draft.client_id}
    alert_id = db.execute(insert(node_rule).returning(node_rule.c.id), values).scalar_one()
    db.execute(insert(strategy).values(id=alert_id, kind=draft.kind.value))
    return alert_id


def _node_for(db: Connection, draft: Alert) -> int:
    """As in GT, a client's alerts on one security share a node without a parent."""
    place = {"security_id": draft.security_id, "parent_id": None}
    existing = select(security_node.c.id).filter_by(**place)
    owned = existing.join(node, node.c.id == security_node.c.id).filter_by(
        client_id=draft.client_id
    )
    if (node_id := db.scalar(owned)) is None:
        added = insert(node).values(kind=_SECURITY_NODE, client_id=draft.client_id)
        node_id = db.execute(added.returning(node.c.id)).scalar_one()
        db.execute(insert(lower_node).values(id=node_id))
        db.execute(insert(security_node).values(id=node_id, **place))
    return node_id


def _has_terms(alert: Alert, wanted: terms.Terms) -> bool:
    try:
        return terms.checked(alert.kind, alert.parameters) == wanted
    except DeskError:
        return False


def _forget(db: Connection, alert_ids: Collection[int]) -> None:
    db.execute(delete(crossing).where(crossing.c.strategy_id.in_(alert_ids)))
    db.execute(delete(evaluation).where(evaluation.c.strategy_id.in_(alert_ids)))


def _from_json(config: str | None) -> dict[str, str]:
    """The stored parameters, or none if they are unreadable; the alert then names what it lacks."""
    try:
        values = json.loads(config or "{}")
        return {key: str(value) for key, value in values.items() if value is not None}
    except (ValueError, AttributeError, RecursionError):
        return {}
