"""A pass that releases by set ends as passes of one release each would."""

import random
from collections import Counter

import pytest

from rules.delivery import accepted, amend, at, cancelled, corrected, fill, place, status

VIEWS = {
    "accounts": "*",
    "positions": "*",
    "orders": "*",
    "incidents": "kind, account_id, order_id, resolved_at, detail",
    "messages": "account_id, order_id, kind",
    "ledger": "*",
    "timeline": "*",
}
WRITES = "select count(distinct cmin::text) from earmark_private.steps where event = 'released'"


def story(rng):
    """A buy or a sale that is cancelled with no total, and often has a reason not to be released by set."""
    side = rng.choice(["buy", "buy", "sell"])
    more = [
        *[[], [fill("f", 30, fee=1)]] * 4,
        [fill("f", 30), corrected("f", "c", 0)],
        [amend("m", 150)],
        [fill("late", 30, second=9)],
        [fill("dear", 30, price=11 if side == "buy" else 9)],
        [fill("ruinous", 1, fee=10**6)],
        [status(40)],
    ]
    ending = rng.choice([cancelled(5), cancelled(5), cancelled(6), cancelled(90), accepted()])
    return [place(side=side, expires_at=at(20)), accepted(), *rng.choice(more), ending]


def ending(conn, max_count):
    with conn.transaction(force_rollback=True):
        done, more = 0, 1
        while more:
            [(more, failed, next_due_at)] = conn.execute("select * from earmark.sweep(%s)", [max_count])
            assert failed == 0
            done += more
        assert conn.execute("select * from earmark.check_invariants()").fetchall() == []
        rows = Counter(
            (view, *row)
            for view, columns in VIEWS.items()
            for row in conn.execute(f"select {columns} from earmark.{view}")
        )
        return (done, next_due_at, rows), conn.execute(WRITES).fetchone()[0]


@pytest.mark.parametrize("seed", range(3))
def test_releases_by_set_end_as_single_releases_would(stage, conn, seed):
    rng = random.Random(seed)
    stage.set_clock(10)
    shares = {"transfer_id": "t", "symbol": "XYZ", "quantity": 1000, "price": 8, "acquired_at": at(0)}
    for account in range(60):
        calls = [
            {"call": "open_account", "cash": 10_000, "venue": "broker"},
            {"call": "deposit_shares", **shares},
        ]
        for order in range(rng.randint(1, 4)):
            calls += [one | {"order_id": f"o{order}"} for one in story(rng)]
        calls.sort(key=lambda one: one.get("fill_id") == "ruinous")  # Last, or later orders would be refused.
        stage.batch([one | {"account_id": f"a{account}"} for one in calls])
    stage.set_clock(60)

    singly, single_writes = ending(conn, 1)
    by_set, writes = ending(conn, 1000)
    assert by_set == singly
    assert 4 < writes < single_writes - 5  # Some went each way.
