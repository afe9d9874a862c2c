"""Generic connectors that instruments wait for."""

from collections.abc import Iterator

from gtdesk.abilities import Ability
from gtdesk.i18n import N_, _
from gtdesk.market import feeds
from gtdesk.market.generic import documents
from gtdesk.market.generic.declaring import connector_of
from gtdesk.problems.declaration import Inspected, problem_kind
from gtdesk.problems.problem import Destination, Problem, Severity


@problem_kind(title=N_("A connector awaits your permission"), subject=N_("connectors"))
def CONNECTOR_NOT_ALLOWED(inspected: Inspected) -> Iterator[Problem]:
    if not inspected.can(Ability.KEEP_DATA):
        return
    with inspected.read() as db:
        waiting = [
            (connector, hosts)
            for document in documents.all_documents(db).values()
            if document.get("active", True) and (hosts := documents.unallowed_hosts(db, document))
            for connector in [connector_of(document)]
            if any(feeds.is_in_use(db, feed, [connector.id]) for feed in feeds.PAIR_FEEDS)
        ]
    for connector, hosts in waiting:
        yield Problem(
            key=connector.id,
            severity=Severity.WARNING,
            summary=_("{connector} loads nothing until you allow it to call {hosts}.").format(
                connector=connector.name, hosts=", ".join(hosts)
            ),
            advice=_(
                "Its definition may have come with a file. Allow it if you trust these hosts."
            ),
            destination=Destination("data", "generic_connectors"),
        )
