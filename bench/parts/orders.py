"""Whole orders by single calls, from pgbench."""

from functools import partial

from bench import load
from bench.lab import Figures, Lab, Trials


def trials(lab: Lab, round_number: int) -> Trials:
    return {
        "tpcb": partial(load.tpcb, lab),
        **{state: partial(by_pgbench, lab, state) for state in lab.states},
        "claim": partial(by_pgbench, lab, claim=True),
        "hot": partial(by_pgbench, lab, hot=True),
        "tpcb_prepared": partial(load.tpcb, lab, "prepared"),
        "prepared": partial(by_pgbench, lab, protocol="prepared"),
    }


def by_pgbench(
    lab: Lab, state: str = "small", protocol: str = "simple", claim: bool = False, hot: bool = False
) -> Figures:
    with lab.books(state) as books:
        arguments = [f"--protocol={protocol}", f"--time={lab.options.seconds}"]
        return load.whole_orders(lab, books, *arguments, claim=claim, hot=hot)
