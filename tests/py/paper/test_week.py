"""Players trade for a week on a venue with every disorder switched on."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import psycopg
import pytest

from earmark import Earmark
from earmark.tools.sweeper import drain

MONDAY = datetime(2025, 3, 3, 14, 30, tzinfo=UTC)
SYMBOLS = ("ACME", "GLOBEX", "INITECH", "HOOLI", "WONKA")
# The delay is past the late-fill window, so incidents do open on the way.
DISORDER = {
    "allow_set_clock": "on",
    "paper_partial_rate": "0.3",
    "paper_duplicate_rate": "0.2",
    "paper_reorder_rate": "0.2",
    "paper_delay": "90 seconds",
    "paper_fee_rate": "0.001",
    "fee_reserve_rate": "0.001",
}
BOOKS = {
    "accounts": "account_id",
    "positions": "account_id, symbol",
    "orders": "account_id, order_id",
    "fills": "account_id, order_id, fill_id",
    "leaderboard": "account_id",
}


class Week:
    """The players' choices have a seed of their own, so that two weeks differ only in `paper_seed`."""

    def __init__(self, conn, players, seed, max_count):
        self.conn, self.earmark, self.max_count = conn, Earmark(conn), max_count
        self.random = random.Random(4)
        self.players = [f"player {number}" for number in range(players)]
        self.prices = dict.fromkeys(SYMBOLS, Decimal(100))
        for name, value in {**DISORDER, "paper_seed": seed}.items():
            self.earmark.configure(name, value)
        self.earmark.set_clock(MONDAY - timedelta(days=3))
        for player in self.players:
            self.earmark.open_account(player, 100_000)
            self.earmark.deposit_shares(player, "gift", self.random.choice(SYMBOLS), 200, 100)

    def move_prices(self, kind="live"):
        for symbol in SYMBOLS:
            self.prices[symbol] += Decimal(self.random.randint(-200, 200)) / 100
            self.earmark.set_price(symbol, self.prices[symbol], kind=kind)

    def wait(self, seconds):
        self.earmark.set_clock(self.earmark.clock() + timedelta(seconds=seconds))
        assert drain(self.earmark, self.max_count).failed == 0

    def near(self, symbol):
        return self.prices[symbol] + Decimal(self.random.randint(-300, 300)) / 100

    def new_order(self, player, order_id):
        symbol = self.random.choice(SYMBOLS)
        return {
            "call": "place_order",
            "account_id": player,
            "order_id": order_id,
            "symbol": symbol,
            "side": self.random.choice(("buy", "buy", "sell")),
            "quantity": self.random.choice((self.random.randint(1, 150), Decimal("7.25"))),
            "limit_price": self.random.choice((None, self.near(symbol), self.near(symbol))),
            "time_in_force": self.random.choice(("gtc", "gtc", "day", "day", "ioc", "fok")),
        }

    def second_thoughts(self, amend_id):
        live = "select account_id, order_id, symbol from earmark.orders where live order by 1, 2"
        for player, order_id, symbol in self.conn.execute(live).fetchall():
            order, draw = {"account_id": player, "order_id": order_id}, self.random.random()
            if draw < 0.08:
                yield {"call": "cancel_order", **order}
            elif draw < 0.2:
                terms = {"quantity": self.random.randint(1, 200), "limit_price": self.near(symbol)}
                yield {"call": "amend_order", "amend_id": amend_id, **order, **terms}

    def play_day(self, day):
        self.earmark.set_clock(MONDAY + timedelta(days=day))
        self.move_prices()
        placed = self.earmark.batch([self.new_order(player, f"day {day}") for player in self.players])
        assert [result.detail for result in placed if result.outcome == "error"] == []
        for tick, seconds in enumerate((1, 20, 45, 45)):
            self.wait(seconds)
            self.move_prices()
            for result in self.earmark.batch(list(self.second_thoughts(f"{9 - tick} of day {day}"))):
                assert result.outcome != "error" or result.detail.startswith(("MK005", "MK007"))
        self.wait(1)
        self.wait(6 * 3600)
        self.move_prices("end_of_day")
        for seconds in (0, 4 * 3600, 120, 120, 120):
            self.wait(seconds)

    def audit(self):
        assert self.earmark.check_invariants() == []
        assert self.earmark.check_leaderboard() == []
        assert self.earmark.open_incidents() == []
        loose_ends = self.conn.execute(
            "select order_id, state from earmark.orders as o join earmark.prices using (symbol)"
            " where not live and reserved + reserved_quantity > 0 or live and ("
            "   state not in ('working', 'partially_filled') or time_in_force <> 'gtc' or limit_price is null"
            "   or case side when 'buy' then price <= limit_price else price >= limit_price end)"
            " union all select order_id, kind from earmark.messages"
            " union all select order_id, kind from earmark.held_reports"
        )
        assert loose_ends.fetchall() == []


def books_after(cluster, template, *, players, days, seed, max_count=1000):
    dsn = cluster.create_database("week", template=template)
    try:
        with psycopg.connect(dsn, autocommit=True) as conn:
            week = Week(conn, players, seed, max_count)
            for day in range(days):
                week.play_day(day)
                week.audit()
            events = Counter(event for (event,) in conn.execute("select event from earmark.timeline"))
            assert {"fill", "cancelled", "amended", "cancel_rejected", "amend_rejected"} <= set(events)
            query = "select * from earmark.{} order by {}"
            return {view: conn.execute(query.format(view, key)).fetchall() for view, key in BOOKS.items()}
    finally:
        cluster.drop_database("week")


def test_a_small_week_depends_on_its_seed_and_not_on_the_size_of_a_pass(cluster, template):
    first = books_after(cluster, template, players=30, days=7, seed=1)
    assert books_after(cluster, template, players=30, days=7, seed=1, max_count=7) == first
    assert books_after(cluster, template, players=30, days=7, seed=2)["fills"] != first["fills"]


@pytest.mark.slow
def test_a_thousand_players_week_ends_right_and_the_same_twice(cluster, template):
    first = books_after(cluster, template, players=1000, days=7, seed=1)
    assert len(first["orders"]) == 7000
    assert books_after(cluster, template, players=1000, days=7, seed=1) == first
