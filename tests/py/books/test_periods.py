"""For any two times, the opening books plus the activity between them are the closing books."""

import random
from collections import Counter
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal, localcontext
from functools import partial
from itertools import pairwise

import pytest

from earmark import InsufficientFunds

START = datetime(2030, 1, 7, 12, tzinfo=UTC)
DAYS = 6
MOMENTS = [START + timedelta(hours=12 * n) for n in range(2 * DAYS)]
SYMBOLS = ["A", "B", "C"]


@pytest.fixture(autouse=True)
def exact_sums():
    with localcontext(prec=60):
        yield


def draw_facts(earmark, rng):
    """Calls that may be made in any order once the last day has come. Many share an instant."""

    def when():
        return rng.choice(MOMENTS[1:])

    def number(most):
        return Decimal(rng.randint(1, 10 * most)) / 10

    def fill(order_id):
        earmark.report_fill("ann", order_id, f"f{rng.random()}", number(9), number(20), when(), number(1))

    def corrected_fill(order_id):
        fill_id = f"f{rng.random()}"
        earmark.report_fill("ann", order_id, fill_id, 5, number(20), when())
        quantity = rng.choice([0, number(9)])
        earmark.report_correction(
            "ann", order_id, fill_id, f"c{fill_id}", quantity, 7, MOMENTS[-1], number(1)
        )

    def withdraw_shares(name, symbol):
        with pytest.raises(InsufficientFunds):
            earmark.withdraw_shares("ann", name, symbol, 10**9, effective_at=when())
        earmark.withdraw_shares("ann", name, symbol, number(3), number(50), when())

    def voided(name, symbol):
        earmark.record_split(name, symbol, when(), 7, 2)
        earmark.sweep()
        earmark.void_action(name, "It was a mistake.")

    kinds = [
        lambda name, symbol: fill(f"buy {symbol}"),
        lambda name, symbol: fill(f"sell {symbol}"),
        lambda name, symbol: corrected_fill(f"{rng.choice(['buy', 'sell'])} {symbol}"),
        lambda name, symbol: earmark.deposit("ann", name, number(99), effective_at=when()),
        lambda name, symbol: earmark.charge_fee("ann", name, number(2), effective_at=when()),
        lambda name, symbol: earmark.record_income("ann", name, number(5), symbol, effective_at=when()),
        lambda name, symbol: earmark.deposit_shares("ann", name, symbol, number(9), 3, when(), when()),
        withdraw_shares,
        lambda name, symbol: earmark.record_split(
            name, symbol, when(), *rng.choice([(2, 1), (1, 3), (3, 1)])
        ),
        lambda name, symbol: earmark.record_dividend(
            name, symbol, (ex := when()), number(1), max(ex, when())
        ),
        lambda name, symbol: earmark.record_rename(
            name, symbol, rng.choice("CD".replace(symbol, "")), when()
        ),
        lambda name, symbol: earmark.record_delisting(name, symbol, when(), number(5)),
        lambda name, symbol: earmark.set_price(symbol, number(20), when(), "end_of_day"),
        voided,
    ]
    drawn = kinds + rng.choices(kinds, weights=[6, 6, 3, *[1] * 11], k=25)
    rng.shuffle(drawn)
    return [partial(kind, f"fact {n}", rng.choice(SYMBOLS)) for n, kind in enumerate(drawn)]


def books_at(earmark, at):
    books = Counter({held.symbol: held.quantity for held in earmark.positions_at("ann", at)})
    books["cash"] = earmark.portfolio_at("ann", at).cash
    return books


def assert_every_period_adds_up(earmark):
    activity = earmark.activity("ann")
    assert {"buy", "sell", "correction", "shares_in", "shares_out"} <= {row.kind for row in activity}
    # Periods that follow each other make up every longer one.
    times = sorted(at + timedelta(microseconds=shift) for at in MOMENTS for shift in (-1, 0))
    assert books_at(earmark, times[0]) == Counter()
    for opening, closing in pairwise(times):
        books = books_at(earmark, opening)
        for row in activity:
            if opening < row.effective_at <= closing:
                books["cash"] += row.cash
                books[row.symbol] += row.quantity
        assert books == books_at(earmark, closing), (opening, closing)

    def figures(positions):
        return [(p.symbol, p.quantity, p.average_cost, p.realized_pnl, p.income) for p in positions]

    assert figures(earmark.positions_at("ann", times[-1])) == figures(earmark.positions("ann"))
    assert earmark.portfolio_at("ann", times[-1]) == earmark.portfolio("ann")
    for point in earmark.equity_curve("ann", START.date(), MOMENTS[-1].date()):
        assert point.equity == earmark.portfolio_at("ann", datetime.combine(point.day, time.max, UTC)).equity
    assert earmark.check_invariants() + earmark.check_leaderboard() == []


@pytest.mark.parametrize("seed", [8, *(pytest.param(n, marks=pytest.mark.slow) for n in range(9, 15))])
def test_opening_books_plus_activity_are_the_closing_books(earmark, seed):
    earmark.configure("allow_set_clock", "on")
    earmark.set_clock(START)
    earmark.create_channel("broker", "venue")
    earmark.open_account("ann", 10**6, "broker")
    for symbol in SYMBOLS:
        earmark.deposit_shares("ann", symbol, symbol, 1000, 10)
        earmark.place_order("ann", f"buy {symbol}", symbol, "buy", 1000, 30)
        earmark.place_order("ann", f"sell {symbol}", symbol, "sell", 900, "0.01")
    earmark.claim_messages("broker")
    earmark.set_clock(MOMENTS[-1])

    for fact in draw_facts(earmark, random.Random(seed)):
        fact()
    earmark.record_dividend("not posted yet", "C", MOMENTS[3], 1)
    assert_every_period_adds_up(earmark)
    while earmark.sweep().done:
        pass
    assert_every_period_adds_up(earmark)
