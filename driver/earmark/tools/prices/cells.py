"""Reads one date or one price. Where conventions differ, each function is told which to follow."""

import re
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import lru_cache

from babel.numbers import NumberFormatError, parse_decimal
from dateutil import parser  # type: ignore[import-untyped]

_MISSING = {"", "null", "none", "nan", "na", "n/a", "#n/a", "n/d", "#nv", "-", "--", "\u2013", "\u2014", "."}
_YEAR_LAST = re.compile(r"\b(\d\d?)[./ -]+(\d\d?)[./ -]+\d\d")
_DEFAULTS = [datetime.combine(day, time()) for day in (date(2000, 1, 1), date(2004, 12, 2))]
_UNIX_TIME = re.compile(r"\d{9,10}|\d{12,13}")
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩]|[A-Z]{3})?\s*"
_NUMBER = re.compile(
    rf"{_CURRENCY}\+?([0-9.,](?:[0-9.,'\u2019\s]*[0-9])?(?:[eE][-+]?[0-9]{{1,2}})?)\s*{_CURRENCY}"
)
_OTHER_GROUPING = re.compile(r"['\u2019\s]")
_DIGITS_AS_ONES = str.maketrans("023456789", "1" * 9)
_LOCALES = {False: ("en_US", "en_IN"), True: ("de_DE",)}


def is_missing(text: str) -> bool:
    """Whether a cell says that there is no value."""
    return text.lower() in _MISSING


# A file names the same few thousand days over and over.
@lru_cache(maxsize=2**16)
def read_date(text: str, day_first: bool) -> datetime | None:
    """A date with any time of day, or None if it cannot be read in this order."""
    try:
        moment = _moment(text, day_first) if len(text) < 64 else None
    except (ValueError, OverflowError):
        return None
    return moment if moment and 1800 <= moment.year < 2200 else None


def _moment(text: str, day_first: bool) -> datetime | None:
    if _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(text) // (1000 if len(text) > 10 else 1), UTC)
    try:
        return datetime.fromisoformat(re.sub(r"^(\d{8})\.0$", r"\1", text))  # pandas may make a float of it.
    except ValueError:
        if text.replace(".", "", 1).isdigit():  # A spreadsheet's count of days, say.
            raise
    numeric = _YEAR_LAST.search(re.sub(r"\d{4}[./-]\d\d?[./-]\d\d?|\d+:[\d:.]+", "", text))
    # dateutil fills in what a date lacks, and swaps day and month where it must. Neither will do.
    first, second = (
        parser.parse(text, default=default, dayfirst=day_first and bool(numeric), ignoretz=True)
        for default in _DEFAULTS
    )
    is_swapped = numeric and first.day != int(numeric[1 if day_first else 2])
    return None if first != second or is_swapped else first


def read_price(text: str, decimal_comma: bool) -> Decimal | None:
    """A number with any currency and grouping, or None if it cannot be read with this decimal mark."""
    if len(text) > 64 or not (match := _NUMBER.fullmatch(text)):
        return None
    group = "." if decimal_comma else ","
    number = _OTHER_GROUPING.sub(group, match[1])
    if not _is_well_formed(number[0] + number[1:].translate(_DIGITS_AS_ONES), decimal_comma):
        return None
    return Decimal(number.replace(group, "").replace(",", "."))


# Babel's check is slow, and depends only on where the marks stand.
@lru_cache(maxsize=2**12)
def _is_well_formed(shape: str, decimal_comma: bool) -> bool:
    for locale in _LOCALES[decimal_comma]:
        try:
            parse_decimal(shape, locale, strict=True)
        except (NumberFormatError, ArithmeticError):
            continue
        return True
    return False
