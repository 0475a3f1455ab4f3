"""Where a run may crash or stall, and the chance that decides it."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from random import Random
from typing import get_args

from earmark.errors import InvalidInput
from earmark.worker.shift import Boundary

_COMMITS = ("place", "amend", "cancel", "transfer", "price", "release", "client", "operator")
BOUNDARIES: tuple[str, ...] = (
    *get_args(Boundary),
    *(f"{side}_{name}_commit" for name in _COMMITS for side in ("before", "after")),
)

# Short of a lease, past a lease and the late-fill window, and past the time to answer.
_DELAYS = (1, 5, 5, 45, 45, 400)


class Crash(BaseException):
    """A process dies here: its transaction rolls back, and what it had in memory is gone."""


@dataclass(frozen=True)
class Faults:
    """The chance of a crash and of a delay each time that a process reaches one of `boundaries`.

    A process is spared after `most` faults, so that every run comes to rest.
    """

    crash_rate: float = 0.1
    delay_rate: float = 0.05
    boundaries: Collection[str] = BOUNDARIES
    most: int = 12

    def __post_init__(self) -> None:
        for name, rate in (("crash_rate", self.crash_rate), ("delay_rate", self.delay_rate)):
            if not 0 <= rate <= 1:
                raise InvalidInput(f"{name} must be from 0 to 1, got {rate}")
        if unknown := sorted(set(self.boundaries) - set(BOUNDARIES)):
            raise InvalidInput(
                f"there is no boundary {unknown[0]!r}", f"Choose from {', '.join(BOUNDARIES)}."
            )


class Injector:
    """One process's faults. `pause(seconds, locked)` lets time pass while the process stands still."""

    def __init__(self, faults: Faults, chance: Random, pause: Callable[[int, bool], None]) -> None:
        self.counts: Counter[str] = Counter()
        self._faults = faults
        self._chance = chance
        self._pause = pause

    def reach(self, boundary: str, _subject: object = None) -> None:
        """Go on, stall, or raise `Crash`."""
        if boundary not in self._faults.boundaries or self.counts.total() >= self._faults.most:
            return
        if self._chance.random() < self._faults.crash_rate:
            self.counts[f"crash {boundary}"] += 1
            raise Crash
        if self._chance.random() < self._faults.delay_rate:
            self.counts[f"delay {boundary}"] += 1
            in_transaction = boundary.startswith("before_") and boundary.endswith("_commit")
            self._pause(self._chance.choice(_DELAYS), in_transaction)
