"""How much is measured."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    """The defaults are the sizes for which the targets are stated."""

    rounds: int = 5
    long_rounds: int = 2  # of the tape and the backlog
    seconds: int = 4
    clients: int = 8
    accounts: int = 1000
    history: int = 1_000_000
    fills: int = 10_000  # booked in one trial, and on the order that has many
    backlog: int = 100_000
    sized_orders: int = 20_000
    tape_rows: int | None = None  # of the exchange's file; None is all


QUICK = Options(
    rounds=1,
    long_rounds=1,
    seconds=1,
    clients=2,
    accounts=100,
    history=2000,
    fills=300,
    backlog=1000,
    sized_orders=300,
    tape_rows=500,
)
