"""Raises a desktop notification when an alert fires, also while the window is hidden."""

from contextlib import suppress

from PySide6.QtCore import QObject

from gtdesk import clock
from gtdesk.abilities import Ability
from gtdesk.desk.fired_alerts import fired_since
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.i18n import _, counted
from gtdesk.store import StoreUnavailable

MOST_NAMED = 3


class AlertWatcher(QObject):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live)
        self._live = live
        self._since = clock.now().replace(microsecond=0)
        self._told: set[int] = set()
        self._is_open = not live.why_not(Ability.KEEP_DATA)
        live.changed.connect(self._request)

    def close(self) -> None:
        self._is_open = False

    def _request(self) -> None:
        if self._is_open:
            self._live.spawn(self._look)

    async def _look(self) -> None:
        fired = []
        with suppress(StoreUnavailable):  # the window's banner says so
            fired = await self._live.call(fired_since, self._since)
        new = [each for each in fired if each.id not in self._told]
        self._told.update(each.id for each in new)
        if len(new) == 1:
            headline = _("Alert on {security}").format(security=new[0].security_name)
            self._live.notified.emit(headline, new[0].details or "")
        elif new:
            headline = counted("{n} alert has fired", "{n} alerts have fired", len(new))
            lines = (f"{each.security_name}: {each.details}" for each in new[:MOST_NAMED])
            self._live.notified.emit(headline, "\n".join(lines))
