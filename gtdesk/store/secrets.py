"""The desk's own passwords and keys. They live in the system keyring, never in the store."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass

from gtdesk.errors import DeskError
from gtdesk.i18n import _


@dataclass(frozen=True)
class Secret:
    """Kept per store, by `Store.name`. Without a keyring, an environment variable stands in.

    A keyring may raise anything: that of Windows passes `pywintypes.error` on, and that of Linux
    the errors of D-Bus.
    """

    name: str  # such as "smtp-password"
    title: str  # marked with `N_`

    @property
    def variable(self) -> str:
        return "GTDESK_" + re.sub(r"\W", "_", self.name).upper()

    @property
    def missing(self) -> str:
        return _("{secret} is missing: enter it in the window or set {variable}.").format(
            secret=_(self.title), variable=self.variable
        )

    def read(self, store_name: str) -> str | None:
        return os.environ.get(self.variable) or self.in_keyring(store_name)

    def in_keyring(self, store_name: str) -> str | None:
        import keyring  # slow to import

        try:
            return keyring.get_password(_service(store_name), self.name)
        except Exception:
            return None

    def require(self, store_name: str) -> str:
        if value := self.read(store_name):
            return value
        raise DeskError(self.missing)

    def write(self, store_name: str, value: str) -> None:
        import keyring

        try:
            keyring.set_password(_service(store_name), self.name, value)
        except keyring.errors.NoKeyringError:
            raise DeskError(
                _("This computer has no usable keyring; set {variable} instead.").format(
                    variable=self.variable
                )
            ) from None
        except Exception as error:
            raise DeskError(
                _("The keyring refused to save it ({cause}); set {variable} instead.").format(
                    cause=error, variable=self.variable
                )
            ) from None

    def forget(self, store_name: str) -> None:
        import keyring

        with suppress(Exception):
            keyring.delete_password(_service(store_name), self.name)


def _service(store_name: str) -> str:
    return f"GT Desk: {store_name}"
