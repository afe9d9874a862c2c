"""Where notices go: the addresses of Apprise, which is slow to import."""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.problems.problem import Severity
from gtdesk.store.secrets import Secret

# They hold tokens, and serve all installations of this user.
ADDRESSES = Secret("notify", N_("The addresses for notices"))
_OWNER = "all installations"


class Notice(NamedTuple):
    title: str
    body: str
    severity: Severity | None  # None for good news


def saved_addresses() -> list[str]:
    return (ADDRESSES.read(_OWNER) or "").split()


def save_addresses(addresses: Sequence[str]) -> None:
    check(addresses)
    if addresses:
        ADDRESSES.write(_OWNER, "\n".join(addresses))
    else:
        ADDRESSES.forget(_OWNER)


def check(addresses: Sequence[str]) -> None:
    for address in addresses:
        _service(address)


def send(address: str, notice: Notice) -> None:
    """Raises `DeskError`, which names the service but not the address."""
    from apprise import NotifyFormat, NotifyType

    from gtdesk import tls

    kinds = {Severity.CRITICAL: NotifyType.FAILURE, Severity.WARNING: NotifyType.WARNING}
    kind = kinds[notice.severity] if notice.severity else NotifyType.SUCCESS
    service = _service(address)
    with tls.system_store_injected():
        is_sent = service.notify(notice.body, notice.title, kind, body_format=NotifyFormat.TEXT)
    if not is_sent:
        raise DeskError(
            _("The notice could not be sent through {service}.").format(
                service=service[0].service_name
            )
        )


def send_test(addresses: Sequence[str]) -> None:
    check(addresses)
    for address in addresses:
        send(address, Notice("GT Desk", _("This is a test. Notices will arrive here."), None))


def _service(address: str) -> Any:
    import apprise

    logging.getLogger("apprise").disabled = True  # its lines may quote a token
    service = apprise.Apprise()
    if not service.add(address):
        scheme, separator, _secret = address.partition("://")
        raise DeskError(
            _("An address for notices is not one that Apprise can use: {start}…").format(
                start=scheme + separator if separator else ""
            )
        )
    return service
