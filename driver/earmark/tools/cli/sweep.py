"""`earmark sweep`."""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Annotated, TypeVar

import psycopg
import typer

from earmark import Earmark, SweepResult
from earmark.tools import cron, sweeper
from earmark.tools.cli._shared import CronDatabase, Dsn, complain, connect, console, describe, safe
from earmark.worker.nodes import REFRESH_SECONDS

T = TypeVar("T")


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
        for node, words in _on_each_node(
            dsn, _schedule, cron_database, f"{5 if every is None else every} seconds"
        ):
            console.print(safe(node + words))
    elif unschedule:
        for node, was in _on_each_node(dsn, _unschedule, cron_database):
            console.print(node + ("The sweep is unscheduled." if was else "No sweep was scheduled."))
    elif loop:
        _keep_sweeping(dsn, max_count, max_pause)
    else:
        failed = 0
        for node, result in _on_each_node(dsn, _drain, max_count):
            _report(node, result)
            failed += result.failed
        raise typer.Exit(1 if failed else 0)


def _nodes(dsn: str) -> dict[str, str]:
    """A router's nodes, by the words that begin their lines of output. Any other database is the only one."""
    with connect(dsn) as conn:
        earmark = Earmark(conn)
        if not earmark.is_router():
            return {"": dsn}
        return {f"node {number}: ": each for number, each in enumerate(earmark.node_dsns())}


def _on_each_node(dsn: str, work: Callable[..., T], *arguments: object) -> Iterator[tuple[str, T]]:
    """A node that is down fails the command, but only after the others are done."""
    down = []
    for node, node_dsn in _nodes(dsn).items():
        try:
            yield node, work(node_dsn, *arguments)
        except psycopg.OperationalError as error:
            down.append(node + describe(error))
    if down:
        raise psycopg.OperationalError("; ".join(down))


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


def _drain(dsn: str, max_count: int) -> SweepResult:
    with connect(dsn) as conn:
        return sweeper.drain(Earmark(conn), max_count)


def _keep_sweeping(dsn: str, max_count: int, max_pause: float) -> None:
    nodes = _nodes(dsn)
    if "" in nodes:
        _report("", _drain(dsn, max_count))
        _sweep_for_ever("", dsn, max_count, max_pause)
    errors: queue.Queue[Exception] = queue.Queue()
    swept: set[str] = set()

    def sweep_node(node: str, node_dsn: str) -> None:
        try:
            _sweep_for_ever(node, node_dsn, max_count, max_pause)
        except Exception as error:
            errors.put(error)

    while True:
        for node, node_dsn in nodes.items():
            if node_dsn not in swept:
                swept.add(node_dsn)
                threading.Thread(target=sweep_node, args=(node, node_dsn), daemon=True).start()
        with suppress(queue.Empty):
            raise errors.get(timeout=REFRESH_SECONDS)
        with suppress(psycopg.OperationalError):  # The nodes are swept without the router.
            nodes = _nodes(dsn)  # A split adds some.


def _sweep_for_ever(node: str, dsn: str, max_count: int, max_pause: float) -> None:
    while True:
        try:
            with connect(dsn) as conn:
                for result, pause in sweeper.passes(Earmark(conn), max_count, max_pause):
                    if result.done or result.failed:
                        _report(node, result)
                    time.sleep(pause)
        except (psycopg.OperationalError, psycopg.errors.ReadOnlySqlTransaction) as error:
            # A restart or a failover must not stop the clock for good.
            complain(f"{node}{describe(error)}; trying again")
            time.sleep(max_pause)


def _report(node: str, result: SweepResult) -> None:
    due = result.next_due_at.isoformat(" ", "seconds") if result.next_due_at else None
    console.print(
        f"{node}{result.done:,} done, {result.failed:,} failed, "
        + (f"next due {due}" if due else "nothing due")
    )
