"""The paper venues, and what a trading screen reads besides accounts and orders."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from earmark.client.api.operations import Violation
from earmark.client.api.orders import Order
from earmark.client.methods import function, many, one, scalar, view

__all__ = ["PaperVenue", "WatchedSymbol"]


@dataclass(frozen=True, slots=True)
class PaperVenue:
    """A row of `earmark.paper_venues`."""

    channel: str
    fills_at: str
    paused: bool


@dataclass(frozen=True, slots=True)
class WatchedSymbol:
    """A row of `earmark.watchlist`."""

    account_id: str
    symbol: str
    price: Decimal
    kind: str
    as_of: datetime
    fresh: bool
    previous_close: Decimal | None
    change: Decimal | None
    change_percent: Decimal | None
    quantity: Decimal
    market_value: Decimal
    unrealized_pnl: Decimal


class PaperMethods:
    """The paper venues, and what a trading screen reads besides accounts and orders."""

    @function(one(PaperVenue))
    def create_paper_venue(self, channel: str, fills_at: str = "last_price") -> None:
        """Make a paper venue, with a leaderboard of its own, that fills at `last_price` or `next_price`."""

    @view("paper_venues", many(PaperVenue), order_by="channel")
    def paper_venues(self) -> None:
        """Read the paper venues."""

    @function(scalar(int), name="earmark_paper.step")
    def paper_step(self, account_id: str | None = None) -> None:
        """Run the paper venues now. A result above 0 means that another step may find more."""

    @function(many(Violation))
    def check_leaderboard(self) -> None:
        """Recompute the leaderboard from the ledger and the fills. The list is empty when they agree."""

    @view("orders", many(Order), where="live", order_by="placed_at, order_id")
    def live_orders(self, account_id: str) -> None:
        """Read an account's unfinished orders, oldest first. Its finished ones cost nothing."""

    @view("watchlist", many(WatchedSymbol), order_by="symbol")
    def watchlist(self, account_id: str, symbol: str | None = None) -> None:
        """Read each priced symbol, with its change since the previous close and what the account holds."""
