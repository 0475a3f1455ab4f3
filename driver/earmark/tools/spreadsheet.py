"""Writes an account's activity as CSV, in which no user's text becomes a formula or loses a digit."""

import csv
import re
from collections.abc import Iterable
from dataclasses import fields
from datetime import UTC, datetime
from decimal import Decimal
from typing import TextIO

from earmark import Activity
from earmark.tools.escapes import escaped

# Where the list separator is a semicolon, a spreadsheet begins a new cell there, even within quotes.
_FORMULA = re.compile(r'(?:^|(?<=;))(?=[\s"]{0,1000}[-=+@\uff0d\uff1d\uff0b\uff20])')
_LOSES_DIGITS = re.compile(r"0\d+|\d{12,}|\d+[eE]\d+")


def as_text(value: object) -> str:
    """A cell that a spreadsheet takes for text."""
    text = escaped(value)
    return f"'{text}" if _LOSES_DIGITS.fullmatch(text) else _FORMULA.sub("'", text)


def write_activity(rows: Iterable[Activity], out: TextIO) -> None:
    """Write a header, and a line for each row. Numbers keep every digit, and times are in UTC."""
    names = [field.name for field in fields(Activity)]
    writer = csv.writer(out)
    writer.writerow(names)
    writer.writerows([_cell(getattr(row, name)) for name in names] for row in rows)


def _cell(value: object) -> str:
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, datetime):
        return value.astimezone(UTC).replace(tzinfo=None).isoformat(" ")
    return as_text(value)
