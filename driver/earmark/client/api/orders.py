"""What a client does with orders, and reads about them."""

from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from earmark.client.methods import function, many, one, optional, optional_scalar, view
from earmark.client.values import Json, Number

__all__ = ["Fill", "Order", "TimelineStep"]


@dataclass(frozen=True, slots=True)
class Order:
    """A row of `earmark.orders`. `quantity` is None until it is known, as for an order by amount."""

    account_id: str
    order_id: str
    symbol: str
    side: str
    state: str
    reason: str | None
    quantity: Decimal | None
    filled_quantity: Decimal
    open_quantity: Decimal | None
    cancelled_quantity: Decimal
    limit_price: Decimal | None
    price_cap: Decimal | None
    average_price: Decimal | None
    reserved: Decimal
    spent: Decimal
    released: Decimal
    release_due_at: datetime | None
    waiting_for: str | None
    needs_attention: bool
    venue_order_id: str | None
    version: int
    placed_at: datetime
    reserved_quantity: Decimal
    time_in_force: str
    expires_at: datetime | None
    pending_amend_id: str | None
    stop_price: Decimal | None = None
    amount: Decimal | None = None
    parent_order_id: str | None = None
    oco_with: str | None = None
    triggered_at: datetime | None = None
    fees: Decimal = Decimal(0)
    venue_options: Json = field(default=None, hash=False)


@dataclass(frozen=True, slots=True)
class Fill:
    """A row of `earmark.fills`: booked, and as corrected."""

    account_id: str
    order_id: str
    fill_id: str
    symbol: str
    side: str
    quantity: Decimal
    price: Decimal
    fee: Decimal
    executed_at: datetime
    received_at: datetime
    value: Decimal | None = None
    fee_quantity: Decimal = Decimal(0)


@dataclass(frozen=True, slots=True)
class TimelineStep:
    """A row of `earmark.timeline`. The amounts are the order's and the account's after the step."""

    account_id: str
    order_id: str
    version: int
    event: str
    venue_time: datetime | None
    received_at: datetime
    summary: str
    reserved: Decimal
    spent: Decimal
    available: Decimal


class OrderMethods:
    """What a client does with orders, and reads about them."""

    @function(one(Order))
    def place_order(
        self,
        account_id: str,
        order_id: str,
        symbol: str,
        side: str,
        quantity: Number | None = None,
        limit_price: Number | None = None,
        time_in_force: str = "gtc",
        expires_at: datetime | None = None,
        venue_options: Json = None,
        stop_price: Number | None = None,
        amount: Number | None = None,
        parent_order_id: str | None = None,
        oco_with: str | None = None,
    ) -> None:
        """Store an order, reserve for it and queue it for its venue. Without the funds it is `rejected`."""

    @function(one(Order))
    def cancel_order(self, account_id: str, order_id: str, expected_version: int | None = None) -> None:
        """Ask for a cancel. Nothing is released until the venue confirms it."""

    @function(one(Order))
    def amend_order(
        self,
        account_id: str,
        order_id: str,
        amend_id: str,
        quantity: Number | None = None,
        limit_price: Number | None = None,
        expected_version: int | None = None,
        stop_price: Number | None = None,
    ) -> None:
        """Ask for a new total quantity, limit or stop."""

    @function(one(Order))
    def adopt_order(
        self,
        account_id: str,
        order_id: str,
        symbol: str,
        side: str,
        quantity: Number,
        limit_price: Number | None = None,
    ) -> None:
        """Record an order that was placed elsewhere, and apply the reports held for it."""

    @function(optional(Order))
    def find_order(self, venue: str, ref: str) -> None:
        """Find an order by a message's `ref` or by the venue's own id."""

    @function(many(Order))
    def unsettled_orders(self, venue: str) -> None:
        """Read a venue's orders that are open, wait for something, or need attention, oldest first."""

    @function(optional_scalar(datetime))
    def last_fill_at(self, venue: str) -> None:
        """Read when the venue's newest booked fill was executed. None if it has none."""

    @view("orders", one(Order))
    def order(self, account_id: str, order_id: str) -> None:
        """Read one order, or raise `NotFound`."""

    @view("orders", many(Order), order_by="placed_at, account_id, order_id")
    def orders(
        self,
        account_id: str | None = None,
        *,
        state: str | None = None,
        symbol: str | None = None,
        needs_attention: bool | None = None,
        limit: int | None = None,
    ) -> None:
        """Read orders, oldest first."""

    @view("fills", many(Fill), order_by="executed_at, order_id, fill_id")
    def fills(self, account_id: str, order_id: str | None = None) -> None:
        """Read booked fills in the order of their execution."""

    @view("timeline", many(TimelineStep), order_by="version, received_at")
    def timeline(self, account_id: str, order_id: str) -> None:
        """Read an order's story, a sentence a step."""
