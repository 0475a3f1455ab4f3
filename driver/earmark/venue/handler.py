"""Runs a ``Venue`` in a worker: look up, send, report, poll."""

import logging
from collections import deque
from collections.abc import Iterable
from datetime import timedelta

from earmark import EarmarkError
from earmark.venue.books import Books
from earmark.venue.commands import Command, read_command
from earmark.venue.protocol import Venue
from earmark.venue.recording import record
from earmark.venue.reports import Report
from earmark.worker import Handler, Message, Shift
from earmark.worker.faults import describe, is_passing

log = logging.getLogger("earmark.venue")


class VenueHandler(Handler):
    """The handler of a venue channel.

    Reports on orders that Earmark does not know are held in the account ``unknown_orders_to``, by
    default the channel's only one.
    """

    # Small batches, because fills wait for the poll that follows, and a claimed order can no longer
    # be cancelled without asking the venue.
    batch_size = 10
    lease = timedelta(seconds=30)
    longest_idle = timedelta(milliseconds=100)

    def __init__(self, venue: Venue, *, unknown_orders_to: str | None = None) -> None:
        self._venue = venue
        self._unknown_orders_to = unknown_orders_to
        self._started = False
        # A venue says some things only once, so its reports wait here while the database is away.
        self._unstored: deque[Report] = deque()

    def check_channel(self, channel: str) -> None:
        if channel == "paper":
            raise EarmarkError(
                "the channel paper is the built-in paper venue, whose orders must not reach another",
                "Give the adapter a channel of its own, with create_channel.",
            )

    def room(self) -> int | None:
        return self._venue.room() if hasattr(self._venue, "room") else None

    def handle(self, message: Message, shift: Shift) -> None:
        self._start(shift)
        command = read_command(message)
        if not (message.attempt > 1 and self._look_up(command, shift)):
            self._send(command, message, shift)
        self._store(shift)

    def poll(self, shift: Shift) -> int:
        self._start(shift)
        stored = self._store(shift)
        try:
            self._take(self._venue.poll())
        except Exception:
            self._store(shift)
            raise
        return stored + self._store(shift)

    def close(self) -> None:
        for report in self._unstored:
            log.error("stopping with a report that is not stored: %r", report)
        if hasattr(self._venue, "close"):
            self._venue.close()

    def _start(self, shift: Shift) -> None:
        if not self._started and hasattr(self._venue, "start"):
            self._venue.start(Books(shift))
        self._started = True

    def _look_up(self, command: Command, shift: Shift) -> bool:
        shift.reach("before_look_up", command)
        found = self._venue.look_up(command)
        shift.counters["looked_up"] += 1
        if found is not None:
            self._take(found)
        shift.reach("after_look_up", command)
        return found is not None

    def _send(self, command: Command, message: Message, shift: Shift) -> None:
        # A look-up takes time, and the message may have been answered or withdrawn since its claim.
        if not shift.renew(message):
            shift.counters["skipped"] += 1
            return
        shift.reach("before_send", command)
        self._take(self._venue.send(command))
        shift.counters["sent"] += 1
        shift.reach("after_send", command)

    def _take(self, reports: Iterable[Report]) -> None:
        # One by one, so that what a generator gave before it failed is kept.
        for report in reports:
            self._unstored.append(report)

    def _store(self, shift: Shift) -> int:
        count = len(self._unstored)
        while self._unstored:
            report = self._unstored[0]
            outcome = self._store_one(report, shift)
            self._unstored.popleft()
            shift.counters[f"reports_{outcome}"] += 1
            if outcome != "refused":
                log.log(logging.WARNING if outcome == "held" else logging.DEBUG, "%s: %r", outcome, report)
                shift.reach("after_report_commit", report)
        return count

    def _store_one(self, report: Report, shift: Shift) -> str:
        try:
            with shift.connection.transaction():
                outcome = record(report, shift, self._unknown_orders_to)
                shift.reach("before_report_commit", report)
        except Exception as error:
            if is_passing(error) or shift.connection.closed:
                raise
            log.error("refused: %r: %s", report, describe(error))
            return "refused"
        return outcome
