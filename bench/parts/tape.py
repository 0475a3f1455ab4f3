"""An hour of NASDAQ's order flow through `earmark replay`."""

import csv
import gzip
import itertools
import re
import subprocess
import sys
import time
from contextlib import suppress
from decimal import Decimal
from functools import partial
from pathlib import Path

from bench import load
from bench.books import Books, require
from bench.lab import REPOSITORY, Figures, Lab, Trials

_MAKER = REPOSITORY.parent / "shared" / "lobster_tape.py"
_MESSAGES = REPOSITORY.parent / "shared" / "data" / "lobster_AAPL_2012-06-21.csv.gz"
_REPLAY = [sys.executable, "-m", "earmark", "replay"]


def trials(lab: Lab, round_number: int) -> Trials:
    if not (_MAKER.exists() and _MESSAGES.exists()):
        lab.notes.add("The NASDAQ sample, which may not be redistributed, was absent.")
        return {}
    if round_number >= lab.options.long_rounds:
        return {}
    states = lab.states if round_number == 0 else ["small"]
    found: Trials = {"tpcb": partial(load.tpcb, lab)}
    found |= {state: partial(_measure, lab, state) for state in states}
    if round_number == 0:
        found["one_job"] = partial(_measure, lab, "small", "--jobs=1")
    return found


def _measure(lab: Lab, state: str, *arguments: str) -> Figures:
    tape, expected = _files(lab)
    with tape.open() as lines:
        calls = sum(1 for _ in lines)
    with lab.books(state) as books:
        books.earmark.create_channel("nasdaq", "venue")
        command = [*_REPLAY, str(tape), "--dsn", books.dsn, *arguments]
        began = time.perf_counter()
        with subprocess.Popen(command, env=lab.environment, stdout=subprocess.DEVNULL) as replay:
            memory = watch_memory(replay)
        elapsed = time.perf_counter() - began
        require("the exit code of earmark replay", replay.returncode, 0)
        books.settle()
        _compare(books, expected)
    return {"count": calls, "rate": calls / elapsed, "seconds": elapsed, **memory}


def _files(lab: Lab) -> list[Path]:
    rows, *made = (lab.cluster.directory / name for name in ("messages.csv", "tape.jsonl", "expected.csv"))
    if not rows.exists():
        with gzip.open(_MESSAGES, "rt") as messages:
            rows.write_text("".join(itertools.islice(messages, lab.options.tape_rows)))
        lab.run(sys.executable, _MAKER, rows, *made)
    return made


def watch_memory(process: "subprocess.Popen[bytes]") -> Figures:
    """Wait for its end. getrusage would not do: it counts this process's memory as the child's."""
    figures = {}
    while process.poll() is None:
        with suppress(OSError):
            if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                figures["megabytes"] = int(peak[1]) * 1024 / 1e6
        time.sleep(0.05)
    return figures


def _compare(books: Books, expected: Path) -> None:
    with expected.open() as file:
        columns, *rows = csv.reader(file)
    truth = {(*row[:3], *map(Decimal, row[3:])) for row in rows}
    ours = books.conn.execute(
        f"select {', '.join(columns)} from earmark.orders where account_id = any(%s)",
        (list({row[0] for row in rows}),),
    )
    require("orders that differ from the exchange's rows", sorted(truth ^ set(ours))[:3], [])
