"""Settles whether a file writes the day or the month first, and which mark is its decimal one."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from earmark.tools.prices.cells import read_date, read_price
from earmark.tools.prices.files import Options, Row, quoted, refusal
from earmark.tools.prices.layouts import Layout

_SHORT_DATE = re.compile(r"(\d\d[./-](?:\d\d?|[A-Za-z]{3}))[./-](\d\d?)\b")


class Conventions(NamedTuple):
    """How a file is to be read."""

    day_first: bool
    decimal_comma: bool


@dataclass
class _Question:
    """A choice between two readings. The first cell that has only one of them answers it."""

    read: Callable[[str, bool], object]
    answer: bool | None
    doubt: tuple[int, str] | None = None  # The first cell that the readings disagree on, and its line.

    def weigh(self, line: int, text: str, *, is_loaded: bool = True) -> None:
        if self.answer is None:
            no, yes = self.read(text, False), self.read(text, True)
            if (no is None) != (yes is None):
                self.answer = no is None
            elif no != yes and is_loaded:
                self.doubt = self.doubt or (line, text)


def find_conventions(name: str, rows: Iterator[Row], layout: Layout, options: Options) -> Conventions:
    """Read until the file has shown both, or refuse it if it can be read two ways."""
    order, mark = _Question(read_date, options.day_first), _Question(read_price, options.decimal_comma)
    # Among the first few dates, 25-04-01 beside 25-04-02 is two days of 2025, and not one day of two years.
    last_numbers: dict[str, str] = {}
    for line, cells in rows:
        if order.answer is not None and mark.answer is not None and len(last_numbers) not in (1, 2, 3):
            break
        if len(cells) >= layout.narrowest:
            short = _SHORT_DATE.match(cells[layout.date].strip())
            if short and len(last_numbers) < 4 and last_numbers.setdefault(short[1], short[2]) != short[2]:
                cause = f"{quoted(short[0])} can be read two ways: its year may come first or last"
                raise refusal(name, line, cause, "Write the years with four digits.")
            order.weigh(line, cells[layout.date].strip())
            if mark.answer is None:
                for series in layout.series:
                    mark.weigh(line, cells[series.column].strip())
                for column in layout.low_and_high or ():
                    mark.weigh(line, cells[column].strip(), is_loaded=False)

    if order.answer is None and order.doubt:
        line, text = order.doubt
        # Where a file says Datum, 01.04.2025 is in April.
        if layout.is_english or text.count(".") < 2:
            cause = f"{quoted(text)} can be read two ways, and no date in the file has a day above 12"
            raise refusal(name, line, cause, "Give --day-first or --month-first.")
        order.answer = True
    if mark.answer is None and mark.doubt:
        line, text = mark.doubt
        # Whoever parts columns with a comma writes a decimal point.
        if layout.separator != "," or "," in text:
            cause = f"{quoted(text)} can be read two ways, and no price in the file shows the decimal mark"
            raise refusal(name, line, cause, "Give --decimal-point or --decimal-comma.")
    return Conventions(day_first=bool(order.answer), decimal_comma=bool(mark.answer))
