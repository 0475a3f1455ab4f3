"""`earmark simulate`."""

import logging
import pkgutil
import shlex
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.progress import track

from earmark.errors import InvalidInput
from earmark.tools.cli._shared import complain, console, counts_table, errors, safe
from earmark.tools.simulator import BOUNDARIES, Faults, Options, Result, Simulator
from earmark.worker.targets import import_from_current_folder

_DSN_HELP = "An empty throw-away database, with allow_set_clock on. By default, a private PostgreSQL."


def command(
    seed: Annotated[int, typer.Option(min=0, max=2**63, help="The first seed.")] = 1,
    seeds: Annotated[int, typer.Option(min=1, max=10**6, help="How many seeds to run.")] = 20,
    orders: Annotated[int, typer.Option(help="Orders a seed, or turns of your client.")] = Options.orders,
    workers: Annotated[int, typer.Option(help="Workers on the venue's channel.")] = Options.workers,
    crash_rate: Annotated[float, typer.Option(help="Chance of a crash at a boundary.")] = Faults.crash_rate,
    delay_rate: Annotated[float, typer.Option(help="Chance of a delay at a boundary.")] = Faults.delay_rate,
    at: Annotated[list[str] | None, typer.Option(help="Only at this boundary. May be repeated.")] = None,
    race: Annotated[bool, typer.Option("--race", help="Add the 40, cancel, 25 race.")] = False,
    threads: Annotated[bool, typer.Option("--threads", help="Run the processes really at once.")] = False,
    client: Annotated[str | None, typer.Option(help="Your module:function(earmark, turn).")] = None,
    adapter: Annotated[str | None, typer.Option(help="Your module:function(venue).")] = None,
    tapes: Annotated[Path, typer.Option(exists=True, file_okay=False, help="Folder for tapes.")] = Path("."),
    keep_tapes: Annotated[bool, typer.Option("--keep-tapes", help="Also of seeds that pass.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Show the workers' warnings.")] = False,
    dsn: Annotated[str | None, typer.Option(help=_DSN_HELP, show_default=False)] = None,
) -> None:
    """Run a seeded venue and injected crashes against the real worker, and audit the books.

    The PG* variables never choose the database. The first seed that fails ends the run, with exit code 1.
    """
    if dsn is not None and not dsn.strip():
        raise InvalidInput("--dsn is empty", "Name a throw-away database, or leave the option out.")
    faults = Faults(crash_rate, delay_rate, at or BOUNDARIES)
    options = Options(orders, workers, faults, race, threads, _load(client), _load(adapter))
    logging.getLogger("earmark").setLevel(logging.WARNING if verbose else logging.ERROR)
    counts: Counter[str] = Counter()
    with Simulator(dsn) as simulator:
        quiet = not errors.is_terminal
        for each in track(
            range(seed, seed + seeds), "Simulating", console=errors, transient=True, disable=quiet
        ):
            result = simulator.run(each, options)
            counts += result.counts
            if result.findings:
                break
            if keep_tapes:
                _save(result, tapes)
    if result.findings:
        _report_failure(result, tapes, threads)
        raise typer.Exit(1)
    console.print(counts_table("what happened", "times", counts))
    which = f"Seed {seed}" if seeds == 1 else f"Seeds {seed} to {seed + seeds - 1}"
    console.print(f"{which}: the books agree with the venue.")


def _load(name: str | None) -> Callable[..., Any] | None:
    if name is None:
        return None
    import_from_current_folder()
    try:
        found: object = pkgutil.resolve_name(name)
    except (ValueError, ImportError, AttributeError) as error:
        raise InvalidInput(f"cannot load {name!r}: {error}", "Write module:function.") from error
    if not callable(found):
        raise InvalidInput(f"{name} is not a function")
    return found


def _save(result: Result, folder: Path) -> Path:
    path = folder / f"earmark-seed-{result.seed}.jsonl"
    path.write_text(result.tape, encoding="utf-8")
    return path


def _report_failure(result: Result, folder: Path, threads: bool) -> None:
    complain(f"Seed {result.seed} failed:")
    for finding in result.findings:
        complain(f"  {finding}")
    replay = shlex.join(["earmark", "replay", "--scratch", str(_save(result, folder))])
    console.print(safe(f"Replay its tape: {replay}"), soft_wrap=True)
    console.print(f"Or run it again with the same options and --seed {result.seed} --seeds 1", soft_wrap=True)
    if threads:
        console.print("With --threads, neither is sure to meet the same interleaving.")
