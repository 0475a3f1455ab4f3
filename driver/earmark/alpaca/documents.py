"""Reads the values in Alpaca's documents."""

from datetime import datetime
from decimal import Decimal

from earmark.alpaca.api import Document
from earmark.venue import Fill

ENDED = frozenset({"canceled", "expired", "rejected"})
FINISHED = ENDED | {"filled"}


def number(document: Document, name: str) -> Decimal:
    return Decimal(str(document[name]))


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


def fill_of_event(ref: str, event: Document) -> Fill:
    identity = fill_id(event["order"]["id"], number(event["order"], "filled_qty"))
    return Fill(ref, identity, number(event, "qty"), number(event, "price"), moment(event, "timestamp", "at"))


def fill_of_activity(ref: str, activity: Document) -> Fill:
    identity = fill_id(activity["order_id"], number(activity, "cum_qty"))
    executed_at = moment(activity, "transaction_time")
    return Fill(ref, identity, number(activity, "qty"), number(activity, "price"), executed_at)


def execution_id(activity: Document) -> str:
    """An activity's id is a time, two colons and a UUID."""
    return str(activity["id"]).rpartition("::")[2]
