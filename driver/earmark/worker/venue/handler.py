"""Runs a ``Venue`` in a worker: look up, send, report, poll."""

import logging
from collections.abc import Iterable
from datetime import timedelta

from earmark import EarmarkError
from earmark.worker import Handler, Message, Shift, TryAgain
from earmark.worker.faults import describe
from earmark.worker.venue.books import Books
from earmark.worker.venue.commands import AmendStop, Command, read_command
from earmark.worker.venue.protocol import Venue
from earmark.worker.venue.reports import AmendRejected, Rejected, Report, Unreadable
from earmark.worker.venue.storing import ReportQueue
from earmark.worker.venue.unreadable import as_text

log = logging.getLogger("earmark.venue")

_POLL_INCIDENT_AFTER_SECONDS = 30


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
    passes_over_locked_accounts = True
    stays_on_router = True

    def __init__(self, venue: Venue, *, unknown_orders_to: str | None = None) -> None:
        self._venue = venue
        self._started = False
        self._reports = ReportQueue(unknown_orders_to)
        self._failed_polls = 0
        self._failing_since = 0.0
        self._may_have_poll_incident = True  # An earlier worker's.

    def check_channel(self, channel: str) -> None:
        if channel == "paper":
            raise _is_paper(channel)

    def check_channel_in_database(self, shift: Shift) -> None:
        venues = shift.nodes.first(lambda: shift.earmark.paper_venues())
        if any(venue.channel == shift.channel for venue in venues):
            raise _is_paper(shift.channel)

    def room(self) -> int | None:
        return self._venue.room() if hasattr(self._venue, "room") else None

    def handle(self, message: Message, shift: Shift) -> None:
        self._start(shift)
        command = read_command(message)
        if command.needs and command.needs not in getattr(self._venue, "supports", ()):
            self._take([_unsupported(command)], shift)
        elif not (message.attempt > 1 and self._look_up(command, shift)):
            self._send(command, message, shift)
        self._reports.store(shift)

    def poll(self, shift: Shift) -> int:
        try:
            self._start(shift)
            # An adapter may take a poll for its word that the last one's reports are safe.
            if self._reports.only_in_memory():
                raise TryAgain("the database has not taken the earlier reports")
            self._take(self._venue.poll(), shift)
        except Exception as error:
            self._reports.store(shift)
            self._note_failed_poll(error, shift)
            raise
        stored = self._reports.store(shift)
        self._note_poll(shift)
        return stored

    def catch_up(self, shift: Shift, *, stopping: bool = False) -> int:
        return self._reports.store(shift, stopping=stopping)

    def unsaved(self) -> int:
        return len(self._reports.only_in_memory())

    def close(self) -> None:
        for report in self._reports.only_in_memory():
            whole = vars(report) if isinstance(report, Unreadable) else report
            log.error("stopping with a report that is not stored: %s", as_text(whole))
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
            self._take(found, shift)
        shift.reach("after_look_up", command)
        return found is not None

    def _send(self, command: Command, message: Message, shift: Shift) -> None:
        # A look-up takes time, and the message may have been answered or withdrawn since its claim.
        if not shift.renew(message):
            shift.counters["skipped"] += 1
            return
        shift.reach("before_send", command)
        self._take(self._venue.send(command), shift)
        shift.counters["sent"] += 1
        shift.reach("after_send", command)

    def _take(self, reports: Iterable[Report], shift: Shift) -> None:
        # One by one, so that what a generator gave before it failed is kept.
        for report in reports:
            self._reports.take(report, shift)

    def _note_failed_poll(self, error: Exception, shift: Shift) -> None:
        self._failed_polls += 1
        if self._failed_polls == 1:
            self._failing_since = shift.clock()
        elif self._failed_polls >= 3 and shift.clock() - self._failing_since >= _POLL_INCIDENT_AFTER_SECONDS:
            self._may_have_poll_incident = True
            shift.nodes.first(lambda: shift.earmark.set_poll_error(shift.channel, describe(error)))

    def _note_poll(self, shift: Shift) -> None:
        self._failed_polls = 0
        if self._may_have_poll_incident:
            _, down = shift.nodes.each(lambda: shift.earmark.set_poll_error(shift.channel))
            self._may_have_poll_incident = down is not None


def _is_paper(channel: str) -> EarmarkError:
    return EarmarkError(
        f"the channel {channel} is a built-in paper venue, whose orders must not reach another",
        "Give the adapter a channel of its own, with create_channel.",
    )


def _unsupported(command: Command) -> Report:
    """The refusal of a command that the adapter does not know. It is sure only on the first attempt."""
    cause = f"the channel supports {command.needs!r}, and its worker's adapter does not"
    if command.attempt > 1:
        raise TryAgain(f"{cause}; another worker may have sent this command, so run one whose adapter does")
    refusal = AmendRejected if isinstance(command, AmendStop) else Rejected
    return refusal(command.ref, f"unsupported: {cause}")
