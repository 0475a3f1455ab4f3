"""What an adapter may read of Earmark's books, so that it needs no storage of its own."""

from datetime import datetime

from earmark import Fill, Order
from earmark.sessions import Query, Row
from earmark.worker import Shift

_AT_THE_VENUE = "account_id in (select account_id from earmark.accounts where venue = %(venue)s)"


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
        rows = self._fetch(f"select max(executed_at) from earmark.fills where {_AT_THE_VENUE}")
        latest: datetime | None = rows[0]["max"]
        return latest

    def _fetch(self, sql: str) -> list[Row]:
        return self._shift.earmark.fetch(Query(sql, {"venue": self._shift.channel}))
