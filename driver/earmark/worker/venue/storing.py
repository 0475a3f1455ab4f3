"""Stores a venue's reports: in batches, in their order, and with none dropped.

A report ends in its ``report_*`` function, or in ``report_unreadable`` if its content is refused. Until then
it waits here, and holds up only what must follow it: a locked account's reports wait together, and a report
that fails keeps its own order's later reports behind it.
"""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress

from earmark import InvalidInput, LimitExceeded
from earmark.client.values import JsonText
from earmark.worker import Shift
from earmark.worker.faults import describe
from earmark.worker.locks import AccountBusy
from earmark.worker.nodes import NodeDown
from earmark.worker.venue.deferring import DeferredReports
from earmark.worker.venue.pending import Address, Pending, as_arguments
from earmark.worker.venue.recording import place, record
from earmark.worker.venue.reports import Report, Unreadable
from earmark.worker.venue.unreadable import as_text, unreadable

log = logging.getLogger("earmark.venue")

# A batch keeps its accounts locked until it ends.
_BATCH_SIZE = 500
_INCIDENT_AFTER_SECONDS = 5
_SECONDS_AFTER_A_FAILED_DEFERRAL = 1
_RECALL_EVERY_SECONDS = 5
_SECONDS_FOR_RETRIES = 1
# A subclass of a report may have fields that its function does not take.
_ABOUT_CONTENT = (InvalidInput, LimitExceeded, TypeError)


class _SomeCallFailed(Exception):
    """Rolls a batch back, so that no report overtakes the one that failed."""


