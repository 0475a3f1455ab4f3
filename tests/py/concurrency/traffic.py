"""Many clients on a few accounts, each telling orders' whole stories and knowing what they add up to.

Every story is lawful and can be paid for, so no call has a reason to fail.
"""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import psycopg

from earmark import Earmark

ACCOUNTS = ["ann", "bob", "cy"]
CASH = 10**9
SHARES = 10**7
# Reported times lie further back than late_fill_window, so that the sweep always has releases to make.
AGO = timedelta(minutes=2)


def open_accounts(earmark, channel="exchange"):
    earmark.create_channel(channel, "venue")
    for account in ACCOUNTS:
        earmark.open_account(account, CASH, channel)
        earmark.deposit_shares(account, "shares", "AAPL", SHARES, 50)


def story(chance, name, totals):
    """The calls about one order and one transfer. Their effect is added to `totals`."""
    account, side = chance.choice(ACCOUNTS), chance.choice(["buy", "buy", "sell"])
    at = datetime.now(UTC) - AGO
    order = {"account_id": account, "order_id": name}

    def call(function, **arguments):
        return {"call": function, **order, **arguments}

    fills = [chance.randint(1, 30) for _ in range(chance.randint(0, 3))]
    reports = [
        call("report_fill", fill_id=f"f{n}", quantity=quantity, price=50, executed_at=at, fee=1)
        for n, quantity in enumerate(fills)
    ]
    fees = len(fills)
    if fills and chance.random() < 0.3:
        fills[0] = chance.randrange(fills[0])
        fees -= 1
        figures = {"quantity": fills[0], "price": 50, "corrected_at": at + timedelta(seconds=1)}
        reports.append(call("report_correction", fill_id="f0", correction_id="c", **figures))
    requests = [call("place_order", symbol="AAPL", side=side, quantity=100, limit_price=50)]
    requests.append(call("report_accepted"))
    if chance.random() < 0.3:
        requests.append(call("amend_order", amend_id="a", quantity=120))
        reports.append(call("report_amended", amend_id="a", effective_at=at))
    requests.append(call("cancel_order"))
    total = chance.choice([None, sum(fills)])
    reports.append(call("report_cancelled", effective_at=at + timedelta(seconds=2), filled_quantity=total))
    transfer, amount = chance.choice(["deposit", "withdraw", "charge_fee"]), chance.randint(1, 99)
    reports.append({"call": transfer, "account_id": account, "transfer_id": name, "amount": amount})
    reports.append({"call": "set_price", "symbol": chance.choice(["AAPL", "MSFT"]), "price": 50})
    chance.shuffle(reports)

    bought = sum(fills) if side == "buy" else -sum(fills)
    totals[account, "shares"] += bought
    totals[account, "cash"] += (amount if transfer == "deposit" else -amount) - 50 * bought - fees
    totals[account, "orders"] += 1
    return requests + reports


class Traffic:
    """`batches` is the share of rounds that go through `batch`.

    With `echo`, clients come in pairs that make the same calls at the same time. With `reconnect`, a client
    that loses its connection repeats the one call that has no answer, and never one that was acknowledged:
    so a lost commit and a doubled one both show in the totals. `extras(chance, name)` gives more calls
    for each round.
    """

    def __init__(self, dsn, *, clients=6, batches=0.3, echo=False, reconnect=False, sweeps=True, extras=None):
        self.dsn, self.batches, self.echo, self.reconnect = dsn, batches, echo, reconnect
        self.sweeps, self.extras = sweeps, extras
        self._clients = [_Client(self, seed) for seed in range(clients)]
        self.stopping = threading.Event()

    @property
    def counts(self):
        return sum((Counter(dict(client.counts)) for client in self._clients), Counter())

    @contextmanager
    def running(self):
        with ThreadPoolExecutor(len(self._clients)) as threads:
            self._futures = [threads.submit(client.run) for client in self._clients]
            try:
                yield self
            finally:
                self.stopping.set()
        for future in self._futures:
            future.result()

    def wait_for(self, calls, seconds=300):
        """Return once so many more calls are acknowledged, or raise what has stopped a client."""
        goal, deadline = self.counts["acknowledged"] + calls, time.monotonic() + seconds
        while self.counts["acknowledged"] < goal:
            for future in filter(lambda future: future.done(), self._futures):
                future.result()
            assert time.monotonic() < deadline, f"the clients are stuck at {self.counts}"
            time.sleep(0.01)

    def assert_books(self, earmark):
        """Call it once the sweep has caught up."""
        totals = Counter()
        for client in self._clients:
            totals.update(client.totals)
        for account in ACCOUNTS:
            books, [position] = earmark.account(account), earmark.positions(account)
            assert (books.available, books.reserved) == (CASH + totals[account, "cash"], 0)
            assert (position.quantity, position.reserved_quantity) == (SHARES + totals[account, "shares"], 0)
            states = Counter(order.state for order in earmark.orders(account))
            assert states == Counter(cancelled=totals[account, "orders"])
            assert earmark.check_invariants(account) == []
            assert earmark.open_incidents(account) == []


class _Client:
    def __init__(self, traffic, seed):
        self._traffic, self._seed = traffic, seed
        self._chance = random.Random(seed)
        self.totals, self.counts = Counter(), Counter()

    def run(self):
        traffic = self._traffic
        lines = [_Line(traffic.dsn, traffic.reconnect) for _ in range(2 if traffic.echo else 1)]
        try:
            with ThreadPoolExecutor(len(lines)) as threads:
                while not traffic.stopping.is_set():
                    steps = self._round()
                    for future in [threads.submit(self._send, line, steps) for line in lines]:
                        future.result()
        finally:
            for line in lines:
                line.close()

    def _round(self):
        self.counts["rounds"] += 1
        names = [f"{self._seed}-{self.counts['rounds']}-{n}" for n in range(3)]
        calls = [call for name in names for call in story(self._chance, name, self.totals)]
        if self._chance.random() < self._traffic.batches:
            self.counts["batches"] += 2
            cut = self._chance.randrange(1, len(calls))
            calls = [{"call": "batch", "calls": part} for part in (calls[:cut], calls[cut:])]
        calls.append({"call": "claim_messages", "channel": "exchange"})
        if self._traffic.sweeps:
            calls.append({"call": "sweep"})
        return calls + (self._traffic.extras(self._chance, names[0]) if self._traffic.extras else [])

    def _send(self, line, steps):
        for step in steps:
            self.counts["interrupted"] += line.call(step)
            self.counts["acknowledged"] += len(step.get("calls", [step]))


class _Line:
    def __init__(self, dsn, reconnect):
        self._dsn, self._reconnect, self._connection = dsn, reconnect, None

    def call(self, step):
        """Make the call until it is acknowledged. True if a connection was lost under it."""
        interrupted, deadline = False, time.monotonic() + 120
        while True:
            try:
                self._connection = self._connection or psycopg.connect(self._dsn, autocommit=True)
                _make(Earmark(self._connection), **step)
                return interrupted
            except psycopg.Error:
                lost = self._connection is None or self._connection.closed
                if not (self._reconnect and lost and time.monotonic() < deadline):
                    raise
                interrupted |= self._connection is not None
                self.close()
                time.sleep(0.03)

    def close(self):
        if self._connection is not None:
            self._connection.close()
        self._connection = None


def _make(earmark, call, **arguments):
    result = getattr(earmark, call)(**arguments)
    if call == "batch":
        assert [each for each in result if each.outcome == "error"] == []
    elif call == "sweep":
        assert result.failed == 0
