"""Which securities a strategy of GT watches, by the node that it hangs on."""

from sqlalchemy import select, union

from gtdesk.store.schema.alerts import security_node

_members = security_node.c

# A security's node watches that security, and an asset class's node each security below it.
watched = union(
    select(_members.id.label("node_id"), _members.security_id, _members.parent_id),
    select(_members.parent_id, _members.security_id, _members.parent_id).where(
        _members.parent_id.is_not(None)
    ),
).subquery("watched")
