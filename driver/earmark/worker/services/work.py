"""One function's writes, and what came of them."""

from contextlib import AbstractContextManager
from datetime import timedelta
from types import TracebackType
from typing import NamedTuple

import psycopg

from earmark.client.values import JsonText
from earmark.worker import Connection, TryAgain

NOTHING = JsonText("{}")


class Answer(NamedTuple):
    """What came of a message."""

    outcome: str
    result: JsonText = NOTHING
    error: str | None = None
    comes_within: timedelta | None = None  # There is no answer yet: somebody else gives it in this time.


class Work:
    """One function's writes, under a savepoint that is made only if it asks for the connection."""

    def __init__(self, connection: Connection | None) -> None:
        self.has_succeeded = False  # A step's function has returned, whatever becomes of its result.
        self._connection = connection
        self._savepoint: AbstractContextManager[object] | None = None

    @property
    def connection(self) -> Connection:
        if self._connection is None:
            raise TypeError("an external service has no connection: give it a database instead")
        if self._savepoint is None:
            savepoint = self._connection.transaction()
            savepoint.__enter__()
            self._savepoint = savepoint
        return self._connection

    def attempt(self) -> AbstractContextManager[None]:
        """Keep what is written in the block, unless it raises."""
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._savepoint is not None:
            self._savepoint.__exit__(kind, error, trace)
        if isinstance(error, psycopg.Rollback):
            # The savepoint swallows it, which would leave no answer.
            raise TryAgain("the function raised psycopg.Rollback, which is no answer") from error