class ReportQueue:
    """The reports that a worker has taken from its adapter, and has not stored."""

    def __init__(self, unknown_orders_to: str | None) -> None:
        self._unknown_orders_to = unknown_orders_to
        self._queue: list[Pending] = []
        self._deferred = DeferredReports()
        self._busy: dict[str, None] = {}  # Accounts, in the order in which they were found locked.
        self._failing: set[Address | None] = set()
        self._next_recall = self._next_deferral = float("-inf")

    def take(self, report: Report, shift: Shift) -> None:
        """Add whatever the adapter gave."""
        pending = Pending(report, shift.clock())
        try:
            if not isinstance(report, Unreadable):
                pending.arguments = as_arguments(report)
        except ValueError as error:
            self._refuse(pending, error, shift)
        if self._deferred.has(pending.report):
            shift.counters["reports_duplicate"] += 1
        else:
            self._queue.append(pending)

    def only_in_memory(self) -> list[Report]:
        """What would be lost if the process ended now."""
        return [each.report for each in self._queue if each.deferred_id is None]

    def store(self, shift: Shift, *, stopping: bool = False) -> int:
        """Store what can be stored, and return how many. Raises only if the connection is lost."""
        if shift.clock() >= self._next_recall:
            self._next_recall = shift.clock() + _RECALL_EVERY_SECONDS
            with _tolerated(shift, "reading the deferred reports"):
                self._queue[:0] = self._deferred.recall(shift)
        count = len(self._queue)
        try:
            if any(each.retry_at is None or each.retry_at <= shift.clock() for each in self._queue):
                self._store_queue(shift)
        finally:
            self._queue = [each for each in self._queue if not each.is_stored]
        if stopping or shift.clock() >= self._next_deferral:
            self._defer(shift, stopping)
        return count - len(self._queue)

    def _store_queue(self, shift: Shift) -> None:
        try:
            for pending, reason in place(self._queue, shift, self._unknown_orders_to):
                if isinstance(reason, NodeDown):
                    pending.address = None
                    self._fail(pending, reason, shift)
                else:
                    self._refuse(pending, reason, shift)
            named = {each.account_id for each in self._queue}
            busy = [account_id for account_id in self._busy if account_id in named]
            worth_trying = shift.worth_trying(busy)
        except Exception as error:
            for pending in self._queue:
                self._fail(pending, error, shift)
            return
        self._busy = dict.fromkeys(busy)
        self._failing.clear()
        self._store_all(self._queue, shift)
        # After the others, because these may be waited for.
        for account_id in list(self._busy):
            if account_id in worth_trying or shift.locks.may_wait_for(account_id):
                del self._busy[account_id]
                self._store_all(
                    [each for each in self._queue if each.account_id == account_id], shift, account_id
                )

    def _store_all(self, reports: Sequence[Pending], shift: Shift, wait_for: str | None = None) -> None:
        retries_end = shift.clock() + _SECONDS_FOR_RETRIES
        for start in range(0, len(reports), _BATCH_SIZE):
            part = [each for each in reports[start : start + _BATCH_SIZE] if self._is_ready(each, shift)]
            apart = {each.account_id for each in part if each.goes_alone}
            nodes = shift.nodes.of({each.account_id for each in part if each.account_id is not None})
            for node in sorted(set(nodes.values())):
                # After a failure they are tried singly, below.
                with suppress(NodeDown), shift.nodes.at(node):
                    there = [each for each in part if each.account_id and nodes[each.account_id] == node]
                    self._store_together(there, apart, shift, wait_for)
            for each in part:
                if each.retry_at is not None and shift.clock() > retries_end:
                    self._failing.add(each.address)
                elif self._is_ready(each, shift):
                    self._store_alone(each, shift)

    def _is_ready(self, pending: Pending, shift: Shift) -> bool:
        if pending.is_stored or not (pending.address or isinstance(pending.report, Unreadable)):
            return False
        if pending.retry_at is not None and shift.clock() < pending.retry_at:
            self._failing.add(pending.address)
        elif pending.account_id in self._busy:
            pending.waits_because = f"account {pending.account_id!r} is locked by another transaction"
        elif pending.address is not None and pending.address in self._failing:
            pending.waits_because = "an earlier report of its order is not stored"
        else:
            return True
        return False

    def _store_together(
        self, reports: Sequence[Pending], apart: set[str | None], shift: Shift, wait_for: str | None
    ) -> None:
        """Store in one batch all but the reports of the accounts ``apart``, and of those where one fails."""
        batch = [each for each in reports if each.account_id not in apart]
        if len(batch) < 2:
            return
        try:
            with shift.connection.transaction():
                outcomes = list(zip(batch, _run_batch(batch, shift, wait_for), strict=True))
                if failed := {each.account_id for each, outcome in outcomes if outcome == "error"}:
                    raise _SomeCallFailed
                done = [(each, outcome) for each, outcome in outcomes if outcome != "busy"]
                for each, _ in done:
                    shift.reach("before_report_commit", each.report)
        except _SomeCallFailed:
            self._store_together(batch, failed, shift, wait_for)
        except AccountBusy:
            self._busy[str(wait_for)] = None
        except Exception as error:
            if shift.connection.closed:
                raise
            log.warning("a batch was rolled back, and its reports are tried singly: %s", describe(error))
        else:
            self._busy |= {str(each.account_id): None for each, outcome in outcomes if outcome == "busy"}
            self._note_stored(done, shift)

    def _store_alone(self, pending: Pending, shift: Shift) -> None:
        account_id = pending.account_id
        try:
            if account_id is None:
                outcome = shift.nodes.first(
                    lambda: _record_in(shift.connection.transaction(), pending, shift)
                )
            else:
                outcome = _record_in(shift.holding(account_id), pending, shift)
        except AccountBusy as error:
            self._busy[str(pending.account_id)] = None
            pending.waits_because = describe(error)
        except Exception as error:
            if isinstance(error, _ABOUT_CONTENT) and not isinstance(pending.report, Unreadable):
                self._refuse(pending, error, shift)
                self._store_alone(pending, shift)
            else:
                self._fail(pending, error, shift)
        else:
            self._note_stored([(pending, outcome)], shift)

    def _note_stored(self, outcomes: Sequence[tuple[Pending, str]], shift: Shift) -> None:
        for pending, outcome in outcomes:
            pending.is_stored = True
            self._deferred.note_stored(pending)
            counted = (
                "unreadable" if outcome == "held" and isinstance(pending.report, Unreadable) else outcome
            )
            shift.counters[f"reports_{counted}"] += 1
            log.log(
                logging.WARNING if outcome == "held" else logging.DEBUG, "%s: %r", outcome, pending.report
            )
        for pending, _ in outcomes:
            shift.reach("after_report_commit", pending.report)

    @staticmethod
    def _refuse(pending: Pending, error: Exception, shift: Shift) -> None:
        log.error("refused: %s: %s", as_text(pending.report)[:2000], describe(error))
        shift.counters["reports_refused"] += 1
        pending.report = unreadable(pending.report, describe(error))
        pending.address = pending.introduces = None

    def _fail(self, pending: Pending, error: Exception, shift: Shift) -> None:
        if shift.connection.closed:
            raise error
        if pending.waits_because != describe(error):
            log.warning("not stored yet, and will be tried again: %r: %s", pending.report, describe(error))
        pending.waits_because = describe(error)
        if pending.retry_at is None or pending.retry_at <= shift.clock():
            pending.retry_at = shift.clock() + pending.backoff.take()
        self._failing.add(pending.address)

    def _defer(self, shift: Shift, stopping: bool) -> None:
        # Most locks are gone in a moment, and need no incident.
        taken_by = float("inf") if stopping else shift.clock() - _INCIDENT_AFTER_SECONDS
        errors = {
            each: (each.waits_because or "its worker has not got to it")
            if each.retry_at is not None or each.taken_at <= taken_by
            else None
            for each in self._queue
        }
        self._next_deferral = shift.clock() + _SECONDS_AFTER_A_FAILED_DEFERRAL
        with _tolerated(shift, "deferring reports"):
            self._deferred.add(errors, shift)
            self._deferred.clear(shift)
            self._next_deferral = shift.clock()


def _record_in(transaction: AbstractContextManager[object], pending: Pending, shift: Shift) -> str:
    with transaction:
        outcome = record(pending, shift)
        shift.reach("before_report_commit", pending.report)
    return outcome


def _run_batch(batch: Sequence[Pending], shift: Shift, wait_for: str | None) -> list[str]:
    """The outcomes. ``wait_for`` is the batch's only account, if that has been found locked."""
    calls = JsonText(json.dumps([{"call": each.report.function, **each.call()} for each in batch]))
    if wait_for is None or not shift.locks.may_wait_for(wait_for):
        return [row.outcome for row in shift.earmark.try_batch(calls)]
    # The batch takes the lock itself. Taken before it, the lock would make a multixact.
    with shift.locks.queueing(shift.connection, wait_for):
        return [row.outcome for row in shift.earmark.batch(calls)]


@contextmanager
def _tolerated(shift: Shift, work: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if shift.connection.closed:
            raise
        log.warning("%s failed, and will be tried again: %s", work, describe(error))
