"""`earmark sweep`."""

import time
from typing import Annotated

import psycopg
import typer

from earmark import Earmark, SweepResult, sweeper
from earmark.cli._shared import Dsn, complain, connect, console, describe


def command(
    dsn: Dsn = "",
    loop: Annotated[bool, typer.Option("--loop", help="Keep sweeping, in the place of pg_cron.")] = False,
    max_count: Annotated[int, typer.Option(min=1, help="Items in a transaction.")] = 1000,
    max_pause: Annotated[
        float,
        typer.Option(min=sweeper.SHORTEST_PAUSE, max=3600, help="The loop's longest sleep, in seconds."),
    ] = 5,
) -> None:
    """Do everything that is due: releases, expiries, retries. The exit code is 1 if an item failed."""
    with connect(dsn) as conn:
        result = sweeper.drain(Earmark(conn), max_count)
    _report(result)
    while loop:
        try:
            _sweep_for_ever(dsn, max_count, max_pause)
        except (psycopg.OperationalError, psycopg.errors.ReadOnlySqlTransaction) as error:
            # A restart or a failover must not stop the clock for good.
            complain(f"{describe(error)}; trying again")
            time.sleep(max_pause)
    raise typer.Exit(1 if result.failed else 0)


def _sweep_for_ever(dsn: str, max_count: int, max_pause: float) -> None:
    with connect(dsn) as conn:
        for result, pause in sweeper.passes(Earmark(conn), max_count, max_pause):
            if result.done or result.failed:
                _report(result)
            time.sleep(pause)


def _report(result: SweepResult) -> None:
    due = result.next_due_at.isoformat(" ", "seconds") if result.next_due_at else None
    console.print(
        f"{result.done:,} done, {result.failed:,} failed, " + (f"next due {due}" if due else "nothing due")
    )
