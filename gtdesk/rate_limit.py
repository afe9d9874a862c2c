"""Limits how often something may be called."""

import threading
from collections import defaultdict
from collections.abc import Hashable, Mapping

from gtdesk import clock


class RateLimiter:
    """A sliding window over the calls of each key. Threads may share one."""

    def __init__(self) -> None:
        self._calls: dict[Hashable, list[float]] = defaultdict(list)
        self._lock = threading.Lock()

    def try_acquire(self, limits: Mapping[int, int], key: Hashable = None) -> bool:
        """Count a call and return True, unless it would exceed a limit of `{seconds: calls}`."""
        with self._lock:
            now, calls = clock.now().timestamp(), self._calls[key]
            oldest = now - max(limits, default=0)
            calls[:] = [at for at in calls if oldest < at <= now]
            if any(sum(at > now - span for at in calls) >= most for span, most in limits.items()):
                return False
            calls.append(now)
            return True
