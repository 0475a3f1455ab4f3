"""How much is measured."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    """The defaults are the sizes for which the targets are stated."""

    rounds: int = 5
    long_rounds: int = 2  # of the tape, the backlog and the growth
    seconds: int = 4
    clients: int = 8
    accounts: int = 1000
    history: int = 1_000_000
    fills: int = 10_000  # booked in one trial, and on the order that has many
    backlog: int = 100_000
    sized_orders: int = 20_000
    tape_rows: int | None = None  # of the exchange's file; None is all
    batched_orders: int = 5000
    story: int = 200  # the fills, or the like, of an order's long story
    saga_steps: int = 100  # of the saga whose WAL is measured
    counted_items: int = 50  # the orders, and the sagas, whose instructions are counted
    price_rows: int = 1_000_000
    backtest_years: int = 10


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
    batched_orders=200,
    story=20,
    saga_steps=10,
    counted_items=5,
    price_rows=1000,
    backtest_years=1,
)
