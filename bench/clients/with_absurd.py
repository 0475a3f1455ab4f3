"""Absurd: each process spawns tasks and then works a batch of them, so none waits for a poll."""

from collections.abc import Callable
from functools import partial
from typing import Any

import psycopg
from absurd_sdk import Absurd  # type: ignore[import-not-found, unused-ignore]

from bench.clients.application import STEPS, Connection
from bench.clients.loop import Job, Order
from bench.workload import SAGA_STEPS


def main(job: Job) -> None:
    owed = 0  # The tasks that this process has spawned, less those that it has worked.

    def write(step: Callable[[Connection, Order], None], order: Order) -> None:
        with conn.transaction():
            step(conn, order)

    def order_task(params: list[str], context: Any) -> None:
        for step in STEPS:
            context.step(step.__name__, partial(write, step, Order(*params)))

    def empty_task(params: list[str], context: Any) -> None:
        for name in SAGA_STEPS:
            context.step(name, lambda: None)

    def task(params: list[str], context: Any) -> None:
        nonlocal owed
        owed -= 1
        (order_task if job.work == "orders" else empty_task)(params, context)

    def spawn_and_work(orders: list[Order]) -> None:
        nonlocal owed
        for order in orders:
            app.spawn("task", list(order), idempotency_key=order.order_id)
        owed = len(orders)
        while owed > 0:  # A claim that races another can come back short.
            app.work_batch(worker_id=str(job.first_id), batch_size=owed)

    with psycopg.connect(job.dsn, autocommit=True) as conn:
        app = Absurd(conn)
        app.register_task(name="task")(task)
        job.in_lots(spawn_and_work)


if __name__ == "__main__":
    main(Job.given())
