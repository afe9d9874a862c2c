"""Sends a window's reports to the saved addresses, as `gtdesk watch` does."""

import asyncio
from typing import TYPE_CHECKING

from gtdesk.desk import saved
from gtdesk.gui.preferences import Preference
from gtdesk.gui.window import StoreChoice
from gtdesk.problems.problem import HealthReport

if TYPE_CHECKING:
    from gtdesk.desk.watch.notifier import Notifier

# So that the keyring, which may ask to be unlocked, is left alone unless it has addresses.
SENDS_NOTICES = Preference("window/sends_notices", False)


class NoticeSender:
    def __init__(self) -> None:
        self._notifier: Notifier | None = None

    async def send(self, choice: StoreChoice, report: HealthReport) -> None:
        if SENDS_NOTICES.get() and not (choice.sample or choice.offline):
            await asyncio.to_thread(self._send, choice.address, report)

    def close(self) -> None:
        if self._notifier is not None:
            self._notifier.close()

    def _send(self, address: str | None, report: HealthReport) -> None:
        from gtdesk.desk.watch import channels
        from gtdesk.desk.watch.notifier import Notifier

        if self._notifier is None:
            self._notifier = Notifier(saved.at(address))
        self._notifier.tell(report, channels.saved_addresses())
