"""An instance's base URL, which is also its identity."""

import re
from urllib.parse import urlsplit

from gtdesk import hosts
from gtdesk.errors import DeskError
from gtdesk.i18n import _

ENDPOINT = "/m2m/gtnet"
LONGEST = 128

_DEFAULT_PORTS = {"http": 80, "https": 443}


def normalised(text: str) -> str:
    """The one spelling of an address. Raises `DeskError` if `text` is none."""
    text = text.strip()
    if len(text) > LONGEST:
        raise DeskError(_("An address has at most {limit} characters.").format(limit=LONGEST))
    if (address := _normal_form(text)) is None:
        raise DeskError(_("Enter an address such as https://gt.example or http://127.0.0.1:8470."))
    return address


def are_same(one: str, other: str) -> bool:
    form = _normal_form(one)
    return form is not None and form == _normal_form(other)


def is_private_line(address: str) -> bool:
    """Whether nobody can eavesdrop: the address is HTTPS, or on this computer."""
    parts = urlsplit(address)
    return parts.scheme == "https" or hosts.is_loopback(parts.hostname or "")


def _normal_form(text: str) -> str | None:
    if not re.fullmatch(r"[!-~]+", text) or re.search(r"[@?#\\]", text):
        return None
    try:
        parts = urlsplit(text)
        host, port = parts.hostname, parts.port
    except ValueError:
        return None
    if parts.scheme not in _DEFAULT_PORTS or not host:
        return None
    authority = f"[{host}]" if ":" in host else host
    if port not in (None, _DEFAULT_PORTS[parts.scheme]):
        authority += f":{port}"
    return f"{parts.scheme}://{authority}{parts.path.rstrip('/')}"
