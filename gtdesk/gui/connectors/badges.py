"""The icons beside a connector's status."""

from gtdesk.gui.table import Badge
from gtdesk.gui.theme import Tone

WORKING = Badge("check-circle", Tone.GOOD)
TROUBLED = Badge("alert-circle-outline", Tone.WARNING)
STOPPED = Badge("close-circle", Tone.BAD)
IDLE = Badge("minus-circle-outline", Tone.MUTED)
