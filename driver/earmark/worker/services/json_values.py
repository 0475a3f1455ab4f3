"""A step's JSON on its way to and from an HTTP client, whose `json` knows no `Decimal`."""

import json
from decimal import Decimal
from typing import Any

from earmark.client.values import from_json, to_json


def dumps(value: object) -> str:
    """Write JSON with every number exact."""
    return to_json("value", value)


def loads(text: str | bytes) -> Any:
    """Read JSON with every number as a `Decimal`."""
    return from_json(text)


def plain(value: object) -> Any:
    """A copy that `json.dumps` writes with the same numbers. Raises `ValueError` rather than round one."""
    return json.loads(dumps(value), parse_float=_exact_float)


def _exact_float(digits: str) -> float:
    if Decimal(repr(float(digits))) != Decimal(digits):
        raise ValueError("a number has more digits than a float keeps: send earmark.services.dumps(value)")
    return float(digits)
