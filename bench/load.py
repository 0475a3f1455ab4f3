"""The two ways to put a database under load: pgbench, and a Python process for each client."""

import json
import math
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from bench import workload
from bench.books import BenchError, Books
from bench.lab import Figures, Lab

_WARM_UP = 1 / 8


def percentiles(seconds: Sequence[float]) -> Figures:
    """In milliseconds, by nearest rank."""
    ordered = sorted(seconds)
    return {f"p{rank}": 1000 * ordered[math.ceil(len(ordered) * rank / 100) - 1] for rank in (50, 99)}


def pgbench(lab: Lab, dsn: str, *arguments: str) -> Figures:
    clients = lab.options.clients
    with tempfile.TemporaryDirectory() as folder:
        logging = ["--log", f"--log-prefix={folder}/log"]
        lab.run("pgbench", f"--client={clients}", "--jobs=2", *logging, *arguments, dsn)
        lines = [line.split() for log in Path(folder).iterdir() for line in log.read_text().splitlines()]
    spans = [(int(line[4]) + int(line[5]) / 1e6, int(line[2]) / 1e6) for line in lines]
    began, ended = min(end - took for end, took in spans), max(end for end, _ in spans)
    warm = began + (ended - began) * _WARM_UP
    latencies = [took for end, took in spans if end > warm]
    return {"count": len(spans), "rate": len(latencies) / (ended - warm), **percentiles(latencies)}


def tpcb(lab: Lab, protocol: str = "simple") -> Figures:
    return pgbench(
        lab, lab.tpcb, "--builtin=tpcb-like", f"--protocol={protocol}", f"--time={lab.options.seconds}"
    )


def whole_orders(lab: Lab, books: Books, *arguments: str, claim: bool = False, hot: bool = False) -> Figures:
    variables = {
        "count": -1,
        "first_order": books.take_ids(lab.options.clients * workload.IDS_PER_CLIENT).start,
        "ids_per_client": workload.IDS_PER_CLIENT,
        "first_account": workload.FIRST_ID,
        "accounts": 1 if hot else books.accounts,
        "first_symbol": workload.SYMBOLS[0],
        "last_symbol": workload.SYMBOLS[-1],
        "quantity": workload.QUANTITY,
        "limit": workload.LIMIT,
        "price": workload.PRICE,
        "claim": int(claim),
    }
    definitions = [f"--define={name}={value}" for name, value in variables.items()]
    script = Path(__file__).with_name("order.pgbench")
    figures = pgbench(lab, books.dsn, "--no-vacuum", f"--file={script}", *definitions, *arguments)
    books.orders["filled"] += int(figures["count"])
    return figures


def processes(
    lab: Lab, python: Path, module: str, work: str, dsn: str, first_id: int, count: int | None = None
) -> Figures:
    """Run a module of bench.clients once for each client. The clock starts when all are warm."""
    with ExitStack() as running:
        clients = []
        for number in range(count or lab.options.clients):
            job = [work, dsn, first_id + number * workload.IDS_PER_CLIENT, lab.options.accounts]
            client = subprocess.Popen(
                [python, "-m", f"bench.clients.{module}", *map(str, job)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=lab.environment,
                cwd=lab.cluster.directory,
            )
            running.enter_context(client)
            running.callback(client.kill)
            clients.append(client)
            if number == 0:  # Alone, because it may have a schema to install.
                _hear(client)
        for client in clients[1:]:
            _hear(client)
        for client in clients:
            print(lab.options.seconds, file=client.stdin, flush=True)
        results = [json.loads(_hear(client)) for client in clients]
    elapsed = max(result["ended"] for result in results) - min(result["began"] for result in results)
    timed = sum(result["timed"] for result in results)
    latencies = [took for result in results for took in result["latencies"]]
    figures = {"count": timed + sum(result["warm_up"] for result in results), "rate": timed / elapsed}
    return figures | (percentiles(latencies) if latencies else {})


def _hear(client: "subprocess.Popen[str]") -> str:
    assert client.stdout is not None
    if line := client.stdout.readline():
        return str(line)
    raise BenchError(f"a client failed with exit code {client.wait()}: {client.args!r}")
