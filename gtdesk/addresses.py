"""What the window must know of an installation's address before a database library is loaded."""

import os.path
from urllib.parse import parse_qs, urlencode

from gtdesk import paths

GT_SCHEMES = ("mariadb", "mysql")
# The options of a GT server's URL that lead through SSH.
SSH, SSH_PASSWORD, SSH_KEY_PASSWORD = "ssh", "ssh_password", "ssh_key_password"


def is_url(address: str | None) -> bool:
    return "://" in (address or "")


def is_web(address: str) -> bool:
    return address.startswith(("https://", "http://"))


def may_be_a_name(address: str) -> bool:
    """Whether `--db` is to look among the saved installations. A file of that name comes first."""
    is_file = os.path.isfile(address)  # noqa: PTH113 (pathlib raises for a name that is too long)
    return not ("/" in address or "\\" in address or is_file)


def identity(address: str | None) -> str:
    """The same for two addresses of one store and account. None is the user's own store."""
    if address is None or not is_url(address):
        return str(paths.as_typed(address or paths.default_store()))
    credentials, _at, rest = address.partition("://")[2].rpartition("@")
    place, _mark, query = rest.partition("?")
    options = parse_qs(query)
    ways = [way for option in (SSH, "host", "port", "service") for way in options.get(option, ())]
    return " ".join([f"{credentials.partition(':')[0]}@{place}", *ways])


def through_ssh(address: str, target: str) -> str:
    return address + ("&" if "?" in address else "?") + urlencode({SSH: target})
