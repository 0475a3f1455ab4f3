"""The two shapes that a worker's handler can have."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Sequence
from datetime import timedelta

from psycopg.pq import TransactionStatus

from earmark import EarmarkError, Message
from earmark.worker.coroutines import awaited
from earmark.worker.faults import TryAgain
from earmark.worker.shift import Shift


class Handler(ABC):
    """Answers one message at a time, after its claim is committed.

    The methods that may return an ``Awaitable``, and ``catch_up``, may be ``async def``.
    """

    batch_size: int = 100
    lease: timedelta = timedelta(seconds=10)
    longest_idle: timedelta = timedelta(seconds=1)
    # For a channel whose keys are accounts: ``shift.renew`` raises rather than wait long for one's lock, and
    # the worker serves the others before it hands over that message again.
    passes_over_locked_accounts: bool = False
    # Given a router, one worker stays there, and the handler goes to the nodes through ``shift.nodes``.
    stays_on_router: bool = False

    @abstractmethod
    def handle(self, message: Message, shift: Shift) -> Awaitable[None] | None:
        """Answer through ``shift.earmark``, which is in autocommit. Raise to get the message again."""

    def check_channel(self, channel: str) -> Awaitable[None] | None:
        """Raise if it must not serve this channel. Called before anything is claimed."""
        return None

    def check_channel_in_database(self, shift: Shift) -> Awaitable[None] | None:
        """Raise ``EarmarkError`` to refuse the channel. Called before each claim until it has passed."""
        return None

    def for_node(self) -> "Handler":
        """Given a router: the handler for one more node. If that is this one, the nodes take turns on it."""
        return self

    def room(self) -> int | None:
        """How many messages it can take now, if that is limited by more than the batch size."""
        return None

    def poll(self, shift: Shift) -> Awaitable[int] | int:
        """Do work that no message asks for, once a pass and once more at a stop. Return how much."""
        return 0

    def catch_up(self, shift: Shift, *, stopping: bool = False) -> int:
        """Store what it has in memory, and return how much. Called once a pass, and last at a stop."""
        return 0

    def unsaved(self) -> int:
        """How many things it has only in memory. A worker does not stop quietly with any."""
        return 0

    def close(self) -> Awaitable[None] | None:
        """Let go of what it holds. Called once, when the worker stops."""
        return None


class BatchHandler(Handler):
    """Answers many messages in one transaction, which the worker opens and commits.

    If the batch raises, it is rolled back and each message is tried in a transaction of its own, so
    one bad message holds up no other. What it writes on ``shift.connection`` together with an answer
    is committed once. What it does elsewhere may be repeated.
    """

    # True saves a commit a batch. Only for work that stays in this database: the messages' owners are
    # locked until the batch ends, and a crash leaves no trace of the attempt.
    claim_in_transaction: bool = False
    # With that, False saves the leases too. Only for a participant that answers or fails every message.
    needs_leases: bool = True

    @abstractmethod
    def handle_batch(self, messages: Sequence[Message], shift: Shift) -> Awaitable[None] | None:
        """Answer the messages through ``shift.earmark``, without committing."""

    def handle(self, message: Message, shift: Shift) -> None:
        with shift.connection.transaction():
            # Renewing locks the owner and finds out whether another worker has answered meanwhile.
            if shift.renew(message):
                run_batch(self, [message], shift)


def refuse_generators(handler: Handler) -> None:
    """To call a method that yields runs none of it, and its message would count as handled."""
    for name in ("handle", "handle_batch"):
        method = getattr(handler, name, None)
        if inspect.isgeneratorfunction(method) or inspect.isasyncgenfunction(method):
            raise EarmarkError(f"{type(handler).__name__}.{name} must not yield")


def run_batch(handler: BatchHandler, messages: Sequence[Message], shift: Shift) -> None:
    """Call the handler in the open transaction, and raise unless that can still be committed."""
    awaited(handler.handle_batch(messages, shift))
    # Committing a failed transaction rolls it back without a word.
    if shift.connection.info.transaction_status == TransactionStatus.INERROR:
        raise TryAgain("the handler caught a database error and went on")
