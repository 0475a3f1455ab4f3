"""`python -m bench`, which `make bench ARGS=...` runs."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from bench import report, results
from bench.books import BenchError
from bench.lab import REPOSITORY
from bench.options import QUICK, Options
from bench.parts import PARTS
from bench.run import run

PAGE = REPOSITORY / "docs" / "performance.md"
PUBLISHED = REPOSITORY / "bench" / "results.json"
SCRATCH = REPOSITORY / "build" / "bench.json"
BASELINES = REPOSITORY / "build" / "baselines" / "bin"

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def main(
    only: Annotated[str, typer.Option(help="Parts, separated by commas.")] = ",".join(PARTS),
    rounds: Annotated[int | None, typer.Option(min=1)] = None,
    long_rounds: Annotated[int | None, typer.Option(min=1, help="Of tape, backlog and growth.")] = None,
    seconds: Annotated[int | None, typer.Option(min=1, max=60, help="The length of a timed trial.")] = None,
    history: Annotated[int | None, typer.Option(min=0, help="Orders in the history; 0 for none.")] = None,
    backlog: Annotated[int | None, typer.Option(min=1, help="Releases in the backlog.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Scale everything down. Implies --no-docs.")] = False,
    docs: Annotated[bool, typer.Option(help="Write docs/performance.md and its chart.")] = True,
    render: Annotated[bool, typer.Option("--render", help="Measure nothing: show what is kept.")] = False,
    json: Annotated[Path | None, typer.Option(help="Where the results are kept.")] = None,
    baselines: Annotated[Path, typer.Option(help="The bin folder that has DBOS and Absurd.")] = BASELINES,
    folder: Annotated[Path, typer.Option(exists=True, help="Where the cluster goes.")] = Path("/var/tmp"),
) -> None:
    """Measure Earmark beside its baselines. A part that is run again replaces its earlier results."""
    parts = [name.strip() for name in only.split(",")]
    if unknown := set(parts) - PARTS.keys():
        raise typer.BadParameter(f"no part is called {min(unknown)!r}: choose from {', '.join(PARTS)}")
    given = {"rounds": rounds, "long_rounds": long_rounds, "seconds": seconds}
    given |= {"history": history, "backlog": backlog}
    options = replace(QUICK if quick else Options(), **{k: v for k, v in given.items() if v is not None})
    docs = docs and not quick
    path = json or (PUBLISHED if docs else SCRATCH)
    kept = results.read(path)
    if render and not kept:
        raise typer.BadParameter(f"{path} has no results to render")
    try:
        if not render:
            installed = baselines.absolute() if (baselines / "absurdctl").exists() else None
            kept |= run(parts, options, installed, folder.absolute())
            results.write(path, kept)
        print(report.markdown(kept))
        if docs:
            report.publish(kept, PAGE)
    except BenchError as error:
        raise SystemExit(f"bench: {error}") from error


if __name__ == "__main__":
    app()
