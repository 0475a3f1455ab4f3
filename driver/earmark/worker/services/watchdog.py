"""What happens when a service's function outlasts the lease.

Python cannot stop a function, and it stays on the worker's own thread. So a watchdog thread ends the
function's transaction, which frees its locks, and a relief worker serves the channel until it returns.
Meanwhile the watchdog renews its lease, up to a bound, so that no other worker runs it at the same time.
"""

import logging
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from uuid import UUID

import psycopg

from earmark import EarmarkError, Message
from earmark.worker import Connection, Handler, Shift, TryAgain, Worker
from earmark.worker.connections import connect
from earmark.worker.faults import describe
from earmark.worker.logs import named
from earmark.worker.shift import Run

log = logging.getLogger("earmark.worker")

_TICK_SECONDS = 0.2
_HEAD_START_SECONDS = 0.05  # For the watchdog to queue for a lock that it is about to free.
_MOST_LEASES = 32  # The longest try. A query that never ends must not keep its locks for ever longer.
_REST = 4  # After a second try that was cut off, or a later one: this many times its length.
MOST_HUNG = 16  # Whose places other functions take. Each keeps a thread, and its relief a connection.
_LEASES_RENEWED = 24  # At the defaults, a hung function's error is then there for its step's incident.
# For a process that is frozen whole, watchdog and all. A limit that the administrator has set stays.
_LIMIT_IDLING = """
select set_config('idle_in_transaction_session_timeout', least(%s, 2000000)::integer || 's', true)
where current_setting('idle_in_transaction_session_timeout') = '0'
"""


@dataclass
class Overruns:
    """The messages on which one service's functions have outlasted the lease, in this process."""

    running_since: dict[UUID, float] = field(default_factory=dict)
    # A function that came back may be only slow. These are the seconds for its next try.
    allowances: dict[UUID, float] = field(default_factory=dict)
    resting_until: dict[UUID, float] = field(default_factory=dict)

    def came_back(self, message_id: UUID, took: float, lease: float) -> None:
        """Give it twice as long. After the longest try, it has one lease each time."""
        if message_id in self.allowances:
            # Tries that followed each other at once would starve whoever needs a row that it locks.
            self.resting_until[message_id] = time.monotonic() + _REST * took
        longest = _MOST_LEASES * lease
        has_had_longest = self.allowances.get(message_id) in (longest, lease)
        self.allowances[message_id] = lease if has_had_longest else min(2 * took, longest)


@dataclass
class _Call:
    message: Message
    connection: Connection | None
    began: float
    allowance: float
    renew_for: float
    locked: bool  # Its transaction keeps other workers away, in place of a lease.
    overran: bool = False
    cut_off: bool = False


