"""Reading that may need a request, queued so that a failure delays only what it touches."""

import logging
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from earmark.alpaca.api import Refused
from earmark.venue import Report, TryAgain
from earmark.worker.faults import describe

log = logging.getLogger("earmark.alpaca")

_RETRY_SECONDS = 3
_MALFORMED = (LookupError, TypeError, ValueError, ArithmeticError, AttributeError)


@contextmanager
def logged_if_unreadable(subject: object) -> Iterator[None]:
    """Trying again would not mend a malformed document or one that Alpaca denies, so log it and go on."""
    try:
        yield
    except (Refused, *_MALFORMED) as error:
        log.error("cannot read %r: %s", subject, describe(error))


class Tasks:
    """Earmark takes reports in any order, so a task that must wait goes behind the others."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._ready: deque[partial[list[Report]]] = deque()
        self._waiting: deque[tuple[float, partial[list[Report]]]] = deque()

    def __len__(self) -> int:
        return len(self._ready) + len(self._waiting)

    def add(self, function: Callable[..., list[Report]], *arguments: object) -> None:
        self._ready.append(partial(function, *arguments))

    def due(self) -> int:
        """How many tasks can run now."""
        while self._waiting and self._waiting[0][0] <= self._clock():
            self._ready.append(self._waiting.popleft()[1])
        return len(self._ready)

    def run_next(self) -> list[Report]:
        """A task stays queued through any other error, such as that of a lost database."""
        task = self._ready[0]
        reports: list[Report] = []
        try:
            with logged_if_unreadable(task.args):
                reports = task()
        except TryAgain as error:
            log.warning("reading from Alpaca must wait: %s", describe(error))
            self._waiting.append((self._clock() + _RETRY_SECONDS, task))
        self._ready.popleft()
        return reports

    def run_due(self, seconds: float) -> Iterator[Report]:
        """Run what is due, but start nothing after so many seconds."""
        deadline = self._clock() + seconds
        while self.due() and self._clock() <= deadline:
            yield from self.run_next()
