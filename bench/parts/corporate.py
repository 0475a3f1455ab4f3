"""A split with many holders, a year's equity curve, and the stored ranking of many players."""

import statistics
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial

import psycopg

from bench.books import Books, Call, encoded, require
from bench.lab import Figures, Lab, Trials
from bench.workload import CASH, LIMIT, PRICE, QUANTITY, VENUE
from earmark import Earmark

_FIRST = "0"
_DAYS = 365
_CURVE_SYMBOLS = 20
_HOLDINGS = 5


def trials(lab: Lab, round_number: int) -> Trials:
    if round_number > 0:
        return {}
    return {"split": partial(_split, lab), "curve": partial(_curve, lab), "ranking": partial(_ranking, lab)}


def _split(lab: Lab) -> Figures:
    holders = lab.options.backlog
    with _one_account(lab) as books:
        _buy(books, [("ACME", datetime.now(UTC))])
        _copy_account(books, holders)
        stop = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            trading = pool.submit(_trade, books.dsn, holders, stop)
            began = time.perf_counter()
            try:
                books.earmark.record_split("split", "ACME", datetime.now(UTC), 2, 1)
                while books.earmark.sweep(100).done:
                    books.conn.execute(
                        "call earmark_private.keep_sweeping('2 hours', now() + interval '1 hour')"
                    )
            finally:
                stop.set()
            elapsed = time.perf_counter() - began
        split = books.value(
            "select count(*) from earmark_private.action_entries where quantity = %s", QUANTITY
        )
        require("holders that were split", split, holders)
    return {"count": holders, "seconds": elapsed, "slowest_order": 1000 * max(trading.result())}


def _trade(dsn: str, holders: int, stop: threading.Event) -> list[float]:
    """Place an order for one holder after another, whether or not the sweep has come to them."""
    durations: list[float] = []
    with psycopg.connect(dsn, autocommit=True) as conn:
        while not stop.wait(0.02) or not durations:
            account_id, order_id = str(len(durations) * 7919 % holders), f"new {len(durations)}"
            began = time.perf_counter()
            order = Earmark(conn).place_order(account_id, order_id, "ACME", "buy", 1, LIMIT)
            durations.append(time.perf_counter() - began)
            require("a new order's refusal", order.state == "rejected", False)
    return durations


def _curve(lab: Lab) -> Figures:
    start = datetime.now(UTC) - timedelta(days=_DAYS)
    step = timedelta(days=_DAYS) / lab.options.fills
    symbols = [f"S{n}" for n in range(_CURVE_SYMBOLS)]
    with _one_account(lab) as books:
        _buy(books, [(symbols[n % len(symbols)], start + n * step) for n in range(lab.options.fills)])
        days = [start + timedelta(days=n) for n in range(_DAYS)]
        books.earmark.set_closes([{"symbol": s, "as_of": d, "price": PRICE} for s in symbols for d in days])
        books.tidy()
        curve = partial(books.earmark.equity_curve, _FIRST, days[0].date(), days[-1].date())
        require("days of the curve", len(curve()), _DAYS)
        return {"ms": _median(curve)}


def _ranking(lab: Lab) -> Figures:
    players = lab.options.sized_orders
    with _one_account(lab) as books:
        for number in range(_HOLDINGS):
            books.earmark.deposit_shares(_FIRST, str(number), f"S{number}", QUANTITY, PRICE)
            books.earmark.set_price(f"S{number}", PRICE)
        _copy_account(books, players)
        renewal = _median(partial(books.earmark.refresh_rankings, VENUE))
        books.tidy()
        top = partial(books.earmark.rankings, VENUE, limit=10)
        require("players at the top", len(top()), 10)
        one = partial(books.earmark.rankings, account_id=str(players // 2))
        return {"count": players, "top": _median(top), "one": _median(one), "renewal": renewal}


@contextmanager
def _one_account(lab: Lab) -> Iterator[Books]:
    books = Books(lab.new_database("installed"), 1, analysed=True)
    with books.conn:
        books.earmark.create_channel(VENUE, "venue")
        books.earmark.open_account(_FIRST, CASH, VENUE)
        yield books
        require("broken invariants", books.earmark.check_invariants(_FIRST), [])
        books.conn.execute(f"truncate {', '.join(books.tables())}")


def _buy(books: Books, trades: list[tuple[str, datetime]]) -> None:
    placed: list[Call] = []
    filled: list[Call] = []
    for number, (symbol, at) in enumerate(trades):
        order: Call = {"account_id": _FIRST, "order_id": str(number), "quantity": QUANTITY}
        placed.append(order | {"call": "place_order", "symbol": symbol, "side": "buy", "limit_price": LIMIT})
        filled.append(order | {"call": "report_fill", "fill_id": "1", "price": PRICE, "executed_at": str(at)})
    books.run(encoded(placed), "accepted")
    books.run(encoded(filled), "applied")


def _copy_account(books: Books, count: int) -> None:
    """Make the first account's rows those of `count` accounts."""
    for table in ("accounts", "transfers", "positions", "orders", "steps", "reports"):
        books.conn.execute(
            f"insert into earmark_private.{table} select copied.*"
            f" from earmark_private.{table} as first, generate_series(1, {count - 1}) as n,"
            " jsonb_populate_record(first, jsonb_build_object('account_id', n::text, 'ref', null)) as copied"
        )
    books.tidy()


def _median(call: Callable[[], object]) -> float:
    durations = []
    for _ in range(3):
        began = time.perf_counter()
        call()
        durations.append(time.perf_counter() - began)
    return 1000 * statistics.median(durations)
