"""The states that a generator must be seen to reach, lest a property hold only because nothing tests it."""

from model.books import ACTIONS
from model.order import UNSTATED
from model.values import SECOND, cut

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
    "a triggered stop": lambda o: o.triggered_at,
    "a stop that the venue holds": lambda o: o.is_native_stop and o.reports,
    "an amendment of an order that is held back": lambda o: o.amended_here,
    "an order that expires while it is held back": lambda o: o.waits_for and "expired" in o.cancels,
    "an amount with fills and no quantity": lambda o: o.amount and o.fills and o.quantity == UNSTATED,
    "an amount with a quantity": lambda o: o.amount and o.quantity != UNSTATED,
    "a child that takes less than its quantity": lambda o: o.was_cut,
    "a child of an unfilled parent": lambda o: "parent_unfilled" in o.cancels,
    "a bracket": lambda o: o.leader and o.parent,
    "a stop that waits for its limit order's end": lambda o: o.live and o.waits_for == "oco",
    "a stop sent for what its limit order left": lambda o: o.leader and o.leader.fills and not o.waits_for,
    "a stop cancelled by its limit order": lambda o: o.leader and "oco" in o.cancels,
    "a cancel for a halt": lambda o: "halted" in o.cancels,
    "a billed value": lambda o: any(f.billed != cut(f.quantity * f.price) for _, f in o.fills),
    "a value that is too far off": lambda o: any(figures.is_off_value for _, figures in o.fills),
    "a fee in kind": lambda o: o.fee_quantity,
    "a day order that outlives its session": lambda o: (
        "expired" in o.cancels and not o.expires_at and not o.waits_for
    ),
}
STATES = {"accepted", "working", "partially_filled", "cancel_requested", "cancelled", "rejected", "filled"}
REFUSALS = {"insufficient_funds", "insufficient_shares", "no_price", "stale_price"}
REFUSALS |= {"halted", "wrong_currency", "no_session", "off_tick", "off_lot", "unsupported", "over_limit"}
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
