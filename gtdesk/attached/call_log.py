"""What all processes on this computer have asked of one GT user, and what GT has refused.

GT locks a user who calls too often, and blocks an address after five failed logins. So this is
kept in a file, which outlasts a restart.
"""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial

from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from gtdesk import clock
from gtdesk.attached.mirror import path_of

HOUR = 3600
PAUSE_SECONDS = 900

Allowance = Mapping[int, int]  # calls by seconds


@dataclass
class _Logged:
    calls: list[float] = field(default_factory=list)
    paused_at: float = 0
    refusals: dict[str, str] = field(default_factory=dict)  # the reason, by a password's hash


_FORMAT = TypeAdapter(_Logged)


class CallLog:
    def __init__(self, api: str, email: str) -> None:
        self._user = f"{api} {email.casefold()}"
        self._file = path_of(self._user).with_suffix(".calls")
        self._hash = cache(partial(_hash, salt=self._user))

    def count_call(self, allowance: Allowance) -> float:
        """Count a call and return 0, or else the seconds until the allowance has room for it."""
        with self._changing() as logged:
            if not (seconds := _seconds_until_room(logged, allowance)):
                logged.calls.append(_now())
            return seconds

    def seconds_until_room(self, allowance: Allowance) -> float:
        with self._changing() as logged:
            return _seconds_until_room(logged, allowance)

    def pause(self) -> None:
        """GT has had too many calls, and counts each further one towards locking the user."""
        with self._changing() as logged:
            logged.paused_at = _now()

    def login_lock(self) -> FileLock:
        """Keeps processes that start together from all trying the same wrong password."""
        return FileLock(self._file.with_suffix(".login.lock"))

    def refusal_of(self, password: str) -> str | None:
        with self._changing() as logged:
            return logged.refusals.get(self._hash(password)) if logged.refusals else None

    def note_refusal(self, password: str, reason: str) -> None:
        with self._changing() as logged:
            logged.refusals[self._hash(password)] = reason

    def forget_refusal(self, password: str) -> None:
        with self._changing() as logged:
            if logged.refusals:
                logged.refusals.pop(self._hash(password), None)

    @contextmanager
    def _changing(self) -> Iterator[_Logged]:
        with FileLock(self._file.with_suffix(".calls.lock")):
            try:
                logged = _FORMAT.validate_json(self._file.read_bytes())
            except (FileNotFoundError, ValidationError):
                logged = _Logged()
            before, now = _FORMAT.dump_json(logged), _now()
            # A clock that was set back must neither forget calls nor hold them for hours.
            logged.calls = [min(at, now) for at in logged.calls if at > now - HOUR]
            logged.paused_at = min(logged.paused_at, now)
            yield logged
            if (after := _FORMAT.dump_json(logged)) != before:
                draft = self._file.with_suffix(".calls.new")
                draft.touch(0o600)
                draft.write_bytes(after)
                draft.replace(self._file)


def _seconds_until_room(logged: _Logged, allowance: Allowance) -> float:
    free_at = [logged.paused_at + PAUSE_SECONDS]
    for span, most in allowance.items():
        if len(logged.calls) >= most:
            free_at.append(logged.calls[-most] + span)
    return max(max(free_at) - _now(), 0)


def _hash(password: str, salt: str) -> str:
    """A slow one, since a refused password may be nearly right."""
    return hashlib.scrypt(password.encode(), salt=salt.encode(), n=2**14, r=8, p=1).hex()


def _now() -> float:
    return clock.now().timestamp()
