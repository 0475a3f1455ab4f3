"""Two connections whose transactions overlap in a scripted way."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg

from concurrency.server import is_blocked
from earmark import Earmark

PATIENCE = 60


class Duel:
    """`first` stays in its transaction until it is ended. `earmark` is a third connection, in autocommit."""

    def __init__(self, observer, first, second, isolation):
        first.isolation_level = second.isolation_level = isolation
        self.isolation = isolation
        self.earmark = Earmark(observer)
        self.first = Earmark(first)
        self.second = Earmark(second)

    def end_first(self, ending):
        getattr(self.first.connection, ending)()

    def alongside(self, call):
        """Commit a call on the second connection. If it waits for the first, lock_timeout fails it."""
        with self.second.connection.transaction():
            self.second.connection.execute("set local lock_timeout = '5s'")
            return call(self.second)

    def behind(self, call, ending):
        """Start a call on the second connection, see it wait, end the first, and return its result."""
        with self.waiting(self.second, call) as result:
            self.end_first(ending)
        return result.result(PATIENCE)

    @contextmanager
    def waiting(self, side, call):
        """Enter once the call waits for a lock. Its future is done after the block."""
        with ThreadPoolExecutor(1) as thread:
            result = thread.submit(self._transact, side, call)
            deadline = time.monotonic() + PATIENCE
            try:
                while not is_blocked(self.earmark.connection, side.connection):
                    assert not result.done(), f"it did not wait, and returned {result.result()}"
                    assert time.monotonic() < deadline
                    time.sleep(0.002)
                yield result
            except BaseException:
                side.connection.cancel()
                raise

    def _transact(self, side, call):
        """Above READ COMMITTED a caller must be ready to try again. At that level nothing is forgiven."""
        for tries_left in reversed(range(5)):
            try:
                with side.connection.transaction():
                    return call(side)
            except psycopg.errors.SerializationFailure:
                if self.isolation == psycopg.IsolationLevel.READ_COMMITTED or not tries_left:
                    raise
                time.sleep(0.05)
