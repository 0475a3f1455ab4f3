"""A bracket at a broker, in every order in which its fills, trigger, cancel and sweeps can come.

The buy is for 10 shares, and its last fill is among the events. The broker has sold some of them at the limit
when the stop's price comes. Each run has its own account, and its own symbol of the same name.
"""

import itertools

import pytest

from rules.delivery import CLAIM, SWEEP, at, call, cancelled, fill, place

BOUGHT = {**fill("b2", 4), "order_id": "buy"}
PRICE = {"call": "set_price", "price": 9, "as_of": at(3)}
BRACKET = [
    {"call": "open_account", "cash": 100, "venue": "broker"},
    place(10, order_id="buy"),
    place(10, 12, "sell", parent_order_id="buy"),
    call("place_order", order_id="stop", symbol="XYZ", side="sell", stop_price=9, oco_with="A"),
    CLAIM,
    {**fill("b1", 6), "order_id": "buy"},
]

ENDS = """
    select
        p.quantity, stop.state,
        (
            select (m.payload ->> 'quantity')::numeric from earmark.messages as m
            where m.key = stop.account_id and m.order_id = 'stop' and m.kind = 'submit'
        )
    from earmark.orders as stop
    inner join earmark.positions as p using (account_id)
    where stop.order_id = 'stop'
    order by stop.account_id
"""

# From the buy's end on, the sale or the stop holds every share.
UNHELD = """
    select p.account_id
    from earmark.positions as p
    inner join earmark.orders as buy on p.account_id = buy.account_id and buy.order_id = 'buy'
    where p.account_id = any(%s) and not buy.live and p.reserved_quantity <> p.quantity
"""


def can_happen(events):
    """The broker gets the sale after the buy has ended, and its cancel once a sweep has seen the price."""
    kinds = [event["call"] for event in events]
    bought = events.index(BOUGHT)
    if "report_fill" in kinds[:bought]:
        return False
    if "report_cancelled" not in kinds:
        return True
    return "sweep" in kinds[max(bought, events.index(PRICE)) : kinds.index("report_cancelled")]


def races(plan, sweeps):
    """Each delivery order, for a sale that the broker filled in these parts. The first part comes twice."""
    fills = [fill(f"f{number}", quantity, 12, second=2) for number, quantity in enumerate(plan)]
    endings = [[]] if sum(plan) == 10 else [[cancelled(5)], [cancelled(5, sum(plan))]]
    for ending in endings:
        events = [BOUGHT, PRICE, *fills, *fills[:1], *ending, *[SWEEP] * sweeps]
        for order in sorted(set(itertools.permutations(events.index(event) for event in events))):
            if can_happen(race := [events[index] for index in order]):
                race.insert(race.index(BOUGHT) + 1, CLAIM)
                yield race, sum(plan)


def play(stage, scripts):
    for step in range(max(len(script) for script in scripts.values())):
        moves = [(name, script[step]) for name, script in scripts.items() if step < len(script)]
        stage.batch([{**move, "symbol": name} for name, move in moves if move is PRICE])
        stage.step(
            [
                (name, {**move, "symbol": name} if "symbol" in move else move)
                for name, move in moves
                if move is not PRICE
            ]
        )
        assert stage.conn.execute(UNHELD, [list(scripts)]).fetchall() == []


def wrong_ends(stage, cases):
    runs = {f"{number:06}": events for number, (events, _) in enumerate(cases)}
    stage.set_clock(0)
    play(stage, dict.fromkeys(runs, BRACKET))
    stage.conn.execute("analyze")
    stage.set_clock(10)
    play(stage, runs)
    stage.set_clock(70)  # The window for late fills has passed.
    while stage.conn.execute("select done from earmark.sweep()").fetchone() != (0,):
        pass

    stage.conn.execute("analyze")
    assert stage.conn.execute("select * from earmark.check_invariants()").fetchall() == []
    assert stage.conn.execute("select detail from earmark.incidents").fetchall() == []
    ends = stage.conn.execute(ENDS).fetchall()
    return [
        (events, end)
        for (events, sold), end in zip(cases, ends, strict=True)
        if end != ((10 - sold, "accepted", 10 - sold) if sold < 10 else (0, "cancelled", None))
    ]


@pytest.mark.parametrize(
    ("plans", "sweeps", "count"),
    [
        ([(), (4,), (10,)], 1, 56),
        pytest.param([(), (4,), (4, 3), (10,), (4, 6)], 2, 1675, marks=pytest.mark.slow),
    ],
)
def test_the_stop_goes_out_for_exactly_the_unsold_shares(stage, plans, sweeps, count):
    cases = [case for plan in plans for case in races(plan, sweeps)]
    assert len(cases) == count
    assert wrong_ends(stage, cases)[:3] == []
