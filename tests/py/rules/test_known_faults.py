"""Faults that other order systems have had. Each report comes twice, and they come in every order."""

import pytest

from rules.delivery import (
    CLAIM,
    accepted,
    amend,
    amended,
    assert_all_end,
    cancel,
    cancel_refused,
    cancelled,
    corrected,
    fill,
    interleavings,
    place,
    status,
)

# An account of 2,000 buys 100 at a limit of 10. Then: what happened before, the reports, and the right end.
FAULTS = {
    "late_acknowledgement_does_not_undo_filled": (
        [],
        [accepted(), fill("f", 100)],
        {"state": "filled", "available": 1000},
    ),
    "fill_behind_refused_cancel_is_booked": (
        [accepted(), cancel()],
        [cancel_refused(), fill("f", 100)],
        {"state": "filled", "available": 1000},
    ),
    "better_price_is_given_back": (
        [],
        [fill("f", 80, 6), fill("g", 20)],
        {"state": "filled", "available": 1320},
    ),
    "fill_at_the_instant_of_the_cancel_is_booked": (
        [],
        [fill("f", 30, second=5), cancelled(5)],
        {"state": "cancelled", "shares": 30, "available": 1700},
    ),
    "lost_fill_is_missed": (
        [],
        [fill("f", 30), cancelled(5, total=50)],
        {"reserved": 200, "incidents": ["missing_fills"]},
    ),
    "cancelled_order_that_had_executed_is_booked": (
        [cancelled(5, total=0), place(150, order_id="B"), {**accepted(), "order_id": "B"}],
        [fill("f", 100)],
        {"shares": 100, "available": 0, "shortfall": 500, "incidents": ["contradiction", "shortfall"]},
    ),
    "overfill_is_held": (
        [],
        [fill("f", "100.5")],
        {"shares": 0, "reserved": 1000, "incidents": ["overfill"]},
    ),
    "correction_is_no_second_fill": (
        [],
        [fill("f", 100), corrected("f", "c", 90, "9.90")],
        {"state": "partially_filled", "shares": 90, "spent": 891},
    ),
    "fills_overtake_a_larger_quantity": (
        [accepted(), amend("m", 150)],
        [fill("f", 100), fill("g", 50), amended("m")],
        {"state": "filled", "quantity": 150, "available": 500},
    ),
    "corrected_fill_matches_the_total": (
        [],
        [fill("f", 50), corrected("f", "c", 60, second=2), cancelled(5, total=60)],
        {"state": "cancelled", "reserved": 0, "available": 1400},
    ),
    "status_invents_no_fill": (
        [],
        [status(60), fill("f", 60)],
        {"shares": 60, "reserved": 400},
    ),
    "mistyped_fill_and_its_correction_meet": (
        [],
        [fill("f", 1000), corrected("f", "c", 100)],
        {"state": "filled", "available": 1000},
    ),
}


@pytest.mark.parametrize(("before", "reports", "end"), FAULTS.values(), ids=FAULTS)
def test_every_delivery_order_ends_right(stage, before, reports, end):
    twice = [[report, report] for report in reports]
    assert_all_end(stage, [[place(), CLAIM, *before, *order] for order in interleavings(*twice)], end)
