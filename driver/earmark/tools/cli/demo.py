"""`earmark demo`."""

import shlex
import signal
from typing import Annotated

import typer

from earmark import Earmark
from earmark.tools import demo
from earmark.tools.cli import sweep
from earmark.tools.cli._shared import connect, console
from earmark.tools.cluster import Cluster
from earmark.tools.private_nodes import create_router

DATABASE = "demo"


def command(
    keep: Annotated[bool, typer.Option("--keep", help="Stay up afterwards, sweeping, until Ctrl-C.")] = False,
    nodes: Annotated[
        int | None,
        typer.Option(min=1, max=8, help="Play through a router, on 1, 2, 4 or 8 nodes.", show_default=False),
    ] = None,
) -> None:
    """Start a private PostgreSQL and show the engine at work. No other server is touched."""
    with Cluster(cron=keep, cron_database=DATABASE) as cluster:
        dsn = (
            create_router(cluster, DATABASE, nodes)
            if nodes
            else cluster.create_database(DATABASE, install=True)
        )
        with connect(dsn) as conn:
            demo.play(Earmark(conn))
        if keep:
            _stay_up(cluster, dsn, has_cron=not nodes and cluster.has_extension("pg_cron"))


def _stay_up(cluster: Cluster, dsn: str, *, has_cron: bool) -> None:
    if has_cron:
        cluster.enable_cron()
        with connect(dsn) as conn:
            Earmark(conn).schedule_sweep()
    console.rule("The database is yours")
    clock = (
        "pg_cron sweeps (version 1.4 from the next minute)"
        if has_cron
        else "In the place of pg_cron, this sweeps"
    )
    console.print(f"{clock}. Ctrl-C removes everything. In another terminal:\n")
    console.print(f"  {shlex.join([str(cluster.bin / 'psql'), dsn])}\n", soft_wrap=True, style="bold")
    if has_cron:
        signal.pause()
    else:
        sweep.command(dsn, loop=True)
