"""The same buys and sells give the same cost and profit, whatever the order in which they are delivered."""

from decimal import Decimal

from rules.delivery import CLAIM, SWEEP, assert_all_end, at, corrected, fill, interleavings, place

# 10 shares at 8 are there from the start. Order A buys, and order S sells those 10.
BEFORE = [
    {
        "call": "deposit_shares",
        "transfer_id": "t",
        "symbol": "XYZ",
        "quantity": 10,
        "price": 8,
        "acquired_at": at(-60),
    },
    place(25, 20),
    place(10, 1, "sell", order_id="S"),
    CLAIM,
]


def test_buys_and_sells_count_in_execution_order(stage):
    trades = [
        fill("b1", 10, 11, second=1, fee=10),  # 20 shares cost 200
        fill("s1", 5, 15, second=2, fee=5, order_id="S"),  # 70 for what cost 50; 15 cost 150
        fill("b2", 15, 14, second=3),  # 30 cost 360
        fill("s2", 5, 11, second=4, order_id="S"),  # 55 for what cost 60
    ]
    runs = [[*BEFORE, *order] for order in interleavings(*trades, SWEEP)]
    assert_all_end(stage, runs, {"shares": 25, "average_cost": 12, "realized_pnl": 15})


def test_a_correction_counts_at_the_time_of_its_fill(stage):
    trades = [
        fill("b1", 5, 20, second=1),
        corrected("b1", "c", 10, 12, second=9),  # 20 shares cost 200
        fill("s1", 10, 15, second=2, order_id="S"),  # 150 for what cost 100
        fill("b2", 15, 14, second=3),  # 25 cost 310
    ]
    runs = [[*BEFORE, *order] for order in interleavings(*trades, SWEEP)]
    assert_all_end(stage, runs, {"shares": 25, "average_cost": Decimal("12.4"), "realized_pnl": 50})


def test_trades_of_one_instant_agree_to_the_last_digit(stage):
    trades = [
        fill("b1", 7, "11.11", fee="0.01"),
        fill("b2", 4, "9.97"),
        fill("s1", 3, "15.01", order_id="S"),
        fill("s2", 7, "7.77", order_id="S", fee="0.03"),
    ]
    ends = stage.play([[*BEFORE, *order] for order in interleavings(*trades, SWEEP)])
    assert {end["shares"] for end in ends} == {11}
    assert len({(end["average_cost"], end["realized_pnl"]) for end in ends}) == 1