class Watchdog:
    """Watches one handler's calls, under `Worker.run`. `Worker.step` starts no thread, and is not watched."""

    def __init__(
        self, overruns: Overruns, make_handler: Callable[[], Handler], longest_lease: timedelta | None
    ) -> None:
        self._overruns = overruns
        self._longest_lease = longest_lease
        self._renewing: Connection | None = None  # The watchdog's own, while a function needs it.
        self._make_handler = make_handler
        self._lock = threading.Lock()  # Keeps a call from ending while it is being cut off or renewed.
        self._call: _Call | None = None
        self._server_heard_at = 0.0
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None

    def is_slow(self, message: Message) -> bool:
        """Whether the message's function has been cut off before."""
        return bool(self._overruns.allowances) and message.message_id in self._overruns.allowances

    def longest_lease(self, shift: Shift) -> float:
        """The seconds for which a running function's lease is renewed."""
        return (self._longest_lease or _LEASES_RENEWED * shift.lease).total_seconds()

    def watching(
        self,
        message: Message,
        shift: Shift,
        connection: Connection | None,
        *,
        first: bool = True,
        locked: bool = False,
    ) -> AbstractContextManager[None]:
        """Bound the block, which is the `first` or a later one in the connection's open transaction.

        If it takes too long, the connection ends up closed, so nothing in that transaction can commit.
        A saga that the transaction has `locked` needs no lease until then.
        """
        if shift.run is None:
            return nullcontext()
        return self._until_done(self._begin(message, shift, shift.run, connection, first, locked), shift)

    @contextmanager
    def _until_done(self, call: _Call, shift: Shift) -> Iterator[None]:
        try:
            yield
        finally:
            self._end(call, shift.lease.total_seconds())
        if call.cut_off:
            raise psycopg.OperationalError(f"the function for {call.message.kind!r} came back too late")
        self._overruns.allowances.pop(call.message.message_id, None)

    def close(self) -> None:
        if self._thread is not None:
            self._closed.set()
            self._thread.join()
            self._thread = None
            self._closed.clear()

    def _begin(
        self,
        message: Message,
        shift: Shift,
        run: Run,
        connection: Connection | None,
        first: bool,
        locked: bool,
    ) -> _Call:
        now, lease = time.monotonic(), shift.lease.total_seconds()
        allowance = self._overruns.allowances.get(message.message_id, lease)
        if connection is not None and (first or now > self._server_heard_at + lease):
            connection.execute(_LIMIT_IDLING, (1 + 3 * allowance,))
            self._server_heard_at = now
        if since := self._overruns.running_since.get(message.message_id):
            raise not_returned(message, now - since)
        if (rest := self._overruns.resting_until.get(message.message_id, now) - now) > 0:
            raise TryAgain(f"the function for {message.kind!r} was cut off, and rests for {rest:.0f} s more")
        self._overruns.resting_until.pop(message.message_id, None)
        if self._thread is None:
            self._thread = _start(lambda: self._watch(shift, run), "earmark watchdog")
        renew_for = max(self.longest_lease(shift), allowance)
        self._call = _Call(message, connection, now, allowance, renew_for, locked)
        return self._call

    def _end(self, call: _Call, lease: float) -> None:
        with self._lock:
            self._call = None
        took = time.monotonic() - call.began
        # By the time, because a function that keeps the interpreter to itself stops the watchdog too.
        if call.connection is not None and took > call.allowance:
            call.cut_off = True
            call.connection.close()
            self._overruns.came_back(call.message.message_id, took, lease)
        if call.overran:
            self._overruns.running_since.pop(call.message.message_id, None)

    def _watch(self, shift: Shift, run: Run) -> None:
        relief = _Relief(shift, run, self._make_handler)
        while not self._closed.wait(min(_TICK_SECONDS, shift.renewal_tick)):
            with self._lock:
                overran = self._call is not None and self._check(self._call, shift, run)
                self._renew(self._call, shift, run)
            if not overran or run.stopping.is_set():
                relief.stop()
            elif len(self._overruns.running_since) <= MOST_HUNG:
                relief.start()
        self._disconnect()
        relief.stop()
        relief.wait()

    def _renew(self, call: _Call | None, shift: Shift, run: Run) -> None:
        if call is None or call.locked or time.monotonic() - call.began > call.renew_for:
            self._disconnect()
        elif shift.needs_renewal(call.message):
            try:
                self._renewing = self._renewing or connect(run.dsn)
                with suppress(psycopg.errors.LockNotAvailable):
                    shift.renew_briefly(call.message, self._renewing)
            except (psycopg.Error, EarmarkError) as error:
                log.warning("the lease of %s was not renewed: %s", named(call.message), describe(error))
                self._disconnect()

    def _disconnect(self) -> None:
        if self._renewing is not None:
            self._renewing.close()
            self._renewing = None

    def _check(self, call: _Call, shift: Shift, run: Run) -> bool:
        """Whether the call has outlasted the lease. It is cut off once it has outlasted its allowance."""
        message, took, lease = call.message, time.monotonic() - call.began, shift.lease.total_seconds()
        if took > lease and not call.overran:
            call.overran = True
            self._overruns.running_since[message.message_id] = call.began
            log.warning(
                "the function for %s has outlasted the lease of %g s, as %d in all have now",
                *(named(message), lease, len(self._overruns.running_since)),
            )
        if took > call.allowance and call.connection is not None and not call.cut_off:
            call.cut_off = True
            if call.locked and took < call.renew_for:
                self._trade_lock_for_lease(message, call.connection, shift, run)
                call.locked = False
            else:
                _cut_off(call.connection)
        return call.overran

    def _trade_lock_for_lease(self, message: Message, holder: Connection, shift: Shift, run: Run) -> None:
        """Cut the holder off, which rolls its claim back, and be next in line for the message."""
        cutting = threading.Timer(_HEAD_START_SECONDS, _cut_off, [holder])
        try:
            try:
                self._renewing = self._renewing or connect(run.dsn)
            finally:
                cutting.start()
            shift.claim_again(message, self._renewing, run.batch_size)
        except (psycopg.Error, EarmarkError) as error:
            log.warning("the lease of %s was not kept: %s", named(message), describe(error))
            self._disconnect()
        finally:
            cutting.join()


class _Relief:
    """Another worker for the same channel and service, on a thread of its own."""

    def __init__(self, shift: Shift, run: Run, make_handler: Callable[[], Handler]) -> None:
        self._shift = shift
        self._run = run
        self._make_handler = make_handler
        self._worker: Worker | None = None
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        """Does nothing while it is at work."""
        if self._worker is None or self._thread is None or not self._thread.is_alive():
            channel, lease = self._shift.channel, self._shift.lease
            worker = Worker(channel, self._make_handler(), batch_size=self._run.batch_size, lease=lease)
            self._worker, self._thread = worker, _start(lambda: self._work(worker), "earmark relief")

    def stop(self) -> None:
        if self._worker is not None:
            self._worker.stop()
            self._worker = None

    def wait(self) -> None:
        """Let it finish the message in hand, unless that hangs too."""
        if self._thread is not None:
            self._thread.join(self._shift.lease.total_seconds())

    def _work(self, worker: Worker) -> None:
        try:
            worker.run(self._run.dsn)
        except Exception as error:
            log.warning("the relief worker failed, and is started again: %s", describe(error))
            self._run.stopping.wait(5)


def not_returned(message: Message, seconds: float) -> TryAgain:
    """Why a message that has come again is not run."""
    return TryAgain(f"the function for {message.kind!r} has not returned after {seconds:.0f} s")


def _start(work: Callable[[], None], name: str) -> threading.Thread:
    thread = threading.Thread(target=work, name=name, daemon=True)
    thread.start()
    return thread


def _cut_off(connection: Connection) -> None:
    """Have the server roll back. `close` would not do: another thread may be using the connection."""
    with suppress(psycopg.Error, OSError), socket.socket(fileno=socket.dup(connection.fileno())) as line:
        # A server that is busy with a query does not notice that its client has gone.
        with suppress(psycopg.Error):
            connection.cancel_safe(timeout=5)
        line.shutdown(socket.SHUT_RDWR)
