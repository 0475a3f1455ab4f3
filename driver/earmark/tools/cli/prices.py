"""`earmark prices`."""

import io
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import typer
from rich import markup
from rich.progress import Progress
from rich.table import Table

from earmark import InvalidInput
from earmark.tools.cli._shared import Dsn, amount, connect, console, errors, new_table, safe, uncut

if TYPE_CHECKING:
    from earmark.tools.prices import Loaded, PriceFile


def command(
    files: Annotated[list[Path], typer.Argument(help="CSV files of daily prices. - is standard input.")],
    symbol: Annotated[str | None, typer.Option(help="The symbol, where a file names none.")] = None,
    calendar: Annotated[
        str | None, typer.Option(help="Give the symbols this calendar, such as XNYS.")
    ] = None,
    day_first: Annotated[
        bool | None,
        typer.Option("--day-first/--month-first", help="Whether 01/04/2025 is in April or in January."),
    ] = None,
    decimal_comma: Annotated[
        bool | None,
        typer.Option("--decimal-comma/--decimal-point", help="Whether 1,052 is about one or a thousand."),
    ] = None,
    column: Annotated[
        str | None, typer.Option(help="The heading of the closes, such as 'Adj Close'.")
    ] = None,
    drop_suffix: Annotated[str, typer.Option(help="Take this, such as .US, off the files' symbols.")] = "",
    close_time: Annotated[str, typer.Option(help="When a day closes, where there is no calendar.")] = "16:00",
    time_zone: Annotated[str, typer.Option(help="The market's zone.")] = "America/New_York",
    encoding: Annotated[str, typer.Option(help="The files' encoding, such as cp1252.")] = "utf-8",
    dsn: Dsn = "",
) -> None:
    """Load daily closes: all of them, or none if a file is malformed or can be read two ways."""
    from earmark.tools.prices import Options, load  # An extra.

    options = Options(
        symbol=symbol,
        drop_suffix=drop_suffix,
        calendar=calendar,
        column=column,
        day_first=day_first,
        decimal_comma=decimal_comma,
        close_time=_time(close_time),
        time_zone=_zone(time_zone),
        encoding=_encoding(encoding),
    )
    with (
        connect(dsn) as conn,
        Progress(console=errors, transient=True, disable=not errors.is_terminal) as progress,
    ):
        storing = progress.add_task("Storing", visible=False)
        loaded = load(
            conn,
            _opened(files, progress),
            options,
            lambda note: errors.print(safe(note, "yellow"), soft_wrap=True),
            lambda stored, total: progress.update(storing, completed=stored, total=total, visible=True),
        )
    if not loaded:
        console.print("No close was loaded: every row was passed over.")
        raise typer.Exit(1)
    uncut.print(_summary(loaded))


def _opened(paths: list[Path], progress: Progress) -> "Iterator[PriceFile]":
    from earmark.tools.prices import PriceFile

    reading = progress.add_task("Reading")
    for path in paths:
        if path == Path("-"):
            yield PriceFile("standard input", sys.stdin.buffer)
            continue
        progress.reset(reading, description=f"Reading {markup.escape(safe(path.name).plain)}")
        status = path.stat()
        with progress.open(path, "rb", task_id=reading) as stream:
            yield PriceFile(str(path), stream, datetime.fromtimestamp(status.st_mtime, UTC))
    progress.update(reading, visible=False)


def _time(text: str) -> time:
    try:
        return datetime.strptime(text, "%H:%M").time()  # noqa: DTZ007
    except ValueError:
        raise InvalidInput(f"--close-time must be a time such as 16:00, got {text!r}") from None


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InvalidInput(f"--time-zone must be a zone such as Europe/Berlin, got {name!r}") from None


def _encoding(name: str) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(), name).encoding
    except LookupError:
        raise InvalidInput(f"--encoding must be an encoding such as cp1252, got {name!r}") from None


def _summary(loaded: "list[Loaded]") -> Table:
    table = new_table("symbol", "closes", "from", "to", "last close", figures=("closes", "last close"))
    for each in loaded:
        days = str(each.first_day), str(each.last_day)
        table.add_row(safe(each.symbol), f"{each.count:,}", *days, amount(each.last_close))
    return table
