"""The targets, and how each is worked out from a round's figures."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass

from bench.options import Options
from bench.results import Results, Round

TPCB = ("tpcb.rate",)
ENGINES = ("dbos.rate", "absurd.rate")
FASTER_ENGINE = "the faster of DBOS and Absurd"


@dataclass(frozen=True)
class Row:
    """`figure`, over the largest of `against` in the same round. Both are named `trial.figure`."""

    part: str
    work: str
    figure: str
    against: tuple[str, ...]
    baseline: str
    at_least: float | None = None
    at_most: float | None = None
    unit: str = "/s"


@dataclass(frozen=True)
class Measured:
    """A row with its figure and its baseline in each round that has both."""

    row: Row
    work: str
    pairs: list[tuple[float, float]]

    @property
    def ratios(self) -> list[float]:
        return [ours / theirs for ours, theirs in self.pairs]

    @property
    def ratio(self) -> float:
        return statistics.median(self.ratios)

    @property
    def met(self) -> bool:
        return (self.row.at_least or 0) <= self.ratio <= (self.row.at_most or self.ratio)


def _steady(part: str, work: str) -> list[Row]:
    usual = ("small.rate",)
    return [
        Row(part, work + ", after {history:,} orders", "history.rate", usual, "the usual rate", 0.8),
        Row(part, work + ", never analysed", "unanalysed.rate", usual, "the usual rate", 0.8),
    ]


def _cost(figure: str, work: str, baseline: str = "the cost on a small database") -> Row:
    work += ", at {history:,} orders"
    return Row("costs", work, f"history.{figure}", (f"small.{figure}",), baseline, at_most=2, unit=" ms")


ROWS = [
    Row("orders", "Whole orders", "small.rate", TPCB, "tpcb-like", 0.4),
    Row("orders", "Whole orders", "small.rate", ("application.rate",), "application-side", 2),
    Row("orders", "Whole orders", "small.rate", ENGINES, FASTER_ENGINE, 8),
    Row("fills", "Fills in batches", "small.rate", TPCB, "tpcb-like", 3.5),
    Row("tape", "Calls of the NASDAQ tape", "small.rate", TPCB, "tpcb-like", 1.5),
    Row("sagas", "Sagas of four empty steps", "small.rate", ENGINES, FASTER_ENGINE, 5),
    Row("backlog", "A backlog of {backlog:,} releases", "small.rate", TPCB, "tpcb-like", 1),
    Row("backlog", "p99 of new orders meanwhile", "small.p99", ("small.usual_p99",), "usual", None, 3, " ms"),
    *_steady("orders", "Whole orders"),
    *_steady("fills", "Fills in batches"),
    *_steady("tape", "The tape"),
    *_steady("sagas", "Sagas"),
    *_steady("backlog", "The backlog"),
    _cost("sweep", "An idle sweep"),
    _cost("screen", "One account's screen"),
    _cost("timeline", "One order's timeline"),
    _cost("fill", "A fill on an order that has {fills:,}", "one on a new order and a small database"),
    Row("size", "One filled order", "small.stored", (), "of tables and indexes", at_most=1.5, unit=" kB"),
    Row("size", "One filled order", "small.wal", (), "of WAL records", at_most=3.5, unit=" kB"),
    Row("orders", "Whole orders, prepared", "prepared.rate", ("tpcb_prepared.rate",), "tpcb-like, prepared"),
    Row("orders", "Whole orders with the claim", "claim.rate", TPCB, "tpcb-like"),
    Row("orders", "Whole orders on one hot account", "hot.rate", TPCB, "tpcb-like"),
    Row(
        "orders", "Whole orders through the driver", "driver.rate", ("application.rate",), "application-side"
    ),
    Row("orders", "Whole orders through the driver", "driver.rate", ENGINES, FASTER_ENGINE),
    Row("tape", "The tape with `--jobs 1`", "one_job.rate", TPCB, "tpcb-like"),
]


def measure(results: Results) -> Iterator[Measured]:
    for row in ROWS:
        part = results.get(row.part)
        pairs = [pair for figures in (part.rounds if part else []) if (pair := _pair(row, figures))]
        yield Measured(row, row.work.format_map(vars(part.options if part else Options())), pairs)


def values(rounds: list[Round], name: str) -> list[float]:
    """A figure in each round that has it."""
    trial, figure = name.split(".")
    return [trials[trial][figure] for trials in rounds if figure in trials.get(trial, {})]


def _pair(row: Row, trials: Round) -> tuple[float, float] | None:
    ours, *theirs = found = [values([trials], name) for name in (row.figure, *row.against)]
    return (ours[0], max((value for [value] in theirs), default=1)) if all(found) else None
