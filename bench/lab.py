"""The private cluster, and the databases that trials run on."""

import itertools
import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from bench import copies
from bench.books import BenchError, Books
from bench.options import Options
from earmark.tools.cluster import Cluster

REPOSITORY = Path(__file__).resolve().parents[1]
SETTINGS = {
    "synchronous_commit": "on",
    "shared_buffers": "2GB",
    "max_wal_size": "16GB",
    "checkpoint_timeout": "30min",
    "wal_keep_size": "1GB",
}

Figures = dict[str, float]
Trials = dict[str, Callable[[], Figures]]


class Lab:
    """A database is `small`, `history` or `unanalysed`. Only `history` outlives its trial."""

    def __init__(self, cluster: Cluster, options: Options, baselines: Path | None) -> None:
        self.cluster = cluster
        self.options = options
        self.baselines = baselines
        self.notes: set[str] = set()
        self.history: Books | None = None
        self.states = ["small", "history", "unanalysed"] if options.history else ["small", "unanalysed"]
        self._numbers = itertools.count(1)
        self.environment = {
            name: value
            for name, value in cluster.environment().items()
            if not name.startswith(("DBOS", "ABSURD", "OTEL"))  # They could name another server.
        } | {
            "PYTHONPATH": os.pathsep.join([str(REPOSITORY), str(REPOSITORY / "driver")]),
            "PATH": os.pathsep.join([str(cluster.bin), os.environ["PATH"]]),
        }
        self._make_templates()

    def run(self, *command: object) -> str:
        """Run a program to its end, and return its output."""
        words = list(map(str, command))
        done = subprocess.run(
            words, env=self.environment, cwd=self.cluster.directory, capture_output=True, text=True
        )
        if done.returncode:
            raise BenchError(f"{' '.join(words)} failed: {done.stderr[-2000:]}")
        return done.stdout

    def new_database(self, template: str = "template1") -> str:
        return self.cluster.create_database(f"trial_{next(self._numbers)}", template=template)

    @contextmanager
    def books(self, state: str) -> Iterator[Books]:
        """Lend a database to a trial. A new one is checked at once, and the history when the run ends."""
        if state == "history":
            assert self.history is not None
            yield self.history
            return
        books = self._open(state)
        with books.conn:
            yield books
            books.check()
            # Leaves autovacuum nothing to do. Dropping the database would force a checkpoint.
            books.conn.execute(f"truncate {', '.join(books.tables())}")

    def build_history(self) -> None:
        self.history = self._open("small")
        missing = self.options.history - self.history.orders.total()
        if missing > 0:
            copies.add_history(self.history, missing)
        self.history.tidy()
        self.cluster.execute("checkpoint")

    @cached_property
    def tpcb(self) -> str:
        """pgbench's own database, with a branch for each client."""
        dsn = self.new_database()
        self.run("pgbench", "--initialize", "--quiet", f"--scale={self.options.clients}", dsn)
        return dsn

    def _make_templates(self) -> None:
        self.cluster.create_database("installed", install=True)
        for state in ("small", "unanalysed"):
            dsn = self.cluster.create_database(state, template="installed")
            books = Books(dsn, self.options.accounts, analysed=state == "small")
            with books.conn:
                for table in [] if books.analysed else books.tables():
                    books.conn.execute(f"alter table {table} set (autovacuum_analyze_threshold = 2000000000)")
                books.open_accounts()
                if books.analysed:
                    books.end(books.take_ids(books.accounts), books.fill)
                    books.tidy()

    def _open(self, state: str) -> Books:
        books = Books(self.new_database(state), self.options.accounts, analysed=state == "small")
        if books.analysed:  # The template has a filled order for each account.
            books.orders["filled"] = len(books.take_ids(books.accounts))
        return books
