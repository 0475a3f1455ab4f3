"""How late due work and commands are on a busy account, beside a quiet one, while a third stays locked."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial

import psycopg

from bench.books import Books
from bench.lab import Figures, Lab, Trials
from bench.workload import FIRST_ID, LIMIT, QUANTITY, VENUE
from earmark import Earmark, Message
from earmark.worker import Handler, Shift, Worker

ACCOUNTS = {"busy": str(FIRST_ID), "quiet": str(FIRST_ID + 1), "locked": str(FIRST_ID + 2)}
BUSY_CLIENTS = 3
HOLD_SECONDS = 0.01
SECONDS_BETWEEN_ORDERS = 0.25
WINDOW = timedelta(seconds=30)
CADENCE_SECONDS = 5


class _Venue(Handler):
    """Notes when each command leaves. It polls as often as a venue's worker does."""

    lease = timedelta(hours=1)
    longest_idle = timedelta(milliseconds=100)

    def __init__(self) -> None:
        self.left_at: dict[tuple[str, str], float] = {}

    def handle(self, message: Message, shift: Shift) -> None:
        self.left_at[message.key, message.payload["order_id"]] = time.monotonic()


def trials(lab: Lab, round_number: int) -> Trials:
    if round_number:
        return {}
    timeout = f"{2 * lab.options.seconds}s"
    return {"usual": partial(_measure, lab, "0"), "timeout": partial(_measure, lab, timeout)}


def _measure(lab: Lab, statement_timeout: str) -> Figures:
    seconds = 5 * lab.options.seconds
    orders = [f"o{number}" for number in range(int(seconds / SECONDS_BETWEEN_ORDERS))]
    with lab.books("small") as books:
        _let_releases_fall_due(books, orders)
        books.conn.execute(
            f"alter database {books.conn.info.dbname} set statement_timeout = '{statement_timeout}'"
        )
        commands = _run(books, orders, seconds + CADENCE_SECONDS + 2)
        books.settle()
        figures = {f"{who}_command": late for who, late in commands.items()}
        figures |= {f"{who}_release": _latest_release(books, ACCOUNTS[who], orders) for who in commands}
        for account, order in books.conn.execute(
            "select account_id, order_id from earmark.orders where live"
        ):
            books.earmark.report_rejected(account, order, "the trial is over")
            books.orders["rejected"] += 1
    return figures


def _let_releases_fall_due(books: Books, orders: list[str]) -> None:
    """Each account has a release falling due every quarter of a second, from two seconds on."""
    first_due = books.earmark.clock() + timedelta(seconds=2)
    for number, order in enumerate(orders):
        cancelled_at = first_due + timedelta(seconds=number * SECONDS_BETWEEN_ORDERS) - WINDOW
        for account in ACCOUNTS.values():
            books.earmark.place_order(account, f"due {order}", "AAPL", "buy", QUANTITY, LIMIT)
            books.earmark.report_cancelled(account, f"due {order}", cancelled_at)
            books.orders["cancelled"] += 1


def _run(books: Books, orders: list[str], seconds: int) -> dict[str, float]:
    """Run pg_cron 1.4's jobs, a worker and the clients. Return each account's longest wait for a command."""
    venue, stop = _Venue(), threading.Event()
    worker = Worker(VENUE, venue)
    until = f"now() + interval '{seconds} seconds'"
    jobs = [f"keep_sweeping('{CADENCE_SECONDS} seconds', {until})", f"watch_sweep({until})"]
    books.earmark.place_order(ACCOUNTS["locked"], "stuck", "AAPL", "buy", QUANTITY, LIMIT)
    with ThreadPoolExecutor(BUSY_CLIENTS + 5) as pool, psycopg.connect(books.dsn) as holder:
        Earmark(holder).lock_accounts([ACCOUNTS["locked"]])
        others = [pool.submit(_keep_busy, books.dsn, stop) for _ in range(BUSY_CLIENTS)]
        others.append(pool.submit(worker.run, books.dsn))
        try:
            sweeping = [pool.submit(_call, books.dsn, job) for job in jobs]
            placing = {
                who: pool.submit(_place, books.dsn, ACCOUNTS[who], orders) for who in ("busy", "quiet")
            }
            placed_at = {who: client.result() for who, client in placing.items()}
            for job in sweeping:
                job.result()
            time.sleep(1)
        finally:
            stop.set()
            worker.stop()
        for other in others:
            other.result()
    ended = time.monotonic()
    return {
        who: max(venue.left_at.get((ACCOUNTS[who], order), ended) - at for order, at in times.items())
        for who, times in placed_at.items()
    }


def _call(dsn: str, procedure: str) -> None:
    with psycopg.connect(dsn, autocommit=True) as conn:
        conn.execute(f"call earmark_private.{procedure}")


def _keep_busy(dsn: str, stop: threading.Event) -> None:
    with psycopg.connect(dsn, autocommit=True) as conn:
        turn = f"select earmark.lock_accounts('{{{ACCOUNTS['busy']}}}'); select pg_sleep({HOLD_SECONDS})"
        while not stop.is_set():
            conn.execute(turn)


def _place(dsn: str, account: str, orders: list[str]) -> dict[str, float]:
    """Return when each order was committed."""
    placed_at, began = {}, time.monotonic()
    with psycopg.connect(dsn, autocommit=True) as conn:
        for number, order in enumerate(orders):
            time.sleep(max(0, began + number * SECONDS_BETWEEN_ORDERS - time.monotonic()))
            Earmark(conn).place_order(account, order, "AAPL", "buy", QUANTITY, LIMIT)
            placed_at[order] = time.monotonic()
    return placed_at


def _latest_release(books: Books, account: str, orders: list[str]) -> float:
    """The seconds from the end of a late-fill window to its release."""
    timelines = (books.earmark.timeline(account, f"due {order}") for order in orders)
    return max(
        (released.received_at - cancelled.venue_time - WINDOW).total_seconds()
        for *_, cancelled, released in timelines
        if cancelled.venue_time
    )
