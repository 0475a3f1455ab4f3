"""What an adapter may read of Earmark's books, and what it may tell them that is about no order."""

import heapq
from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal

from earmark import CorporateAction, Fill, InvalidInput, Order
from earmark.worker import Shift
from earmark.worker.venue.recording import find_orders


class Books:
    """The orders of one venue channel. Use it only inside the venue's own methods, on their thread.

    In a cluster, what depends on a node that is down raises ``TryAgain``. ``unsettled`` leaves it out.
    """

    def __init__(self, shift: Shift) -> None:
        self._shift = shift

    def find(self, ref: str) -> Order | None:
        """The order that has this ref or venue order id."""
        shift = self._shift
        found, down = shift.nodes.each(lambda: shift.earmark.find_order(shift.channel, ref))
        if down and not any(found):
            raise down
        orders = [order for order in found if order]
        if len(orders) > 1:
            latest, _, down = find_orders([ref], shift)
            if down and ref not in latest:
                raise down
            orders.sort(key=lambda order: order.account_id != latest[ref]["account_id"])
        return next(iter(orders), None)

    def fills(self, order: Order) -> list[Fill]:
        """The order's booked fills, as corrected."""
        with self._shift.nodes.at_owner(order.account_id):
            return self._shift.earmark.fills(order.account_id, order.order_id)

    def unsettled(self) -> list[Order]:
        """The orders that the venue has acknowledged and may have more to say about, oldest first."""
        shift = self._shift
        found, _ = shift.nodes.each(lambda: shift.earmark.unsettled_orders(shift.channel))
        orders = heapq.merge(*found, key=lambda order: order.placed_at)
        return [order for order in orders if order.venue_order_id is not None]

    def last_fill_at(self) -> datetime | None:
        """When the newest booked fill was executed: where to take up the venue's history after a start."""
        shift = self._shift
        # Without a node it is earlier, if anything, and so misses nothing.
        found, down = shift.nodes.each(lambda: shift.earmark.last_fill_at(shift.channel))
        if down and not any(found):
            raise down
        return max(filter(None, found), default=None)

    def dividends(self, symbol: str) -> list[CorporateAction]:
        """The symbol's recorded dividends that pay this channel's accounts."""
        return [
            action
            for action in self._shift.nodes.first(
                lambda: self._shift.earmark.corporate_actions(symbol=symbol)
            )
            if action.kind == "dividend"
            and not action.voided_at
            and action.venue in (None, self._shift.channel)
        ]

    def report_balances(
        self, statement_id: str, as_of: datetime, cash: Decimal, positions: Mapping[str, Decimal]
    ) -> str:
        """Compare the venue's figures with the sum of the channel's accounts at that time."""
        return self._shift.earmark.report_balances(self._shift.channel, statement_id, as_of, cash, positions)

    def book_cash(
        self,
        account_id: str,
        transfer_id: str,
        amount: Decimal,
        *,
        symbol: str | None = None,
        reason: str | None = None,
        effective_at: datetime | None = None,
    ) -> None:
        """Book income, or below 0 a fee. Needs `earmark_cashier`. Raises ``TryAgain`` on a locked account."""
        earmark = self._shift.earmark
        if (venue := earmark.account(account_id).venue) != self._shift.channel:
            raise InvalidInput(f"account {account_id!r} trades at {venue!r}, not at {self._shift.channel!r}")
        # The venue's clock may be ahead of the database's.
        effective_at = effective_at and min(effective_at, earmark.clock())
        with self._shift.holding(account_id):
            if amount > 0:
                self._shift.earmark.record_income(
                    account_id, transfer_id, amount, symbol, reason, effective_at
                )
            else:
                self._shift.earmark.charge_fee(account_id, transfer_id, -amount, reason, effective_at)
