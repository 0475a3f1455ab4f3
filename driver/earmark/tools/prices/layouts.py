"""Finds a file's header, and in it the columns of the date, the symbol and the closes."""

import itertools
import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from earmark.errors import InvalidInput
from earmark.tools.prices.files import Options, PriceFile, Row, quoted, refusal, rows_of

_SEPARATORS = ",;\t|"
_ROWS_SEARCHED = 50

# Headings, as `heading` writes them. Of several in one file, the first here counts.
_ENGLISH_DATES = ("date", "tradedate", "tradingdate", "dtyyyymmdd", "day", "datetime", "timestamp", "time")
DATES = (*_ENGLISH_DATES, "datum", "fecha", "data")
_CLOSES = (
    *("close", "closelast", "closeprice", "closingprice", "schlusskurs", "schluss", "clôture", "cierre"),
    *("chiusura", "zamkniecie", "last", "lastprice", "zuletzt", "dernier", "último", "price", "kurs"),
)
_SYMBOLS = ("symbol", "ticker", "tickersymbol")
_PERHAPS_SYMBOLS = ("code", "stock", "name")  # These may hold a company's name, so --symbol goes before them.
_LOWS, _HIGHS = ("low", "tief"), ("high", "hoch")
_VOLUMES = ("volume", "vol", "volumen", "openint", "")


class Series(NamedTuple):
    """A column of closes. `symbol` is the one that stands above it, if any."""

    column: int
    symbol: str | None = None


@dataclass(frozen=True)
class Layout:
    """Where a file has what. Columns count from 0."""

    separator: str
    header: list[Row]
    date: int
    series: list[Series]
    symbol: int | None
    period: int | None  # Stooq's, which is D for days.
    low_and_high: tuple[int, int] | None
    narrowest: int  # A row may stop short of its volume.
    is_english: bool

    @cached_property
    def width(self) -> int:
        return len(self.header[0][1])


def heading(cell: str) -> str:
    """A heading without its case, its punctuation and its unit: `<CLOSE>` and `Close (USD)` are `close`."""
    return re.sub(r"\(.*\)|[\W_]", "", cell.casefold())


def find_layout(file: PriceFile, options: Options) -> Layout:
    """The header is the first row that, by some separator, has a date's heading and a close's."""
    closes = (heading(options.column),) if options.column else _CLOSES
    symbols = _SYMBOLS if options.symbol else _SYMBOLS + _PERHAPS_SYMBOLS
    widest: list[str] = []
    for separator in _SEPARATORS:
        with rows_of(file, options.encoding, separator, strict=False) as rows:
            top = list(itertools.islice(rows, _ROWS_SEARCHED))
        for start, (_, cells) in enumerate(top):
            if layout := _stacked(file.name, separator, top[start : start + 3], closes) or _plain(
                file.name, separator, top[start], closes, symbols
            ):
                return layout
            widest = max(widest, cells, key=len)
    if not widest:
        raise InvalidInput(f"{file.name} is empty")
    found = quoted(", ".join(widest))
    wanted = quoted(options.column) if options.column else "Close"
    raise InvalidInput(
        f"{file.name} has no header with a Date column and a {wanted} column; it has {found}",
        "Give the file such a header, or name the column of the closes with --column.",
    )


def _plain(
    name: str, separator: str, row: Row, closes: tuple[str, ...], symbols: tuple[str, ...]
) -> Layout | None:
    line, cells = row
    headings = [heading(cell) for cell in cells]

    def column(names: tuple[str, ...]) -> int | None:
        found = next((each for each in names if each in headings), None)
        if found is not None and headings.count(found) > 1:
            raise refusal(name, line, f"two columns are named {quoted(found)}", "Remove or rename one.")
        return None if found is None else headings.index(found)

    if not (set(DATES) & set(headings) and set(closes) & set(headings)):
        return None
    date, close, low, high = column(DATES), column(closes), column(_LOWS), column(_HIGHS)
    assert date is not None and close is not None
    return Layout(
        separator,
        header=[row],
        date=date,
        series=[Series(close)],
        symbol=column(symbols),
        period=column(("per",)),
        low_and_high=None if low is None or high is None else (low, high),
        narrowest=max(close, *(at for at, each in enumerate(headings) if each not in _VOLUMES)) + 1,
        is_english=headings[date] in _ENGLISH_DATES,
    )


def _stacked(name: str, separator: str, rows: list[Row], closes: tuple[str, ...]) -> Layout | None:
    """yfinance writes a row of fields and a row of tickers, in either order, and then one that says Date."""
    by_label = {heading(cells[0]): cells for _, cells in rows[:2]}
    if set(by_label) != {"price", "ticker"}:
        return None
    fields, tickers = by_label["price"], by_label["ticker"]
    if len(fields) != len(tickers):
        raise refusal(name, rows[1][0], "the rows Price and Ticker differ in length")
    series = [Series(at, tickers[at]) for at in range(1, len(fields)) if heading(fields[at]) == closes[0]]
    if not series:
        return None
    return Layout(
        separator,
        header=rows[:2] + [row for row in rows[2:] if heading(row[1][0]) in DATES],
        date=0,
        series=series,
        symbol=None,
        period=None,
        low_and_high=None,
        narrowest=len(fields),
        is_english=True,
    )
