"""Reports that agree end alike in every delivery order, and reports that disagree always need a person."""

import pytest

from rules.delivery import (
    CLAIM,
    SWEEP,
    accepted,
    amend,
    amend_refused,
    amended,
    assert_all_end,
    call,
    cancel_refused,
    cancelled,
    corrected,
    fill,
    interleavings,
    place,
    rejected,
    status,
)

SENT = [place(), CLAIM]

AGREEING = {
    "total_admits_a_fill_by_a_fast_clock": (
        SENT,
        [fill("f", 30), fill("g", 20, second=6), cancelled(5), cancelled(5, total=50), SWEEP],
        {"state": "cancelled", "shares": 50, "reserved": 0},
    ),
    "earliest_time_admits_a_fill": (
        SENT,
        [fill("f", 30, second=6), fill("f", 30, second=4), cancelled(5), cancelled(7)],
        {"state": "cancelled", "shares": 30, "reserved": 0},
    ),
    "earliest_time_puts_a_correction_before_the_total": (
        SENT,
        [fill("f", 30), corrected("f", "c", 50, second=7), corrected("f", "c", 50), cancelled(5, total=50)],
        {"shares": 50, "reserved": 0},
    ),
    "two_totals_lie_around_a_correction": (
        SENT,
        [fill("f", 50), cancelled(5, total=50), corrected("f", "c", 30, second=6), cancelled(7, total=30)],
        {"shares": 30, "reserved": 0},
    ),
    "two_totals_lie_around_a_correction_upwards": (
        SENT,
        [fill("f", 30), cancelled(5, total=30), corrected("f", "c", 50, second=6), cancelled(7, total=50)],
        {"shares": 50, "reserved": 0},
    ),
    "late_fill_within_the_total_is_raised_later": (
        SENT,
        [fill("f", 30, second=6), cancelled(5, total=30), corrected("f", "c", 50, second=8)],
        {"shares": 50, "reserved": 0},
    ),
    "corrections_trade_quantity": (
        SENT,
        [fill("f", 60), fill("g", 40), corrected("f", "c", 40), corrected("g", "d", 60, second=3)],
        {"state": "filled", "shares": 100},
    ),
    "mistyped_correction_is_corrected": (
        SENT,
        [fill("f", 60), corrected("f", "c", 500), corrected("c", "d", 50, second=3), fill("g", 50)],
        {"state": "filled", "shares": 100},
    ),
    "mistyped_correction_is_superseded": (
        SENT,
        [fill("f", 60), corrected("f", "c", 500, 99), corrected("f", "d", 50, second=3), status(50)],
        {"state": "partially_filled", "shares": 50, "reserved": 500},
    ),
    "rejection_follows_a_bust": (
        SENT,
        [accepted(), fill("f", 60), corrected("f", "bust", 0), rejected()],
        {"state": "rejected", "shares": 0, "available": 2000},
    ),
    "order_shrinks_after_a_bust": (
        SENT,
        [fill("f", 80), corrected("f", "bust", 0), amended("v", 50, second=3), fill("g", 50, second=4)],
        {"state": "filled", "quantity": 50, "available": 1500},
    ),
    "order_grows_and_shrinks": (
        SENT,
        [amended("u", 150), fill("f", 120), corrected("f", "c", 40), amended("v", 50, second=3)],
        {"quantity": 50, "shares": 40, "reserved": 100},
    ),
    "order_shrinks_and_grows": (
        SENT,
        [amended("u", 50), amended("v", 150, second=1), fill("f", 70, second=2), fill("g", 70, second=2)],
        {"quantity": 150, "shares": 140, "reserved": 100},
    ),
    "cancel_follows_an_increase": (
        [*SENT, amend("m", 150)],
        [amended("m"), fill("f", 100), fill("g", 20), cancelled(5, total=120), SWEEP],
        {"state": "cancelled", "shares": 120, "cancelled_quantity": 30, "reserved": 0},
    ),
    "fill_comes_at_a_raised_limit": (
        [*SENT, amend("m", limit_price=12)],
        [amended("m"), fill("f", 50, 12), accepted()],
        {"shares": 50, "reserved": 600},
    ),
    "market_order_is_given_a_limit_after_a_fill": (
        [
            call("adopt_order", symbol="XYZ", side="buy", quantity=100),
            amend("m", limit_price=9),
        ],
        [fill("f", 50, 10), amended("m", second=2)],
        {"shares": 50, "reserved": 450},
    ),
}

DISAGREEING = {
    "fills_past_the_quantity": (SENT, [fill("f", 60), fill("g", 60)]),
    "one_id_with_two_contents": (SENT, [fill("f", 60), fill("f", 40), corrected("f", "c", 10)]),
    "fill_and_rejection": (SENT, [fill("f", 60), rejected(), accepted()]),
    "fill_after_the_cancel": (SENT, [fill("f", 60, second=6), cancelled(5), cancelled(7), SWEEP]),
    "fills_above_the_total": (SENT, [fill("f", 30), fill("g", 30, second=6), cancelled(5, total=50)]),
    "fill_raised_above_the_total": (SENT, [fill("f", 30), corrected("f", "c", 60), cancelled(5, total=50)]),
    "two_totals": (SENT, [fill("f", 30), cancelled(5, total=30), cancelled(6, total=50), fill("g", 20)]),
    "two_totals_around_a_change_of_price": (
        SENT,
        [fill("f", 50), cancelled(5, total=50), corrected("f", "c", 50, 9, second=6), cancelled(7, total=30)],
    ),
    "amendment_below_the_fills": (SENT, [fill("f", 60), amended("v", 50), accepted()]),
    "amendment_confirmed_and_refused": ([*SENT, amend("m", 150)], [amended("m"), amend_refused("m")]),
    "refusal_of_nothing": (SENT, [cancel_refused(), fill("f", 100)]),
    "price_beyond_the_limit": (SENT, [fill("f", 60, 9), corrected("f", "c", 60, 11), cancelled()]),
    "status_above_the_fills": (SENT, [fill("f", 30), status(50), cancelled(6), SWEEP]),
    "status_above_the_total": (SENT, [fill("f", 30), status(50, second=4), cancelled(6, total=30)]),
    "total_above_the_quantity": (SENT, [fill("f", 100), cancelled(5, total=120)]),
}


@pytest.mark.parametrize(("first", "reports", "end"), AGREEING.values(), ids=AGREEING)
def test_agreeing_reports_end_alike(stage, first, reports, end):
    assert_all_end(stage, [[*first, *order] for order in interleavings(*reports)], end, second=60)


@pytest.mark.parametrize(("first", "reports"), DISAGREEING.values(), ids=DISAGREEING)
def test_disagreeing_reports_leave_an_incident(stage, first, reports):
    orders = list(interleavings(*reports))
    ends = stage.play([[*first, *order] for order in orders], second=60)
    assert [order for order, end in zip(orders, ends, strict=True) if not end["incidents"]][:1] == []
