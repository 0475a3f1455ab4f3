"""Gets any Python value into ``report_unreadable``, even one that JSON or PostgreSQL cannot hold."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from decimal import Decimal

import psycopg

from earmark import InvalidInput, LimitExceeded
from earmark.worker import Shift
from earmark.worker.faults import printable
from earmark.worker.venue.reports import Unreadable

# JSON at most doubles ASCII text, and a payload may have 1 MiB.
_PART_LENGTH = 500_000


def unreadable(report: object, error: str) -> Unreadable:
    """What to keep of a report that Earmark refused, or of a thing that is no report at all."""
    payload = report
    if is_dataclass(report) and not isinstance(report, type):
        values = {each.name: getattr(report, each.name) for each in fields(report)}
        payload = {"report": type(report).__name__, **values}
    # Made of the content, so that the venue's repeat is known for one.
    return Unreadable(f"{type(report).__name__} {digest(as_text(payload))}", payload, error)


def store_unreadable(report: Unreadable, shift: Shift) -> str:
    """Store it as JSON if that can be done, and else as text. Returns held or duplicate."""
    error = printable(str(report.error))
    try:
        with shift.connection.transaction():
            return shift.earmark.report_unreadable(shift.channel, report.report_id, report.payload, error)
    # Too deep for the server's parser is an OperationalError, and an int too long to write a ValueError.
    except (InvalidInput, LimitExceeded, ValueError, psycopg.DataError, psycopg.errors.StatementTooComplex):
        pass
    text = as_text({"report_id": report.report_id, "payload": report.payload})
    report_id = printable(str(report.report_id))[:128] or digest(text)
    parts = [text[start : start + _PART_LENGTH] for start in range(0, len(text), _PART_LENGTH)]
    whole = {"parts": len(parts), "digest": digest(text)}
    with shift.connection.transaction():
        outcomes = [
            shift.earmark.report_unreadable(
                shift.channel, report_id, {"text": part, "part": number, **whole}, error
            )
            for number, part in enumerate(parts, 1)
        ]
    return "held" if "held" in outcomes else "duplicate"


def as_text(value: object) -> str:
    """The value as ``ascii`` writes it, but at any depth."""
    pieces: list[str] = []
    open_containers: dict[int, Iterator[str | list[object]]] = {0: iter([[value]])}
    while open_containers:
        piece = next(next(reversed(open_containers.values())), None)
        if piece is None:
            open_containers.popitem()
        elif isinstance(piece, str):
            pieces.append(piece)
        elif id(item := piece[0]) in open_containers:
            pieces.append("...")
        elif isinstance(item, Mapping | list | tuple):
            open_containers[id(item)] = _pieces(item)
        else:
            pieces.append(_ascii(item))
    return "".join(pieces)


def _pieces(
    container: Mapping[object, object] | list[object] | tuple[object, ...],
) -> Iterator[str | list[object]]:
    """A container's punctuation, and each of its members in a list of one."""
    if isinstance(container, Mapping):
        yield "{"
        for number, (key, member) in enumerate(container.items()):
            yield from (", " if number else "", [key], ": ", [member])
        yield "}"
    else:
        yield "["
        for number, member in enumerate(container):
            yield from (", " if number else "", [member])
        yield "]"


def _ascii(value: object) -> str:
    try:
        return str(Decimal(value)) if type(value) is int else ascii(value)
    except Exception:
        return f"<a {type(value).__name__} that cannot be printed>"


def digest(text: str) -> str:
    """An id that stands for the text."""
    return hashlib.sha256(text.encode()).hexdigest()[:24]
