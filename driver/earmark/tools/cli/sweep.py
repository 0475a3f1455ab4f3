"""`earmark sweep`."""

import time
from typing import Annotated

import psycopg
import typer

from earmark import Earmark, SweepResult
from earmark.tools import cron, sweeper
from earmark.tools.cli._shared import CronDatabase, Dsn, complain, connect, console, describe, safe


def command(
    dsn: Dsn = "",
    loop: Annotated[bool, typer.Option("--loop", help="Keep sweeping, in the place of pg_cron.")] = False,
    max_count: Annotated[int, typer.Option(min=1, max=2**31 - 1, help="Items in a transaction.")] = 1000,
    max_pause: Annotated[
        float,
        typer.Option(min=sweeper.SHORTEST_PAUSE, max=3600, help="The loop's longest sleep, in seconds."),
    ] = 5,
    schedule: Annotated[bool, typer.Option("--schedule", help="Have pg_cron sweep from now on.")] = False,
    unschedule: Annotated[bool, typer.Option("--unschedule", help="Stop pg_cron's sweep.")] = False,
    every: Annotated[
        int | None, typer.Option(help="With --schedule, the seconds between passes.", show_default="5")
    ] = None,
    cron_database: CronDatabase = None,
) -> None:
    """Do everything that is due: releases, expiries, retries. The exit code is 1 if an item failed."""
    if loop + schedule + unschedule > 1:
        raise typer.BadParameter("give only one of --loop, --schedule and --unschedule")
    if cron_database and not (schedule or unschedule):
        raise typer.BadParameter("--cron-database goes with --schedule or --unschedule")
    if every is not None and not schedule:
        raise typer.BadParameter("--every goes with --schedule; for --loop, give --max-pause")
    if schedule:
        console.print(safe(_schedule(dsn, cron_database, f"{5 if every is None else every} seconds")))
    elif unschedule:
        console.print(
            "The sweep is unscheduled." if _unschedule(dsn, cron_database) else "No sweep was scheduled."
        )
    else:
        _sweep(dsn, loop, max_count, max_pause)


def _schedule(dsn: str, cron_database: str | None, every: str) -> str:
    with connect(dsn) as conn:
        if cron_database is None:
            return Earmark(conn).schedule_sweep(every)
        with connect(dsn, cron_database) as elsewhere:
            cron.schedule(conn, elsewhere, every)
    return f"pg_cron in database {cron_database} sweeps every {every}, starting within a minute."


def _unschedule(dsn: str, cron_database: str | None) -> bool:
    with connect(dsn) as conn:
        if cron_database is None:
            return Earmark(conn).unschedule_sweep()
        with connect(dsn, cron_database) as elsewhere:
            return cron.unschedule(elsewhere, cron.job_names(conn))


def _sweep(dsn: str, loop: bool, max_count: int, max_pause: float) -> None:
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
