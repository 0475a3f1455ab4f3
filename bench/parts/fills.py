"""Fills on acknowledged orders, in batches, from one client."""

import time
from datetime import UTC, datetime, timedelta
from functools import partial

from bench import load
from bench.books import encoded
from bench.lab import Figures, Lab, Trials


def trials(lab: Lab, round_number: int) -> Trials:
    return {"tpcb": partial(load.tpcb, lab), **{state: partial(_measure, lab, state) for state in lab.states}}


def _measure(lab: Lab, state: str) -> Figures:
    with lab.books(state) as books:
        orders = books.take_ids(lab.options.fills)
        books.acknowledge(orders)
        now = datetime.now(UTC)
        batches = encoded(
            [books.fill(order, now + timedelta(microseconds=n)) for n, order in enumerate(orders)]
        )
        began = time.perf_counter()
        books.run(batches, "applied")
        elapsed = time.perf_counter() - began
        books.orders["filled"] += len(orders)
        return {"count": len(orders), "rate": len(orders) / elapsed}
