"""An exception for each of Earmark's SQLSTATEs. Other database errors stay psycopg's own."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

import psycopg

__all__ = [
    "EarmarkError",
    "IdConflict",
    "InsufficientFunds",
    "InvalidInput",
    "LimitExceeded",
    "NotFound",
    "PermissionDenied",
    "SchemaError",
    "StaleVersion",
    "WrongState",
]


class EarmarkError(Exception):
    """A refusal: `message` names the cause, and `hint`, where there is one, the next step."""

    sqlstate: ClassVar[str | None] = None

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} (hint: {self.hint})" if self.hint else self.message


class InvalidInput(EarmarkError, ValueError):
    """A malformed argument."""

    sqlstate = "MK001"


class NotFound(EarmarkError):
    """No such account, order, channel, saga or incident."""

    sqlstate = "MK002"


class IdConflict(EarmarkError):
    """An id was used again with other content."""

    sqlstate = "MK003"


class StaleVersion(EarmarkError):
    """`expected_version` is not the order's version."""

    sqlstate = "MK004"


class InsufficientFunds(EarmarkError):
    """A withdrawal or an amendment that cannot be paid."""

    sqlstate = "MK005"


class LimitExceeded(EarmarkError):
    """A batch or a payload is too large."""

    sqlstate = "MK006"


class WrongState(EarmarkError):
    """An action that the present state does not allow."""

    sqlstate = "MK007"


class PermissionDenied(EarmarkError):
    """A call outside the connection's roles."""

    sqlstate = "42501"


class SchemaError(EarmarkError):
    """The database has no Earmark, or an older one than this package needs."""


_BY_SQLSTATE = {kind.sqlstate: kind for kind in EarmarkError.__subclasses__() if kind.sqlstate}


@contextmanager
def translated() -> Iterator[None]:
    """Raise Earmark's own exception for a database error that has one."""
    try:
        yield
    except psycopg.Error as error:
        # A value that its argument's type cannot hold is refused before the function is entered.
        unreadable = isinstance(error, psycopg.DataError) and "parameter $" in (error.diag.context or "")
        kind = InvalidInput if unreadable else _BY_SQLSTATE.get(error.sqlstate or "")
        if kind is None:
            raise
        raise kind(error.diag.message_primary or str(error), error.diag.message_hint) from error
