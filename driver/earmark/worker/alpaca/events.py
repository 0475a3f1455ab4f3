"""What an event of the trade_updates stream proves."""

from dataclasses import replace

from earmark.worker.alpaca.api import Document
from earmark.worker.alpaca.corrections import Corrections
from earmark.worker.alpaca.documents import KNOWN_STATUSES, fill_of_event
from earmark.worker.alpaca.orders import Orders, restatement
from earmark.worker.alpaca.replacements import Replacements
from earmark.worker.alpaca.sending import Sender
from earmark.worker.venue import Books, Report
from earmark.worker.venue.unreadable import unreadable

_OF_AN_EXECUTION = ("qty", "price", "previous_execution_id")


class Events:
    """Every event carries its order, so one with an unknown name is still read for the order's state."""

    def __init__(
        self,
        orders: Orders,
        sender: Sender,
        books: Books,
        replacements: Replacements,
        corrections: Corrections,
    ) -> None:
        self._orders = orders
        self._sender = sender
        self._books = books
        self._replacements = replacements
        self._corrections = corrections

    def read(self, event: object) -> list[Report]:
        if not isinstance(event, dict):
            return [unreadable(event, "This frame of Alpaca's stream holds no event.")]
        order, name = event["order"], event.get("event")
        if name in ("fill", "partial_fill"):
            return self._fill(event)
        if name in ("trade_bust", "trade_correct"):
            return self._corrections.read_event(event)
        if order.get("replaces") and name in ("accepted", "pending_new"):
            return []  # A replace on its way proves nothing, and is not worth a request.
        reports = self._orders.reports(order)
        if name == "restated" and (booked := self._books.find(order["id"])):
            reports += restatement(order, booked)
        elif name == "order_cancel_rejected":
            reports += self._sender.cancel_was_refused(order["id"])
        elif name == "order_replace_rejected":
            reports += self._sender.replace_was_refused(order["id"])
        elif name not in KNOWN_STATUSES and any(event.get(field) for field in _OF_AN_EXECUTION):
            reports.append(unreadable(event, "The adapter does not know this event, which may be a trade."))
        return reports

    def _fill(self, event: Document) -> list[Report]:
        fill = fill_of_event(event["order"]["id"], event)
        self._replacements.note_fill(fill)
        if event.get("execution_id"):
            self._corrections.note_fill(event["execution_id"], fill.fill_id)
        ref, reports = self._orders.read(event["order"])
        return [*reports, replace(fill, ref=ref)]
