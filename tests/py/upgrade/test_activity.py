"""Everything that release 0.1.0 stored is in the activity, and meets corporate actions like anything else."""

from collections import Counter
from decimal import Decimal

import psycopg
import pytest

from earmark import Earmark, migrate
from rules.delivery import Stage, at, corrected, fill, place

pytestmark = pytest.mark.slow

STORY = [
    {"call": "open_account", "cash": 2000, "venue": "broker"},
    {"call": "deposit", "transfer_id": "in", "amount": 300},
    {"call": "withdraw", "transfer_id": "out", "amount": 100},
    {"call": "charge_fee", "transfer_id": "fee", "amount": 7},
    {
        "call": "deposit_shares",
        "transfer_id": "shares",
        "symbol": "XYZ",
        "quantity": 10,
        "price": 8,
        "acquired_at": at(-500),
    },
    place(100, 10),
    {**fill("f", 30, 10, 1), "fee": 2},
    fill("g", 20, 9, 2),
    fill("h", 5, 9, 3),
    fill("too many", 500, 9, 3),
    corrected("g", "less", 15, 9, 4),
    corrected("h", "bust", 0, 9, 5),
    place(20, 11, "sell", order_id="sale"),
    fill("s", 5, 12, 6, order_id="sale"),
]


def test_the_old_release_s_history_sums_to_its_balances(old_dsn):
    with psycopg.connect(old_dsn, autocommit=True) as conn:
        stage = Stage(conn)
        stage.set_clock(10)
        for move in STORY:
            stage.step([("ann", move)])
        cash = 2000 + 300 - 100 - 7 - 302 - 135 + 60
        assert conn.execute("select cash from earmark.portfolios").fetchall() == [(cash,)]
        migrate(conn)
        earmark = Earmark(conn)

        activity = earmark.activity("ann")
        once = ["opening", "deposit", "withdrawal", "fee", "shares_in", "sell"]
        assert Counter(row.kind for row in activity) == Counter(once, buy=3, correction=2)
        assert sum(row.cash for row in activity) == earmark.portfolio("ann").cash == cash
        assert sum(row.quantity for row in activity) == earmark.positions("ann")[0].quantity == 50
        assert sum(row.fee for row in activity) == 9
        assert all(row.effective_at == row.posted_at for row in activity if row.order_id is None)

        stage.set_clock(30)
        conn.execute("select earmark.record_split('split', 'XYZ', %s, 3, 2)", (at(20),))
        earmark.sweep()
        [held] = earmark.positions("ann")
        assert (held.quantity, held.reserved_quantity) == (75, Decimal("22.5"))
        assert earmark.check_invariants() == []
