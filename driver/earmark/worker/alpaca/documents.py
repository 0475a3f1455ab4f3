"""Reads the values in Alpaca's documents."""

from contextlib import suppress
from datetime import datetime
from decimal import Decimal

from earmark.worker.alpaca.api import Document
from earmark.worker.venue import Fill

STOCK = "us_equity"
CENT = Decimal("0.01")

# What `status_of` returns.
ENDED = frozenset({"canceled", "expired", "rejected"})
FINISHED = ENDED | {"filled"}
_DAY_IS_OVER = frozenset({"done_for_day", "calculated"})
_WAITING = {"accepted", "accepted_for_bidding", "held", "pending_new", "pending_review", "suspended"}
_WORKING = {"new", "partially_filled", "stopped", "pending_cancel", "pending_replace"}
KNOWN_STATUSES = FINISHED | _DAY_IS_OVER | _WAITING | _WORKING | {"replaced"}

_FOR_ONE_DAY = ("day", "opg", "cls", "ioc", "fok")


def status_of(order: Document) -> str:
    """The order's status. One that is done for its only day may get no later event, so it ends here."""
    status = str(order["status"])
    if status not in _DAY_IS_OVER:
        return status
    if number(order, "filled_qty") == optional_number(order, "qty"):
        return "filled"
    return "expired" if order["time_in_force"] in _FOR_ONE_DAY else status


def number(document: Document, name: str) -> Decimal:
    with suppress(ArithmeticError):
        value = Decimal(str(document[name]))
        # `plain` would write out every zero of a huge exponent.
        if value.is_finite() and abs(value.adjusted()) < 100:
            return value
    raise ValueError(f"{name} must be a number, got {document[name]!r:.100}")


def optional_number(document: Document, name: str) -> Decimal | None:
    return None if document.get(name) is None else number(document, name)


def moment(document: Document, *names: str) -> datetime:
    """The first of these times that is set, cut to the microsecond."""
    for name in names:
        if document.get(name):
            return datetime.fromisoformat(document[name])
    raise KeyError(" or ".join(names))


def plain(value: Decimal) -> str:
    """A number with no exponent and no trailing zeros, and every one of its digits."""
    text = f"{value:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def fill_id(venue_order_id: str, running_total: Decimal) -> str:
    """The stream and the activities need not agree on an execution's id, but do on the total it led to."""
    return f"{venue_order_id}@{plain(running_total)}"


def parts_of(fill_id: str) -> tuple[str, Decimal]:
    venue_order_id, _, running_total = fill_id.partition("@")
    return venue_order_id, Decimal(running_total)


def fill_of_event(ref: str, event: Document) -> Fill:
    identity = fill_id(event["order"]["id"], number(event["order"], "filled_qty"))
    return Fill(ref, identity, number(event, "qty"), number(event, "price"), moment(event, "timestamp", "at"))


def fill_of_activity(ref: str, activity: Document) -> Fill:
    if activity.get("type", "fill") not in ("fill", "partial_fill"):
        raise ValueError(f"type must be fill or partial_fill, got {activity['type']!r:.100}")
    identity = fill_id(activity["order_id"], number(activity, "cum_qty"))
    executed_at = moment(activity, "transaction_time")
    return Fill(ref, identity, number(activity, "qty"), number(activity, "price"), executed_at)


def execution_id(activity: Document) -> str:
    """An activity's id is a time, two colons and a UUID."""
    return str(activity["id"]).rpartition("::")[2]
