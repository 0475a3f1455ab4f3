"""What every client process does: warm up, say so, wait for the start, work, and print its timings."""

import json
import random
import sys
import time
from collections.abc import Callable
from typing import NamedTuple, Self

from bench.workload import FIRST_ID, SYMBOLS

QUEUED_AT_ONCE = 50


class Order(NamedTuple):
    account_id: str
    order_id: str
    symbol: str


def some_order(number: int, accounts: int) -> Order:
    return Order(str(FIRST_ID + random.randrange(accounts)), str(number), str(random.choice(SYMBOLS)))


class Job(NamedTuple):
    work: str
    dsn: str
    first_id: int
    accounts: int

    @classmethod
    def given(cls) -> Self:
        work, dsn, first_id, accounts = sys.argv[1:]
        return cls(work, dsn, int(first_id), int(accounts))

    def one_by_one(self, do: Callable[[Order], object]) -> None:
        self.in_lots(lambda orders: do(orders[0]), 1)

    def in_lots(self, do: Callable[[list[Order]], object], size: int = QUEUED_AT_ONCE) -> None:
        def do_lot(number: int) -> None:
            first = self.first_id + number * size
            do([some_order(order, self.accounts) for order in range(first, first + size)])

        do_lot(0)
        seconds = wait_for_start()
        durations: list[float] = []
        began = now = time.time()
        while now < began + seconds:
            do_lot(1 + len(durations))
            before, now = now, time.time()
            durations.append(now - before)
        print_timings(began, now, durations if size == 1 else [], warm_up=size, timed=len(durations) * size)


def wait_for_start() -> float:
    """Return the seconds for which to work."""
    print("ready", flush=True)
    return float(input())


def print_timings(began: float, ended: float, latencies: list[float], *, warm_up: int, timed: int) -> None:
    counts = {"warm_up": warm_up, "timed": timed}
    print(json.dumps({"began": began, "ended": ended, "latencies": latencies, **counts}), flush=True)
    sys.stdin.read()  # An interpreter's exit is work, and would slow the clients that are still timed.
