"""What an order document proves.

A replace makes a new order at Alpaca, so one Earmark order is a chain of them. A link counts only
once the link before it is `replaced`: until then its rejection or cancel does not end the order.
"""

from dataclasses import dataclass

from earmark import Order
from earmark.alpaca.api import Api, Document
from earmark.alpaca.documents import ENDED, FINISHED, moment, number, optional_number
from earmark.venue import Accepted, Amended, AmendRejected, Books, Cancelled, Rejected, Report


@dataclass(frozen=True)
class Link:
    """``ref`` is what to report under, once the ``introduction`` has told the books of this link."""

    ref: str
    in_force: bool
    introduction: tuple[Report, ...] = ()


class Orders:
    """Reads order documents, whether from a reply, a look-up, the stream or the backfill."""

    def __init__(self, api: Api, books: Books) -> None:
        self._api = api
        self._books = books

    def newest(self, order: Document) -> Document:
        """The last link that has taken effect, from this one on."""
        while order["status"] == "replaced":
            order = self._api.order(order["replaced_by"])
        return order

    def read(self, order: Document, previous: Document | None = None) -> tuple[str, list[Report]]:
        """The ref to report the order's fills under, and all else that the document proves."""
        link = self._link(order, previous)
        reports = list(link.introduction)
        successor = order.get("replaced_by")
        if link.in_force and order["status"] in ENDED:
            reports.append(_ending(link.ref, order))
        elif order["status"] == "replaced" and successor and not self._books.find(successor):
            reports += self.read(self._api.order(successor), order)[1]
        return link.ref, list(dict.fromkeys(reports))

    def reports(self, order: Document) -> list[Report]:
        return self.read(order)[1]

    def _link(self, order: Document, previous: Document | None = None) -> Link:
        if self._books.find(order["id"]):
            return Link(order["id"], in_force=True)
        if order.get("replaces"):
            return self._replacement(order, previous or self._api.order(order["replaces"]))
        ref = order["client_order_id"] if self._books.find(order["client_order_id"]) else order["id"]
        return Link(ref, True, () if _never_began(order) else (Accepted(ref, order["id"]),))

    def _replacement(self, order: Document, previous: Document) -> Link:
        before = self._link(previous)
        own_ref = order["client_order_id"]
        asked_for = own_ref != previous["client_order_id"] and self._books.find(own_ref) is not None
        ref = own_ref if asked_for else before.ref
        if previous["status"] == "replaced" and previous.get("replaced_by") == order["id"]:
            amended = Amended(
                ref,
                moment(previous, "replaced_at", "updated_at"),
                optional_number(order, "qty"),
                # Ours has the limit that we asked for, or on a market buy the cap, which is no limit.
                None if asked_for else optional_number(order, "limit_price"),
                order["id"],
                None if asked_for else order["id"],
            )
            return Link(ref, True, (*before.introduction, amended))
        if asked_for and _cannot_take_effect(order, previous):
            refusal = AmendRejected(ref, f"not replaced: the order is {previous['status']}")
            return Link(ref, False, (*before.introduction, refusal))
        return Link(ref, False, before.introduction)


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


def _never_began(order: Document) -> bool:
    return order["status"] == "rejected" and not order.get("replaces") and not number(order, "filled_qty")


def _cannot_take_effect(replacement: Document, previous: Document) -> bool:
    if replacement["status"] == "rejected" or previous["status"] in FINISHED | {"replaced"}:
        return True
    return replacement["status"] in ENDED and previous["status"] != "pending_replace"


def _ending(ref: str, order: Document) -> Report:
    if _never_began(order):
        return Rejected(ref, "rejected by Alpaca")
    effective_at = moment(order, "canceled_at", "expired_at", "failed_at", "updated_at")
    reason = None if order["status"] == "canceled" else order["status"]
    return Cancelled(ref, effective_at, number(order, "filled_qty"), reason)
