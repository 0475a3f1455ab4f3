"""Whole orders from Python: the gathering driver beside single calls, and beside the other ways to do it."""

import sys
from functools import partial
from pathlib import Path

from bench import baselines, load
from bench.lab import Figures, Lab, Trials
from bench.parts.orders import by_pgbench
from bench.workload import IDS_PER_CLIENT


def trials(lab: Lab, round_number: int) -> Trials:
    return {
        "tpcb": partial(load.tpcb, lab),
        "gathered": partial(_by_driver, lab, "with_gathering", 1),
        "driver": partial(_by_driver, lab, "with_earmark", lab.options.clients),
        "small": partial(by_pgbench, lab),
        "application": partial(baselines.application, lab),
        **baselines.workflow_engines(lab, "orders"),
    }


def _by_driver(lab: Lab, module: str, clients: int) -> Figures:
    with lab.books("small") as books:
        ids = books.take_ids(clients * IDS_PER_CLIENT)
        figures = load.processes(lab, Path(sys.executable), module, "orders", books.dsn, ids.start, clients)
        books.orders["filled"] += int(figures["count"])
        return figures
