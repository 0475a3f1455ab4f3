"""`earmark replay`."""

import os
from collections import Counter
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import Progress

from earmark import Earmark
from earmark.errors import InvalidInput
from earmark.tools import tape
from earmark.tools.cli._shared import Dsn, complain, connect, console, counts_table, errors
from earmark.tools.controls import scratch_database


def command(
    file: Annotated[Path, typer.Argument(help="JSON Lines, a call on each line. - is standard input.")],
    dsn: Dsn = "",
    chunk: Annotated[int, typer.Option(min=1, max=10_000, help="Lines sent at a time.")] = tape.CHUNK_LINES,
    jobs: Annotated[int, typer.Option(min=1, max=64, help="Connections, which share the accounts.")] = 2,
    control: Annotated[
        bool, typer.Option("--control", help="Also run lines that move the clock. Needs allow_set_clock.")
    ] = False,
    scratch: Annotated[
        bool, typer.Option("--scratch", help="Run with --control, in a private PostgreSQL.")
    ] = False,
) -> None:
    """Run a tape of calls. A bad line is reported by number, the rest still run, and the exit code is 1."""
    if scratch and dsn:
        raise InvalidInput("--scratch starts a database of its own", "With --dsn, use --control.")
    counts: Counter[str] = Counter()
    with (
        open(0 if file == Path("-") else file, encoding="utf-8-sig", errors="surrogateescape") as lines,
        scratch_database() if scratch else nullcontext(dsn) as target,
        ExitStack() as connections,
        Progress(console=errors, transient=True, disable=not errors.is_terminal) as progress,
    ):
        earmark, *others = (Earmark(connections.enter_context(connect(target))) for _ in range(jobs))
        earmark.version()  # A missing schema is refused even if no line gets as far as the database.
        bar = progress.add_task("Replaying", total=os.fstat(lines.fileno()).st_size or None)
        for results in tape.replay(earmark, lines, chunk, control=control or scratch, others=others):
            counts.update(result.outcome for result in results)
            progress.advance(bar, sum(result.size + 1 for result in results))
            for result in results:
                if result.outcome == "error":
                    complain(f"line {result.number}: {result.detail}")
    summary = counts_table("outcome", "calls", counts)
    summary.add_row("total", f"{counts.total():,}", style="bold")
    console.print(summary)
    raise typer.Exit(1 if counts["error"] else 0)
