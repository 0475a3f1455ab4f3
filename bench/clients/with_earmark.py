"""Earmark through its own driver and worker."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

import psycopg

from bench.clients.loop import Job, Order
from bench.workload import LIMIT, PRICE, QUANTITY, SAGA_STEPS
from earmark import Earmark
from earmark.worker import Connection, Worker
from earmark.worker.services import Participant

SAGA = "four_steps"
CHANNEL = "participant"


def place(earmark: Earmark, order: Order) -> None:
    earmark.place_order(*order, "buy", QUANTITY, LIMIT)


def execute(earmark: Earmark, order: Order) -> None:
    account_id, order_id, _ = order
    earmark.report_accepted(account_id, order_id, order_id)
    earmark.report_fill(account_id, order_id, order_id, QUANTITY, PRICE, datetime.now(UTC))


def whole_order(earmark: Earmark, order: Order) -> None:
    place(earmark, order)
    execute(earmark, order)


def saga_runner(conn: Connection) -> Callable[[list[Order]], None]:
    """Start sagas, each in a transaction of its own, and then serve the channel until it is empty."""
    participant = Participant()
    for name in SAGA_STEPS:
        participant.on(name)(lambda step: None)
    worker, earmark = Worker(CHANNEL, participant.handler()), Earmark(conn, prepare=True)

    def start_and_work(orders: list[Order]) -> None:
        for order in orders:
            earmark.start_saga(SAGA, order.order_id, order._asdict())
        while worker.step(conn):
            pass

    return start_and_work


def main(job: Job) -> None:
    with psycopg.connect(job.dsn, autocommit=True) as conn:
        if job.work == "orders":
            job.one_by_one(partial(whole_order, Earmark(conn)))
        else:
            job.in_lots(saga_runner(conn))


if __name__ == "__main__":
    main(Job.given())
