"""The run loop, and the single pass that it repeats."""

import logging
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from datetime import timedelta

import psycopg

from earmark import Earmark, EarmarkError, Message, WrongState
from earmark.worker.connections import Connection, connect
from earmark.worker.coroutines import awaited
from earmark.worker.faults import Backoff, TryAgain, describe, is_passing
from earmark.worker.fleet import Fleet
from earmark.worker.handlers import BatchHandler, Handler, refuse_generators, run_batch
from earmark.worker.idling import Bell, Idler
from earmark.worker.locks import AccountBusy
from earmark.worker.nodes import NodeDown, RoutedNodes
from earmark.worker.shift import Hook, Run, Shift

log = logging.getLogger("earmark.worker")

_SUMMARY_SECONDS = 60
# Less than the 10 seconds after which Docker follows SIGTERM with SIGKILL.
_STOPPING_SECONDS = 5
_STOPPED = "the worker stopped before it got to this message"


class Worker:
    """Serves one channel with one handler. Any number of workers may share a channel.

    ``step`` is one pass, which never idles; ``clock`` (seconds, for the leases), ``hook``
    and ``driver`` let a simulation drive and record it. ``run`` repeats it until ``stop`` is called.
    """

    def __init__(
        self,
        channel: str,
        handler: Handler,
        *,
        batch_size: int | None = None,
        lease: timedelta | None = None,
        clock: Callable[[], float] = time.monotonic,
        hook: Hook | None = None,
        driver: Callable[[Connection], Earmark] = Earmark,
    ) -> None:
        refuse_generators(handler)
        awaited(handler.check_channel(channel))
        self._handler = handler
        self._batch_size = handler.batch_size if batch_size is None else batch_size
        self._shift = Shift(
            channel,
            handler.lease if lease is None else lease,
            clock,
            hook,
            driver,
            handler.passes_over_locked_accounts,
        )
        self._hook, self._driver = hook, driver
        self._fleet: Fleet | None = None
        self._claims = 0
        self._to_claim_alone = 0
        self._channel_is_checked = False
        self._stopping = threading.Event()
        self._give_up_at: float | None = None
        self._poll_backoff = Backoff(0.5, 30)
        self._next_poll = self._next_summary = clock()
        self._summarised: Counter[str] = Counter()

    @property
    def counters(self) -> Counter[str]:
        """What has happened so far, by name."""
        if self._fleet is not None:
            return sum((worker.counters.copy() for worker in self._fleet.workers), Counter())
        return self._shift.counters

    def step(self, connection: Connection) -> int:
        """Claim and handle one batch, then poll the handler. Returns 0 if there was nothing to do."""
        if not connection.autocommit:
            raise ValueError("a worker commits each step itself, so its connection needs autocommit=True")
        self._shift.attach(connection)
        self._check_channel()
        room = self._handler.room()
        count = self._batch_size if room is None else min(room, self._batch_size)
        resumed = self._resume(count)
        served = self._serve(count - resumed) if count > resumed else 0
        return resumed + served + self._catch_up() + self._poll()

    def run(self, dsn: str = "") -> None:
        """Work until stopped. The first connection must succeed; a lost one is made again.

        Given a cluster's router, it serves every node.
        Raises ``EarmarkError`` if it has to stop with something that the database could not take.
        """
        try:
            with closing(connect(dsn)) as connection:
                router = Earmark(connection)
                if self._handler.stays_on_router or not router.is_router():
                    self._run_on(dsn, connection)
                    return
                nodes = router.node_dsns()
            with ThreadPoolExecutor(1, "earmark handler") as turns:
                self._fleet = Fleet(lambda: self._for_node(turns), self._stopping)
                self._fleet.run(dsn, nodes)
        finally:
            awaited(self._handler.close())
            self._summarise()

    def stop(self) -> None:
        """Have ``run`` finish the messages in hand, give the others back, and return."""
        self._stopping.set()
        if self._shift.run is not None:
            self._shift.run.bell.ring()

    def _for_node(self, turns: Executor) -> "Worker":
        handler, shift = self._handler.for_node(), self._shift
        worker = _NodeWorker(
            shift.channel,
            handler,
            batch_size=self._batch_size,
            lease=shift.lease,
            clock=shift.clock,
            hook=self._hook,
            driver=self._driver,
        )
        worker.turns = turns if handler is self._handler else None
        return worker

    def _check_channel(self) -> None:
        if self._channel_is_checked:
            return
        shift = self._shift
        if shift.earmark.is_router():
            if not self._handler.stays_on_router:
                raise WrongState(
                    "a pass needs a node's connection, not the router's", "Worker.run takes a router."
                )
            shift.nodes = RoutedNodes(shift)
        awaited(self._handler.check_channel_in_database(shift))
        self._channel_is_checked = True

    def _run_on(self, dsn: str, connection: Connection | None) -> None:
        """With no connection, it waits for the database."""
        bell, backoff = Bell(), Backoff(0.1, 5)
        self._shift.run = Run(dsn, self._batch_size, self._stopping, bell)
        with closing(bell):
            try:
                while connection := connection or self._reconnect(dsn, backoff):
                    with connection:
                        if self._work(connection, backoff, bell):
                            break
                    connection = None
            finally:
                self._shift.nodes.close()
        if unsaved := self._handler.unsaved():
            raise EarmarkError(
                f"the worker stopped with {unsaved} report(s) or answer(s) that the database could not take",
                "The log has each. Check that the next worker gets them again.",
            )

    def _finish(self) -> None:
        self._check_channel()  # It may be stopped before its first pass.
        self._poll()
        self._catch_up(stopping=True)
        for message in list(self._shift.put_off.values()):
            self._shift.give_back(message, _STOPPED)
        self._shift.give_back_waiting()

    def _work(self, connection: Connection, backoff: Backoff, bell: Bell) -> bool:
        """True after a clean stop. False if the database failed, or has not taken all that it should."""
        self._shift.attach(connection)
        try:
            idle = Idler(self._shift, bell, self._handler.longest_idle.total_seconds())
            while not self._stopping.is_set():
                if self.step(connection):
                    idle.reset()
                else:
                    idle.wait()
                backoff.reset()
                if self._shift.clock() >= self._next_summary:
                    self._summarise()
            self._finish()
        except Exception as error:
            if not (isinstance(error, psycopg.Error) and (is_passing(error) or connection.closed)):
                with suppress(psycopg.Error):
                    self._catch_up(stopping=True)
                raise
            log.warning("the database failed, connecting again: %s", describe(error))
            return False
        return not self._handler.unsaved()

    def _reconnect(self, dsn: str, backoff: Backoff) -> Connection | None:
        while not self._stopping.wait(backoff.take()) or self._lingers():
            try:
                connection = connect(dsn)
            except psycopg.OperationalError as error:
                log.warning("the database is still away: %s", describe(error))
            else:
                self.counters["reconnects"] += 1
                return connection
        return None

    def _lingers(self) -> bool:
        """After a stop: whether to try the database again, for the sake of what is only in memory."""
        self._give_up_at = self._give_up_at or time.monotonic() + _STOPPING_SECONDS
        if not self._handler.unsaved() or time.monotonic() >= self._give_up_at:
            return False
        time.sleep(0.2)
        return True

    def _resume(self, count: int) -> int:
        """Take up messages whose account was locked. Returns how many of them wait no longer."""
        shift = self._shift
        shift.give_back_waiting()
        waiting = list(shift.put_off.values())
        keys = shift.worth_trying({message.key for message in waiting})
        ready = [message for message in waiting if message.key in keys or not shift.holds(message)]
        self._handle_singly(ready[: max(count, 0)], locked=set())
        return len(waiting) - len(shift.put_off)

    def _serve(self, count: int) -> int:
        handler = self._handler
        if self._to_claim_alone:
            return self._serve_alone()
        if isinstance(handler, BatchHandler) and handler.claim_in_transaction:
            return self._serve_in_one_transaction(handler, count)
        messages = self._claim(count)
        if messages and not (isinstance(handler, BatchHandler) and self._handle_together(handler, messages)):
            self._handle_singly(messages)
        return len(messages)

    def _serve_alone(self) -> int:
        """After a batch that lost its connection. If one message was the cause, its lease sets it aside."""
        messages = self._claim(1)
        self._to_claim_alone = self._to_claim_alone - 1 if messages else 0
        self._handle_singly(messages)
        return len(messages)

    def _claim(self, count: int) -> list[Message]:
        """From the first node that has any. Each claim begins at the next, so that none is starved."""
        nodes = self._shift.nodes.numbers()
        self._claims += 1
        for turn in range(self._claims, self._claims + len(nodes)):
            with suppress(NodeDown), self._shift.nodes.at(nodes[turn % len(nodes)]):
                if messages := self._claim_here(count):
                    return messages
        return []

    def _claim_here(self, count: int) -> list[Message]:
        with self._shift.connection.transaction():
            messages = self._shift.claim(count)
            if messages:
                self._shift.reach("before_claim_commit", messages)
        if messages:
            self.counters["claimed"] += len(messages)
            self._shift.reach("after_claim_commit", messages)
        return messages

    def _serve_in_one_transaction(self, handler: BatchHandler, count: int) -> int:
        messages: list[Message] = []
        try:
            with self._shift.connection.transaction():
                if messages := self._shift.claim(count, leased=handler.needs_leases):
                    run_batch(handler, messages, self._shift)
        except Exception as error:
            if not messages:
                raise
            if self._shift.connection.closed:
                self._to_claim_alone = len(messages)
            self._note_failed_batch(error)
            messages = self._claim(count)
            self._handle_singly(messages)
        else:
            self.counters["claimed"] += len(messages)
            self.counters["handled"] += len(messages)
        return len(messages)

    def _handle_together(self, handler: BatchHandler, messages: Sequence[Message]) -> bool:
        try:
            with self._shift.connection.transaction():
                self._require_leases(messages)
                run_batch(handler, messages, self._shift)
                # Past the lease, another worker may have done the same work and committed it.
                self._require_leases(messages)
        except Exception as error:
            self._note_failed_batch(error)
            return False
        self.counters["handled"] += len(messages)
        return True

    def _require_leases(self, messages: Sequence[Message]) -> None:
        if not all(map(self._shift.holds, messages)):
            raise TryAgain("the lease ran out; use a longer lease or a smaller batch")

    def _raise_if_disconnected(self, error: Exception) -> None:
        """Whatever the handler made of a lost connection, ``run`` is to connect again."""
        if self._shift.connection.closed:
            raise psycopg.OperationalError(describe(error)) from error

    def _note_failed_batch(self, error: Exception) -> None:
        self._raise_if_disconnected(error)
        log.warning("a batch was rolled back, and its messages are tried singly: %s", describe(error))

    def _handle_singly(self, messages: Sequence[Message], locked: set[str] | None = None) -> None:
        """An account's messages keep their order: behind one that is put off, the others are too."""
        locked = {message.key for message in self._shift.put_off.values()} if locked is None else locked
        for message in messages:
            if self._stopping.is_set():
                self._shift.give_back(message, _STOPPED)
                continue
            self._shift.renew_waiting()
            if not self._shift.holds(message):
                self.counters["skipped"] += 1
                self._shift.let_go(message)
            elif message.key in locked or not self._handle(message):
                locked.add(message.key)
                self._shift.put_off[message.message_id] = message

    def _handle(self, message: Message) -> bool:
        """False if its account is locked."""
        try:
            awaited(self._handler.handle(message, self._shift))
        except AccountBusy:
            return False
        except Exception as error:
            self._raise_if_disconnected(error)
            self._shift.fail(message, error)
        else:
            if message.message_id not in self._shift.in_hand:
                self.counters["handled"] += 1
                self._shift.let_go(message)
        return True

    def _catch_up(self, *, stopping: bool = False) -> int:
        return awaited(self._handler.catch_up(self._shift, stopping=stopping))

    def _poll(self) -> int:
        if self._shift.clock() < self._next_poll:
            return 0
        try:
            done = awaited(self._handler.poll(self._shift))
        except Exception as error:
            self._raise_if_disconnected(error)
            self.counters["failed_polls"] += 1
            log.warning("polling failed: %s", describe(error), exc_info=not isinstance(error, TryAgain))
            self._next_poll = self._shift.clock() + self._poll_backoff.take()
            return 0
        self._poll_backoff.reset()
        return done

    def _summarise(self) -> None:
        self._next_summary = self._shift.clock() + _SUMMARY_SECONDS
        if +self.counters != self._summarised:
            self._summarised = +self.counters
            log.info("so far: %s", " ".join(f"{name}={n}" for name, n in sorted(self._summarised.items())))


class _NodeWorker(Worker):
    """One of a fleet. Its node may be down from the start."""

    turns: Executor | None = None  # The one thread of a handler that the nodes share.

    def run(self, dsn: str = "") -> None:
        connection = None
        with suppress(psycopg.OperationalError):
            connection = connect(dsn)
        try:
            self._run_on(dsn, connection)
        finally:
            if self.turns is None:
                awaited(self._handler.close())

    def step(self, connection: Connection) -> int:
        return (
            self.turns.submit(super().step, connection).result() if self.turns else super().step(connection)
        )

    def _finish(self) -> None:
        return self.turns.submit(super()._finish).result() if self.turns else super()._finish()


@contextmanager
def stop_on_signals(worker: Worker) -> Iterator[None]:
    """Let SIGTERM or SIGINT stop the worker cleanly. A second one ends the process at once."""
    numbers = (signal.SIGTERM, signal.SIGINT)

    def on_signal(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        # From a thread, because the interrupted code may hold the lock of the event that stop() sets.
        threading.Thread(target=worker.stop).start()

    previous = {number: signal.signal(number, on_signal) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
