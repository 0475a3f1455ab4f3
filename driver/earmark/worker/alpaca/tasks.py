"""Reading that may need a request, queued so that a failure delays only what it touches."""

import logging
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from earmark.worker.alpaca.api import NoAllowance, Refused
from earmark.worker.alpaca.unreadable import CannotRead, reading
from earmark.worker.faults import describe
from earmark.worker.venue import Report, TryAgain
from earmark.worker.venue.unreadable import unreadable

log = logging.getLogger("earmark.alpaca")

_RETRY_SECONDS = 3
# The REST API may be a moment behind the stream, so one "not found" is not final.
_MOST_REFUSALS = 3
_MOST_FAILURES = 10
_PATIENCE_SECONDS = 300


@dataclass
class _Task:
    subject: object
    run: Callable[[], list[Report]]
    failures: int = 0
    refusals: int = 0
    first_failed_at: float = 0


class Tasks:
    """Earmark takes reports in any order, so a task that must wait goes behind the others."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._ready: deque[_Task] = deque()
        self._waiting: deque[tuple[float, _Task]] = deque()

    def __len__(self) -> int:
        return len(self._ready) + len(self._waiting)

    def add(self, subject: object, function: Callable[..., list[Report]], *arguments: object) -> None:
        """If the task cannot be done, a person is given its `subject`."""
        self._ready.append(_Task(subject, partial(function, *arguments)))

    def has(self, subject: object) -> bool:
        return any(task.subject == subject for task in (*self._ready, *(task for _, task in self._waiting)))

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
            with reading(task.subject):
                reports = task.run()
        except CannotRead as error:
            reports = [error.report]
            if error.report.payload is not task.subject and isinstance(task.subject, dict):
                reports.append(unreadable(task.subject, f"It depends on report {error.report.report_id}."))
        except TryAgain as error:
            if self._gives_up(task, error):
                reports = [unreadable(task.subject, f"Asking Alpaca keeps failing: {describe(error)}")]
            else:
                log.warning("reading from Alpaca must wait: %s", describe(error))
                self._waiting.append((self._clock() + _RETRY_SECONDS, task))
        self._ready.popleft()
        return reports

    def run_due(self, seconds: float) -> Iterator[Report]:
        """Run what is due, but start nothing after so many seconds."""
        deadline = self._clock() + seconds
        while self.due() and self._clock() <= deadline:
            yield from self.run_next()

    def _gives_up(self, task: _Task, error: TryAgain) -> bool:
        if isinstance(error, NoAllowance):
            return False
        if not task.failures:
            task.first_failed_at = self._clock()
        task.failures += 1
        task.refusals += isinstance(error, Refused)
        is_overdue = self._clock() - task.first_failed_at >= _PATIENCE_SECONDS
        return task.refusals >= _MOST_REFUSALS or (task.failures >= _MOST_FAILURES and is_overdue)
