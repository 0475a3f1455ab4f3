"""The new order that a replace makes at Alpaca: finding it, and checking that it counts the earlier fills.

Earmark sends the total as the quantity. A replacement that starts again at 0 could therefore trade the filled
part a second time, with nothing reserved for it. Such a one is cancelled.
"""

import re
from decimal import Decimal

from earmark.worker.alpaca.api import Api, Document
from earmark.worker.alpaca.documents import FINISHED, number, parts_of, plain, status_of
from earmark.worker.alpaca.memory import Memory
from earmark.worker.alpaca.tasks import Tasks
from earmark.worker.alpaca.unreadable import CannotRead, about_order
from earmark.worker.venue import Books, Fill, Report, TryAgain


def took_over(replacement: Document, previous: Document) -> bool:
    """Whether this is the replacement that ended the order before it. Refused ones name that order too."""
    if previous["status"] != "replaced":
        return False
    if previous.get("replaced_by"):
        return bool(previous["replaced_by"] == replacement["id"])
    return bool(replacement["status"] != "rejected")


class Replacements:
    """Follows replaced orders to their successors, and stops a successor that would trade too much."""

    def __init__(self, api: Api, books: Books, tasks: Tasks) -> None:
        self._api = api
        self._books = books
        self._tasks = tasks
        # All by Alpaca's id. A replaced order changes no more, so a long chain is fetched only once.
        self._replaced: Memory[Document] = Memory(most_entries=5000)
        self._uncounted: Memory[Decimal] = Memory()
        self._earliest_fills: Memory[tuple[Decimal, Decimal]] = (
            Memory()
        )  # The running total, and the quantity.
        self._read_from_books: Memory[bool] = Memory()

    def predecessor(self, order: Document) -> Document:
        return self._order(order["replaces"])

    def successor(self, order: Document) -> Document:
        """The order that took a `replaced` one's place."""
        if order.get("replaced_by"):
            return self._order(order["replaced_by"])
        for candidate in self._api.newest_orders(order["symbol"]):
            if candidate.get("replaces") == order["id"] and took_over(candidate, order):
                return candidate
        advice = (
            "is replaced, and Alpaca shows no order in its place. It stays reserved. Look for the new "
            "order at Alpaca, and call close_order if there is none."
        )
        raise CannotRead(about_order(order, "replaced by nothing", advice))

    def newest(self, order: Document) -> Document:
        """The last order of the chain that has taken effect, from this one on."""
        passed = set()
        while order["status"] == "replaced":
            if order["id"] in passed:
                raise ValueError(f"the replacements of {order['id']} lead back to it")
            passed.add(order["id"])
            order = self.successor(order)
        return order

    def note_replaced(self, order: Document) -> None:
        if order["status"] == "replaced" and order.get("replaced_by"):
            self._replaced[order["id"]] = order

    def note_fill(self, fill: Fill) -> None:
        self._note_fill(fill.fill_id, fill.quantity)

    def total(self, order: Document) -> Decimal:
        """What the whole chain has filled, up to this order, which has taken effect."""
        return self._left_out(order) + number(order, "filled_qty")

    def check(self, order: Document) -> None:
        """Have a replacement that is in force stopped, if it leaves out earlier fills."""
        if order["status"] == "pending_new" or not self._left_out(order):
            return
        if not self._tasks.has(subject := f"the check of replacement {order['id']}"):
            self._tasks.add(subject, self._stop, order["id"])

    def _order(self, venue_order_id: str) -> Document:
        order = self._replaced.get(venue_order_id) or self._api.order(venue_order_id)
        self.note_replaced(order)
        return order

    def _stop(self, venue_order_id: str) -> list[Report]:
        # Read again, because the first document may be older than the moment at which it took over.
        order = self._api.order(venue_order_id)
        if not (left_out := self._left_out(order)):
            return []
        if status_of(order) not in FINISHED:
            self._tasks.add(f"the cancel of replacement {venue_order_id}", self._cancel, venue_order_id)
        advice = (
            f"replaced one with {plain(left_out)} filled, and started again at 0, so it could trade too "
            "much. The adapter cancels it. See that it has ended, and place a new order for the rest."
        )
        return [about_order(order, "started again at 0", advice)]

    def _cancel(self, venue_order_id: str) -> list[Report]:
        """It may have been replaced in turn. After a refusal the task is run again, and looks again."""
        order = self.newest(self._api.order(venue_order_id))
        if order["status"] == "pending_replace":
            raise TryAgain("the order is being replaced at Alpaca")
        if status_of(order) not in FINISHED | {"pending_cancel"}:
            self._api.cancel(order["id"])
        return []

    def _left_out(self, order: Document) -> Decimal:
        """The shares that earlier orders of the chain filled, and that this one's filled_qty leaves out."""
        if not order.get("replaces"):
            return Decimal(0)
        previous = self.predecessor(order)
        # The chain is followed only as far as it has been fetched, which covers every link that is new.
        if previous["id"] not in self._uncounted and previous.get("replaces") in self._replaced:
            self._left_out(previous)
        left_out, carried = self._uncounted.get(previous["id"], Decimal(0)), number(previous, "filled_qty")
        if carried and (number(order, "filled_qty") < carried or self._fills_start_below(order, carried)):
            left_out += carried
        self._uncounted[order["id"]] = left_out
        return left_out

    def _fills_start_below(self, order: Document, carried: Decimal) -> bool:
        """Once it has filled as much as it should have carried over, only its fills' running totals tell."""
        if order["id"] not in self._read_from_books and (booked := self._books.find(order["id"])):
            for fill in self._books.fills(booked):
                # An operator may have booked others, under any id.
                if re.fullmatch(re.escape(order["id"]) + r"@\d+(\.\d+)?", fill.fill_id):
                    self._note_fill(fill.fill_id, fill.quantity)
            self._read_from_books[order["id"]] = True
        if order["id"] not in self._earliest_fills:
            return False
        running_total, quantity = self._earliest_fills[order["id"]]
        return running_total <= carried or running_total == quantity

    def _note_fill(self, fill_id: str, quantity: Decimal) -> None:
        venue_order_id, running_total = parts_of(fill_id)
        seen = (running_total, quantity)
        self._earliest_fills[venue_order_id] = min(seen, self._earliest_fills.get(venue_order_id, seen))
