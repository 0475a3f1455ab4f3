"""What an event of the trade_updates stream proves."""

from decimal import Decimal

from earmark.alpaca.api import Document
from earmark.alpaca.documents import fill_of_event, moment, number, optional_number
from earmark.alpaca.memory import Memory
from earmark.alpaca.orders import Orders, restatement
from earmark.alpaca.sending import Sender
from earmark.venue import Books, Cancelled, Correction, Report


class Events:
    """Every event carries its order, so one with an unknown name is still read for the order's state."""

    def __init__(self, orders: Orders, sender: Sender, books: Books, fill_ids: Memory[str]) -> None:
        self._orders = orders
        self._sender = sender
        self._books = books
        self._fill_ids = fill_ids

    def read(self, event: Document) -> list[Report]:
        order = event["order"]
        if order.get("replaces") and order["status"] in ("accepted", "pending_new"):
            return []  # A replace on its way proves nothing, and is not worth a request.
        ref, reports = self._orders.read(order)
        match event.get("event"):
            case "fill" | "partial_fill":
                fill = fill_of_event(ref, event)
                if event.get("execution_id"):
                    self._fill_ids[event["execution_id"]] = fill.fill_id
                reports.append(fill)
            case "trade_bust" | "trade_correct":
                reports += self._correction(ref, event)
            case "restated" if booked := self._books.find(order["id"]):
                reports += restatement(order, booked)
            case "order_cancel_rejected":
                reports += self._sender.cancel_was_refused(order["id"])
            case "order_replace_rejected":
                reports += self._sender.replace_was_refused(order["id"])
        return reports

    def _correction(self, ref: str, event: Document) -> list[Report]:
        order, previous = event["order"], event["previous_execution_id"]
        # An id that is not remembered is an earlier correction's, or else opens an unknown_fill incident.
        corrected = self._fill_ids.get(previous) or previous
        correction_id = event.get("execution_id") or event["event_id"]
        if event["event"] == "trade_bust":
            # At quantity 0 the price counts for nothing, and the event need not have one.
            quantity, price = Decimal(0), optional_number(event, "price") or Decimal(1)
        else:
            quantity, price = number(event, "qty"), number(event, "price")
        correction = Correction(
            ref, corrected, correction_id, quantity, price, moment(event, "timestamp", "at")
        )
        if order["status"] != "filled":
            return [correction]
        # Alpaca does not work the busted shares again, so they must not stay open and reserved here.
        filled_at = moment(order, "filled_at", "updated_at")
        return [
            Cancelled(ref, filled_at, optional_number(order, "qty"), "corrected after it filled"),
            correction,
        ]
