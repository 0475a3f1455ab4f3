"""Turns a method's call into a member of a batch, and that member's result back into the method's row."""

import json
import typing
from collections.abc import Mapping
from dataclasses import is_dataclass
from datetime import datetime, tzinfo
from json.encoder import encode_basestring_ascii as _quoted
from typing import Any

from earmark.client.methods import Method
from earmark.client.sessions import Row
from earmark.client.values import Json, from_json


class Batchable:
    """A method that `try_batch` can call."""

    def __init__(self, name: str, method: Method[Any, Any]) -> None:
        self._opening = f'{{"call":"{name}"'
        parameters = method.signature.parameters.values()
        self._null_by_default = {each.name for each in parameters if each.default is None}
        self._json = {each.name for each in parameters if each.annotation in (Json, Json | None)}
        hints = typing.get_type_hints(method.shape.kind) if is_dataclass(method.shape.kind) else {}
        self._integers, self._times = (
            [name for name, hint in hints.items() if kind in (hint, *typing.get_args(hint))]
            for kind in (int, datetime)
        )

    def write(self, arguments: Mapping[str, object]) -> str | None:
        """The call as a JSON object, or None if a batch would not read it as the single call does."""
        members = [self._opening]
        for name, value in arguments.items():
            if value is None:
                # A batch reads null as the default, and a single call as NULL.
                if name not in self._null_by_default:
                    return None
            elif not isinstance(value, str):
                return None
            elif name not in self._json:
                members.append(f'"{name}":{_quoted(value)}')
            elif _is_one_object(value):
                members.append(f'"{name}":{value}')
            else:
                return None
        return ",".join(members) + "}"

    def read(self, outcome: str, result: str | None, zone: tzinfo) -> list[Row]:
        """The rows that the single call gives on a connection with this time zone."""
        if result is None:
            return [] if outcome == "ok" else [{"outcome": outcome}]
        row: Row = from_json(result)
        for name in self._integers:
            if row[name] is not None:
                row[name] = int(row[name])
        for name in self._times:
            if row[name] is not None:
                row[name] = datetime.fromisoformat(row[name]).astimezone(zone)
        return [row]


def _is_one_object(text: str) -> bool:
    # Text that its caller wrote could otherwise end this call, and begin another.
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False
