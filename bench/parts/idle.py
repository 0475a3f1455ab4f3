"""How long sagas take when their workers, at their default settings, have had nothing to do."""

import asyncio
import random
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from bench.books import Books, require
from bench.lab import Figures, Lab, Trials
from bench.workload import SAGA_STEPS
from earmark.worker import Worker
from earmark.worker.services import Participant, Step

# A worker's waits have grown to their longest after this time.
QUIET_SECONDS = 1.3
PATIENCE_SECONDS = 30
CALLS, CALL_SECONDS = 20, 0.25


def trials(lab: Lab, round_number: int) -> Trials:
    return {} if round_number else {"small": partial(_measure, lab), "calls": partial(_outside_calls, lab)}


def _measure(lab: Lab) -> Figures:
    participant, draws, last_step = Participant(), random.Random(0), threading.Semaphore(0)
    with lab.books("small") as books, ThreadPoolExecutor(len(SAGA_STEPS)) as pool:
        for name in SAGA_STEPS:
            books.earmark.create_channel(name, "participant")
        for name in SAGA_STEPS[:-1]:
            participant.on(name)(lambda step: None)
        participant.on(SAGA_STEPS[-1])(lambda step: last_step.release())
        books.earmark.define_saga("idle", [{"name": name, "channel": name} for name in SAGA_STEPS])
        workers = [Worker(name, participant.handler()) for name in SAGA_STEPS]
        running = [pool.submit(worker.run, books.dsn) for worker in workers]
        took = []
        try:
            for number in range(5 * lab.options.seconds):
                time.sleep(QUIET_SECONDS + draws.random())  # It starts at any moment between two polls.
                took.append(1000 * _one_saga(books, str(number), last_step))
        finally:
            for worker in workers:
                worker.stop()
        for run in running:
            run.result()
    return {"count": len(took), "median": statistics.median(took), "slowest": max(took)}


def _one_saga(books: Books, business_id: str, last_step: threading.Semaphore) -> float:
    """The seconds from the call that starts it until its last answer is committed."""
    began = time.monotonic()
    saga = books.earmark.start_saga("idle", business_id)
    require("the last step runs", last_step.acquire(timeout=PATIENCE_SECONDS), True)
    # That step's transaction has the saga locked. To poll instead would slow the workers.
    books.conn.execute("select from earmark_private.sagas where saga_id = %s for update", (saga.saga_id,))
    took = time.monotonic() - began
    require("the saga's state", books.earmark.saga("idle", business_id).state, "completed")
    books.sagas += 1
    return took


def _outside_calls(lab: Lab) -> Figures:
    """One worker, from its claim until it has stored the last answer."""
    participant = Participant(external=True)

    @participant.on("call")
    async def call(step: Step) -> None:
        await asyncio.sleep(CALL_SECONDS)

    with lab.books("small") as books:
        books.earmark.create_channel("outside", "participant")
        books.earmark.define_saga("outside", [{"name": "call", "channel": "outside"}])
        for number in range(CALLS):
            books.earmark.start_saga("outside", str(number))
        books.sagas += CALLS
        began = time.monotonic()
        handled = Worker("outside", participant.handler()).step(books.conn)
        seconds = time.monotonic() - began
        require("calls made", handled, CALLS)
    return {"seconds": seconds}
