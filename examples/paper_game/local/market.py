"""A made-up market that never closes.

A price is a function of the symbol, the time and a secret, so the market has a past on its first day, and
has moved on after a night with the site off.
"""

import hashlib
import math
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

from earmark import CorporateAction, Earmark
from examples.paper_game.companies import MADE_UP

CALENDAR = "made-up"
HISTORY = timedelta(days=250)
SESSIONS_AHEAD = timedelta(days=400)
# A price is dated a little back, so that a split which is being recorded now is later than it.
LAG = timedelta(seconds=1)

_DAY = timedelta(days=1)
# Each wave's length, from 4 seconds to half a year, and its height as a fraction of the price.
_WAVES = [(4 * 4**nth, 0.0011 * 1.5**nth) for nth in range(12)]


def _close_of(day: date) -> datetime:
    return datetime.combine(day, time(23, 59, 59), UTC)


def _days(first: date, last: date) -> list[date]:
    return [first + nth * _DAY for nth in range((last - first).days + 1)]


class Market:
    """Feeds the made-up symbols through a login that can set prices and read."""

    def __init__(self, secret: str) -> None:
        self._secret = secret
        self._fed_day: date | None = None

    def tick(self, feed: Earmark) -> None:
        """Set each live price, after any closes and sessions that are missing."""
        now = feed.clock() - LAG
        today = now.astimezone(UTC).date()
        splits = [each for each in feed.corporate_actions() if each.kind == "split" and not each.voided_at]
        if self._fed_day != today:
            self._catch_up(feed, today, splits)
            self._fed_day = today
        for symbol in MADE_UP:
            feed.set_price(symbol, self.price(symbol, now, splits), now)

    def price(self, symbol: str, at: datetime, splits: Sequence[CorporateAction]) -> Decimal:
        """Return the price in the shares of its own time."""
        company = MADE_UP[symbol]
        drift = sum(height * self._wave(f"{symbol} {span}", at.timestamp() / span) for span, height in _WAVES)
        price = Decimal(company.usual_price * math.exp(company.swing * drift))
        for split in splits:
            if split.symbol == symbol and split.effective_at <= at and split.new_shares and split.old_shares:
                price = price * split.old_shares / split.new_shares
        return max(round(price, 2), Decimal("0.01"))

    def _catch_up(self, feed: Earmark, today: date, splits: Sequence[CorporateAction]) -> None:
        sessions = [
            {"day": day, "opens_at": datetime.combine(day, time(), UTC), "closes_at": _close_of(day)}
            for day in _days(today - HISTORY, today + SESSIONS_AHEAD)
        ]
        feed.set_sessions(CALENDAR, sessions)
        closes = [_close_of(day) for day in _days(today - HISTORY, today - _DAY)]
        for symbol in MADE_UP:
            feed.set_instrument(symbol, CALENDAR)
            feed.set_closes(
                [{"symbol": symbol, "as_of": at, "price": self.price(symbol, at, splits)} for at in closes]
            )

    def _wave(self, name: str, position: float) -> float:
        """Go in straight lines between random heights, from -1 to 1, at the whole numbers."""
        whole, part = divmod(position, 1)
        return (1 - part) * self._height(name, whole) + part * self._height(name, whole + 1)

    def _height(self, name: str, whole: float) -> float:
        digest = hashlib.sha256(f"{self._secret} {name} {whole}".encode()).digest()
        return int.from_bytes(digest[:4]) / 2**31 - 1
