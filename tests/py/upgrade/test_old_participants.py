"""The last release's participants and inbox serve a step with for_each."""

import os
import subprocess
import sys

import psycopg

from earmark.schema import sources

PROGRAM = """
import sys, psycopg
from earmark.services import Participant, StepFailed
from earmark.worker import Worker

def serve(participant, channel):
    @participant.on(channel)
    def pack(step):
        if step.name == "far[2]":
            raise StepFailed("out of stock")
        print(step.name)
        return step.name

    participant.on("undo_" + channel)(lambda step: print("undo", step.results[step.name]))
    return Worker(channel, participant.handler())

workers = [serve(Participant(), "near"), serve(Participant(database=sys.argv[2]), "far")]
with psycopg.connect(sys.argv[1], autocommit=True) as conn:
    while sum(worker.step(conn) for worker in workers):
        pass
"""


def test_each_item_that_ran_is_undone_once(baseline, earmark, dsn, empty_dsn):
    with psycopg.connect(empty_dsn, autocommit=True) as inbox:
        inbox.execute(sources.read(sources.INBOX, baseline / "sql"))
    steps = []
    for name in ("near", "far"):
        earmark.create_channel(name, "participant")
        steps.append(
            {"name": name, "channel": name, "compensation": f"undo_{name}", "for_each": "$.input[*]"}
        )
    earmark.define_saga("s", steps)
    earmark.start_saga("s", "b", ["x", "y", "z"])

    printed = subprocess.check_output(
        [sys.executable, "-c", PROGRAM, dsn, empty_dsn],
        env=os.environ | {"PYTHONPATH": str(baseline / "driver")},
        text=True,
    )
    done = ["near[0]", "near[1]", "near[2]", "far[0]", "far[1]"]
    assert printed.splitlines() == [*done, *(f"undo {task}" for task in reversed(done))]
    assert (earmark.saga("s", "b").state, earmark.open_incidents()) == ("compensated", [])
