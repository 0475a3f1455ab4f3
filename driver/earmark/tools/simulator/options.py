"""What a user may choose about a run, besides its seed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from random import Random

from earmark.client import Earmark
from earmark.errors import InvalidInput
from earmark.tools.simulator.faults import Faults
from earmark.worker import Handler
from earmark.worker.venue import Venue

MOST_ORDERS = 200
MOST_WORKERS = 8


@dataclass(frozen=True)
class Turn:
    """What your own client is told. After a crash it gets the same turn again, with the same `chance`."""

    number: int
    account_id: str
    symbol: str
    now: datetime
    chance: Random


@dataclass(frozen=True)
class Options:
    """`orders` are planned from the seed, and `race` adds the 40, cancel, 25 race in an account of its own.

    `client` takes the place of the planned orders, and gets `orders` turns, each in a transaction.
    `adapter` is given the simulated venue at each start of a worker, and returns what the worker runs.
    With `threads` the processes really run at once, and the seed no longer fixes their order.
    """

    orders: int = 4
    workers: int = 2
    faults: Faults = field(default_factory=Faults)
    race: bool = False
    threads: bool = False
    client: Callable[[Earmark, Turn], object] | None = None
    adapter: Callable[[Venue], Venue | Handler] | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.orders <= MOST_ORDERS:
            raise InvalidInput(f"orders must be from 0 to {MOST_ORDERS}, got {self.orders}")
        if not 1 <= self.workers <= MOST_WORKERS:
            raise InvalidInput(f"workers must be from 1 to {MOST_WORKERS}, got {self.workers}")
        if self.orders == 0 and not self.race:
            raise InvalidInput("there is nothing to simulate with 0 orders and no race")
