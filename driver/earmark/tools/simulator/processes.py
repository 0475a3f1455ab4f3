"""The processes of a run: clients, workers and the sweeper. Each has a connection, and may crash."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from random import Random

from earmark.client import Earmark
from earmark.tools.simulator.clock import Clock, earliest, moment, second
from earmark.tools.simulator.exchange import Exchange, SimulatedVenue
from earmark.tools.simulator.faults import Crash, Injector
from earmark.tools.simulator.options import Options, Turn
from earmark.tools.simulator.plan import SYMBOL, Action
from earmark.tools.simulator.recorder import REFUSALS, RecordingEarmark
from earmark.worker import Handler, Worker
from earmark.worker.venue import VenueHandler

_TURN_SECONDS = 8
_SWEEP_AGAIN_SECONDS = 40
_CLAIM_UNDER_HALT_SECONDS = 5


@dataclass(frozen=True)
class Seat:
    """What every process is given."""

    earmark: RecordingEarmark
    injector: Injector
    clock: Clock

    @contextmanager
    def commit(self, name: str) -> Iterator[None]:
        """A transaction with a boundary on each side of its commit."""
        with self.earmark.recording.transaction():
            yield
            self.injector.reach(f"before_{name}_commit")
        self.injector.reach(f"after_{name}_commit")


class Process(ABC):
    """Something that acts from time to time."""

    def __init__(self, seat: Seat) -> None:
        self.seat = seat

    @abstractmethod
    def due(self) -> int | None:
        """The second of its next work, or None if it has none."""

    @abstractmethod
    def act(self) -> None:
        """Do what is due. After a crash, be ready to start again."""


class PlannedClient(Process):
    """Makes the plan's calls, and repeats one whose answer a crash took.

    If it `looks_at` a symbol, it notes the books before an order or an amendment, for the audit of limits.
    """

    def __init__(self, seat: Seat, actions: Sequence[Action], looks_at: str | None = None) -> None:
        super().__init__(seat)
        self._looks_at = looks_at
        self._waiting = list(actions)

    def due(self) -> int | None:
        return earliest(*(action.at for action in self._waiting))

    def act(self) -> None:
        with suppress(Crash):
            for action in [each for each in self._waiting if each.at <= self.seat.clock.now]:
                if self._is_ready(action):
                    self._make(action)
                else:
                    self._waiting.append(replace(action, at=2 * self.seat.clock.now))
                self._waiting.remove(action)

    def _is_ready(self, action: Action) -> bool:
        if action.once is None:
            return True
        order = self.seat.earmark.order(action.call["account_id"], action.call["order_id"])
        return order.state == action.once or not order.open_quantity

    def _make(self, action: Action) -> None:
        arguments = {name: value for name, value in action.call.items() if name != "call"}
        with suppress(*REFUSALS), self.seat.commit(action.commit):
            if self._looks_at and action.commit in ("place", "amend"):
                self.seat.earmark.look_at(action.call["account_id"], self._looks_at)
            getattr(self.seat.earmark, action.call["call"])(**arguments)


class OwnClient(Process):
    """Runs the user's code a turn at a time, and notices a repeated turn that orders or pays again."""

    def __init__(
        self,
        seat: Seat,
        code: Callable[[Earmark, Turn], object],
        seed: int,
        accounts: Sequence[str],
        turns: int,
    ) -> None:
        super().__init__(seat)
        self._code, self._seed, self._accounts, self._turns = code, seed, accounts, turns
        self._number = 0
        self._first_entry = 0
        self._committed: set[tuple[str, str, str]] | None = None

    def due(self) -> int | None:
        return self._number * _TURN_SECONDS if self._number < self._turns else None

    def act(self) -> None:
        due = self.due()
        if due is None or due > self.seat.clock.now:
            return
        account_id = self._accounts[self._number % len(self._accounts)]
        turn = Turn(self._number, account_id, SYMBOL, moment(due), Random(f"{self._seed} {self._number}"))
        try:
            with suppress(*REFUSALS), self.seat.commit("client"):
                self._code(self.seat.earmark, turn)
        except Crash:
            self._compare_with_last_try()
        else:
            self._compare_with_last_try()
            self._number += 1
            self._first_entry, self._committed = len(self.seat.earmark.recording.entries), None

    def _compare_with_last_try(self) -> None:
        recording = self.seat.earmark.recording
        made = {
            (call["call"], call["account_id"], call.get("transfer_id") or call["order_id"])
            for call in (entry.call for entry in recording.entries[self._first_entry :] if entry.stands)
            if call["call"] == "place_order" or "transfer_id" in call
        }
        if self._committed and (new := made - self._committed):
            recording.journal.errors.append(
                f"turn {self._number} was repeated after a crash and made another call, {' '.join(min(new))}:"
                " derive ids from the turn, so that a repeat is recognised"
            )
        self._committed = made


