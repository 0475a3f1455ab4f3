"""What an adapter may read of Earmark's books, so that it needs no storage of its own."""

from datetime import datetime

from earmark import Fill, Order
from earmark.worker import Shift


class Books:
    """The orders of one venue channel. Use it only inside the venue's own methods, on their thread."""

    def __init__(self, shift: Shift) -> None:
        self._shift = shift

    def find(self, ref: str) -> Order | None:
        """The order that has this ref or venue order id."""
        return self._shift.earmark.find_order(self._shift.channel, ref)

    def fills(self, order: Order) -> list[Fill]:
        """The order's booked fills, as corrected."""
        return self._shift.earmark.fills(order.account_id, order.order_id)

    def unsettled(self) -> list[Order]:
        """The orders that the venue has acknowledged and may have more to say about, oldest first."""
        orders = self._shift.earmark.unsettled_orders(self._shift.channel)
        return [order for order in orders if order.venue_order_id is not None]

    def last_fill_at(self) -> datetime | None:
        """When the newest booked fill was executed: where to take up the venue's history after a start."""
        return self._shift.earmark.last_fill_at(self._shift.channel)
