"""One seed, from opening its accounts to the last audit. Time jumps from one piece of work to the next."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import asdict
from functools import partial
from random import Random

from earmark.client import Earmark
from earmark.tools.controls import Expectation
from earmark.tools.simulator import auditor
from earmark.tools.simulator.clock import Clock, earliest, moment
from earmark.tools.simulator.exchange import Exchange
from earmark.tools.simulator.faults import Injector
from earmark.tools.simulator.halt_auditor import HaltAuditor
from earmark.tools.simulator.limit_auditor import LimitAuditor
from earmark.tools.simulator.options import Options
from earmark.tools.simulator.plan import LAST_PRICES, draw_plan
from earmark.tools.simulator.processes import (
    Outbox,
    OwnClient,
    PlannedClient,
    Process,
    Seat,
    Sweeper,
    VenueWorker,
)
from earmark.tools.simulator.recorder import Entry, Journal, RecordingConnection, RecordingEarmark
from earmark.tools.simulator.restrictions import add_restrictions
from earmark.tools.simulator.roles import Outsider

# A run that is still busy so long after its last fault will never rest, and is audited as it stands.
_PATIENCE_SECONDS = 7200
# Threads take longer strides, so that more of their work falls in the same moment.
_STRIDE_WITH_THREADS = 6


class Run:
    """It stops at the first finding, because what follows one is seldom worth reading."""

    def __init__(
        self,
        seed: int,
        options: Options,
        connections: Iterator[RecordingConnection],
        threads: Executor,
        role: str | None,
    ) -> None:
        self.journal = Journal()
        self._seed, self._options, self._connections, self._threads = seed, options, connections, threads
        self._plan = draw_plan(seed, options)
        add_restrictions(self._plan, seed, options)
        self._role = role if self._plan.has_role else None
        self._bites: Counter[str] = Counter()
        self._clock = Clock()
        self._chance = Random(f"{seed} order of turns")
        self._exchange = Exchange(seed, self._clock, self._plan.scripts)
        self._earmark = self._connect()
        self._outbox = Outbox(self._earmark, self._plan.channel)
        self._outsider = Outsider(self._earmark.recording, self._plan.channel)
        self._injectors: list[Injector] = []
        self._busy: list[Process] = []
        self._processes = [*self._clients(), *self._workers(), Sweeper(self._seat()), *self._operators()]

    def play(self) -> None:
        """Run to rest, and audit. Findings are in the journal's errors."""
        self._earmark.set_clock(moment(0))
        self._earmark.create_channel(self._plan.channel, "venue")
        if self._plan.supports:
            self._earmark.set_channel(self._plan.channel, self._plan.supports)
        self._give_role(self._role)
        self._exchange.follow(self._plan.prices)
        for call in self._plan.opening:
            getattr(self._earmark, call["call"])(**{k: v for k, v in call.items() if k != "call"})
        self._come_to_rest()
        # A refusal can end a parent, whose children then leave or start to wait for a price.
        if not self.journal.errors and self._refuse_lost_amendments():
            self._come_to_rest()
        if not self.journal.errors and (stops := self._outbox.resting_stops(self._plan.accounts)):
            self._end_stops(stops)
            self._come_to_rest()
        if not self.journal.errors:
            orders, calls = list(self._exchange.orders.values()), self.journal.acknowledged()
            for account_id in self._plan.accounts:
                self._audit(auditor.at_rest(account_id, orders, calls), on_tape=True)
            self._audit_restrictions()
        self._remove_restrictions()

    def counts(self) -> Counter[str]:
        """What the venue did, what became of the deliveries, and the faults, by name."""
        counts = self._exchange.counts + auditor.count_reports(self.journal.acknowledged())
        counts += auditor.count_linked(self._exchange.orders, self.journal.acknowledged())
        counts += self._bites + self._outsider.counts
        counts["venue orders"] = len(self._exchange.orders)
        return sum((injector.counts for injector in self._injectors), counts)

    def _give_role(self, role: str | None) -> None:
        """Not on the tape, which is replayed where there is no such role."""
        if self._role:
            Earmark(self._earmark.recording).set_channel(self._plan.channel, role=role)

    def _audit_restrictions(self) -> None:
        if self._plan.restricts_by("halt"):
            halts = HaltAuditor(self._plan, self.journal)
            self._audit(halts.of_orders(), on_tape=True)
            self.journal.errors += halts.findings()
            self._bites += halts.counts
            for account_id in self._plan.accounts:
                ended = [(each.state, each.reason) for each in self._earmark.orders(account_id)]
                self._bites["halt cancelled an order"] += ended.count(("cancelled", "halted"))
        limits = LimitAuditor(self.journal)
        self.journal.errors += limits.findings()
        self._bites += limits.counts

    def _remove_restrictions(self) -> None:
        """The next seed must meet none, even if this one was cut short."""
        for call in self._plan.restricts_by("halt"):
            if any(halt.lifted_at is None for halt in self._earmark.halts(call["halt_id"])):
                self._earmark.lift_halt(call["halt_id"], "the run is over")
        for call in self._plan.restricts_by("set_limit"):
            if "value" in call:
                self._earmark.set_limit(call["name"], account_id=call.get("account_id"))
        self._give_role("")

    def _come_to_rest(self) -> None:
        self._turn()
        faults = None
        while faults != (faults := sum(injector.counts.total() for injector in self._injectors)):
            self._play_until(self._clock.now + _PATIENCE_SECONDS)

    def _end_stops(self, stops: Iterable[tuple[str, str]]) -> None:
        """The last prices trigger the plan's. They may not reach those of a user's client."""
        if self._options.client:
            for account_id, order_id in stops:
                self._earmark.cancel_order(account_id, order_id)
            return
        for price in LAST_PRICES:
            self._move_clock(self._clock.now + 1)
            self._earmark.set_price(self._plan.symbol, price)

    def _refuse_lost_amendments(self) -> bool:
        """The runbook's step for an amendment that a cancel overtook and that never reached the venue."""
        lost = [
            each for each in self._outbox.overtaken_amendments() if each[-1] not in self._exchange.answers
        ]
        for account_id, order_id, amend_id, _ in lost:
            self._earmark.report_amend_rejected(account_id, order_id, amend_id, "never received")
        return bool(lost)

    def _connect(self, role: str | None = None) -> RecordingEarmark:
        connection = next(self._connections)
        connection.record_in(self.journal, role)
        return RecordingEarmark(connection)

    def _seat(self, role: str | None = None, *, is_operator: bool = False) -> Seat:
        chance = Random(f"{self._seed} faults {len(self._injectors)}")
        earmark = self._connect(role)
        # An operator's open transaction has locked the row that holds the clock, so only it can move that.
        pause = partial(self._pause, earmark if is_operator else self._earmark)
        self._injectors.append(Injector(self._options.faults, chance, pause))
        return Seat(earmark, self._injectors[-1], self._clock)

    def _clients(self) -> Iterator[Process]:
        looks_at = self._plan.symbol if self._plan.restricts_by("set_limit") else None
        # With threads, a twin makes each call at the same moment, as a hasty retry would.
        for _ in range(2 if self._options.threads else 1):
            yield PlannedClient(self._seat(), self._plan.actions, looks_at)
        if code := self._options.client:
            accounts = [each for each in self._plan.accounts if (each, "race") not in self._plan.scripts]
            yield OwnClient(self._seat(), code, self._seed, accounts, self._options.orders)

    def _workers(self) -> Iterator[Process]:
        for _ in range(self._options.workers):
            seat = self._seat(self._role)
            yield VenueWorker(seat, self._plan.channel, self._exchange, self._options, self._outbox)

    def _operators(self) -> Iterator[Process]:
        for _ in range(2 if self._options.threads else 1) if self._plan.restrictions else ():
            yield PlannedClient(self._seat(is_operator=True), self._plan.restrictions)

    def _idle(self) -> list[Process]:
        return [process for process in self._processes if process not in self._busy]

    def _play_until(self, end: int) -> None:
        stride = _STRIDE_WITH_THREADS if self._options.threads else 1
        while not self.journal.errors:
            self._outbox.read(self._clock.now)
            due = earliest(*(process.due() for process in self._idle()))
            if due is None or max(due, self._clock.now + stride) > end:
                return
            self._move_clock(max(due, self._clock.now + stride))
            self._turn()

    def _move_clock(self, to: int, earmark: Earmark | None = None) -> None:
        if to > self._clock.now:
            self._clock.now = to
            (earmark or self._earmark).set_clock(moment(to))
            self._exchange.catch_up()

    def _turn(self) -> None:
        if self._options.threads:
            list(self._threads.map(self._act, self._chance.sample(self._processes, len(self._processes))))
        else:
            idle = self._idle()
            # The sweeper goes last, so that it learns of every deadline.
            for process in sorted(self._chance.sample(idle, len(idle)), key=lambda p: isinstance(p, Sweeper)):
                due = process.due()
                if isinstance(process, Sweeper) or (due is not None and due <= self._clock.now):
                    self._act(process)
        if not self.journal.errors:
            self._audit(auditor.while_running(self._exchange.orders.values()), on_tape=False)
        if not self.journal.errors and self._role:
            self.journal.errors += self._outsider.findings()
        if not self.journal.errors and self._plan.restricts_by("halt") and self._is_swept():
            halts = HaltAuditor(self._plan, self.journal)
            self._audit(halts.after_idle_sweep(self._earmark, self._exchange.orders), on_tape=False)

    def _is_swept(self) -> bool:
        """Whether the last call was a sweep that found nothing due. With threads, it passes over locks."""
        last = self.journal.entries[-1]
        return not self._options.threads and last.call["call"] == "sweep" and last.stands and not last.result

    def _act(self, process: Process) -> None:
        self._busy.append(process)
        try:
            process.act()
        except Exception as error:
            if not self.journal.errors:
                self.journal.errors.append(f"{type(error).__name__} was raised: {error}")
        finally:
            self._busy.remove(process)

    def _pause(self, earmark: Earmark, seconds: int, locked: bool) -> None:
        if self._options.threads:
            time.sleep(min(seconds, 10) / 1000)
            return
        end = self._clock.now + seconds
        # A process that holds a lock would keep the others waiting, so then only the venue goes on.
        if not locked:
            self._play_until(end)
        self._move_clock(end, earmark)

    def _audit(self, expectations: Iterable[Expectation], *, on_tape: bool) -> None:
        for expectation in expectations:
            disagreement = expectation.disagreement(self._earmark)
            if disagreement or on_tape:
                self.journal.entries.append(Entry({"call": "expect", **asdict(expectation)}))
            if disagreement:
                self.journal.errors.append(disagreement)
