"""Earmark through the gathering driver: many tasks in one process, each making single calls."""

import asyncio
import itertools
import time
from datetime import UTC, datetime

from psycopg_pool import AsyncConnectionPool

from bench.clients.loop import Job, print_timings, some_order, wait_for_start
from bench.workload import LIMIT, PRICE, QUANTITY, TASKS
from earmark import AsyncEarmark


async def main(job: Job) -> None:
    numbers = itertools.count(job.first_id)
    latencies: list[float] = []

    async def whole_order() -> None:
        account_id, order_id, symbol = some_order(next(numbers), job.accounts)
        await earmark.place_order(account_id, order_id, symbol, "buy", QUANTITY, LIMIT)
        await earmark.report_accepted(account_id, order_id, order_id)
        await earmark.report_fill(account_id, order_id, order_id, QUANTITY, PRICE, datetime.now(UTC))

    async def trade(until: float) -> None:
        while (before := time.time()) < until:
            await whole_order()
            latencies.append(time.time() - before)

    async with AsyncConnectionPool(job.dsn, open=False) as pool:
        await pool.wait()
        earmark = AsyncEarmark(pool, gather=True)
        await asyncio.gather(*(whole_order() for _ in range(TASKS)))
        seconds = wait_for_start()
        began = time.time()
        await asyncio.gather(*(trade(began + seconds) for _ in range(TASKS)))
        print_timings(began, time.time(), latencies, warm_up=TASKS, timed=len(latencies))


if __name__ == "__main__":
    asyncio.run(main(Job.given()))
