"""The handler of a service whose work is outside any transaction."""

import logging
import threading
from concurrent import futures
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TYPE_CHECKING, Any
from uuid import UUID

import psycopg

from earmark import Message
from earmark.worker import Handler, Shift
from earmark.worker.connections import impatient
from earmark.worker.faults import describe, is_passing
from earmark.worker.logs import named
from earmark.worker.services.watchdog import MOST_HUNG, Watchdog, not_returned
from earmark.worker.services.work import Answer, Work

if TYPE_CHECKING:
    from earmark.worker.services.service import Service

log = logging.getLogger("earmark.worker")


@dataclass
class _Call:
    """A function that is running, or whose answer Earmark has yet to take."""

    message: Message
    began: float
    hung: bool = False  # It has run for so long that its lease is no longer renewed.
    outcome: futures.Future[Answer] = field(default_factory=futures.Future)
    work: Work = field(default_factory=lambda: Work(None))

    def make(self, service: "Service[Any, Any]") -> None:
        try:
            self.outcome.set_result(service.run(self.message, self.work))
        except BaseException as error:  # It is raised again where the answer is read.
            self.outcome.set_exception(error)


class External(Handler):
    """One function at a time on the worker's thread, or many, each on a thread of its own.

    Only the worker's thread talks to Earmark. An answer is kept until Earmark has it, through a lost
    connection too: a step that was withdrawn meanwhile never comes again, and only its answer tells that it
    took effect.
    """

    def __init__(self, service: "Service[Any, Any]", watchdog: Watchdog) -> None:
        self._service = service
        self._watchdog = watchdog
        self._calls: dict[UUID, _Call] = {}

    def for_node(self) -> Handler:
        return self._service.handler()

    def room(self) -> int | None:
        if self._service.concurrency == 1:
            return None
        hung = sum(call.hung for call in self._calls.values())
        return max(self._service.concurrency + min(hung, MOST_HUNG) - len(self._calls), 0)

    def handle(self, message: Message, shift: Shift) -> None:
        if call := self._calls.get(message.message_id):
            if call.hung and not call.outcome.done():
                raise not_returned(message, shift.clock() - call.began)
            self._take(call, shift)
        elif self._service.concurrency > 1:
            self._start(message, shift)
        else:
            self._tend(shift)  # The answer of the message before it.
            # Nothing else keeps a step that was withdrawn, while it waited its turn here, from running.
            if shift.renew(message):
                call = _Call(message, shift.clock())
                with self._watchdog.watching(message, shift, None):
                    call.make(self._service)
                self._take(call, shift)

    def catch_up(self, shift: Shift, *, stopping: bool = False) -> int:
        ended = self._tend(shift)
        if shift.run is not None and not stopping:
            return ended
        while self._calls:
            outcomes = [call.outcome for call in self._calls.values()]
            futures.wait(outcomes, shift.renewal_tick, futures.FIRST_COMPLETED)
            self._tend(shift)
        return 0

    def unsaved(self) -> int:
        return len(self._calls)

    def close(self) -> None:
        self._watchdog.close()
        for call in self._calls.values():
            log.error("stopping with %s unanswered, though its work may be done", named(call.message))

    def _take(self, call: _Call, shift: Shift) -> None:
        self._calls[call.message.message_id] = call
        shift.in_hand.add(call.message.message_id)

    def _start(self, message: Message, shift: Shift) -> None:
        call = _Call(message, shift.clock())
        if (run := shift.run) is not None:
            call.outcome.add_done_callback(lambda _: run.bell.ring())
        threading.Thread(target=call.make, args=[self._service], name="earmark function", daemon=True).start()
        self._take(call, shift)

    def _tend(self, shift: Shift) -> int:
        """Give Earmark the answers that are there, and renew the others' leases. Returns how many ended."""
        before, locked = len(self._calls), set[str]()
        for call in list(self._calls.values()):
            if call.message.key in locked:
                continue
            try:
                if call.outcome.done():
                    self._end(call, shift)
                elif not call.hung:
                    self._keep(call, shift)
            except psycopg.errors.LockNotAvailable:
                locked.add(call.message.key)
        return before - len(self._calls)

    def _keep(self, call: _Call, shift: Shift) -> None:
        took = shift.clock() - call.began
        if took > self._watchdog.longest_lease(shift):
            call.hung = True
            shift.let_go(call.message)
            log.warning("%s has run for %.0f s, so its lease is no longer renewed", named(call.message), took)
        elif shift.needs_renewal(call.message):
            shift.renew_briefly(call.message, shift.connection)

    def _end(self, call: _Call, shift: Shift) -> None:
        message, error = call.message, call.outcome.exception() or self._send(call, shift)
        if error is None:
            shift.counters["handled"] += 1
            shift.let_go(message)
        elif isinstance(error, Exception):
            with impatient(shift.connection):
                shift.renew(message)  # Takes the lock first, so that the failure is logged once.
                if call.work.has_succeeded:
                    self._succeed_if_withdrawn(message, error, shift)
                shift.fail(message, error)
        del self._calls[message.message_id]
        if not isinstance(error, Exception | None):
            raise error

    def _succeed_if_withdrawn(self, message: Message, error: Exception, shift: Shift) -> None:
        """Its result cannot be stored. If it will not come again, Earmark must still hear of the effect."""
        if not shift.earmark.extend_lease(message.message_id, timedelta(milliseconds=1)):
            self._service.send([(message, Answer("succeeded", error=describe(error)))], shift)

    def _send(self, call: _Call, shift: Shift) -> Exception | None:
        """Return Earmark's refusal of the answer. Raise what speaks only against this moment."""
        message, answer = call.message, call.outcome.result()
        try:
            with impatient(shift.connection):
                if answer.comes_within is None:
                    self._service.send([(message, answer)], shift)
                else:
                    shift.earmark.extend_lease(message.message_id, answer.comes_within)
        except Exception as error:
            if is_passing(error) or shift.connection.closed:
                raise
            return error
        return None
