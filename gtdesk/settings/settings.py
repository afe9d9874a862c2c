"""Settings of the store as a whole."""

from gtdesk.i18n import N_
from gtdesk.settings.setting import Setting

TITLE = N_("This store")

IS_IMPORTED_COPY = Setting(
    "desk.imported.copy",
    False,
    title=N_("This store is a copy of another installation"),
    explanation=N_(
        "A copy sends no e-mail, stays out of GTNet and runs no schedule that books, deletes or"
        " spends. Switch this off only when this desk takes over from the original."
    ),
)
IS_BACKUP_FAILURE_REPORTED = Setting("desk.backup.failure.reported", False, internal=True)
IMPORTED_SPIN_OFFS = Setting("desk.imported.spin.offs", "", internal=True)  # "security:day …"
