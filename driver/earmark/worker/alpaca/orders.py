"""What an order document proves.

A replace makes a new order at Alpaca, so one Earmark order is a chain of them. A link counts only
once the link before it is `replaced`: until then its rejection or cancel does not end the order.
"""

from dataclasses import dataclass

from earmark import Order
from earmark.worker.alpaca.api import Document
from earmark.worker.alpaca.documents import (
    ENDED,
    FINISHED,
    KNOWN_STATUSES,
    STOCK,
    moment,
    number,
    optional_number,
    status_of,
)
from earmark.worker.alpaca.replacements import Replacements, took_over
from earmark.worker.alpaca.unreadable import about_order, reading, reports_of
from earmark.worker.venue import Accepted, Amended, AmendRejected, Books, Cancelled, Rejected, Report
from earmark.worker.venue.unreadable import unreadable


@dataclass(frozen=True)
class Link:
    """``ref`` is what to report under, once the ``introduction`` has told the books of this link."""

    ref: str
    in_force: bool
    is_ours: bool  # The books have an order for this chain.
    introduction: tuple[Report, ...] = ()


class Orders:
    """Reads order documents, whether from a reply, a look-up, the stream or the backfill."""

    def __init__(self, books: Books, replacements: Replacements) -> None:
        self._books = books
        self._replacements = replacements

    def read(self, order: Document, previous: Document | None = None) -> tuple[str, list[Report]]:
        """The ref to report the order's fills under, and all else that the document proves."""
        link = self.link(order, previous)
        # Apart, so that an order whose state cannot be read still has its fills booked.
        state = reports_of(order, self._state, order, link) if link.in_force else []
        reports = [*link.introduction, *state]
        return link.ref, [report for place, report in enumerate(reports) if report not in reports[:place]]

    def reports(self, order: Document) -> list[Report]:
        with reading(order):
            return self.read(order)[1]

    def link(self, order: Document, previous: Document | None = None) -> Link:
        if self._books.find(order["id"]):
            return Link(order["id"], in_force=True, is_ours=True)
        if order.get("replaces"):
            return self._replacement(order, previous or self._replacements.predecessor(order))
        is_ours = self._books.find(order["client_order_id"]) is not None
        ref = order["client_order_id"] if is_ours else order["id"]
        return Link(ref, True, is_ours, () if _never_began(order) else (Accepted(ref, order["id"]),))

    def _state(self, order: Document, link: Link) -> list[Report]:
        reports: list[Report] = []
        if link.is_ours:
            reports += _calls_for_a_person(order)
            self._replacements.check(order)
        if status_of(order) in ENDED:
            reports.append(self._ending(link.ref, order))
        elif order["status"] == "filled" and order.get("notional"):
            reports += self._quantity_bought(link.ref, order)
        elif order["status"] == "replaced":
            self._replacements.note_replaced(order)
            if not (order.get("replaced_by") and self._books.find(order["replaced_by"])):
                reports += self.read(self._replacements.successor(order), order)[1]
        return reports

    def _replacement(self, order: Document, previous: Document) -> Link:
        before = self.link(previous)
        own_ref = order["client_order_id"]
        asked_for = own_ref != previous["client_order_id"] and self._books.find(own_ref) is not None
        ref = own_ref if asked_for else before.ref
        if took_over(order, previous):
            amended = Amended(
                ref,
                moment(previous, "replaced_at", "updated_at"),
                optional_number(order, "qty"),
                # Ours has the limit that we asked for, or on a market buy the cap, which is no limit.
                None if asked_for else optional_number(order, "limit_price"),
                order["id"],
                None if asked_for else order["id"],
            )
            return Link(ref, True, before.is_ours, (*before.introduction, amended))
        if asked_for and _cannot_take_effect(order, previous):
            refusal = AmendRejected(ref, f"not replaced: the order is {previous['status']}")
            return Link(ref, False, before.is_ours, (*before.introduction, refusal))
        return Link(ref, False, before.is_ours, before.introduction)

    def _quantity_bought(self, ref: str, order: Document) -> list[Report]:
        """An order by amount has no quantity until it has filled."""
        booked = self._books.find(ref)
        if booked is None or booked.quantity is not None:
            return []
        filled_at = moment(order, "filled_at", "updated_at")
        # Two documents may differ in the time's last digit, and must not contradict each other.
        return [Amended(ref, filled_at, number(order, "filled_qty"), amend_id=f"filled {filled_at:%F %T.%f}")]

    def _ending(self, ref: str, order: Document) -> Report:
        if _never_began(order):
            return Rejected(ref, "rejected by Alpaca")
        effective_at = moment(order, "canceled_at", "expired_at", "failed_at", "updated_at")
        reason = None if order["status"] == "canceled" else order["status"]
        return Cancelled(ref, effective_at, self._replacements.total(order), reason)


def restatement(order: Document, booked: Order) -> list[Report]:
    """Terms that Alpaca changed in place, as after a split or a dividend."""
    if order["id"] != booked.venue_order_id or order["status"] in ("pending_replace", "replaced"):
        return []
    quantity = optional_number(order, "qty") or booked.quantity
    limit_price = None if booked.limit_price is None else optional_number(order, "limit_price")
    if quantity == booked.quantity and limit_price in (None, booked.limit_price):
        return []
    updated_at = moment(order, "updated_at")
    return [
        Amended(order["id"], updated_at, quantity, limit_price, amend_id=f"restated {updated_at:%F %T.%f}")
    ]


def overtaken_amendment(order: Document, booked: Order) -> list[Report]:
    """An amendment that a cancel has passed is not sent again, and would keep a filled order open."""
    if booked.pending_amend_id and order["id"] == booked.venue_order_id and status_of(order) == "filled":
        return [AmendRejected(order["id"], "the order is filled", booked.pending_amend_id)]
    return []


def _calls_for_a_person(order: Document) -> list[Report]:
    reports: list[Report] = []
    if order["status"] not in KNOWN_STATUSES:
        reports.append(unreadable(order, "The adapter does not know this status. The order stays as it was."))
    elif order["status"] == "suspended":
        advice = "is suspended, and cannot trade. It stays reserved. Ask Alpaca why, or cancel it."
        reports.append(about_order(order, f"suspended {moment(order, 'updated_at'):%F %T}", advice))
    if order.get("asset_class", STOCK) != STOCK:
        advice = (
            f"is of class {order['asset_class']}. It is booked as a stock, so check its cash and quantity."
        )
        reports.append(about_order(order, "is no stock", advice))
    return reports


def _never_began(order: Document) -> bool:
    return order["status"] == "rejected" and not order.get("replaces") and not number(order, "filled_qty")


def _cannot_take_effect(replacement: Document, previous: Document) -> bool:
    if replacement["status"] == "rejected" or status_of(previous) in FINISHED | {"replaced"}:
        return True
    return status_of(replacement) in ENDED and previous["status"] != "pending_replace"
