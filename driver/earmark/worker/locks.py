"""Locks an account without letting it hold up the worker's other accounts."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

import psycopg

from earmark import Earmark
from earmark.worker.faults import Backoff, TryAgain

# Long enough to get to the head of a queue of short transactions.
_FIRST_WAIT, _LATER_WAIT = "250ms", "500ms"


class AccountBusy(TryAgain):
    """Another transaction holds the account. Nothing was done."""


class AccountLocks:
    """Passes over a locked account, but now and then joins its queue for a moment.

    Never to wait would starve an account whose lock goes from one client straight to the next. Waiting
    takes at most half of the worker's time, and an account that stays locked gets ever fewer turns.
    """

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._next_wait = clock()
        self._still_locked: dict[str, tuple[float, Backoff]] = {}  # with the time of its next turn

    def may_wait_for(self, account_id: str) -> bool:
        """Whether it is this account's turn to be queued for."""
        turn, _ = self._still_locked.get(account_id, (self._next_wait, None))
        return self._clock() >= max(turn, self._next_wait)

    def worth_trying(self, earmark: Earmark, account_ids: Collection[str]) -> set[str]:
        """Those of the accounts that are free now, or may be waited for."""
        free = earmark.lock_accounts(list(account_ids), wait=False) if account_ids else []
        for account_id in free:
            self._still_locked.pop(account_id, None)
        return {*free, *filter(self.may_wait_for, account_ids)}

    @contextmanager
    def hold(self, connection: psycopg.Connection[Any], earmark: Earmark, account_id: str) -> Iterator[None]:
        """A transaction in which the account is locked. Raises ``AccountBusy`` rather than wait long."""
        with connection.transaction():
            if not earmark.lock_accounts([account_id], wait=False):
                with self.queueing(connection, account_id):
                    earmark.lock_accounts([account_id])
            self._still_locked.pop(account_id, None)
            yield

    @contextmanager
    def queueing(self, connection: psycopg.Connection[Any], account_id: str) -> Iterator[None]:
        """In an open transaction: bound the block's wait for the account, or raise ``AccountBusy``."""
        busy = AccountBusy(f"account {account_id!r} is locked by another transaction")
        if not self.may_wait_for(account_id):
            raise busy
        began = self._clock()
        wait = _LATER_WAIT if account_id in self._still_locked else _FIRST_WAIT
        connection.execute("select set_config('lock_timeout', %s, true)", (wait,))
        try:
            yield
        except psycopg.errors.LockNotAvailable:
            _, pauses = self._still_locked.get(account_id, (None, Backoff(1, 30)))
            self._still_locked[account_id] = self._clock() + pauses.take(), pauses
            raise busy from None
        else:
            self._still_locked.pop(account_id, None)
        finally:
            ended = self._clock()
            self._next_wait = ended + (ended - began)
