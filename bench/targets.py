"""The targets, and how each is worked out from a round's figures."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass

from bench.options import Options
from bench.results import Results, Round

TPCB = ("tpcb.rate",)
APPLICATION = ("application.rate",)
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


def _as_released(
    part: str, work: str, small: float, history: float, against: tuple[str, ...] = TPCB
) -> list[Row]:
    """No lower than the ratios that release 0.1.0 published."""
    baseline = "tpcb-like" if against == TPCB else FASTER_ENGINE
    return [
        Row(part, work, "small.rate", against, baseline, small),
        Row(part, work + ", after {history:,} orders", "history.rate", against, baseline, history),
    ]


def _batches(trial: str, work: str) -> Row:
    return Row("batches", f"The same {work}", f"{trial}.rate", ("small.rate",), "that rate", 0.8)


def _instructions(figure: str, work: str, at_most: float | None) -> Row:
    ours, theirs = f"today.{figure}", (f"release.{figure}",)
    return Row("instructions", f"Instructions of {work}", ours, theirs, "0.1.0's", None, at_most, " million")


def _nodes(figure: str, where: str, at_most: float) -> list[Row]:
    return [
        Row(
            "nodes",
            f"Instructions of an order on {where}, with {count} node{'s' * (count > 1)}",
            f"today.{figure}_{count}",
            ("today.single",),
            "a single server's",
            at_most=at_most if count == 8 else None,
            unit=" million",
        )
        for count in (1, 2, 4, 8)
    ]


def _growth(story: str, work: str) -> Row:
    work = "On one order, {story:,} " + work
    return Row("growth", work, f"{story}.long", (f"{story}.short",), "the time of a tenth", None, 15, " ms")


def _beside(trial: str, figure: str, work: str) -> Row:
    load, baseline, at_most = {
        "closes": ("{backtest_years} years of closes kept", "the cost with two days", 1.2),
        "stops": ("{backlog:,} resting stops", "the cost with 100", 2),
    }[trial]
    ours, theirs = f"{trial}.many_{figure}", (f"{trial}.few_{figure}",)
    return Row("markets", f"{work}, with {load}", ours, theirs, baseline, at_most=at_most, unit=" ms")


def _stalls(trial: str, setting: str) -> list[Row]:
    return [
        Row("stalls", f"The latest {work} of a {who} account{setting}", figure, (), "late", None, limit, " s")
        for work, limit in (("release", 6), ("command", 1))
        for who in ("busy", "quiet")
        for figure in [f"{trial}.{who}_{work}"]
    ]


_GATHERED = "Whole orders through the gathering driver"
_LONG_SAGA = "A saga of {saga_steps} steps with results of 50 kB"

ROWS = [
    Row("batches", "Whole orders in batches", "small.rate", TPCB, "tpcb-like", 1.2),
    _batches("two_accounts", "on two accounts"),
    _batches("first_purchases", "with first purchases"),
    _batches("bad_call", "with a bad call in each batch"),
    Row("gather", _GATHERED, "gathered.rate", TPCB, "tpcb-like", 0.5),
    Row("gather", _GATHERED, "gathered.rate", APPLICATION, "application-side", 3),
    Row("gather", _GATHERED, "gathered.rate", ENGINES, FASTER_ENGINE, 10),
    _instructions("order", "a whole order by single calls", 1.1),
    _instructions("saga", "a saga, answered 50 at a time", 1),
    *_nodes("router", "the router", 0.1),
    *_nodes("busiest_node", "the busiest node", 1 / 6),
    *_as_released("fills", "Fills in batches", 3.93, 2.84),
    *_as_released("tape", "Calls of the NASDAQ tape", 2.14, 2.22),
    *_as_released("sagas", "Sagas of four empty steps", 4.17, 3.94, ENGINES),
    Row("sagas", "Sagas of four empty steps", "small.rate", ENGINES, FASTER_ENGINE, 5),
    *_as_released("backlog", "A backlog of {backlog:,} releases", 1.31, 1.19),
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
    _beside("closes", "order", "Placing an order"),
    _beside("closes", "sweep", "An idle sweep"),
    _beside("closes", "screen", "A screen"),
    _beside("stops", "price", "A price and its sweep"),
    _beside("stops", "sweep", "An idle sweep"),
    _growth("fills", "fills"),
    _growth("statuses", "fills with a status after each"),
    _growth("corrections", "fills, then each corrected"),
    _growth("held", "held reports"),
    _growth("amendments", "amendments"),
    _growth("corrected_statuses", "fills with a status after each, then each corrected"),
    _growth("early_corrections", "corrections before their fills"),
    *_stalls("usual", ""),
    *_stalls("timeout", ", under `statement_timeout`"),
    Row(
        "idle",
        "A saga of four steps on four channels, with idle workers",
        "small.median",
        (),
        "at the median",
        at_most=100,
        unit=" ms",
    ),
    Row(
        "idle", "Twenty outside calls of 250 ms, by one worker", "calls.seconds", (), "in all", None, 1, " s"
    ),
    Row(
        "price_files",
        "`earmark prices`, {price_rows:,} rows",
        "file.seconds",
        (),
        "in all",
        at_most=60,
        unit=" s",
    ),
    Row(
        "price_files", "`earmark prices`, {price_rows:,} rows", "file.megabytes", (), "of memory", unit=" MB"
    ),
    Row(
        "price_files",
        "A backtest of {backtest_years} years and 20 symbols, with an order a day",
        "backtest.seconds",
        (),
        "in all",
        at_most=30,
        unit=" s",
    ),
    Row(
        "corporate",
        "A split with {backlog:,} holders, while orders go on",
        "split.seconds",
        (),
        "to apply",
        at_most=60,
        unit=" s",
    ),
    Row("corporate", "The slowest order meanwhile", "split.slowest_order", (), "to place", unit=" ms"),
    Row(
        "corporate",
        "A year's equity curve with {fills:,} fills",
        "curve.ms",
        (),
        "to read",
        at_most=1000,
        unit=" ms",
    ),
    Row(
        "corporate",
        "The top ten of {sized_orders:,} accounts",
        "ranking.top",
        (),
        "to read",
        at_most=50,
        unit=" ms",
    ),
    Row("corporate", "One rank among them", "ranking.one", (), "to read", at_most=50, unit=" ms"),
    Row("corporate", "Renewing that ranking", "ranking.renewal", (), "to store", unit=" ms"),
    Row("long_saga", _LONG_SAGA, "small.wal", (), "of WAL", at_most=50, unit=" MB"),
    Row("size", "One filled order", "small.stored", (), "of tables and indexes", at_most=1.5, unit=" kB"),
    Row("size", "One filled order", "small.wal", (), "of WAL records", at_most=3.5, unit=" kB"),
    Row("orders", "Whole orders by single calls", "small.rate", TPCB, "tpcb-like"),
    Row("gather", "Whole orders by single calls", "small.rate", APPLICATION, "application-side"),
    Row("gather", "Whole orders by single calls", "small.rate", ENGINES, FASTER_ENGINE),
    Row("orders", "Whole orders, prepared", "prepared.rate", ("tpcb_prepared.rate",), "tpcb-like, prepared"),
    Row("orders", "Whole orders with the claim", "claim.rate", TPCB, "tpcb-like"),
    Row("orders", "Whole orders on one hot account", "hot.rate", TPCB, "tpcb-like"),
    Row("gather", "Whole orders through the driver", "driver.rate", APPLICATION, "application-side"),
    Row("gather", "Whole orders through the driver", "driver.rate", ENGINES, FASTER_ENGINE),
    _instructions("saga_singly", "a saga, answered singly", None),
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
