"""Limiting how often each caller is served."""

import time
from collections import OrderedDict
from collections.abc import Callable

_MOST_CALLERS = 10_000


class RateLimit:
    """A bucket for each caller, which holds a second's worth of requests. For one thread."""

    def __init__(self, a_second: int, clock: Callable[[], float] = time.monotonic) -> None:
        self.a_second = a_second
        self._clock = clock
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def allows(self, caller: str) -> bool:
        now = self._clock()
        left, then = self._buckets.pop(caller, (self.a_second, now))
        left = min(self.a_second, left + (now - then) * self.a_second)
        allowed = left >= 1
        self._buckets[caller] = (left - 1 if allowed else left, now)
        if len(self._buckets) > _MOST_CALLERS:
            self._buckets.popitem(last=False)
        return allowed
