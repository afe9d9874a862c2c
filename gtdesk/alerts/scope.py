"""Which securities a strategy of GT watches, by the node that it hangs on."""

from enum import Enum

from sqlalchemy import literal, select, union

from gtdesk.store.schema.accounts import watchlist_member
from gtdesk.store.schema.alerts import class_node, security_node, top_node
from gtdesk.store.schema.market import security


class AlertScope(Enum):
    SECURITY = 1
    ASSET_CLASS = 2  # each security below the class's node
    WATCHLIST = 3  # each security on the top node's watchlist, but no currency pair


_members = select(security_node.c.security_id, class_node.c.parent_id.label("top_id")).outerjoin(
    class_node, class_node.c.id == security_node.c.parent_id
)
_listed = (
    select(security.c.id, top_node.c.id.label("top_id"))
    .join_from(security, watchlist_member, watchlist_member.c.instrument_id == security.c.id)
    .join(top_node, top_node.c.watchlist_id == watchlist_member.c.watchlist_id)
)

watched = union(
    *(
        rows.add_columns(node_id.label("node_id"), literal(scope.value).label("scope"))
        for scope, rows, node_id in (
            (AlertScope.SECURITY, _members, security_node.c.id),
            (AlertScope.ASSET_CLASS, _members, security_node.c.parent_id),
            (AlertScope.WATCHLIST, _listed, top_node.c.id),
        )
    )
).subquery("watched")
