"""Runs seeds, one after another, in a database that holds nothing else."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Self

import psycopg

from earmark.client import Earmark
from earmark.errors import IdConflict, WrongState
from earmark.tools.controls import require_movable_clock, scratch_database
from earmark.tools.simulator.options import MOST_WORKERS, Options
from earmark.tools.simulator.recorder import RecordingConnection
from earmark.tools.simulator.roles import temporary_role
from earmark.tools.simulator.run import Run


@dataclass(frozen=True)
class Result:
    """A seed has passed if it has no findings. `tape` is for `earmark replay --control`."""

    seed: int
    findings: list[str]
    counts: Counter[str]
    tape: str


class Simulator:
    """Use it in a `with` block. Without `dsn` it starts a private PostgreSQL, and removes it at the end.

    A database that is given must be for throwing away: with `allow_set_clock` on, and nothing in it yet.
    """

    def __init__(self, dsn: str | None = None) -> None:
        self._given = dsn
        self._connections: list[RecordingConnection] = []
        self._seeds: set[int] = set()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.dsn = stack.enter_context(scratch_database()) if self._given is None else self._given
            _require_scratch(self.dsn)
            connection = stack.enter_context(psycopg.connect(self.dsn, autocommit=True))
            self._role = stack.enter_context(temporary_role(connection))
            self._threads = stack.enter_context(ThreadPoolExecutor(MOST_WORKERS + 5))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def run(self, seed: int, options: Options | None = None) -> Result:
        """Play one seed to its end, and audit the books."""
        if seed in self._seeds:
            raise IdConflict(
                f"seed {seed} has run in this database", "Its ids are kept: use a new Simulator."
            )
        self._seeds.add(seed)
        run = Run(seed, options or Options(), self._each_connection(), self._threads, self._role)
        run.play()
        return Result(seed, run.journal.errors, run.counts(), run.journal.tape())

    def _each_connection(self) -> Iterator[RecordingConnection]:
        """Connections outlive a run, because a new one must compile every function again."""
        yield from list(self._connections)
        while True:
            connection = RecordingConnection.connect(self.dsn, autocommit=True, prepare_threshold=None)
            self._stack.callback(connection.close)
            self._connections.append(connection)
            yield connection


def _require_scratch(dsn: str) -> None:
    with psycopg.connect(dsn, autocommit=True) as connection:
        require_movable_clock(Earmark(connection))
        in_use = (
            "select exists (select from earmark.accounts) or exists (select from earmark.prices)"
            " or exists (select from earmark.channels where channel <> 'paper')"
        )
        if connection.execute(in_use).fetchone() != (False,):
            raise WrongState(
                "this database has accounts, prices or channels, and a simulation would add to them for ever",
                "Name no database, and a private one is used.",
            )
