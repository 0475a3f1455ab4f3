"""The situations of FIX 4.4's order state change matrices (groups A to F, I and J), in every delivery order.

The stories and figures are our own. A matrix's branch in which the request is refused is a story of its own.
A cancel's confirmation carries the venue's total, as an execution report does.

Left out:
- "Pending" reports (new, cancel, replace): they change no fact. So D.1.b and D.1.c are one story.
- D.2.a to D.2.d as written, since one amendment is pending at a time. Their stories here have the second
  request refused until the first is answered. With no second request, D.2.b does not differ from D.2.a.
- The request of C.1.c and of J.1.a, since a filled order cannot be amended. Here it crosses the last fill,
  or the increase is the venue's own.
- The venue's side of B.1.f and F.1.a: a cancel of an unknown order, or an id used again, is never sent.
- Groups G, H, K and L: status requests, renewals of standing orders, halts, and the rest.
"""

import pytest

from rules.delivery import (
    CLAIM,
    accepted,
    amend,
    amend_refused,
    amended,
    assert_all_end,
    call,
    cancel,
    cancel_refused,
    cancelled,
    corrected,
    fill,
    interleavings,
    place,
    refused,
    rejected,
    status,
)

SENT = [place(), CLAIM]
WORKING = [*SENT, accepted()]


def end(state, filled, quantity=100, *, spent=None, reserved=None, **more):
    """Unless a story says otherwise: fills are at 10, and a live order holds 10 for each open share."""
    spent = 10 * filled if spent is None else spent
    if reserved is None:
        reserved = 0 if state in ("filled", "cancelled", "rejected") else 10 * (quantity - filled)
    figures = {"spent": spent, "reserved": reserved, "available": 2000 - spent - reserved}
    return (
        {"state": state, "quantity": quantity, "filled_quantity": filled, "shares": filled} | figures | more
    )


