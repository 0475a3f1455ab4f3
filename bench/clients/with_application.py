"""Three psycopg transactions an order, and no engine."""

import psycopg

from bench.clients.application import STEPS
from bench.clients.loop import Job, Order


def main(job: Job) -> None:
    def whole_order(order: Order) -> None:
        for step in STEPS:
            with conn.transaction():
                step(conn, order)

    with psycopg.connect(job.dsn, autocommit=True) as conn:
        job.one_by_one(whole_order)


if __name__ == "__main__":
    main(Job.given())
