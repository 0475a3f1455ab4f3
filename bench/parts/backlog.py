"""A backlog of due releases, drained as pg_cron drains it while new orders arrive."""

import random
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial

import psycopg

from bench import copies, load
from bench.books import Books, Call, require
from bench.clients import with_earmark
from bench.clients.loop import some_order
from bench.lab import Figures, Lab, Trials
from bench.workload import IDS_PER_CLIENT, LIMIT, QUANTITY, VENUE
from earmark import Earmark

ORDERS_PER_CLIENT_SECOND = 25


def trials(lab: Lab, round_number: int) -> Trials:
    if round_number >= lab.options.long_rounds:
        return {}
    states = lab.states if round_number == 0 else ["small"]
    return {"tpcb": partial(load.tpcb, lab), **{state: partial(_measure, lab, state) for state in states}}


def _measure(lab: Lab, state: str) -> Figures:
    with lab.books(state) as books:
        count = copies.add_orders(books, lab.options.backlog, partial(_cancelled, books))
        books.orders["cancelled"] += count
        if books.analysed:
            books.tidy()
        held = books.value("select sum(reserved) from earmark.accounts where venue = %s", VENUE)
        require("cash that waits for its release", held, count * QUANTITY * LIMIT)
        _, usual = _beside_new_orders(lab, books, partial(time.sleep, 1.5 * lab.options.seconds))
        elapsed, during = _beside_new_orders(lab, books, partial(_drain, books))
    return {"count": count, "rate": count / elapsed, "usual_p99": usual["p99"], **during}


def _cancelled(books: Books, order: int, at: datetime) -> Call:
    return books.call("report_cancelled", order, effective_at=at.isoformat())


def _drain(books: Books) -> None:
    while True:
        # With no second pass before `until`, it returns as soon as a pass finds nothing that it can lock.
        books.conn.execute("call earmark_private.keep_sweeping('2 hours', now() + interval '1 hour')")
        result = books.earmark.sweep(100)
        require("items that failed", result.failed, 0)
        if result.next_due_at is None or result.next_due_at > datetime.now(UTC):
            return


def _beside_new_orders(lab: Lab, books: Books, work: Callable[[], None]) -> tuple[float, Figures]:
    """Return how long the work took, and the latency of place_order meanwhile."""
    clients = lab.options.clients
    warm, stop = threading.Barrier(clients + 1, timeout=120), threading.Event()
    with ThreadPoolExecutor(clients) as pool:
        running = [
            pool.submit(_trade, books, books.take_ids(IDS_PER_CLIENT), warm, stop) for _ in range(clients)
        ]
        try:
            warm.wait()
            began = time.perf_counter()
            work()
            elapsed = time.perf_counter() - began
        finally:
            stop.set()
            latencies = [took for client in running for took in client.result()]
    books.orders["filled"] += len(latencies) + clients
    return elapsed, load.percentiles(latencies)


def _trade(books: Books, ids: range, warm: threading.Barrier, stop: threading.Event) -> list[float]:
    """Orders arrive at random. Each is timed from its arrival, so a stall counts for all that it holds up."""
    latencies = []
    with psycopg.connect(books.dsn, autocommit=True) as conn:
        earmark = Earmark(conn)
        with_earmark.whole_order(earmark, some_order(ids[0], books.accounts))
        warm.wait()
        arrival = time.perf_counter()
        for number in ids[1:]:
            order = some_order(number, books.accounts)
            with_earmark.place(earmark, order)
            latencies.append(time.perf_counter() - arrival)
            with_earmark.execute(earmark, order)
            arrival += random.expovariate(ORDERS_PER_CLIENT_SECOND)
            if stop.wait(max(0, arrival - time.perf_counter())):
                break
    return latencies
