"""What must not grow with history. Each figure is a median, in milliseconds."""

import random
import statistics
import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import partial

import psycopg

from bench.books import Books, encoded, require
from bench.lab import Figures, Lab, Trials
from bench.workload import FIRST_ID, PRICE
from earmark import Earmark

_SAMPLES = 100
_OPEN_ORDERS = "select * from earmark.orders where account_id = %s and live"


def trials(lab: Lab, round_number: int) -> Trials:
    if not lab.options.history:
        return {}
    return {
        "small": partial(_measure, lab, "small", 0),
        "history": partial(_measure, lab, "history", lab.options.fills),
    }


def _measure(lab: Lab, state: str, earlier_fills: int) -> Figures:
    with (
        lab.books(state) as books,
        psycopg.connect(books.dsn, autocommit=True, prepare_threshold=None) as conn,
    ):
        earmark = Earmark(conn)
        books.settle()
        # The oldest orders, which every database has.
        orders = random.choices(range(FIRST_ID, FIRST_ID + books.accounts), k=_SAMPLES)

        def screen(order: int) -> None:
            account_id = books.account_of(order)
            earmark.account(account_id)
            earmark.portfolio(account_id)
            earmark.positions(account_id)
            conn.execute(_OPEN_ORDERS, (account_id,)).fetchall()

        def timeline(order: int) -> None:
            require("steps of an order", len(earmark.timeline(books.account_of(order), str(order))), 3)

        return {
            "sweep": _median(lambda _: require("work of an idle sweep", earmark.sweep().done, 0), orders),
            "screen": _median(screen, orders),
            "timeline": _median(timeline, orders),
            "fill": _one_more_fill(books, earmark, earlier_fills),
        }


def _one_more_fill(books: Books, earmark: Earmark, earlier_fills: int) -> float:
    [order] = ids = books.take_ids(1)
    books.acknowledge(ids, quantity=earlier_fills + _SAMPLES)
    earlier = [
        books.fill(order, datetime.now(UTC)) | {"fill_id": str(n), "quantity": 1}
        for n in range(earlier_fills)
    ]
    books.run(encoded(earlier), "applied")
    books.orders["filled"] += 1
    return _median(
        lambda n: earmark.report_fill(
            books.account_of(order), str(order), str(n), 1, PRICE, datetime.now(UTC)
        ),
        range(earlier_fills, earlier_fills + _SAMPLES),
    )


def _median(call: Callable[[int], object], arguments: Iterable[int]) -> float:
    durations = []
    for argument in arguments:
        began = time.perf_counter()
        call(argument)
        durations.append(time.perf_counter() - began)
    return 1000 * statistics.median(durations)
