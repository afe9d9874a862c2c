"""What the mirror remembers: the last login to GT, and the clients that the check left out."""

from gtdesk.settings import Setting

LOGIN_URL = Setting("desk.gt.url", "", internal=True)
LOGIN_EMAIL = Setting("desk.gt.email", "", internal=True)
CHECK_FAILURES = Setting("desk.gt.check.failures", "{}", internal=True)  # JSON
