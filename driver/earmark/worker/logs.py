"""Says in a log line which saga it is about."""

import logging
from contextvars import ContextVar

from earmark import Message

_serving: ContextVar[Message | None] = ContextVar("earmark message", default=None)


def saga_of(message: Message) -> tuple[str, str] | None:
    """A step's saga and business id. None for an event or a venue's command."""
    match message.payload:
        case {"saga_id": message.key, "saga": str(saga), "business_id": str(business_id)}:
            return saga, business_id
    return None


def named(message: Message) -> str:
    """The message, in words that are safe in a log."""
    saga = saga_of(message)
    return f"{message.kind!r} message {message.message_id}" + (f" of {_words(*saga)}" if saga else "")


def _words(saga: str, business_id: str) -> str:
    return f"saga {saga!r} {business_id!r}"


class serving:
    """What is logged in the block, or in the tasks that it starts, is about this message."""

    def __init__(self, message: Message) -> None:
        self._message = message

    def __enter__(self) -> None:
        self._token = _serving.set(self._message)

    def __exit__(self, *_: object) -> None:
        _serving.reset(self._token)


class SagaFilter(logging.Filter):
    """For a log handler: gives what a step's function logs the fields `saga`, `business_id` and `about`.

    `about` is the other two as the start of a line. All three are empty in any other record.
    """

    def filter(self, record: logging.LogRecord) -> bool:
        message = _serving.get()
        saga = message and saga_of(message)
        name, business_id = saga or ("", "")
        fields = {"saga": name, "business_id": business_id, "about": f"{_words(*saga)}: " if saga else ""}
        for field, value in fields.items():
            vars(record).setdefault(field, value)
        return True
