"""V0.36 switches alerts off at their node as well, a flag that later versions have dropped."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Boolean, Column, Connection, Integer, MetaData, Select, Table, select, update

from gtdesk.imports.script import Insert
from gtdesk.imports.values import records_in
from gtdesk.store.schema.alerts import class_node, node_rule, security_node, strategy, top_node

_FLAG = strategy.c.is_activatable.name

# The nodes' tables, as far as they hold the flag.
FLAGGED: dict[str, Table[Any]] = {
    nodes.name: Table(
        nodes.name, MetaData(), Column(nodes.c.id.name, Integer), Column(_FLAG, Boolean)
    )
    for nodes in (top_node, security_node)
}


def switched_off_in(found: Insert) -> set[int]:
    if found.table not in FLAGGED or _FLAG not in (found.columns or ()):
        return set()
    nodes = FLAGGED[found.table]
    id_, flag = nodes.c.keys()
    return {node[id_] for node in records_in(nodes, found) if not node[flag]}


def switched_off(nodes: Table[Any]) -> Select[Any]:
    """The query for a server that has the flag in this one of `FLAGGED`."""
    id_, flag = nodes.c
    return select(id_).where(~flag)


def switch_off_below(db: Connection, node_ids: Collection[int]) -> None:
    classes = select(class_node.c.id).where(class_node.c.parent_id.in_(node_ids))
    securities = select(security_node.c.id).where(security_node.c.parent_id.in_(classes))
    is_below = node_rule.c.node_id.in_(node_ids) | node_rule.c.node_id.in_(securities)
    theirs = strategy.c.id.in_(select(node_rule.c.id).where(is_below))
    db.execute(update(strategy).where(theirs).values(is_enabled=False))
