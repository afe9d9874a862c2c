"""The two lines of a transfer between cash accounts."""

import math
from collections import defaultdict
from collections.abc import Collection

from gtdesk.ledger.codes import TRANSFERS
from gtdesk.statements.reading import StatementLine

Legs = tuple[StatementLine, ...]  # one line, or a transfer's withdrawal and deposit


def is_ordered_leg(item: StatementLine) -> bool:
    """Whether its file says that it holds the other side too."""
    return item.type in TRANSFERS and bool(item.order)


def paired(items: Collection[StatementLine]) -> list[Legs]:
    has_links = any(item.link for item in items)
    groups: dict[object, list[StatementLine]] = defaultdict(list)
    for item in items:
        groups[_pairing_key(item, has_links) if item.type in TRANSFERS else item].append(item)
    found: list[Legs] = []
    for group in groups.values():
        legs = tuple(sorted(group, key=lambda item: item.type))
        is_transfer = tuple(item.type for item in legs) == TRANSFERS and _may_pair(*legs)
        found += [legs] if is_transfer else [(item,) for item in group]
    return found


def _pairing_key(item: StatementLine, has_links: bool) -> object:
    if item.order:
        return item.place.file, item.moment.date(), item.order
    if item.link:
        return item.moment.date(), item.link
    # Between GT's files, a transfer shows only by its minute, by which GT links it again too.
    return item.moment if item.place.file and item.minute and not has_links else item


def _may_pair(sent: StatementLine, received: StatementLine) -> bool:
    if sent.order or sent.link:
        return True
    is_whole = math.isclose(-sent.amount - (sent.cost or 0), received.amount)
    return sent.place.file != received.place.file and (
        is_whole or sent.currency != received.currency
    )
