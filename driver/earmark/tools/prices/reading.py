"""Turns one file's rows into closes."""

import calendar
import itertools
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from earmark.errors import InvalidInput
from earmark.tools.prices.cells import is_missing, read_date, read_price
from earmark.tools.prices.conventions import find_conventions
from earmark.tools.prices.files import Options, PriceFile, Row, quoted, refusal, rows_of
from earmark.tools.prices.layouts import DATES, Series, find_layout, heading

_LARGEST, _MOST_DECIMALS = Decimal("1e15"), 18
_DAYS_SAMPLED = 12
_SYMBOL = re.compile(r"[!-~][ -~]{0,127}")


class Close(NamedTuple):
    """A price that a file gives, with the date and any time of day that stand beside it."""

    line: int
    symbol: str
    stamp: datetime
    price: Decimal


class FileReader:
    """Reads a seekable file twice: for how it is written, and then for its closes."""

    def __init__(self, file: PriceFile, options: Options, passed_over: Callable[[str], object]) -> None:
        self.file = file
        self._options = options
        self._passed_over = passed_over
        self.layout = find_layout(file, options)
        if not (options.symbol or self.layout.symbol is not None or self.layout.series[0].symbol):
            raise InvalidInput(f"{file.name} names no symbol", "Give it with --symbol.")
        with self._body() as rows:
            self._day_first, self._decimal_comma = find_conventions(file.name, rows, self.layout, options)

    def closes(self) -> Generator[Close, None, None]:
        """Each close, in the file's order. Raises at a line that is malformed."""
        line = 0
        some_days: set[date] = set()
        with self._body() as rows:
            for line, cells in rows:
                for close in self._closes_in(line, cells):
                    if len(some_days) < _DAYS_SAMPLED:
                        some_days.add(close.stamp.date())
                    yield close
        if not line:
            raise InvalidInput(f"{self.file.name} has a header and no rows")
        if self.layout.low_and_high and _begin_weeks_or_months(some_days):
            raise InvalidInput(
                f"{self.file.name} has a row for each week or month, dated at its start and not at its close",
                "Fetch daily prices.",
            )

    def pass_over(self, line: int, why: str) -> None:
        """Report a row that is not loaded."""
        self._passed_over(f"{self.file.name}, line {line}: passed over: {why}")

    def refusal(self, line: int, cause: str, hint: str | None = None) -> InvalidInput:
        """The error for a line that keeps everything from being loaded."""
        return refusal(self.file.name, line, cause, hint)

    @contextmanager
    def _body(self) -> Iterator[Iterator[Row]]:
        end_of_header, _ = self.layout.header[-1]
        with rows_of(self.file, self._options.encoding, self.layout.separator) as rows:
            yield itertools.dropwhile(lambda row: row[0] <= end_of_header, rows)

    def _closes_in(self, line: int, cells: list[str]) -> Iterator[Close]:
        layout = self.layout
        count = len(cells)
        cells += [""] * (layout.width - count)
        dated = cells[layout.date].strip()
        stamp = read_date(dated, self._day_first)
        if stamp is None:
            self._judge_undated(line, cells, dated)
            return
        for series in layout.series:
            text = cells[series.column].strip()
            price = read_price(text, self._decimal_comma)
            if not price and (price is not None or is_missing(text)):
                whose = f" for {quoted(series.symbol)}" if series.symbol else ""
                self.pass_over(line, f"it has no price{whose}")
                continue
            if count != layout.width:
                self._check_width(line, cells, count, price)
            if price is None:
                raise self._bad_price(line, text)
            if price >= _LARGEST or int(price.as_tuple().exponent) < -_MOST_DECIMALS:
                raise self.refusal(line, f"{quoted(text)} is not below 1e15 with at most 18 decimals")
            if layout.period is not None and cells[layout.period].strip().upper() != "D":
                period = quoted(cells[layout.period])
                raise self.refusal(line, f"its period is {period}, not D", "Fetch daily prices.")
            yield Close(line, self._symbol(line, cells, series), stamp, price)

    def _judge_undated(self, line: int, cells: list[str], dated: str) -> None:
        headings = [heading(cell) for cell in cells]
        if any(headings == [heading(cell) for cell in above] for _, above in self.layout.header):
            self.pass_over(line, "it repeats the header")
        elif {*DATES, "ticker", "price"} & {headings[0], headings[self.layout.date]} or "date" in headings:
            raise self.refusal(line, "another header begins here", "Load the files without joining them.")
        elif not any(map(str.isdigit, dated)) or all(
            is_missing(cells[series.column].strip()) for series in self.layout.series
        ):
            self.pass_over(line, "it has no date")
        elif read_date(dated, not self._day_first):
            order = "day" if self._day_first else "month"
            cause = f"{quoted(dated)} is no date when the {order} comes first"
            raise self.refusal(
                line, cause, "Write all dates one way, and check --day-first or --month-first."
            )
        else:
            raise self.refusal(
                line,
                f"{quoted(dated)} is not a date",
                "Write it as 2025-04-01. In a spreadsheet, format its column as dates.",
            )

    def _check_width(self, line: int, cells: list[str], count: int, price: Decimal | None) -> None:
        """A cell too many or too few may have moved another figure into the close's column."""
        layout = self.layout
        if count > layout.width:
            # An unquoted comma in a number pushes a cell out, which shows unless that cell is empty.
            fits = not "".join(cells[layout.width :]).strip() and bool(cells[layout.width - 1].strip())
        else:
            fits = count >= layout.narrowest
        if fits and layout.low_and_high:
            low, high = (read_price(cells[at].strip(), self._decimal_comma) for at in layout.low_and_high)
            fits = bool(price and low and high and low <= price <= high)
        if not fits:
            cause = f"it has {count} cells, and the header has {layout.width}"
            raise self.refusal(line, cause, "Put a number that has a comma in quotes, and keep empty cells.")

    def _bad_price(self, line: int, text: str) -> InvalidInput:
        if read_price(text, not self._decimal_comma) is None:
            return self.refusal(line, f"{quoted(text)} is not a price", "Write it as 1234.50, above 0.")
        mark = "comma" if self._decimal_comma else "point"
        hint = "Write all prices one way, and check --decimal-point or --decimal-comma."
        return self.refusal(line, f"{quoted(text)} is no price when the decimal mark is a {mark}", hint)

    def _symbol(self, line: int, cells: list[str], series: Series) -> str:
        named = series.symbol if self.layout.symbol is None else cells[self.layout.symbol]
        try:
            return _symbol_for(named, self._options.symbol, self._options.drop_suffix)
        except ValueError as error:
            raise self.refusal(
                line, str(error), "A symbol has 1 to 128 printable ASCII characters."
            ) from None


@lru_cache(maxsize=2**14)
def _symbol_for(named: str | None, given: str | None, drop_suffix: str) -> str:
    given = (given or "").strip().upper()
    symbol = given if named is None else named.strip().upper()
    if given and re.fullmatch(rf"{re.escape(given)}\.[A-Z]{{2}}", symbol):  # With a country, as in ACME.US.
        return given
    if not _SYMBOL.fullmatch(symbol):
        raise ValueError(f"{quoted(symbol)} is not a symbol" if symbol else "it has no symbol")
    return symbol.removesuffix(drop_suffix.upper())


def _begin_weeks_or_months(days: set[date]) -> bool:
    """One day may be any, because such a file ends with the day on which it was fetched."""
    starts = (
        sum(day.day == 1 for day in days),
        *(sum(day.weekday() == weekday for day in days) for weekday in (calendar.SUNDAY, calendar.MONDAY)),
    )
    return max(starts) >= max(len(days) - 1, _DAYS_SAMPLED // 2)
