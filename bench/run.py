"""One run: the chosen parts, round by round, and then the audit."""

import sys
import time
from collections.abc import Collection
from pathlib import Path

from bench import machine
from bench.lab import SETTINGS, Lab
from bench.options import Options
from bench.parts import NEED_HISTORY, PARTS
from bench.results import PartResult, Results, Round
from earmark.tools.cluster import Cluster


class Progress:
    def __init__(self) -> None:
        self._began = time.monotonic()

    def say(self, text: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._began), 60)
        print(f"{minutes:2}:{seconds:02} {text}", file=sys.stderr, flush=True)


def run(parts: Collection[str], options: Options, baselines: Path | None, folder: Path) -> Results:
    """Raises BenchError, and so gives no figure, if any database's books are wrong."""
    progress, results = Progress(), {}
    with Cluster(SETTINGS, fsync=True, cron=False, parent=folder) as cluster:
        lab = Lab(cluster, options, baselines)
        circumstances = machine.describe(lab)
        for name in [name for name in PARTS if name in parts]:
            if options.history and name in NEED_HISTORY and lab.history is None:
                progress.say(f"building a history of {options.history:,} orders")
                lab.build_history()
            lab.notes.clear()
            rounds = [_round(lab, name, number, progress) for number in range(options.rounds)]
            results[name] = PartResult(circumstances, options, list(filter(None, rounds)), sorted(lab.notes))
        if lab.history:
            progress.say("checking the history's books")
            with lab.history.conn:
                lab.history.check()
        progress.say("the books are right")
    return results


def _round(lab: Lab, part: str, number: int, progress: Progress) -> Round:
    """Every other round runs backwards, so that a drift in the machine favours nobody."""
    trials = list(PARTS[part](lab, number).items())
    measured = {}
    for name, trial in reversed(trials) if number % 2 else trials:
        measured[name] = {figure: round(value, 4) for figure, value in trial().items()}
        shown = ", ".join(f"{figure} {value:g}" for figure, value in measured[name].items())
        progress.say(f"{part}, round {number + 1}, {name}: {shown}")
    return measured
