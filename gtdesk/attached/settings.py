"""What the mirror remembers: the last login to GT, and what it has read and checked."""

from gtdesk.settings import Setting

LOGIN_URL = Setting("desk.gt.url", "", internal=True)
LOGIN_EMAIL = Setting("desk.gt.email", "", internal=True)
CHECK_FAILURES = Setting("desk.gt.check.failures", "{}", internal=True)  # JSON
CHECKED_DIGESTS = Setting("desk.gt.check.digests", "{}", internal=True)  # JSON, by client
TASK_BLOCKS = Setting("desk.gt.task.blocks", "{}", internal=True)  # JSON, see `mirroring`
FEATURES = Setting("desk.gt.features", "[null, null]", internal=True)  # JSON: account and features
NAME_CHECKSUMS = Setting("desk.gt.name.checksums", "{}", internal=True)  # JSON, by table
