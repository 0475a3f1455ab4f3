"""Which failures pass by themselves, and how long to wait for them."""

import psycopg

# Connection lost, transaction rolled back, resources short, server stopping, I/O, lock not available.
_PASSING_SQLSTATES = ("08", "40", "53", "57", "58", "55P03")
# After a failover the old primary may come back as a standby, still answering on the same connection.
_READ_ONLY = "25006"


class TryAgain(Exception):
    """An expected, passing failure. The message comes again, and the log gets a line but no traceback."""


def is_passing(error: BaseException) -> bool:
    """Whether a database error says nothing against the call itself, so that it may work later."""
    if not isinstance(error, psycopg.Error):
        return False
    if error.sqlstate is None:
        return isinstance(error, psycopg.OperationalError)
    return error.sqlstate.startswith((*_PASSING_SQLSTATES, _READ_ONLY))


def describe(error: BaseException) -> str:
    """The error as one bounded line that is safe in a text column and in a terminal."""
    # A database error's DETAIL quotes the failing row, which may hold a saga's input.
    words = (isinstance(error, psycopg.Error) and error.diag.message_primary) or str(error)
    text = words if isinstance(error, TryAgain) else f"{type(error).__name__}: {words}"
    return printable(text)


def printable(text: str) -> str:
    """At most 1,000 characters of the text, with no control character."""
    return "".join(character if character.isprintable() else " " for character in text[:1000])


class Backoff:
    """A wait in seconds that doubles with each use, until it is reset."""

    def __init__(self, shortest: float, longest: float) -> None:
        self._longest = longest
        self._shortest = self._next = min(shortest, longest)

    def take(self) -> float:
        wait, self._next = self._next, min(self._next * 2, self._longest)
        return wait

    def reset(self) -> None:
        self._next = self._shortest
