"""How long one saga takes when its workers, at their default settings, have had nothing to do."""

import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from bench.books import Books, require
from bench.lab import Figures, Lab, Trials
from bench.workload import SAGA_STEPS
from earmark.worker import Worker
from earmark.worker.services import Participant

# A worker's waits have grown to their longest after this time.
QUIET_SECONDS = 1.3
PATIENCE_SECONDS = 30


def trials(lab: Lab, round_number: int) -> Trials:
    return {} if round_number else {"small": partial(_measure, lab)}


def _measure(lab: Lab) -> Figures:
    participant, draws = Participant(), random.Random(0)
    with lab.books("small") as books, ThreadPoolExecutor(len(SAGA_STEPS)) as pool:
        for name in SAGA_STEPS:
            books.earmark.create_channel(name, "participant")
            participant.on(name)(lambda step: None)
        books.earmark.define_saga("idle", [{"name": name, "channel": name} for name in SAGA_STEPS])
        workers = [Worker(name, participant.handler()) for name in SAGA_STEPS]
        running = [pool.submit(worker.run, books.dsn) for worker in workers]
        took = []
        try:
            for number in range(5 * lab.options.seconds):
                time.sleep(QUIET_SECONDS + draws.random())  # It starts at any moment between two polls.
                took.append(1000 * _one_saga(books, str(number)))
        finally:
            for worker in workers:
                worker.stop()
        for run in running:
            run.result()
    return {"count": len(took), "median": statistics.median(took), "slowest": max(took)}


def _one_saga(books: Books, business_id: str) -> float:
    """The seconds from the call that starts it until its client sees it finished."""
    began = time.monotonic()
    saga = books.earmark.start_saga("idle", business_id)
    while saga.finished_at is None and time.monotonic() < began + PATIENCE_SECONDS:
        time.sleep(0.005)
        saga = books.earmark.saga("idle", business_id)
    require("the saga's state", saga.state, "completed")
    books.sagas += 1
    return time.monotonic() - began
