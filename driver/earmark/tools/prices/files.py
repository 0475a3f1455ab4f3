"""A price file, what its user says about it, and its rows as text."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, time
from typing import IO
from zoneinfo import ZoneInfo

from earmark.errors import InvalidInput

LONGEST_LINE = 1024 * 1024

Row = tuple[int, list[str]]
"""A row's line number, and its cells."""


@dataclass(frozen=True)
class PriceFile:
    """A binary stream, and its name for messages. `saved_at` tells which row was still unfinished."""

    name: str
    stream: IO[bytes]
    saved_at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `earmark prices`. With no `day_first` or `decimal_comma`, each file must show it."""

    symbol: str | None = None
    drop_suffix: str = ""
    calendar: str | None = None
    column: str | None = None
    day_first: bool | None = None
    decimal_comma: bool | None = None
    close_time: time = time(16)
    time_zone: ZoneInfo = ZoneInfo("America/New_York")  # noqa: RUF009
    encoding: str = "utf-8"


def refusal(name: str, line: int, cause: str, hint: str | None = None) -> InvalidInput:
    """The error for a line that keeps its file from being loaded."""
    return InvalidInput(f"{name}, line {line}: {cause}", hint)


def quoted(text: str) -> str:
    """A cell for a message."""
    return repr(text if len(text) <= 60 else text[:60] + "…")


@contextmanager
def rows_of(
    file: PriceFile, encoding: str, separator: str, *, strict: bool = True
) -> Iterator[Iterator[Row]]:
    """Read a seekable file from its start. Empty rows are left out, and the stream stays open."""
    file.stream.seek(0)
    text = io.TextIOWrapper(file.stream, encoding, newline="")
    try:
        yield _rows(file.name, text, separator, strict)
    except UnicodeError:
        raise _not_text(file.name, encoding) from None
    finally:
        text.detach()


def _rows(name: str, text: io.TextIOWrapper, separator: str, strict: bool) -> Iterator[Row]:
    reader = csv.reader(_lines(name, text), delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise refusal(name, line, f"not CSV: {error}", "Look for a quote that is not closed.") from None


def _lines(name: str, text: io.TextIOWrapper) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE), ""), start=1):
        if "\0" in line:
            raise _not_text(name, text.encoding)
        if len(line) == LONGEST_LINE:
            raise refusal(name, number, f"longer than {LONGEST_LINE:,} characters")
        yield line.lstrip("\ufeff")  # Files that were joined have a byte order mark in the middle too.


def _not_text(name: str, encoding: str) -> InvalidInput:
    return InvalidInput(
        f"{name} is not {encoding} text",
        "Save it as CSV in UTF-8, or name its encoding: --encoding cp1252 or --encoding utf-16, say.",
    )
