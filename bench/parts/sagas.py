"""A saga of four empty steps, through Python workers."""

import sys
from functools import partial
from pathlib import Path

from bench import baselines, load
from bench.clients.with_earmark import CHANNEL, SAGA
from bench.lab import Figures, Lab, Trials
from bench.workload import IDS_PER_CLIENT, SAGA_STEPS


def trials(lab: Lab, round_number: int) -> Trials:
    ours: Trials = {state: partial(_measure, lab, state) for state in lab.states}
    return baselines.workflow_engines(lab, "sagas") | ours


def _measure(lab: Lab, state: str) -> Figures:
    with lab.books(state) as books:
        books.earmark.create_channel(CHANNEL, "participant")
        books.earmark.define_saga(SAGA, [{"name": name, "channel": CHANNEL} for name in SAGA_STEPS])
        ids = books.take_ids(lab.options.clients * IDS_PER_CLIENT)
        figures = load.processes(lab, Path(sys.executable), "with_earmark", "sagas", books.dsn, ids.start)
        books.sagas += int(figures["count"])
        return figures
