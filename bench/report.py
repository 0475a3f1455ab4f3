"""The results as Markdown, and their place in the page."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import median

from bench import chart
from bench.books import BenchError
from bench.results import Results
from bench.targets import Measured, measure, values

BEGIN, END = "<!-- results: written by make bench -->", "<!-- end of results -->"
TIMES = "\N{MULTIPLICATION SIGN}"
_BY_PGBENCH = {
    "small": "Earmark, pgbench",
    "prepared": "Earmark, pgbench, prepared",
    "claim": "Earmark, pgbench, with the claim",
    "hot": "Earmark, pgbench, one hot account",
}
_FROM_PYTHON = {
    "gathered": "Earmark, gathering driver",
    "driver": "Earmark, Python driver",
    "application": "Application-side",
    "dbos": "DBOS",
    "absurd": "Absurd",
}


def markdown(results: Results) -> str:
    rows = list(measure(results))
    targeted = [row for row in rows if row.row.at_least or row.row.at_most]
    others = [row for row in rows if row.pairs and row not in targeted]
    sections = [
        _table(["Work", "Target", "Measured (range)", "Met", "Earmark", "Baseline"], map(_target, targeted)),
        _table(
            ["Without a target", "Against", "Measured (range)", "Earmark", "Baseline"], map(_other, others)
        ),
        _table(["Whole orders", "A second", "p50, ms", "p99, ms"], _latencies(results)),
        _table(["The tape", "Calls", "Seconds", "Peak memory of the driver, MB"], _tape(results)),
        *_circumstances(results),
    ]
    return "\n\n".join(filter(None, sections))


def publish(results: Results, page: Path) -> None:
    """Replace what stands between the page's markers, and write the chart beside it."""
    before, _, rest = page.read_text(encoding="utf-8").partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        raise BenchError(f"{page} lacks the lines {BEGIN} and {END}")
    parts = [BEGIN, markdown(results), END]
    if picture := chart.draw(results):
        page.with_suffix(".svg").write_text(picture, encoding="utf-8")
        parts.insert(1, f"![Orders and sagas a second, beside the baselines]({page.stem}.svg)")
    page.write_text(before + "\n\n".join(parts) + after, encoding="utf-8")


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def _table(head: list[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([f"| {' | '.join(head)} |", "|---" * len(head) + "|", *lines]) if lines else ""


def _target(measured: Measured) -> list[str]:
    row = measured.row
    bound = f"≥ {row.at_least}" if row.at_least else f"≤ {round(row.at_most or 0, 3):g}"
    target = f"{bound} {TIMES if row.against else row.unit.strip()} {row.baseline}"
    if not measured.pairs:
        return [measured.work, target, "not measured", "", "", ""]
    return [measured.work, target, _ratio(measured), "yes" if measured.met else "**no**", *_raw(measured)]


def _other(measured: Measured) -> list[str]:
    return [measured.work, measured.row.baseline, _ratio(measured), *_raw(measured)]


def _ratio(measured: Measured) -> str:
    ratios = measured.ratios
    spread = f" ({_number(min(ratios))} to {_number(max(ratios))})" if len(ratios) > 1 else ""
    return _number(measured.ratio) + (f" {TIMES}" if measured.row.against else measured.row.unit) + spread


def _raw(measured: Measured) -> list[str]:
    if not measured.row.against:
        return ["", ""]
    return [_number(median(side)) + measured.row.unit for side in zip(*measured.pairs, strict=True)]


def _medians(results: Results, part: str, trials: dict[str, str], *figures: str) -> Iterator[list[str]]:
    rounds = results[part].rounds if part in results else []
    for trial, label in trials.items():
        found = [values(rounds, f"{trial}.{figure}") for figure in figures]
        if found[0]:
            yield [label, *(_number(median(each)) if each else "" for each in found)]


def _latencies(results: Results) -> Iterator[list[str]]:
    yield from _medians(results, "orders", _BY_PGBENCH, "rate", "p50", "p99")
    yield from _medians(results, "gather", _FROM_PYTHON, "rate", "p50", "p99")


def _tape(results: Results) -> Iterator[list[str]]:
    trials = {"small": "`earmark replay`", "one_job": "`earmark replay --jobs 1`"}
    return _medians(results, "tape", trials, "count", "seconds", "megabytes")


def _circumstances(results: Results) -> Iterator[str]:
    parts = defaultdict(list)
    for name, part in results.items():
        options = part.options
        load = f"{options.clients} clients, {options.accounts:,} accounts, trials of {options.seconds} s"
        parts[f"{part.machine}; {load}"].append(f"{name} ({len(part.rounds)})")
    for circumstances, names in parts.items():
        yield f"Measured {circumstances}. Parts, with their rounds: {', '.join(names)}."
    yield from sorted({note for part in results.values() for note in part.notes})
