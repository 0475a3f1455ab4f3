"""In whatever order the facts arrive, the books are those of a replay in the order in which they happened."""

import random
from collections import defaultdict
from fractions import Fraction

import psycopg
import pytest

import soak
from books.histories import ACCOUNT, HOUR, History
from books.replay import Replay, exact
from model.calls import BATCHABLE
from model.engine import Engine
from model.lockstep import differences, shortest, written
from model.values import START, about

FEATURES = {
    *("fill", "correction", "bust", "value", "fee in kind", "close"),
    *("deposit", "withdraw", "charge_fee", "record_income"),
    *("shares in", "shares acquired earlier", "shares out", "disposal"),
    *("split", "1 for 3", "dividend", "rename", "a rename into a holding", "delisting"),
    *("two actions at one instant", "a voided action"),
    *("a fill after its order's split", "a fill after its order's rename"),
}
# In hours: on time, a little late, all at the end, and anything.
LATENESS = ([0], [0, 0, 2, 9], [5000], [0, 1, 9, 30, 100, 5000])
SWEEP_RATES = (0, 0.15, 0.6)
# Profit is worked out from an average cost whose last digits are not promised.
SIZE = 1000
QUICK, SLOW, SOAK = range(7, 11), range(100, 110), soak.seeds(1000, 400)
SOAK_PARTS = [SOAK[first : first + 20] for first in range(0, len(SOAK), 20)]


@pytest.fixture
def engine(conn):
    """What is read again and again is planned once, because planning it costs more than running it."""
    engine = Engine(conn)
    conn.execute("prepare equity as select equity from earmark.portfolios")
    conn.execute(
        "prepare waits_for_room as"
        " select exists (select from earmark.held_reports where incident_kind <> 'unknown_fill')"
    )
    # Its query then becomes part of the prepared one that calls it.
    conn.execute("alter function earmark.check_leaderboard security invoker reset all")
    return engine


def positions(books):
    return {
        (symbol,): {"quantity": holding.quantity}
        | ({"cost": about(holding.cost, SIZE)} if books.cost_is_known else {})
        for symbol, holding in books.held.items()
    }


def portfolio(books):
    equity = {"equity": about(books.equity, SIZE)} if books.cost_is_known else {}
    return {"cash": books.cash, "receivable": books.receivable, **equity}


def compare(books, portfolios, rows, where):
    """Profit is added up, because the contract does not say under which symbol a renamed holding's stands."""
    held = {
        (row["symbol"],): {**row, "cost": Fraction(row["average_cost"]) * Fraction(row["quantity"])}
        for row in rows
        if row["quantity"]
    }
    found = differences(portfolio(books), portfolios[0], f"{where} portfolio")
    found += differences(positions(books), held, f"{where} position")
    if books.cost_is_known:
        realized = sum(row["realized_pnl"] for row in rows)
        found += differences(about(books.realized, SIZE), realized, f"{where} profit")
    return found


def compare_activity(books, rows):
    """The opening cash counts from the start."""
    rows, shares = [row for row in rows if row["effective_at"] <= books.at], defaultdict(Fraction)
    for row in rows:
        shares[row["symbol"]] += Fraction(row["quantity"] or 0)
    expected = {"cash": books.cash, "shares": {(s,): holding.quantity for s, holding in books.held.items()}}
    actual = {
        "cash": sum(Fraction(row["cash"] or 0) for row in rows),
        "shares": {(symbol,): quantity for symbol, quantity in shares.items() if quantity},
    }
    return differences(expected, actual, f"activity up to {books.at}")


