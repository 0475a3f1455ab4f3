"""Instruments, their calendars, and the history of closes."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

from earmark.client.methods import function, many, one, scalar, view
from earmark.client.values import Calls, Number

__all__ = ["Close", "Instrument", "MarketSession"]


@dataclass(frozen=True, slots=True)
class Instrument:
    """A row of `earmark.instruments`."""

    symbol: str
    calendar: str | None
    currency: str | None
    tick_size: Decimal | None
    lot_size: Decimal | None


@dataclass(frozen=True, slots=True)
class MarketSession:
    """A row of `earmark.sessions`."""

    calendar: str
    day: date
    opens_at: datetime
    closes_at: datetime


@dataclass(frozen=True, slots=True)
class Close:
    """A row of `earmark.closes`."""

    symbol: str
    as_of: datetime
    price: Decimal


class MarketMethods:
    """Instruments, their calendars, and the history of closes."""

    @function(one(Instrument))
    def set_instrument(
        self,
        symbol: str,
        calendar: str | None = None,
        currency: str | None = None,
        tick_size: Number | None = None,
        lot_size: Number | None = None,
    ) -> None:
        """Say how a symbol trades. Each call sets all four, and None clears."""

    @function(scalar(int))
    def set_sessions(self, calendar: str, sessions: Calls) -> None:
        """Replace a span of a calendar by dicts of day, opens_at and closes_at. Returns the days changed."""

    @function(scalar(int))
    def set_closes(self, closes: Calls) -> None:
        """Store up to 10,000 dicts of symbol, as_of and price. Returns how many were new or restated."""

    @view("instruments", many(Instrument), order_by="symbol")
    def instruments(self, symbol: str | None = None) -> None:
        """Read how each symbol trades."""

    @view("sessions", many(MarketSession), order_by="day")
    def sessions(self, calendar: str) -> None:
        """Read a calendar's sessions, oldest first."""

    @view("closes", many(Close), order_by="as_of")
    def closes(self, symbol: str) -> None:
        """Read a symbol's closes as they were given, oldest first."""
