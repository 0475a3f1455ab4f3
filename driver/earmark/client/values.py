"""Python values on their way to and from the database, with nothing lost to binary floating point."""

import json
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial
from json.encoder import encode_basestring_ascii as _quoted
from typing import Annotated, Any
from uuid import UUID

from earmark.errors import InvalidInput, LimitExceeded


class JsonText(str):
    """JSON that is already written, and is sent as it is."""


Number = Decimal | int | str
"""An amount, price or quantity. Never a float: 0.1 is not a float's value."""

Json = Annotated[Any, "jsonb"]
"""Any JSON value. Decimals are written as exact numbers; aware datetimes and UUIDs as strings."""

Calls = Annotated[Iterable[Mapping[str, Any]] | JsonText, "jsonb without floats"]
"""The calls of a batch."""

Writer = Callable[[str, object], str | list[str]]
"""Writes the argument of this name, which is not None."""

DECODER = json.JSONDecoder(parse_float=Decimal, parse_int=Decimal)


def to_text(name: str, value: object) -> str:
    """Write one scalar as PostgreSQL reads it whatever the session's DateStyle and time zone."""
    if isinstance(value, str):
        return _storable(name, value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, (int, Decimal, UUID)):
        return str(value)
    if isinstance(value, datetime):
        if value.utcoffset() is None:
            raise InvalidInput(f"{name} must have a time zone, got {value}", "Give it one: tzinfo=UTC, say.")
        return value.isoformat()
    if isinstance(value, date):
        # The server would take it for midnight in the session's time zone.
        raise InvalidInput(f"{name} must be a time, got the day {value}", "Give a datetime with a time zone.")
    if isinstance(value, timedelta):
        return f"{Decimal(value // timedelta(microseconds=1)).scaleb(-6):f} seconds"
    if isinstance(value, float):
        raise InvalidInput(f"{name} must not be a float, got {value}", f'Use Decimal("{value}").')
    raise InvalidInput(f"{name} cannot be of type {type(value).__name__}")


def _to_text_or_day(name: str, value: object) -> str:
    if isinstance(value, date) and not isinstance(value, datetime):
        return value.isoformat()
    return to_text(name, value)


def _storable(name: str, text: str) -> str:
    if "\0" in text or not (text.isascii() or text.encode(errors="replace").decode() == text):
        raise InvalidInput(f"{name} has a NUL or half a surrogate pair, which PostgreSQL cannot store")
    return text


def to_json(name: str, value: object, *, floats: bool = True) -> str:
    """Write a value as JSON. The standard library cannot write a Decimal as a number."""
    try:
        return _json(name, value, floats)
    except RecursionError:
        raise LimitExceeded(f"{name} is nested too deeply") from None


def _json(name: str, value: object, floats: bool) -> str:
    # The usual types come first, and by isinstance: a class pattern or an abstract class costs far more.
    if isinstance(value, str):
        return value if isinstance(value, JsonText) else _quoted(_storable(name, value))
    if value is None:
        return "null"
    if isinstance(value, (list, tuple)):
        return "[" + ",".join([_json(name, item, floats) for item in value]) + "]"
    if isinstance(value, Decimal):
        if not value.is_finite():
            raise InvalidInput(f"{name} must be a finite number, got {value}")
        return str(value)
    if type(value) is int:
        return str(value)
    if isinstance(value, (dict, Mapping)):
        members = [
            f"{_quoted(_to_text_or_day(name, key))}:{_json(str(key), item, floats)}"
            for key, item in value.items()
        ]
        return "{" + ",".join(members) + "}"
    match value:
        case bool() | int():
            return json.dumps(value)
        case float() if floats:
            return _json(name, Decimal(repr(value)), floats)
        case Iterable() if not isinstance(value, bytes):
            return _json(name, list(value), floats)
    return _quoted(_to_text_or_day(name, value))


def from_json(text: str | bytes) -> Any:
    """Read JSON with every number as a Decimal. Bytes are UTF-8."""
    return DECODER.decode(text if isinstance(text, str) else text.decode())


def writer(annotation: object) -> Writer:
    """How such an argument becomes untyped text. A name has one signature, so the server knows the type."""
    if annotation == Calls:
        return partial(to_json, floats=False)
    if annotation in (date, date | None):
        return _to_text_or_day
    return to_json if annotation in (Json, Json | None) else _to_text_or_array


def _to_text_or_array(name: str, value: object) -> str | list[str]:
    if isinstance(value, str):
        return _storable(name, value)
    if isinstance(value, (list, tuple, set, frozenset)):
        return [to_text(name, item) for item in value]
    return to_text(name, value)
