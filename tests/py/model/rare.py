"""The states that a generator must be seen to reach, lest a property hold only because nothing tests it."""

from model.books import ACTIONS
from model.values import SECOND

IN_AN_ORDER = {
    "a fill booked after the release": lambda o: (
        o.released and any(f.received_at > o.ended_at + 30 * SECOND for f in o.applied("fill"))
    ),
    "a late fill within the total": lambda o: (
        o.totals("cancelled") and any(f.at > o.ended_at for f, _ in o.fills)
    ),
    "money held for missing fills": lambda o: o.state == "cancelled" and o.totals("cancelled") and o.holds,
    "a chain of corrections": lambda o: any(c.corrects.startswith("c") for c in o.applied("correction")),
    "a bust": lambda o: len(o.fills) < len(o.applied("fill")),
    "a cancel behind an amendment": lambda o: [kind for kind, _ in o.commands][-2:] == ["amend", "cancel"],
    "a withdrawn amendment": lambda o: o.withdrawn,
    "an amendment that outlasts its cancel": lambda o: o.live and o.overtaken and not o.cancel_pending,
    "a rebate": lambda o: any(figures.fee < 0 for _, figures in o.fills),
    "a copy of a corrected fill": lambda o: any(r.status == "duplicate" for r in o.reports),
    "a cancel dated ahead": lambda o: o.awaits_window and o.waits_since < o.ended_at,
    "a cancel made again for a confirmed amendment": lambda o: o.asked_again,
    "a second cancel": lambda o: len(o.cancels) > 1,
    "a cancel of an unsent order": lambda o: any(r.id == "unsent" for r in o.reports),
    "an expiry": lambda o: "expired" in o.cancels,
    "a deadline": lambda o: "deadline" in o.cancels,
    "a restatement": lambda o: any(r.id not in o.amendments for r in o.applied("amended")),
    "two amendments": lambda o: len({r.id for r in o.applied("amended")}) > 1,
    "an order grown by an operator": lambda o: o.filled > o.term(0, o.ordered),
    "an adopted order with reports": lambda o: o.adopted and o.reports,
    "a reserve for fees": lambda o: o.fee_rate and o.side == "buy" and o.fills and o.holds,
}
STATES = {"accepted", "working", "partially_filled", "cancel_requested", "cancelled", "rejected", "filled"}
REFUSALS = {"insufficient_funds", "insufficient_shares", "no_price", "stale_price"}
RESULTS = {"applied", "duplicate", "held", "MK001", "MK002", "MK003", "MK004", "MK005", "MK007"}
INCIDENTS = {*ACTIONS, "shortfall", "unanswered"}
REMEDIES = {f"{action} {kind}" for kind, actions in ACTIONS.items() for action in actions}
ALL = {*IN_AN_ORDER, *STATES, *REFUSALS, *RESULTS, *INCIDENTS, *REMEDIES}


def reached(books, call, result):
    found = {incident[2] for incident in books.incidents()}
    for order in books.orders().values():
        found |= {order.state, order.refusal} | {name for name, holds in IN_AN_ORDER.items() if holds(order)}
    if isinstance(result, str):
        found.add(result)
    elif call["call"] == "resolve_incident":
        found.add(f"{call['action']} {call['incident_id'][2]}")
    return found & ALL
