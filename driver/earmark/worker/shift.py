"""What a handler works with: the connection, the claimed messages' leases, and the counters."""

import logging
import math
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Literal, NamedTuple
from uuid import UUID

import psycopg

from earmark import Earmark, Message
from earmark.worker.connections import Connection as Connection
from earmark.worker.connections import impatient
from earmark.worker.faults import TryAgain, describe
from earmark.worker.idling import Bell
from earmark.worker.locks import AccountBusy, AccountLocks
from earmark.worker.logs import named
from earmark.worker.nodes import NodeDown, Nodes

log = logging.getLogger("earmark.worker")

Boundary = Literal[
    "before_claim_commit",
    "after_claim_commit",
    "before_look_up",
    "after_look_up",
    "before_send",
    "after_send",
    "before_report_commit",
    "after_report_commit",
]
# Called with the claimed messages, the command or the report. To stand for a crash it raises a
# BaseException that is not an Exception, which the worker neither catches nor cleans up after.
Hook = Callable[[Boundary, object], None]


class Run(NamedTuple):
    """What a handler needs to work beside the worker that runs it."""

    dsn: str
    batch_size: int
    stopping: threading.Event
    bell: Bell


class Shift:
    """One worker's hold on one channel. It outlives a connection, so do not keep its attributes."""

    connection: Connection
    earmark: Earmark
    run: Run | None = None  # Set by ``Worker.run``.

    def __init__(
        self,
        channel: str,
        lease: timedelta,
        clock: Callable[[], float],
        hook: Hook | None,
        driver: Callable[[Connection], Earmark],
        passes_over_locked_accounts: bool = False,
    ) -> None:
        self.channel = channel
        self.lease = lease
        self.clock = clock
        self.counters: Counter[str] = Counter()
        self.locks = AccountLocks(clock)
        self.nodes = Nodes()
        self.put_off: dict[UUID, Message] = {}  # Claimed, and not handled because their account was locked.
        # Still being worked on after ``handle`` has returned. The handler renews, counts and lets go of them.
        self.in_hand: set[UUID] = set()
        self._passes_over_locked_accounts = passes_over_locked_accounts
        self._to_give_back: dict[UUID, tuple[Message, str]] = {}
        self._keys: dict[UUID, str] = {}
        self._hook = hook
        self._driver = driver
        self._deadlines: dict[UUID, float] = {}

    @property
    def renewal_tick(self) -> float:
        """The most seconds between two looks at a lease that is to be kept."""
        return self.lease.total_seconds() / 8

    def attach(self, connection: Connection) -> None:
        """Work on this connection from now on."""
        self.connection = connection
        self.earmark = self._driver(connection)

    def reach(self, boundary: Boundary, subject: object) -> None:
        """Tell the hook, if there is one, where the worker stands."""
        if self._hook is not None:
            self._hook(boundary, subject)

    @contextmanager
    def holding(self, account_id: str) -> Iterator[None]:
        """A transaction in which the account is locked. Raises ``AccountBusy`` rather than wait long."""
        with self.nodes.at_owner(account_id), self.locks.hold(self.connection, self.earmark, account_id):
            yield

    def worth_trying(self, account_ids: Collection[str]) -> set[str]:
        """Those of the accounts that are free now, or may be waited for."""
        nodes, worth = self.nodes.of(account_ids), set[str]()
        for node in set(nodes.values()):
            with suppress(NodeDown), self.nodes.at(node):
                worth |= self.locks.worth_trying(
                    self.earmark, [each for each in nodes if nodes[each] == node]
                )
        return worth

    def claim(self, max_count: int, *, leased: bool = True) -> list[Message]:
        """Claim messages in the open transaction, forgetting earlier ones unless they are not done with."""
        # Read first, so that the lease ends here no later than it does in the database.
        deadline = self.clock() + self.lease.total_seconds() if leased else math.inf
        if leased:
            messages = self.earmark.claim_messages(self.channel, max_count, self.lease)
        else:
            messages = self.earmark.claim_in_transaction(self.channel, max_count)
        waiting = {*self.put_off, *self._to_give_back, *self.in_hand}.intersection(self._deadlines)
        self._deadlines = {each: self._deadlines[each] for each in waiting}
        self._keys = {each: self._keys[each] for each in waiting}
        for message in messages:
            if self.put_off or self._to_give_back or self.in_hand:
                self.let_go(message)  # An earlier delivery of it, whose lease ran out.
            self._deadlines[message.message_id], self._keys[message.message_id] = deadline, message.key
        return messages

    def holds(self, message: Message) -> bool:
        """Whether the lease still runs. Once it has ended, another worker may have the message."""
        return self._remaining(message.message_id) > 0

    def renew(self, message: Message) -> bool:
        """Start the lease anew. False if it has ended or the message is answered: then leave it alone."""
        return self._renew(message.message_id)

    def needs_renewal(self, message: Message) -> bool:
        """Whether the lease still runs, and is half gone."""
        return self.holds(message) and self._is_half_gone(message.message_id)

    def renew_briefly(self, message: Message, connection: Connection) -> None:
        """Renew on that connection. Raises ``LockNotAvailable`` rather than wait long for the saga."""
        with impatient(connection):
            self._renew(message.message_id, self._driver(connection))

    def claim_again(self, message: Message, connection: Connection, batch_size: int) -> None:
        """On that connection, take a lease on a message whose batch is about to be rolled back."""
        earmark, deadline = self._driver(connection), self.clock() + self.lease.total_seconds()
        was_leased = self._deadlines.pop(message.message_id, None) != math.inf
        with connection.transaction():
            connection.execute("set local lock_timeout = '2s'")
            # This waits for the saga's lock. It is enough if an earlier claim of the message was committed.
            if not earmark.extend_lease(message.message_id, self.lease):
                if was_leased:
                    earmark.claim_messages(self.channel, batch_size, timedelta(milliseconds=1), message.key)
                else:
                    # The saga's other messages come along. A lease, however short, would start their backoff.
                    earmark.claim_in_transaction(self.channel, batch_size, message.key)
                if not earmark.extend_lease(message.message_id, self.lease):
                    raise psycopg.Rollback
            self._deadlines[message.message_id] = deadline

    def renew_waiting(self) -> None:
        """Renew each lease that is half gone, so that slow work does not lose the messages behind it."""
        waiting = [each for each in self._deadlines if each not in self.in_hand]
        for message_id in filter(self._is_half_gone, waiting):
            with suppress(AccountBusy):
                self._renew(message_id)

    def let_go(self, message: Message) -> None:
        """Stop renewing the lease. Unless it is answered, the message comes again when the lease ends."""
        for table in (self._deadlines, self.put_off, self._to_give_back):
            table.pop(message.message_id, None)
        self.in_hand.discard(message.message_id)

    def fail(self, message: Message, error: Exception) -> None:
        """Log and count a failure, and have the message delivered again after its backoff."""
        self.counters["failed"] += 1
        log.warning(
            "%s failed on attempt %d: %s",
            named(message),
            message.attempt,
            describe(error),
            exc_info=None if isinstance(error, TryAgain) else error,
        )
        self.give_back(message, describe(error))

    def give_back(self, message: Message, why: str) -> None:
        """End the lease early, unless it has ended already: it could be another worker's by now."""
        self.put_off.pop(message.message_id, None)
        try:
            if self.holds(message):
                with self._owner_of(message.message_id):
                    # Asked again, because the lock may have been waited for.
                    if self.holds(message):
                        self.earmark.fail_message(message.message_id, why)
        except AccountBusy:
            self._to_give_back[message.message_id] = message, why
        else:
            self.let_go(message)

    def give_back_waiting(self) -> None:
        """Try again to give back the messages whose account was locked."""
        for message, why in list(self._to_give_back.values()):
            self.give_back(message, why)

    @contextmanager
    def _owner_of(self, message_id: UUID) -> Iterator[None]:
        if not self._passes_over_locked_accounts:
            yield
            return
        try:
            with self.holding(self._keys[message_id]):
                yield
        except NodeDown as error:
            # Its messages wait as a locked account's do, and the others go on.
            raise AccountBusy(str(error)) from None

    def _remaining(self, message_id: UUID) -> float:
        return self._deadlines[message_id] - self.clock() if message_id in self._deadlines else 0

    def _is_half_gone(self, message_id: UUID) -> bool:
        return self._remaining(message_id) < self.lease.total_seconds() / 2

    def _renew(self, message_id: UUID, earmark: Earmark | None = None) -> bool:
        deadline = self.clock() + self.lease.total_seconds()
        extended = False
        if self._remaining(message_id) > 0:
            with self._owner_of(message_id):
                extended = (earmark or self.earmark).extend_lease(message_id, self.lease)
        # Asked again, because the call may have waited for a lock until after the old lease's end.
        if extended and self._remaining(message_id) > 0:
            self._deadlines[message_id] = deadline
            return True
        self._deadlines.pop(message_id, None)
        return False
