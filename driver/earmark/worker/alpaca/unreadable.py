"""What the adapter cannot read or act on goes to a person, as an `unreadable_report` incident."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psycopg

from earmark.worker.alpaca.api import Document
from earmark.worker.faults import describe
from earmark.worker.venue import Report, Unreadable
from earmark.worker.venue.unreadable import unreadable

# What a missing field, or one of the wrong kind, raises: here, or when the books are asked about it.
_MALFORMED = (
    LookupError,
    TypeError,
    ValueError,
    ArithmeticError,
    AttributeError,
    RecursionError,
    psycopg.DataError,
)


class CannotRead(Exception):
    """Reading the same document again would not help."""

    def __init__(self, report: Unreadable) -> None:
        super().__init__(report.error)
        self.report = report


def about_order(order: Document, condition: str, advice: str) -> Unreadable:
    """An order that needs a person. Only fields that never change are kept, so that it is reported once."""
    payload = {name: order.get(name) for name in ("id", "client_order_id", "replaces", "symbol", "side")}
    return Unreadable(f"{order['id']} {condition}", payload, f"Alpaca's order {order['id']} {advice}")


@contextmanager
def reading(document: object) -> Iterator[None]:
    """Turns what a malformed document raises into `CannotRead`, with the document."""
    try:
        yield
    except _MALFORMED as error:
        raise CannotRead(unreadable(document, describe(error))) from error


def reports_of(document: object, read: Callable[..., list[Report]], *arguments: object) -> list[Report]:
    """What `read` makes of the document, or else the document itself."""
    try:
        with reading(document):
            return read(*arguments)
    except CannotRead as error:
        return [error.report]
