"""Exact numbers, and the rules that every argument keeps."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from fractions import Fraction

START = datetime(2026, 3, 2, 15, tzinfo=UTC)
SECOND = timedelta(seconds=1)
SCALE = 10**18
VENUE = "exchange"

KEYWORDS = {
    "side": {"buy", "sell"},
    "time_in_force": {"gtc", "day", "ioc", "fok"},
    "kind": {"live", "end_of_day"},
}
IDS = {"account_id", "order_id", "transfer_id", "fill_id", "correction_id", "amend_id", "venue_order_id"}
IDS |= {"parent_order_id", "oco_with"}
POSITIVE = {
    "amount",
    "quantity",
    "price",
    "limit_price",
    "previous_close",
    "stop_price",
    "tick_size",
    "lot_size",
}
NOT_NEGATIVE = {"cash", "filled_quantity", "proceeds", "fee_quantity"}
PAST = {"acquired_at", "as_of", "executed_at", "effective_at", "corrected_at"}


class Refused(Exception):
    """A call that raises. Its one argument is the SQLSTATE."""


def require(condition, sqlstate):
    if not condition:
        raise Refused(sqlstate)


def cut(number):
    if isinstance(number, Fraction) and SCALE % number.denominator == 0:
        return number
    return Fraction(math.trunc(number * SCALE), SCALE)


def decimal(number):
    """A number as a caller writes it."""
    whole, part = divmod(math.trunc(abs(Fraction(number)) * SCALE), SCALE)
    return Decimal(f"{'-' if number < 0 else ''}{whole}.{part:018}".rstrip("0").rstrip("."))


def checked(call, name, value, now):
    """An argument as the rules read it, or MK001."""
    if name in IDS:
        require(1 <= len(value) <= 128 and all(ord(letter) >= 32 for letter in value), "MK001")
    elif name == "symbol":
        value = value.strip().upper()
        require(value, "MK001")
    elif name in KEYWORDS:
        value = value.strip().lower()
        require(value in KEYWORDS[name], "MK001")
    elif name in POSITIVE | NOT_NEGATIVE:
        require(Decimal(value).is_finite(), "MK001")
        value = Fraction(value)
        may_be_zero = name in NOT_NEGATIVE or (call, name) == ("report_correction", "quantity")
        require(0 <= value < 10**15 and value == cut(value) and (value or may_be_zero), "MK001")
    elif name == "value" and call != "configure":
        value = Fraction(value)
    elif name == "fee":  # Below 0 it is a rebate.
        require(Decimal(value).is_finite(), "MK001")
        value = Fraction(value)
        require(abs(value) < 10**15 and value == cut(value), "MK001")
    elif name in PAST and call != "set_price":  # A close may be any span ahead of a frozen clock.
        require(value <= now + timedelta(days=1), "MK001")
    elif name == "request":
        require(value >= 1, "MK001")
    return value


@dataclass
class Between:
    """Equal to any value in a range: for jitter, and for quotients, whose last digits are not promised."""

    low: object
    high: object

    def __eq__(self, value):
        return value is not None and self.low <= value <= self.high


def about(number, size=1):
    error = Fraction(1 + abs(size), 10**8)
    return Between(number - error, number + error)


def backoff(since, attempt):
    wait = min(2 ** (attempt - 1), 300) * SECOND
    return Between(since + wait, since + wait * 1.2)
