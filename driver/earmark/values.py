"""Python values on their way to and from the database, with nothing lost to binary floating point."""

import json
from collections.abc import Iterable, Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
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


def to_text(name: str, value: object) -> str:
    """Write one scalar as PostgreSQL reads it whatever the session's DateStyle and time zone."""
    match value:
        case str():
            return _storable(name, value)
        case bool():
            return "true" if value else "false"
        case int() | Decimal() | UUID():
            return str(value)
        case float():
            raise InvalidInput(f"{name} must not be a float, got {value}", f'Use Decimal("{value}").')
        case datetime() if value.utcoffset() is None:
            raise InvalidInput(f"{name} must have a time zone, got {value}", "Give it one: tzinfo=UTC, say.")
        case datetime():
            return value.isoformat()
        case timedelta():
            return f"{Decimal(value // timedelta(microseconds=1)).scaleb(-6):f} seconds"
    raise InvalidInput(f"{name} cannot be of type {type(value).__name__}")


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
    match value:
        case JsonText():
            return value
        case str():
            return json.dumps(_storable(name, value))
        case None | bool() | int():
            return json.dumps(value)
        case float() if floats:
            return _json(name, Decimal(repr(value)), floats)
        case Decimal() if not value.is_finite():
            raise InvalidInput(f"{name} must be a finite number, got {value}")
        case Decimal():
            return str(value)
        case Mapping():
            members = (
                f"{json.dumps(to_text(name, key))}:{_json(str(key), item, floats)}"
                for key, item in value.items()
            )
            return "{" + ",".join(members) + "}"
        case Iterable() if not isinstance(value, bytes):
            return "[" + ",".join(_json(name, item, floats) for item in value) + "]"
        case date() if not isinstance(value, datetime):
            return json.dumps(value.isoformat())
    return json.dumps(to_text(name, value))


def from_json(text: str | bytes) -> Any:
    """Read JSON with every number as a Decimal."""
    return json.loads(text, parse_float=Decimal, parse_int=Decimal)


def to_parameter(name: str, annotation: object, value: object) -> str | list[str] | None:
    """Write an argument as untyped text. A name has one signature, so the server knows each type."""
    if value is None:
        return None
    if annotation in (Json, Json | None, Calls):
        return to_json(name, value, floats=annotation != Calls)
    if isinstance(value, list | tuple | set | frozenset):
        return [to_text(name, item) for item in value]
    return to_text(name, value)
