"""A rate limit."""

from collections import deque
from collections.abc import Callable


class Allowance:
    """So many requests in any minute, and no more than the server says are left."""

    def __init__(self, per_minute: int, clock: Callable[[], float]) -> None:
        self._per_minute = per_minute
        self._clock = clock
        self._spent: deque[float] = deque()
        self._remaining = 0
        self._resets_at = clock()

    def left(self, keeping: int = 0) -> int:
        """`keeping` comes off the own count only: the server's may never rise above it."""
        now = self._clock()
        while self._spent and self._spent[0] <= now - 60:
            self._spent.popleft()
        by_own_count = self._per_minute - len(self._spent) - keeping
        return max(min(by_own_count, self._remaining) if now < self._resets_at else by_own_count, 0)

    def spend(self) -> None:
        self._spent.append(self._clock())
        self._remaining -= 1

    def limit(self, remaining: int, seconds: float) -> None:
        """Allow only so many more requests in the next seconds."""
        self._remaining = remaining
        self._resets_at = self._clock() + seconds
