"""One function's writes, and what came of them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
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
        self._connection = connection
        self._begun = False
        self._savepoint = ExitStack()

    @property
    def connection(self) -> Connection:
        if self._connection is None:
            raise TypeError("an external service has no connection: give it a database instead")
        if not self._begun:
            self._savepoint.enter_context(self._connection.transaction())
            self._begun = True
        return self._connection

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Keep what is written in the block, unless it raises."""
        with self._savepoint:
            try:
                yield
            except psycopg.Rollback as error:
                # The savepoint would swallow it, and leave no answer.
                raise TryAgain("the function raised psycopg.Rollback, which is no answer") from error
