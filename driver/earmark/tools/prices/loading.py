"""Reads every file to its end, and only then stores the closes, in one transaction."""

import itertools
import json
import shutil
import sqlite3
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

import psycopg

from earmark import Earmark, InvalidInput
from earmark.client.values import JsonText
from earmark.tools.prices.dating import Dating
from earmark.tools.prices.files import Options, PriceFile
from earmark.tools.prices.reading import FileReader
from earmark.tools.together import together

_CLOSES_A_CALL = 5000


@dataclass
class Loaded:
    """The closes that the files give for one symbol."""

    symbol: str
    count: int
    first_day: date
    last_day: date
    last_close: Decimal


class _Staged(NamedTuple):
    symbol: str
    as_of: str  # In UTC, so that the order of the text is that of time.
    day: str
    price: str
    file: int
    line: int


def load(
    conn: psycopg.Connection[Any],
    files: Iterable[PriceFile],
    options: Options,
    passed_over: Callable[[str], object],
    progress: Callable[[int, int], object] = lambda stored, total: None,
) -> list[Loaded]:
    """Store the files' closes, or raise `InvalidInput` and store none. The connection needs `earmark_feed`.

    `passed_over` is given a sentence for each row that is left out, and `progress` how many of the rows are
    stored. A file is done with before the next is asked for.
    """
    earmark = Earmark(conn)
    names: list[str] = []
    loaded: dict[str, Loaded] = {}
    # With no name, SQLite keeps its table and does its sorting in a temporary file.
    with together(conn), closing(sqlite3.connect("")) as stage:
        # `earmark calendar xnys` stores XNYS.
        if options.calendar and not earmark.sessions(options.calendar):
            options = replace(options, calendar=options.calendar.upper())
        dating = Dating(earmark, options)
        stage.execute(f"create table closes ({', '.join(_Staged._fields)})")
        for number, file in enumerate(files):
            names.append(file.name)
            stage.executemany(
                "insert into closes values (?, ?, ?, ?, ?, ?)",
                _closes_of(file, number, options, dating, passed_over),
            )
        symbols = [symbol for (symbol,) in stage.execute("select distinct symbol from closes order by 1")]
        _check_symbol(options, symbols)
        if earmark.is_router():
            # Nothing could be rolled back, so two closes for one day are looked for first.
            deque(_each_once(_in_order(stage), names, {}), maxlen=0)
        if options.calendar:
            _set_calendar(earmark, options.calendar, symbols, dating)

        closes = _each_once(_in_order(stage), names, loaded)
        stored = 0
        while part := list(itertools.islice(closes, _CLOSES_A_CALL)):
            calls = [{"symbol": row.symbol, "as_of": row.as_of, "price": row.price} for row in part]
            earmark.set_closes(JsonText(json.dumps(calls)))
            stored += len(part)
            progress(stored, stage.total_changes)
    return list(loaded.values())


def _in_order(stage: sqlite3.Connection) -> Iterator[_Staged]:
    return map(_Staged._make, stage.execute("select * from closes order by symbol, as_of, file, line"))


def _closes_of(
    file: PriceFile, number: int, options: Options, dating: Dating, passed_over: Callable[[str], object]
) -> Iterator[_Staged]:
    with ExitStack() as stack:
        if not file.stream.seekable():
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(file.stream, copy)
            file = replace(file, stream=copy)
        reader = FileReader(file, options, passed_over)
        for close in stack.enter_context(closing(reader.closes())):
            if dated := dating.of(close, reader):
                yield _Staged(close.symbol, dated.as_of, dated.day, str(close.price), number, close.line)


def _check_symbol(options: Options, symbols: list[str]) -> None:
    if options.symbol and symbols and options.symbol.strip().upper() not in symbols:
        raise InvalidInput(
            f"--symbol is {options.symbol!r}, and the closes are those of {', '.join(symbols[:5])}",
            "Leave --symbol out where a file names its own.",
        )


def _set_calendar(earmark: Earmark, calendar: str, symbols: list[str], dating: Dating) -> None:
    # A router shows one node's instruments, and an earlier run may not have reached the others.
    may_differ = earmark.is_router()
    for symbol in symbols:
        known = dating.instruments.get(symbol)
        if known is None:
            earmark.set_instrument(symbol, calendar)
        elif known.calendar != calendar or may_differ:
            earmark.set_instrument(symbol, calendar, known.currency, known.tick_size, known.lot_size)


def _each_once(rows: Iterator[_Staged], names: list[str], loaded: dict[str, Loaded]) -> Iterator[_Staged]:
    """Leave out the repeats among sorted rows, and add the others to their symbol's summary."""
    last = None
    for row in rows:
        if last is None or (row.symbol, row.as_of) != (last.symbol, last.as_of):
            day, price = date.fromisoformat(row.day), Decimal(row.price)
            summary = loaded.get(row.symbol) or Loaded(row.symbol, 0, day, day, price)
            summary.count, summary.last_day, summary.last_close = summary.count + 1, day, price
            loaded[row.symbol], last = summary, row
            yield row
        elif Decimal(row.price) != Decimal(last.price):
            both = " and ".join(
                f"{each.price} ({names[each.file]}, line {each.line})" for each in (last, row)
            )
            raise InvalidInput(
                f"{row.symbol} has two closes on {row.day}: {both}",
                "Give one row for each symbol and day. Files of different symbols each need their --symbol.",
            )
