"""On a next_price venue it does not matter when a close is loaded, or who knows it before that."""

import random
from datetime import UTC, datetime, timedelta

import pytest

import soak
from earmark import WrongState
from earmark.tools.sweeper import drain

HOUR = timedelta(hours=1)
START = datetime(2025, 3, 3, 12, tzinfo=UTC)
BELLS = [START + timedelta(days=day, hours=9) for day in range(12) if day % 7 < 5]
END = BELLS[-1] + 24 * HOUR
SEEDS = [
    0,
    *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2, 3, 21)),
    *(pytest.param(seed, marks=pytest.mark.soak) for seed in soak.seeds(22, 178)),
]


@pytest.fixture
def conn(warm_conn):
    return warm_conn


@pytest.fixture(autouse=True)
def market(earmark):
    earmark.configure("allow_set_clock", "on")
    earmark.configure("paper_partial_rate", 0)
    # A market buy needs a fresh price for its cap when it is placed, and that does depend on the feed.
    earmark.configure("live_price_max_age", "9 days")
    earmark.configure("market_buy_margin", 1)
    earmark.configure("end_of_day_price_max_age", "9 days")
    bells = [*BELLS, END, END + 24 * HOUR]
    earmark.set_sessions("C", [{"day": b.date(), "opens_at": b - 6 * HOUR, "closes_at": b} for b in bells])
    earmark.create_paper_venue("next", "next_price")
    yield
    assert earmark.check_invariants() == []
    assert earmark.open_incidents() == []


def join(earmark, name, symbols, venue="next"):
    earmark.set_clock(START)
    earmark.open_account(name, 10**6, venue)
    for symbol in symbols:
        earmark.set_instrument(symbol, "C")
        earmark.set_price(symbol, 100, START - 60 * HOUR, "end_of_day")
        earmark.deposit_shares(name, symbol, symbol, 10_000, 100)


def fills_of(conn, account_id):
    return conn.execute(
        "select order_id, quantity, price, executed_at from earmark.fills where account_id = %s order by 1",
        (account_id,),
    ).fetchall()


def draw_orders(rng, name):
    """One order, or the three of a bracket, as (order_id, terms)."""
    side, price = rng.choice(["buy", "sell"]), rng.randint(92, 108)
    plain = {"side": side, "quantity": 10, "time_in_force": rng.choice(["gtc", "gtc", "gtc", "day", "ioc"])}
    sale = {"side": "sell", "quantity": None}
    return rng.choice(
        [
            [(name, plain)],
            [(name, plain | {"limit_price": price})],
            [(name, plain | {"stop_price": price})],
            [(name, plain | {"stop_price": price, "limit_price": price + rng.randint(-3, 3)})],
            [(name, {"side": "buy", "quantity": None, "amount": 1000})],
            [
                (name, {"side": "buy", "quantity": 10, "limit_price": price}),
                (name + "+", sale | {"limit_price": price + 4, "parent_order_id": name}),
                (name + "-", sale | {"stop_price": price - 4, "oco_with": name + "+"}),
            ],
        ]
    )


def draw_term(rng):
    """The term's events, as (time, method, stock, arguments), and its closes."""

    def moment(after, days):
        # Every third falls on a bell.
        later = after + rng.randint(0, days * 24) * HOUR
        return min((b for b in BELLS if b >= later), default=later) if rng.random() < 0.3 else later

    events = []
    for number in range(24):
        placed, stock = moment(START, 9), rng.choice("AB")
        for order_id, terms in draw_orders(rng, str(number)):
            events.append((placed, "place_order", stock, {"order_id": order_id} | terms))
            changes = [{term: terms[term] + rng.randint(-4, 4)} for term in terms if term.endswith("_price")]
            changes += [{"quantity": rng.choice([5, 20])}] if terms["quantity"] else []
            if changes and rng.random() < 0.5:
                amendment = {"order_id": order_id, "amend_id": "1"} | rng.choice(changes)
                events.append((moment(placed, 2), "amend_order", stock, amendment))
            if rng.random() < 0.3:
                events.append((moment(placed, 3), "cancel_order", stock, {"order_id": order_id}))
    for bell in BELLS:
        events += [(bell - n * HOUR, "set_price", "B", {"price": rng.randint(93, 107)}) for n in (4, 2, -1)]
    split_at = moment(START + 72 * HOUR, 6)
    split = {"effective_at": split_at, "new_shares": 11, "old_shares": 10}
    events.append((split_at - rng.choice([1, 30]) * HOUR, "record_split", rng.choice("AB"), split))
    closes = [(bell, stock, rng.randint(90, 110)) for bell in BELLS for stock in "AB"]
    return [event for event in events if event[0] < END], closes


