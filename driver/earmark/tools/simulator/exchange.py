"""The simulated venue: its agenda, the reports on their way, and each worker's session with it."""

import heapq
import itertools
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from random import Random
from typing import NamedTuple

from earmark.tools.simulator.clock import Clock, earliest, moment
from earmark.tools.simulator.scripts import Script, Step, draw_lag, draw_script
from earmark.tools.simulator.trading import Submission, VenueOrder
from earmark.worker.venue import Amend, AmendStop, Command, Report, TryAgain

# An order that is still open then is ended by the venue. It is past a market order's deadline.
_LIFETIME = 1200
_LATENCIES = (0, 0, 0, 1, 3, 45)


class Delivery(NamedTuple):
    """A report that a poll gets from `due` on."""

    due: int
    serial: int
    report: Report


class Exchange:
    """It knows a command by its ref, and acts on each once. Hold `lock` to use it from several threads."""

    def __init__(self, seed: int, clock: Clock, scripts: Mapping[tuple[str, str], Script]) -> None:
        self.orders: dict[tuple[str, str], VenueOrder] = {}
        self.answers: dict[str, list[Report]] = {}
        self.feed: list[Delivery] = []
        self.counts: Counter[str] = Counter()
        self.lock = threading.Lock()
        self._seed = seed
        self.clock = clock
        self._scripts = scripts
        self._agenda: list[tuple[int, int, Callable[[], object]]] = []
        self._serials = itertools.count(1)
        self._now = 0

    def next_delivery(self) -> int | None:
        """When the next report that is on its way arrives."""
        return self.feed[0].due if self.feed else None

    def next_activity(self) -> int | None:
        """When a worker may next have something to fetch."""
        return earliest(self.next_delivery(), self._agenda[0][0] if self._agenda else None)

    def catch_up(self) -> None:
        """Do what is on the agenda up to the present. The venue trades whether or not anybody listens."""
        while self._agenda and self._agenda[0][0] <= self.clock.now:
            self._now, _, action = heapq.heappop(self._agenda)
            action()
        self._now = self.clock.now

    def follow(self, prices: Iterable[tuple[int, Decimal]]) -> None:
        """Try the stops that it holds on each of these prices, at its second."""
        for at, price in prices:
            self._plan(at - self._now, partial(self._try_stops, price))

    def receive(self, command: Command) -> VenueOrder:
        """Take a command, unless it has it already."""
        key = command.account_id, command.order_id
        if command.ref not in self.answers:
            self.answers[command.ref] = []
            if isinstance(command, Submission) and key not in self.orders:
                self._open(key, command)
            elif isinstance(command, Submission) or key not in self.orders:
                raise LookupError(
                    f"{type(command).__name__} of {key} came under a new ref, or before its order"
                )
            else:
                order = self.orders[key]
                latency = order.chance.choice(_LATENCIES) if order.happens(1) else 0
                self._plan(latency, lambda: self._answer(order, command))
            self.catch_up()
        return self.orders[key]

    def _open(self, key: tuple[str, str], submit: Submission) -> None:
        chance = Random(f"{self._seed} {key}")
        script = self._scripts.get(key) or draw_script(chance)
        order = self.orders[key] = VenueOrder(submit, script, chance, self._stamp)
        self._plan(0, lambda: self._answer(order, submit))
        self._plan(0, lambda: self._publish(order, order.state_quantity()))
        for step in (*(() if order.awaits_trigger else script.steps), Step("cancel", _LIFETIME)):
            self._plan_step(order, step)
        self.counts[f"venue {type(submit).__name__}"] += 1

    def _try_stops(self, price: Decimal) -> None:
        for order in self.orders.values():
            if order.open and order.triggers_at(price):
                self.counts["venue triggers"] += 1
                for step in order.script.steps:
                    self._plan_step(order, step)

    def _answer(self, order: VenueOrder, command: Command) -> None:
        if isinstance(command, Submission):
            answer = order.arrive()
        elif isinstance(command, Amend | AmendStop):
            answer = order.amend(command)
        else:
            for step in () if order.awaits_trigger else order.script.before_cancel:
                self._publish(order, order.take(step), step.lag)
            answer = order.cancel(command)
        self.answers[command.ref].append(answer)
        self._publish(order, answer)

    def _plan_step(self, order: VenueOrder, step: Step) -> None:
        self._plan(step.after, lambda: self._publish(order, order.take(step), step.lag))

    def _plan(self, after: int, action: Callable[[], object]) -> None:
        heapq.heappush(self._agenda, (self._now + after, next(self._serials), action))

    def _publish(self, order: VenueOrder, report: Report | None, lag: int | None = None) -> None:
        if report is None:
            return
        self.counts[f"venue {report.function}"] += 1
        if lag is None:
            lag = draw_lag(order.chance) if order.happens(1) else 0
        lags = [lag]
        while order.happens(0.25):
            lags.append(order.chance.choice((lag, draw_lag(order.chance))))
        for each in lags:
            heapq.heappush(self.feed, Delivery(self._now + each, next(self._serials), report))

    def _stamp(self) -> datetime:
        """No two events have the same time."""
        return moment(self._now) + timedelta(microseconds=next(self._serials))


class SimulatedVenue:
    """One worker's session, which is a `Venue`. It gives a few reports a poll, so that workers share them."""

    supports = frozenset({"stop", "amount"})

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._unconfirmed: list[Delivery] = []

    def send(self, command: Command) -> Iterable[Report]:
        """Now and then the call times out, with the command lost or taken."""
        with self._exchange.lock:
            known = self._exchange.orders.get((command.account_id, command.order_id))
            if known and known.happens(0.05):
                raise TryAgain("timed out")
            order = self._exchange.receive(command)
            if order.happens(0.05):
                raise TryAgain("timed out")
            return [] if order.happens(0.5) else list(self._exchange.answers[command.ref])

    def look_up(self, command: Command) -> Iterable[Report] | None:
        """The command's answer so far, or None if it never came."""
        with self._exchange.lock:
            answers = self._exchange.answers.get(command.ref)
            return None if answers is None else list(answers)

    def poll(self) -> Iterable[Report]:
        """The reports that have arrived. Asking confirms that those of the last poll are stored."""
        with self._exchange.lock:
            feed, self._unconfirmed = self._exchange.feed, []
            while feed and feed[0].due <= self._exchange.clock.now and len(self._unconfirmed) < 3:
                self._unconfirmed.append(heapq.heappop(feed))
            return [delivery.report for delivery in self._unconfirmed]

    def break_off(self) -> None:
        """The worker has died. What it had not confirmed goes to whoever polls next."""
        with self._exchange.lock:
            while self._unconfirmed:
                heapq.heappush(self._exchange.feed, self._unconfirmed.pop())