# What happens first, in order; then what arrives in any order (a list keeps its own); and the right end.
STORIES = {
    "A.1.a fills in three parts": (
        SENT,
        [accepted(), fill("f", 25), fill("g", 15), fill("h", 60)],
        end("filled", 100),
    ),
    "A.1.a is refused": (SENT, [rejected()], end("rejected", 0)),
    "A.1.a is refused after it was taken": (SENT, [accepted(), rejected()], end("rejected", 0)),
    "A.1.b the day ends on a part": (
        [place(time_in_force="day"), CLAIM],
        [accepted(), fill("f", 25), fill("g", 15), cancelled(total=40)],
        end("cancelled", 40),
    ),
    "B.1.a is cancelled untouched": (WORKING, [[cancel(), cancelled(total=0)]], end("cancelled", 0)),
    "B.1.a the cancel is refused": (SENT, [accepted(), [cancel(), cancel_refused()]], end("working", 0)),
    "B.1.b fills go on during the cancel": (
        WORKING,
        [fill("f", 25), fill("g", 15), fill("h", 5), [cancel(), cancelled(total=45)]],
        end("cancelled", 45),
    ),
    "B.1.b fills go on and the cancel is refused": (
        WORKING,
        [fill("f", 25), fill("g", 15), [cancel(), cancel_refused()]],
        end("partially_filled", 40),
    ),
    "B.1.c fills up before the cancel": (
        [*SENT, cancel()],
        [accepted(), fill("f", 25), fill("g", 15), fill("h", 60), cancel_refused()],
        end("filled", 100),
    ),
    "B.1.d is cancelled before the acknowledgement": (
        [*SENT, cancel()],
        [accepted(), cancelled(total=0)],
        end("cancelled", 0),
    ),
    "B.1.e the cancel crosses the acknowledgement": (
        SENT,
        [accepted(), [cancel(), cancelled(total=0)]],
        end("cancelled", 0),
    ),
    "B.1.f an unknown order cannot be cancelled, and its id stays free": (
        [refused("MK002", cancel()), *SENT],
        [accepted()],
        end("working", 0),
    ),
    "C.1.a grows untouched": (
        [*SENT, amend("m", 130)],
        [accepted(), amended("m"), fill("f", 25), fill("g", 15)],
        end("partially_filled", 40, 130),
    ),
    "C.1.a may not grow": ([*SENT, amend("m", 130)], [accepted(), amend_refused("m")], end("working", 0)),
    "C.1.b grows while it fills": (
        [*WORKING, amend("m", 130)],
        [fill("f", 25), fill("g", 5), amended("m"), fill("h", 100)],
        end("filled", 130, 130),
    ),
    "C.1.b fills and may not grow": (
        WORKING,
        [fill("f", 25), fill("g", 5), [amend("m", 130), amend_refused("m")]],
        end("partially_filled", 30),
    ),
    "C.1.c grows though it had filled": (
        [*SENT, amend("m", 130)],
        [accepted(), fill("f", 100), amended("m", second=2), fill("g", 30, second=3)],
        end("filled", 130, 130),
    ),
    "C.1.c has filled and may not grow": (
        [*SENT, amend("m", 130)],
        [accepted(), fill("f", 100), amend_refused("m")],
        end("filled", 100),
    ),
    "C.1.c is known to have filled": (
        [*SENT, fill("f", 100)],
        [accepted(), refused("MK007", amend("m", 130))],
        end("filled", 100),
    ),
    "C.2.a fills before its new limit": (
        [*SENT, amend("m", limit_price=11)],
        [accepted(), fill("f", 25), fill("g", 75), amend_refused("m")],
        end("filled", 100, limit_price=10),
    ),
    "C.3.a shrinks to above its fills, then fills up": (
        [*WORKING, amend("m", 70)],
        [fill("f", 25), fill("g", 15), amended("m", second=2), fill("h", 30, second=3)],
        end("filled", 70, 70),
    ),
    "C.3.b shrinks to its fills": (
        SENT,
        [accepted(), fill("f", 60), [amend("m", 60), amended("m", second=2)]],
        end("filled", 60, 60),
    ),
    "C.3.c cannot shrink below its fills": (
        [*SENT, amend("m", 60)],
        [accepted(), fill("f", 75), amended("m", 75, second=2)],
        end("filled", 75, 75),
    ),
    "D.1.a shrinks twice": (
        [*WORKING, amend("m", 90)],
        [fill("f", 25), fill("g", 15), fill("h", 30), [amended("m"), amend("n", 70), amended("n", second=1)]],
        end("filled", 70, 70),
    ),
    "D.1.b and D.1.c shrinks at the second try": (
        [*WORKING, amend("m", 90)],
        [fill("f", 25), fill("g", 15), fill("h", 20), [amend_refused("m"), amend("n", 70), amended("n")]],
        end("partially_filled", 60, 70),
    ),
    "D.2.a and D.2.b a second request waits for the first": (
        [*WORKING, amend("m", 90), refused("MK007", amend("n", 70))],
        [fill("f", 25), fill("g", 45), [amended("m"), amend("n", 70), amended("n", second=1)]],
        end("filled", 70, 70),
    ),
    "D.2.c both requests are refused": (
        [*WORKING, amend("m", 90), refused("MK007", amend("n", 70))],
        [fill("f", 25), [amend_refused("m"), amend("n", 70), amend_refused("n")]],
        end("partially_filled", 25),
    ),
    "D.2.d only the first request counts": (
        [*WORKING, amend("m", 90), refused("MK007", amend("n", 70))],
        [fill("f", 25), amended("m"), fill("g", 15)],
        end("partially_filled", 40, 90),
    ),
    "E.1.a was placed by telephone": (
        [],
        [
            call("adopt_order", symbol="XYZ", side="buy", quantity=100, limit_price=10),
            *(accepted(), fill("f", 25), fill("g", 15), fill("h", 60)),
        ],
        end("filled", 100),
    ),
    "E.1.b the venue cancels a part-filled order": (
        SENT,
        [accepted(), fill("f", 25), cancelled(total=25)],
        end("cancelled", 25),
    ),
    "E.1.c the venue enlarges it twice": (
        SENT,
        [accepted(), amended("z", 120), fill("f", 25), amended("a", 130, second=2)],
        end("partially_filled", 25, 130),
    ),
    "E.1.d the venue reduces it": (
        SENT,
        [accepted(), amended("v", 85), fill("f", 85)],
        end("filled", 85, 85),
    ),
    "E.1.e the venue cancels by the order's own condition": (
        [place(venue_options={"cancel_if_not_best": True}), CLAIM],
        [accepted(), fill("f", 25), cancelled()],
        end("cancelled", 25),
    ),
    "E.1.f waits at the venue, and is acknowledged again when it starts": (
        [place(venue_options={"starts": "at the open"}), CLAIM],
        [accepted(), accepted(), fill("f", 25)],
        end("partially_filled", 25),
    ),
    "F.1.a its id is used for another order": (
        SENT,
        [accepted(), fill("f", 25), refused("MK003", place(50))],
        end("partially_filled", 25),
    ),
    "F.1.b is sent again, and the venue says that it has it": (
        SENT,
        [accepted(), place(), accepted(), status(0)],
        end("working", 0),
    ),
    "F.1.c is refused, because the venue took it by telephone": (
        SENT,
        [
            rejected(),
            call("adopt_order", order_id="phoned", symbol="XYZ", side="buy", quantity=100, limit_price=10),
            fill("f", 25, order_id="phoned"),
        ],
        end("rejected", 0, spent=250, reserved=750, shares=25),
    ),
    "I.1.a fill or kill is killed": (
        [place(time_in_force="fok"), CLAIM],
        [accepted(), cancelled(total=0)],
        end("cancelled", 0),
    ),
    "I.1.b immediate or cancel gets a part": (
        [place(time_in_force="ioc"), CLAIM],
        [accepted(), fill("f", 25, second=5), cancelled(5, total=25)],
        end("cancelled", 25),
    ),
    "J.1.a a bust, a new fill, and a price corrected twice": (
        WORKING,
        [
            *(fill("f", 25, 7), fill("g", 75, 8), corrected("f", "bust", 0), fill("h", 25, 9, second=4)),
            *(corrected("g", "c", 75, 7, second=3), corrected("c", "d", 75, 9, second=5)),
        ],
        end("filled", 100, spent=900),
    ),
    "J.1.a then it grows, and a correction takes up some of the room": (
        WORKING,
        [
            *(fill("g", 75, 8), fill("h", 25, 9), corrected("g", "d", 75, 9), amended("v", 130, second=6)),
            corrected("d", "e", 85, 9, second=7),
        ],
        end("partially_filled", 110, 130, spent=990),
    ),
    "J.1.b after the cancel, a trade is busted and another reported": (
        [*SENT, cancel()],
        [
            *(accepted(), fill("f", 60, 8), cancelled(5, total=60), corrected("f", "bust", 0, second=6)),
            fill("g", 45, 9, second=7),
        ],
        end("cancelled", 45, spent=405),
    ),
    "J.1.c two days' fills are both corrected": (
        WORKING,
        [
            *(fill("f", 25, second=-86400), status(25, second=-60), fill("g", 15)),
            *(corrected("f", "c", 20), corrected("g", "d", 10, second=3)),
        ],
        end("partially_filled", 30),
    ),
    "J.1.d after the day's end, one fill is corrected and one busted": (
        [place(time_in_force="day"), CLAIM, accepted()],
        [
            *(fill("f", 25), fill("g", 15), cancelled(5, total=40)),
            *(corrected("f", "c", 20, second=6), corrected("g", "bust", 0, second=7)),
        ],
        end("cancelled", 20),
    ),
}


@pytest.mark.parametrize(("first", "events", "right_end"), STORIES.values(), ids=STORIES)
def test_every_delivery_order_ends_right(stage, first, events, right_end):
    assert_all_end(stage, [[*first, *order] for order in interleavings(*events)], right_end)
