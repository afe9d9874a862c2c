"""GTNet's settings. Those that peers must hear of are changed in its set-up, not here."""

import re
from dataclasses import dataclass

from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.settings import Setting, SettingTable

TITLE = N_("GTNet")

TIMEOUTS = (5, 40)


@dataclass(frozen=True)
class DaysByName:
    """The format `D=1,W=7`. A name that is left out has its default."""

    default: str

    def __call__(self, text: str) -> dict[str, int]:
        days: dict[str, int] = {}
        for entry in f"{self.default},{text}".replace(" ", "").split(","):
            found = re.fullmatch(r"([A-Z]+)=([0-9]{1,4})", entry)
            if not found or f",{found[1]}=" not in f",{self.default}":
                raise DeskError(_("Enter days in the form {example}.").format(example=self.default))
            days[found[1]] = int(found[2])
        return days


aggregation_days = DaysByName("D=1,W=7,M=30,Y=365")
retention_days = DaysByName("LP=1,HP=5,SL=5,SS=10")

IS_USED = Setting(
    "g.gnet.use",
    False,
    title=N_("Use GTNet"),
    explanation=N_("It also needs this desk’s own address, which the GTNet section asks for."),
    table=SettingTable.GT,
    former_keys=("gt.gtnet.use",),
)
KEEPS_LOG = Setting(
    "g.gnet.use.log",
    False,
    title=N_("Keep the exchange log"),
    explanation=N_("Counts the instruments in every exchange of prices with a peer."),
    table=SettingTable.GT,
    former_keys=("gt.gtnet.use.log",),
)
TIMEOUT = Setting(
    "g.gnet.connection.timeout",
    30,
    title=N_("Seconds to wait for a peer"),
    explanation=N_("A peer’s own timeout takes precedence."),
    table=SettingTable.GT,
    limits=TIMEOUTS,
)
AGGREGATION = Setting(
    "g.gnet.log.aggregate.days",
    aggregation_days.default,
    title=N_("Days until the exchange log is summed up"),
    explanation=N_("Into days (D), weeks (W), months (M) and years (Y)."),
    table=SettingTable.GT,
    check=aggregation_days,
    former_keys=("gt.gtnet.log.aggregate.days",),
)
RETENTION = Setting(
    "g.gnet.del.message.recv",
    retention_days.default,
    title=N_("Days to keep routine messages"),
    explanation=N_("Last prices (LP), history (HP), look-ups (SL) and status changes (SS)."),
    table=SettingTable.GT,
    check=retention_days,
    former_keys=("gt.gtnet.del.message.recv",),
)

OWN_ID = Setting(
    "g.gnet.my.entry.id",
    0,
    internal=True,
    table=SettingTable.GT,
    former_keys=("gt.gtnet.my.entry.id",),
)
LISTENS = Setting("desk.gtnet.listen", False, internal=True)
LISTEN_HOST = Setting("desk.gtnet.listen.host", "127.0.0.1", internal=True)
LISTEN_PORT = Setting("desk.gtnet.listen.port", 8470, internal=True, limits=(1, 65535))
LISTENER_PROBLEM = Setting("desk.gtnet.listen.problem", "", internal=True)
LAST_MESSAGE_ID = Setting("desk.gtnet.last.message.id", 0, internal=True)