class Delivery:
    """Equity is right after every call, and everything after a sweep, unless a fill waits for room."""

    def __init__(self, engine, batched):
        self.engine, self.batched, self.now, self.facts, self.waiting = engine, batched, START, [], []

    def step(self, call):
        if self.batched and call["call"] in BATCHABLE | {"adopt_order": 1, "record_income": 1}:
            self.waiting.append(call)
            return self.learn(call)
        if self.waiting:
            assert [row for row in self.engine.batch(self.waiting) if row[1] == "error"] == []
            self.waiting = []
        result = self.engine.run(call)
        refused = call["call"] == "withdraw_shares" and "proceeds" not in call and result == "MK005"
        assert refused or not str(result).startswith("MK"), self.engine.error
        if call["call"] == "sweep":
            assert result["failed"] == 0
            while result["done"]:
                result = self.engine.run(call)
            return self.check_all()
        self.now = call["at"] if call["call"] == "set_clock" else self.now
        if not refused:
            self.learn(call)
        return self.check_equity()

    def learn(self, call):
        fact = exact({**call, "placed_at": self.now} if call["call"].endswith("_order") else call)
        if fact not in self.facts:
            self.facts.append(fact)

    def waits_for_room(self):
        return self.engine.conn.execute("execute waits_for_room").fetchone()[0]

    def check_equity(self):
        books = Replay(self.facts, self.now)
        rows = self.engine.conn.execute("execute equity").fetchall()
        if not rows or not books.cost_is_known:
            return []
        found = differences(about(books.equity, SIZE), rows[0][0], "equity")
        return found if found and not self.waits_for_room() else []

    def check_all(self):
        views = self.engine.read("accounts", "portfolios", "positions", "activity", "check_leaderboard()")
        if self.waits_for_room() or not views["accounts"]:
            return []
        books = Replay(self.facts, self.now)
        found = compare(books, views["portfolios"], views["positions"], "now,")
        found += differences(
            {"funded": books.funded, "income": books.income}, views["accounts"][0], "account"
        )
        found += differences([], views["check_leaderboard()"], "leaderboard")
        return found + compare_activity(books, views["activity"])

    def check_the_past(self, at, activity):
        query = "select coalesce(json_agg(v), '[]') from earmark.{}(%s, %s) v"
        rows = [
            self.engine.conn.execute(query.format(name), [ACCOUNT["account_id"], at]).fetchone()[0]
            for name in ("portfolio_at", "positions_at")
        ]
        books = Replay(self.facts, at)
        return compare(books, *rows, f"at {at},") + compare_activity(books, activity)

    def check_at_rest(self, views):
        short = any(holding.quantity < 0 for holding in Replay(self.facts, self.now).held.values())
        kinds = [row["kind"] for row in views["incidents"] if row["resolved_at"] is None]
        holding = [row["order_id"] for row in views["orders"] if row["reserved"] or row["reserved_quantity"]]
        expected = {"incidents": ["shortfall"] * short, "held": [], "orders that hold": []}
        actual = {"incidents": kinds, "held": views["held_reports"], "orders that hold": holding}
        return differences(expected, actual, "at rest,")


def faults(engine, tape, past, batched, whole=True):
    """The first things that are wrong. A tape that is not whole may leave reports held."""
    with engine.trial():
        delivery = Delivery(engine, batched)
        try:
            for call in tape:
                if found := delivery.step(call):
                    return found
            if delivery.waits_for_room() and not whole:
                return []
            views = engine.read("activity", "incidents", "held_reports", "orders")
            past = [at for at in past if at <= delivery.now]
            found = [each for at in past for each in delivery.check_the_past(at, views["activity"])]
            return found or (delivery.check_at_rest(views) if whole else [])
        except (AssertionError, LookupError, psycopg.Error) as error:
            engine.conn.execute("rollback; begin")
            return [f"raised: {error}"]


def explained(engine, tape, *way):
    def symptom(calls):
        return [each.split(": model")[0][:60] for each in faults(engine, calls, *way, whole=False)[:1]]

    if first := symptom(tape):
        tape = shortest(tape, lambda calls: symptom(calls) == first)
    return "\n".join([*faults(engine, tape, *way, whole=not first), "after:", written(tape)])


def drawn(seed):
    return History(random.Random(seed), length=22)


def named(value):
    return f"{value[0]}-{value[-1]}" if isinstance(value, range) else None


@pytest.mark.parametrize(
    "seeds",
    [QUICK, pytest.param(SLOW, marks=pytest.mark.slow), pytest.param(SOAK, marks=pytest.mark.soak)],
    ids=named,
)
def test_the_histories_have_every_feature(seeds):
    assert {feature for seed in seeds for feature in drawn(seed).features} == FEATURES


@pytest.mark.parametrize(
    ("seeds", "arrivals"),
    [
        (QUICK, 2),
        pytest.param(SLOW, 4, marks=pytest.mark.slow),
        *(pytest.param(part, 12, marks=pytest.mark.soak) for part in SOAK_PARTS),
    ],
    ids=named,
)
def test_every_order_of_arrival_gives_the_books_of_a_replay(engine, seeds, arrivals):
    for seed in seeds:
        history = drawn(seed)
        rng = history.rng
        for index in range(seed * arrivals, (seed + 1) * arrivals):
            tape = history.tape(LATENESS[index % len(LATENESS)], SWEEP_RATES[index % len(SWEEP_RATES)])
            past = [START + rng.randrange((history.now - START) // HOUR + 2) * HOUR for _ in range(2)]
            batched = rng.random() < 0.3
            if faults(engine, tape, past, batched):
                problem = explained(engine, tape, past, batched)
                pytest.fail(f"seed {seed}, {'in batches' if batched else 'singly'}\n{problem}", pytrace=False)
