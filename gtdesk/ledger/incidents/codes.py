"""The causes of deviations, and GT's own faults. Their names are what scripts see."""

from gtdesk.codes import Code
from gtdesk.i18n import N_


class IncidentCause(Code):
    TRANSACTION_NOT_APPLIED = 0, N_("Transaction not applied")
    TRANSACTION_REMOVED = 1, N_("Transaction removed")
    TRANSACTION_CHANGED = 2, N_("Transaction changed")
    TRANSACTION_MOVED = 3, N_("Transaction moved")
    SPLIT_NOT_APPLIED = 4, N_("Split not applied")
    SPLIT_REMOVED = 5, N_("Split removed")
    RATE_CHANGED = 6, N_("Exchange rate changed")
    ROWS_DAMAGED = 7, N_("Entries damaged")
    GT_MISCALCULATES = 8, N_("GT miscalculates")
    UNEXPLAINED = 9, N_("Unexplained")


class GtFault(Code):
    TRANSFER_CONVERSION = 0, N_("Conversion of transfers")
    MARGIN_AVERAGE = 1, N_("Average opening price")
    SPLIT_RATIO = 2, N_("Split ratio")

    @property
    def key(self) -> str:
        """That of its incident, of which a server has one."""
        return f"{IncidentCause.GT_MISCALCULATES.name}:{self.name}"
