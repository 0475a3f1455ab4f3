"""Submit, cancel and replace."""

from earmark.worker.alpaca import terms
from earmark.worker.alpaca.api import Api, Document, Refused
from earmark.worker.alpaca.documents import ENDED, FINISHED, status_of
from earmark.worker.alpaca.memory import Memory
from earmark.worker.alpaca.orders import Orders
from earmark.worker.alpaca.replacements import Replacements
from earmark.worker.alpaca.terms import AnyAmend, AnySubmit
from earmark.worker.alpaca.unreadable import CannotRead, reading
from earmark.worker.venue import (
    AmendRejected,
    Cancel,
    CancelRejected,
    Command,
    Rejected,
    Report,
    TryAgain,
)

# Alpaca refuses a cancel and an amendment in these states, but only for now.
_BEING_REPLACED = frozenset({"pending_replace", "replaced"})
# With the backoff between them, about half a minute.
_MOST_ATTEMPTS_WHILE_ROUTING = 6


class Sender:
    """Sends commands. No refusal is believed before a look at the order: it may answer a repeat."""

    def __init__(self, api: Api, orders: Orders, replacements: Replacements) -> None:
        self._api = api
        self._orders = orders
        self._replacements = replacements
        self._asset_classes: Memory[str] = Memory()
        # Alpaca's late refusals name the order, and not the request that they answer.
        self._cancels: Memory[str] = Memory()
        self._amendments: Memory[str] = Memory()

    def send(self, command: Command) -> list[Report]:
        """Where a document cannot be read, the command stays unanswered, and comes again."""
        try:
            if isinstance(command, AnySubmit):
                return self._submit(command)
            order = self._in_force(command)
            with reading(order):
                return (
                    self._cancel(command, order)
                    if isinstance(command, Cancel)
                    else self._amend(command, order)
                )
        except CannotRead as error:
            return [error.report]

    def look_up(self, command: Command) -> list[Report] | None:
        try:
            # A cancel has no id at Alpaca, and sending one begins with a look at the order.
            return None if isinstance(command, Cancel) else self._reports_under(command.ref)
        except CannotRead as error:
            return [error.report]

    def cancel_was_refused(self, venue_order_id: str) -> list[Report]:
        """If the cancel was not this process's, its next attempt finds out."""
        ref = self._cancels.pop(venue_order_id, None)
        return [] if ref is None else [CancelRejected(ref, "Alpaca refused the cancel")]

    def replace_was_refused(self, venue_order_id: str) -> list[Report]:
        ref = self._amendments.get(venue_order_id)
        return [] if ref is None else self._reports_under(ref) or []

    def _reports_under(self, ref: str) -> list[Report] | None:
        order = self._api.order_by_ref(ref)
        return None if order is None else self._orders.reports(order)

    def _submit(self, command: AnySubmit) -> list[Report]:
        if objection := terms.objection(command):
            return [Rejected(command.ref, objection)]
        try:
            if objection := terms.objection_to_class(command.symbol, self._asset_class(command.symbol)):
                return [Rejected(command.ref, objection)]
            order = self._api.submit(terms.new_order(command))
        except Refused as refusal:
            found = self._earlier_attempt(command, refusal)
            return (
                [Rejected(command.ref, terms.explained(command, refusal.reason))] if found is None else found
            )
        return self._orders.reports(order)

    def _asset_class(self, symbol: str) -> str:
        if symbol not in self._asset_classes:
            asset = self._api.asset(symbol)
            with reading(asset):
                self._asset_classes[symbol] = asset["class"].lower()
        return self._asset_classes[symbol]

    def _earlier_attempt(self, command: Command, refusal: Refused) -> list[Report] | None:
        found = self._reports_under(command.ref)
        # By its words, because the code, 40010001, also stands for any other invalid field.
        if found is None and "client_order_id" in refusal.reason:
            raise TryAgain(f"Alpaca has the ref but does not show its order yet: {refusal.reason}")
        return found

    def _cancel(self, command: Cancel, order: Document) -> list[Report]:
        if (known := self._cancel_outcome(command, order)) is not None:
            return known
        # Noted first, because the request may arrive though its reply does not.
        self._cancels[order["id"]] = command.ref
        try:
            self._api.cancel(order["id"])
        except Refused as refusal:
            known = self._cancel_outcome(command, self._api.order(order["id"]))
            return [CancelRejected(command.ref, refusal.reason)] if known is None else known
        return []

    def _cancel_outcome(self, command: Cancel, order: Document) -> list[Report] | None:
        """What to report if the order's state settles the cancel, or None if it is still to be sent."""
        if order["status"] in _BEING_REPLACED:
            raise TryAgain("the order is being replaced at Alpaca")
        if status_of(order) == "filled":
            return [*self._orders.reports(order), CancelRejected(command.ref, "the order is filled")]
        return self._orders.reports(order) if status_of(order) in ENDED | {"pending_cancel"} else None

    def _amend(self, command: AnyAmend, order: Document) -> list[Report]:
        if order["client_order_id"] == command.ref:
            return self._orders.reports(order)
        if reason := _why_not_amendable(command, order):
            return [*self._orders.reports(order), AmendRejected(command.ref, reason)]
        self._amendments[order["id"]] = command.ref
        try:
            self._api.replace(order["id"], terms.replacement(command, order))
        except Refused as refusal:
            if (found := self._earlier_attempt(command, refusal)) is not None:
                return found
            reason = _why_not_amendable(command, self._api.order(order["id"]))
            return [AmendRejected(command.ref, reason or terms.explained(command, refusal.reason))]
        # Success proves nothing yet: the old order may still fill first.
        return []

    def _in_force(self, command: Command) -> Document:
        if command.venue_order_id is not None:
            order: Document | None = self._api.order(command.venue_order_id)
        else:
            order = self._api.order_by_ref(command.previous_ref) if command.previous_ref else None
        if order is None:
            raise TryAgain("Alpaca does not show the order")
        with reading(order):
            return self._replacements.newest(order)


def _why_not_amendable(command: AnyAmend, order: Document) -> str | None:
    """A state that lasts hours refuses the amendment. One that should pass in a moment raises."""
    status = order["status"]
    is_being_routed = status == "pending_new" and command.attempt < _MOST_ATTEMPTS_WHILE_ROUTING
    if status in _BEING_REPLACED or is_being_routed:
        raise TryAgain(f"Alpaca cannot replace an order that is {status}")
    if status in ("accepted", "pending_new"):
        return (
            f"Alpaca cannot replace an order that is {status}, as it is outside trading hours. "
            "Cancel it, and place a new one."
        )
    return f"the order is {status}" if status_of(order) in FINISHED else None