class VenueWorker(Process):
    """The real `Worker`. A crash replaces it, its handler and its session with new ones."""

    def __init__(
        self, seat: Seat, channel: str, exchange: Exchange, options: Options, outbox: "Outbox"
    ) -> None:
        super().__init__(seat)
        self._channel, self._exchange, self._adapter, self._outbox = (
            channel,
            exchange,
            options.adapter,
            outbox,
        )
        self._start()

    def due(self) -> int | None:
        return earliest(self._outbox.next_delivery, self._exchange.next_activity())

    def act(self) -> None:
        try:
            while self._worker.step(self.seat.earmark.recording):
                pass
        except Crash:
            self._session.break_off()
            self._start()

    def _start(self) -> None:
        self._session = SimulatedVenue(self._exchange)
        adapter = self._adapter(self._session) if self._adapter else self._session
        self._worker = Worker(
            self._channel,
            adapter if isinstance(adapter, Handler) else VenueHandler(adapter),
            clock=lambda: self.seat.clock.now,
            hook=self.seat.injector.reach,
            driver=RecordingEarmark,
        )


class Outbox:
    """When the channel's next message is due, as last read."""

    def __init__(self, earmark: RecordingEarmark, channel: str) -> None:
        self._connection, self._channel = earmark.recording, channel
        self.next_delivery: int | None = None

    def read(self, now: int) -> None:
        """Ask the database. A message that a halt holds back stays due, and is tried only now and then."""
        query = """
            select min(deliver_at), exists (select from earmark.halts where lifted_at is null)
            from earmark.messages where channel = %s
        """
        [(at, is_halted)] = self._connection.execute(query, (self._channel,))
        self.next_delivery = second(at)
        if is_halted and self.next_delivery is not None and self.next_delivery < now - 2:
            self.next_delivery = now - now % _CLAIM_UNDER_HALT_SECONDS + _CLAIM_UNDER_HALT_SECONDS

    def resting_stops(self, accounts: list[str]) -> list[tuple[str, str]]:
        """The account and id of each live stop."""
        query = """
            select account_id, order_id from earmark.orders
            where account_id = any(%s) and live and stop_price is not null
            order by account_id, order_id
        """
        return self._connection.execute(query, (accounts,)).fetchall()

    def overtaken_amendments(self) -> list[tuple[str, str, str, str]]:
        """The account, order, id and ref of each amendment that is not sent again, and has an incident."""
        query = """
            select account_id, order_id, m.payload ->> 'amend_id', m.payload ->> 'ref'
            from earmark.messages as m
            join earmark.orders as o using (account_id, order_id)
            where m.channel = %s and m.kind = 'amend' and m.deliver_at is null and o.needs_attention
            order by account_id, order_id
        """
        return self._connection.execute(query, (self._channel,)).fetchall()


class Sweeper(Process):
    """Stands for pg_cron, which does not follow a frozen clock."""

    def __init__(self, seat: Seat) -> None:
        super().__init__(seat)
        self._due: int | None = None
        self._seen = 0

    def due(self) -> int | None:
        # Work that was committed after its last pass began may have brought a deadline that it does not know.
        behind = len(self.seat.earmark.recording.journal.entries) > self._seen
        return earliest(self._due, self.seat.clock.now + _SWEEP_AGAIN_SECONDS if behind else None)

    def act(self) -> None:
        recording, reach = self.seat.earmark.recording, self.seat.injector.reach
        self._seen = 1 + sum(not entry.in_transaction for entry in recording.journal.entries)
        self._due = self.seat.clock.now
        with suppress(Crash):
            with recording.transaction():
                result = self.seat.earmark.sweep()
                if result.done:
                    reach("before_release_commit")
            if result.failed:
                recording.journal.errors.append(f"the sweep failed on {result.failed} item(s)")
            if result.done:
                reach("after_release_commit")
            self._due = second(result.next_due_at)
