"""The stores that were opened last. Their passwords are never kept here."""

from gtdesk.desk import stores
from gtdesk.gui.preferences import Preference

KEPT = 8

_RECENT: Preference[dict[str, bool]] = Preference("stores/recent", {})


def listed() -> dict[str, bool]:
    """Each address, the latest first, and whether it was opened for viewing only."""
    return _RECENT.get()


def note(address: str, read_only: bool) -> None:
    address = stores.without_password(address)
    earlier = [entry for entry in listed().items() if entry[0] != address]
    _RECENT.set(dict([(address, read_only), *earlier][:KEPT]))
