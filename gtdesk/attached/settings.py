"""What the mirror and the keyring remember of a server."""

import json

from sqlalchemy import Connection

from gtdesk.i18n import N_
from gtdesk.settings import Setting
from gtdesk.store.secrets import Secret

EMAIL_VARIABLE = "GTDESK_GT_EMAIL"
PASSWORD = Secret("gt-password", N_("The password for GT"))
TOKEN = Secret("gt-token", N_("The login to GT"))  # only of a login with a second factor

LOGIN_URL = Setting("desk.gt.url", "", internal=True)
LOGIN_EMAIL = Setting("desk.gt.email", "", internal=True)
CHECK_FAILURES = Setting("desk.gt.check.failures", "{}", internal=True)  # JSON
CHECKED_DIGESTS = Setting("desk.gt.check.digests", "{}", internal=True)  # JSON, by client
TASK_BLOCKS = Setting("desk.gt.task.blocks", "{}", internal=True)  # JSON, see `mirroring`
FEATURES = Setting("desk.gt.features", "[null, null]", internal=True)  # JSON: account and features
NAME_CHECKSUMS = Setting("desk.gt.name.checksums", "{}", internal=True)  # JSON, by table
PEERS_WITH_MESSAGES = Setting("desk.gt.peers.with.messages", "[]", internal=True)  # JSON
TASK_NAMES = Setting("desk.gt.task.names", "{}", internal=True)  # JSON


def check_failures(db: Connection) -> dict[int, str]:
    """Why the last check has left out clients, by their ids."""
    return {int(id_): cause for id_, cause in json.loads(CHECK_FAILURES.read(db)).items()}


def copied(path: str) -> Setting[str]:
    """When the reply at `path` was last copied, and with which stamp, as JSON."""
    return Setting(f"desk.gt.copied.{path}", "", internal=True)


def asked_for(entity: str) -> Setting[str]:
    """The ids of the objects whose names GT was asked for, as JSON."""
    return Setting(f"desk.gt.asked.{entity}", "[]", internal=True)


def completeness(grouping: str) -> Setting[str]:
    return Setting(f"desk.gt.completeness.{grouping}", "", internal=True)