def play(earmark, conn, name, term, loaded_at, sweep):
    (events, closes), never_placed = term, set()
    join(earmark, name, [name + "A", name + "B"])
    loads = [
        (min(loaded_at(bell), END), "set_price", stock, {"price": price, "as_of": bell, "kind": "end_of_day"})
        for bell, stock, price in reversed(closes)
    ]
    # The live feed is current, so at one instant its price comes before a request.
    for at, method, stock, arguments in sorted(loads + events, key=lambda e: (e[0], e[1] != "set_price")):
        earmark.set_clock(at)
        subject = {
            "set_price": {"symbol": name + stock},
            "record_split": {"action_id": name, "symbol": name + stock},
            "place_order": {"account_id": name, "symbol": name + stock},
        }.get(method, {"account_id": name})
        try:
            if arguments.get("order_id") not in never_placed:
                getattr(earmark, method)(**subject, **arguments)
        except WrongState:
            # With a close still missing, the same amendment or bracket's leg is taken, and then loses.
            if method == "place_order":
                never_placed.add(arguments["order_id"])
        sweep()
    earmark.set_clock(END)
    drain(earmark)
    return fills_of(conn, name)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_same_requests_get_the_same_fills_whenever_the_closes_come(earmark, conn, seed):
    rng = random.Random(seed)
    term = draw_term(rng)

    def sometimes(work):
        return lambda: rng.random() < 0.2 and work()

    def every_few_days(bell):
        return bell + timedelta(days=3 - (bell - START).days % 4, hours=2)

    on_time = play(earmark, conn, "on time ", term, lambda bell: bell, lambda: drain(earmark))
    assert len(on_time) > 8
    late = play(
        earmark,
        conn,
        "late ",
        term,
        lambda bell: bell + rng.randint(1, 40) * HOUR,
        sometimes(lambda: earmark.paper_step("late ")),
    )
    assert late == on_time
    assert play(earmark, conn, "at once ", term, every_few_days, sometimes(earmark.sweep)) == on_time


def act_on(earmark, player, day, rose):
    """All that would pay, were the old price still to be had, or the day's orders still to be changed."""
    good, bad = ("buy", "sell") if rose else ("sell", "buy")
    earmark.place_order(player, f"{day} in", "X", good, 10)
    earmark.place_order(player, f"{day} out", "X", bad, 10, stop_price=1 if bad == "buy" else 999)
    for order in earmark.live_orders(player):
        if order.order_id.startswith(f"{day} rests"):
            if order.side == bad:
                earmark.cancel_order(player, order.order_id)
            else:
                earmark.amend_order(player, order.order_id, "more", quantity=50)
    earmark.paper_step(player)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_player_who_knows_each_close_from_the_bell_gains_nothing(earmark, conn, seed):
    rng = random.Random(seed)
    earmark.create_paper_venue("last", "last_price")
    players = [(f"{who} {venue}", venue) for who in ("knows", "waits") for venue in ("next", "last")]
    for player, venue in players:
        join(earmark, player, ["X"], venue)

    last = 100
    for day, bell in enumerate(BELLS[:4]):
        earmark.set_clock(bell - HOUR)
        away = rng.randint(1, 4)
        for player, _ in players:
            earmark.place_order(player, f"{day} rests low", "X", "buy", 10, last - away, "day")
            earmark.place_order(player, f"{day} rests high", "X", "sell", 10, last + away, "day")
            earmark.place_order(
                player, f"{day} rests stop", "X", "sell", 10, None, "day", stop_price=last - away
            )
        drain(earmark)

        # The close is loaded two hours into the next session. One player acts before that, one after.
        close = last + rng.choice([-1, 1]) * rng.randint(2, 8)
        earmark.set_clock(bell + rng.choice([0, 0, 3, 18]) * HOUR)
        for player, _ in players[:2]:
            act_on(earmark, player, day, close > last)
        earmark.set_clock(bell + 18 * HOUR)
        drain(earmark)
        earmark.set_clock(bell + 20 * HOUR)
        earmark.set_price("X", close, bell, "end_of_day")
        drain(earmark)
        for player, _ in players[2:]:
            act_on(earmark, player, day, close > last)
        last = close

    def paid_to_get_in(player):
        # The price from before the first day is in no session, and cannot be traded at.
        return sum(earmark.order(player, f"{day} in").spent for day in (1, 2, 3))

    assert len(fills_of(conn, "knows next")) > 4
    assert fills_of(conn, "knows next") == fills_of(conn, "waits next")
    assert earmark.portfolio("knows next").equity == earmark.portfolio("waits next").equity
    # At the last price the same play wins each day's move, which is at least 2, on 10 shares.
    assert paid_to_get_in("waits last") - paid_to_get_in("knows last") >= 3 * 2 * 10
