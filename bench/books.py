"""One database of Earmark's under measurement, and what must be in it afterwards."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import psycopg

from bench.workload import CASH, FIRST_ID, LIMIT, PRICE, QUANTITY, SYMBOLS, VENUE
from earmark import Earmark
from earmark.client.values import JsonText

Call = dict[str, object]
BATCH = 1000


class BenchError(Exception):
    """The run proves nothing: a client failed, or the books are wrong."""


def require(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise BenchError(f"{what}: expected {expected}, found {found}")


def encoded(calls: Sequence[Call]) -> list[JsonText]:
    """The calls as batches, ready to send."""
    return [JsonText(json.dumps(calls[at : at + BATCH])) for at in range(0, len(calls), BATCH)]


class Books:
    """Whoever ends an order or a saga counts it here, and `check` compares."""

    def __init__(self, dsn: str, accounts: int, *, analysed: bool) -> None:
        self.dsn = dsn
        self.accounts = accounts
        self.analysed = analysed
        self.conn = psycopg.connect(dsn, autocommit=True)
        self.earmark = Earmark(self.conn)
        self.orders: Counter[str] = Counter()
        self.sagas = 0
        self._next_id = FIRST_ID

    def value(self, query: str, *parameters: object) -> Any:
        [(value,)] = self.conn.execute(query, parameters or None)
        return value

    def tables(self) -> list[str]:
        rows = self.conn.execute(
            "select oid::regclass::text from pg_class"
            " where relkind = 'r' and relnamespace::regnamespace::text like 'earmark%'"
        )
        return [name for (name,) in rows]

    def take_ids(self, count: int) -> range:
        self._next_id += count
        return range(self._next_id - count, self._next_id)

    def open_accounts(self) -> None:
        self.earmark.create_channel(VENUE, "venue")
        self.run(encoded(self.opening_calls()), "ok")

    def opening_calls(self) -> list[Call]:
        """Each account gets cash, and a position in every symbol."""
        calls: list[Call] = []
        for number in range(FIRST_ID, FIRST_ID + self.accounts):
            account: Call = {"account_id": str(number)}
            calls.append(account | {"call": "open_account", "cash": CASH, "venue": VENUE})
            shares = account | {"call": "deposit_shares", "quantity": 1, "price": PRICE}
            shares["acquired_at"] = (datetime.now(UTC) - timedelta(days=1)).isoformat()
            calls += [shares | {"transfer_id": str(symbol), "symbol": str(symbol)} for symbol in SYMBOLS]
        return calls

    def run(self, batches: Sequence[JsonText], outcome: str) -> None:
        for batch in batches:
            others = [result for result in self.earmark.batch(batch) if result.outcome != outcome]
            require(f"calls that were not {outcome}", others[:3], [])

    def account_of(self, order: int) -> str:
        """Neighbouring orders have different accounts, far apart."""
        return str(FIRST_ID + order * 7919 % self.accounts)

    def call(self, name: str, order: int, **arguments: object) -> Call:
        return {"call": name, "account_id": self.account_of(order), "order_id": str(order), **arguments}

    def fill(self, order: int, at: datetime) -> Call:
        terms = {"quantity": QUANTITY, "price": PRICE, "executed_at": at.isoformat()}
        return self.call("report_fill", order, fill_id=str(order), **terms)

    def acknowledge(self, orders: range, quantity: int = QUANTITY) -> None:
        """Place the orders, and have the venue accept them."""
        for at in range(0, len(orders), BATCH):
            some = orders[at : at + BATCH]
            terms = {"side": "buy", "quantity": quantity, "limit_price": LIMIT}
            placed = [self.call("place_order", n, symbol=self._symbol_of(n), **terms) for n in some]
            self.run(encoded(placed), "accepted")
            accepted = [self.call("report_accepted", n, venue_order_id=str(n)) for n in some]
            self.run(encoded(accepted), "applied")

    def end(self, orders: range, report: Callable[[int, datetime], Call]) -> None:
        """Acknowledge the orders, and report on each what happened an hour ago."""
        self.acknowledge(orders)
        then = datetime.now(UTC) - timedelta(hours=1)
        calls = [report(order, then + timedelta(microseconds=n)) for n, order in enumerate(orders)]
        self.run(encoded(calls), "applied")

    def settle(self) -> None:
        while self.earmark.sweep().done:
            pass

    def tidy(self) -> None:
        """Do what autovacuum would have done by now, so that it does not start inside a trial."""
        self.conn.execute(f"vacuum analyze {', '.join(self.tables())}")

    def check(self) -> None:
        """Raise unless the invariants hold, and every counted order and saga has ended as it should."""
        require("broken invariants", self.earmark.check_invariants()[:3], [])
        require("open incidents", self.earmark.open_incidents(limit=3), [])
        require("unanswered messages", self.value("select count(*) from earmark.messages"), 0)
        ours = f"account_id in (select account_id from earmark.accounts where venue = '{VENUE}')"
        states = self.conn.execute(f"select state, count(*) from earmark.orders where {ours} group by state")
        require("orders", dict(states.fetchall()), dict(+self.orders))
        held = self.value("select sum(reserved) from earmark.accounts where venue = %s", VENUE)
        require("reserved cash", held, 0)
        sagas = self.conn.execute("select state, count(*) from earmark.sagas group by state")
        require("sagas", dict(sagas.fetchall()), {"completed": self.sagas} if self.sagas else {})
        if not self.analysed:
            statistics = self.value("select count(*) from pg_stats where schemaname like 'earmark%'")
            require("statistics on a database that is never analysed", statistics, 0)

    def _symbol_of(self, order: int) -> str:
        return str(SYMBOLS[order // self.accounts % len(SYMBOLS)])
