"""Instruments and calendars."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from fractions import Fraction

from model.accounts import Accounts


@dataclass(frozen=True)
class Instrument:
    calendar: str | None = None
    currency: str | None = None
    tick: Fraction | None = None
    lot: Fraction | None = None

    def is_off_tick(self, *prices):
        return any(self.tick and price and price % self.tick for price in prices)

    def is_off_lot(self, quantity):
        return bool(self.lot and quantity and quantity % self.lot)


@dataclass(frozen=True, order=True)
class Session:
    opens_at: datetime
    closes_at: datetime


class Markets(Accounts):
    def __init__(self):
        super().__init__()
        self.instruments, self.calendars = {}, {}

    def set_instrument(self, symbol, calendar=None, currency=None, tick_size=None, lot_size=None):
        self.instruments[symbol] = Instrument(calendar, currency, tick_size, lot_size)
        return {"symbol": symbol, "calendar": calendar, "tick_size": tick_size, "lot_size": lot_size}

    def set_sessions(self, calendar, sessions):
        days = {session["day"]: Session(session["opens_at"], session["closes_at"]) for session in sessions}
        kept = {
            day: s for day, s in self.calendars.get(calendar, {}).items() if not min(days) <= day <= max(days)
        }
        self.calendars[calendar] = kept | days
        return len(days)

    def instrument(self, symbol):
        return self.instruments.get(symbol, Instrument())

    def sessions(self, symbol):
        return sorted(self.calendars.get(self.instrument(symbol).calendar, {}).values())

    def sessions_from(self, symbol, at):
        """The session in progress, if any, and those after it."""
        return [session for session in self.sessions(symbol) if session.closes_at > at]

    def is_in_session(self, symbol, at):
        """A price may be dated at the close."""
        sessions = self.sessions(symbol)
        return not self.instrument(symbol).calendar or any(s.opens_at <= at <= s.closes_at for s in sessions)

    def after_trading_for(self, symbol, since, span):
        """When so much time in session has passed, or else the calendar's last close."""
        if not self.instrument(symbol).calendar:
            return since + span
        earliest = since + span
        for session in self.sessions_from(symbol, since):
            start = max(since, session.opens_at)
            if start + span <= session.closes_at:
                return start + span
            span -= session.closes_at - start
        return max(earliest, self.sessions(symbol)[-1].closes_at)

    def close_of_day(self, symbol, at):
        if self.instrument(symbol).calendar:
            return next((session.closes_at for session in self.sessions_from(symbol, at)), None)
        return at.replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)

    def following_open(self, symbol, at):
        """Or a day after the close, where the calendar ends."""
        coming = self.sessions_from(symbol, at)
        return (
            coming[1].opens_at if coming[1:] else coming[0].closes_at + timedelta(days=1) if coming else None
        )
