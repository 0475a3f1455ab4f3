"""Reads Alpaca's history of activity events, the only place where a missed bust or correction shows."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from earmark.worker.alpaca.api import Api, Document, Failed, NoAllowance
from earmark.worker.alpaca.documents import moment
from earmark.worker.alpaca.unreadable import CannotRead, reading, reports_of
from earmark.worker.faults import Backoff, describe
from earmark.worker.venue import Books, Report, TryAgain
from earmark.worker.venue.unreadable import unreadable

log = logging.getLogger("earmark.alpaca")

# Nothing records how far a stopped worker had read. This reaches across a long weekend.
_BEFORE_LAST_FILL = timedelta(days=4)
_OVERLAP = timedelta(minutes=5)
_INTERVAL_SECONDS = 300
# Activities lag the stream.
_SOON_SECONDS = 5
_EVENTS_A_STEP = 1000
_STEP_SECONDS = 3
_MOST_FAILURES = 5
_NOT_SERVED = (403, 404)


class Replay:
    """A pass reads from where the last one ended up to now, in steps. A failure never moves that place."""

    def __init__(
        self, api: Api, books: Books, read: Callable[[Document], list[Report]], clock: Callable[[], float]
    ) -> None:
        self._api = api
        self._books = books
        self._read = read
        self._clock = clock
        self._since: datetime | None = None
        self._rewind_to: datetime | None = None
        self._is_rewound = False
        self._next_step = clock()
        self._next_pass = clock() + _SOON_SECONDS
        self._backoff = Backoff(15, 3600)
        self._failures = 0
        self._failing_since = api.now()

    @property
    def is_searching(self) -> bool:
        """Whether what `rewind` asked for is still to come."""
        return (self._rewind_to is not None or self._is_rewound) and self._failures < _MOST_FAILURES

    def hurry(self) -> None:
        self._next_pass = min(self._next_pass, self._clock() + _SOON_SECONDS)

    def rewind(self, since: datetime) -> None:
        """Have the next pass begin no later than this."""
        self._rewind_to = min(since - _OVERLAP, self._rewind_to or since)
        self.hurry()

    def step(self) -> Iterator[Report]:
        if self._clock() < max(self._next_step, self._next_pass) or (since := self._start()) is None:
            return
        try:
            yield from self._read_from(since)
        except NoAllowance:
            return
        except TryAgain as error:
            yield from self._note_failure(error)
        else:
            self._failures = 0
            self._backoff.reset()

    def _start(self) -> datetime | None:
        if self._since is None:
            last_fill_at = self._books.last_fill_at()
            self._since = last_fill_at and last_fill_at - _BEFORE_LAST_FILL
        if self._rewind_to is not None:
            self._since = min(self._rewind_to, self._since or self._rewind_to)
            self._rewind_to, self._is_rewound = None, True
        if self._since is None:  # With no fill there is nothing to correct.
            self._next_pass = self._clock() + _INTERVAL_SECONDS
        return self._since

    def _read_from(self, since: datetime) -> Iterator[Report]:
        until = self._api.now()
        since = reached = min(since, until - _OVERLAP)
        for count, data in enumerate(self._api.activity_events(since, until), 1):
            for event in _events_in(data):
                yield from reports_of(event, self._read, event)
                # An event with no time has been reported above if it matters, and only marks no place.
                with suppress(CannotRead), reading(event):
                    reached = min(moment(event, "at"), until)
            # A query names whole seconds, so the next step must begin in a later one than this did.
            if count >= _EVENTS_A_STEP and reached >= since + timedelta(seconds=1):
                self._since, self._next_step = reached, self._clock() + _STEP_SECONDS
                return
        self._since, self._is_rewound = until - _OVERLAP, False
        self._next_pass = self._clock() + (_SOON_SECONDS if self._rewind_to else _INTERVAL_SECONDS)

    def _note_failure(self, error: TryAgain) -> Iterator[Report]:
        if isinstance(error, Failed) and error.status in _NOT_SERVED:
            self._failures = _MOST_FAILURES
            self._next_step = self._clock() + 3600
            yield unreadable(
                "the history of activity events",
                "Alpaca does not serve /v2beta1/events/activities to this account, so a bust or a correction "
                f"that the stream misses is not booked. Compare with its statements. {describe(error)}",
            )
            return
        log.warning("reading Alpaca's activity events must wait: %s", describe(error))
        if not self._failures:
            self._failing_since = self._api.now()
        self._failures += 1
        self._next_step = self._clock() + self._backoff.take()
        if self._failures >= _MOST_FAILURES:
            yield unreadable(
                f"the history of activity events, unread since {self._failing_since:%F %T} UTC",
                f"Busts and corrections that the stream missed cannot be read for now: {describe(error)}",
            )


def _events_in(data: str) -> list[Any]:
    """Alpaca's guide shows one event at a time, and its specification a list. Other text stays as it is."""
    try:
        parsed = json.loads(data)
    except (ValueError, RecursionError):
        return [data]
    return parsed if isinstance(parsed, list) else [parsed]
