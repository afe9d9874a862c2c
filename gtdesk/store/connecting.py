"""The steps on the way to a database server, and when that way must be encrypted."""

from collections.abc import Iterable
from enum import Enum

from gtdesk import hosts
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.store.base import StoreUnavailable

UNENCRYPTED_IF_NEED_BE = "prefer"  # the `sslmode` that is the user's deliberate yes
# Many SSH servers block a computer whose logins fail five times in ten minutes.
SECONDS_AFTER_REFUSAL = 300


class Step(Enum):
    WEB_SERVER = N_("Reach GT")
    GT_LOGIN = N_("Log in to GT")
    SSH_SERVER = N_("Reach the SSH server")
    HOST_KEY = N_("Recognise its host key")
    SSH_LOGIN = N_("Log in over SSH")
    DATABASE = N_("Reach the database")
    ENCRYPTION = N_("Protect the connection")
    LOGIN = N_("Log in to the database")
    CONTENTS = N_("Recognise the data")
    RIGHTS = N_("Check the account’s rights")


class WrongAddress(DeskError):
    """No step was taken, since the address itself cannot be used."""


class StepFailed(StoreUnavailable):
    """An outage whose place is known. All steps before `step` have succeeded."""

    def __init__(self, sentence: str, step: Step = Step.DATABASE) -> None:
        super().__init__(sentence)
        self.step = step


class NotEncrypted(StepFailed):
    """The server offers no TLS, and the password has not been sent."""

    @classmethod
    def at(cls, server: str) -> "NotEncrypted":
        sentence = _(
            "{server} is beyond this computer and offers no encryption; use TLS or SSH, or add"
            " sslmode=prefer to its URL to let the login and all data travel in clear."
        )
        return cls(sentence.format(server=server), Step.ENCRYPTION)


def step_of(outage: StoreUnavailable) -> Step:
    """Where the way to a server has ended."""
    if isinstance(outage, StepFailed):
        return outage.step
    # libpq has no codes for a failed connection. It passes a server's own refusal on as FATAL.
    text = str(outage)
    if "FATAL" in text or "fe_sendauth" in text:
        return Step.LOGIN
    return Step.ENCRYPTION if "SSL" in text or "certificate" in text else Step.DATABASE


def is_beyond_this_computer(names: Iterable[str]) -> bool:
    """Whether one of these hosts is. A path, an @name or an empty name is a local socket."""
    return any(name[:1] not in ("", "/", "@") and not hosts.is_loopback(name) for name in names)
