"""Whole orders by single calls."""

import sys
from functools import partial
from pathlib import Path

from bench import baselines, load
from bench.lab import Figures, Lab, Trials
from bench.workload import IDS_PER_CLIENT


def trials(lab: Lab, round_number: int) -> Trials:
    return {
        "tpcb": partial(load.tpcb, lab),
        **{state: partial(_by_pgbench, lab, state) for state in lab.states},
        "claim": partial(_by_pgbench, lab, claim=True),
        "hot": partial(_by_pgbench, lab, hot=True),
        "tpcb_prepared": partial(load.tpcb, lab, "prepared"),
        "prepared": partial(_by_pgbench, lab, protocol="prepared"),
        "driver": partial(_by_driver, lab),
        "application": partial(baselines.application, lab),
        **baselines.workflow_engines(lab, "orders"),
    }


def _by_pgbench(
    lab: Lab, state: str = "small", protocol: str = "simple", claim: bool = False, hot: bool = False
) -> Figures:
    with lab.books(state) as books:
        arguments = [f"--protocol={protocol}", f"--time={lab.options.seconds}"]
        return load.whole_orders(lab, books, *arguments, claim=claim, hot=hot)


def _by_driver(lab: Lab) -> Figures:
    with lab.books("small") as books:
        ids = books.take_ids(lab.options.clients * IDS_PER_CLIENT)
        figures = load.processes(lab, Path(sys.executable), "with_earmark", "orders", books.dsn, ids.start)
        books.orders["filled"] += int(figures["count"])
        return figures
