"""Reports Alpaca's cash and positions, as of a moment around which nothing moved.

Alpaca's balances have no time, and they, its stream and its activities each lag the trades by their own span.
So the balances are read twice, minutes apart, and count only if they and the books stood still in between.
"""

from collections.abc import Callable, Generator, Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from earmark.worker.alpaca.api import Api
from earmark.worker.alpaca.cash import Cash
from earmark.worker.alpaca.documents import number
from earmark.worker.alpaca.settings import Settings
from earmark.worker.alpaca.tasks import Tasks
from earmark.worker.venue import Books, Report

_LAG_SECONDS = 300
# For the difference between Alpaca's clock and the database's.
_MARGIN = timedelta(minutes=1)
_MINUTES_BETWEEN_CASH_ROUNDS = 60


class Snapshot(NamedTuple):
    """What Alpaca says that the account has."""

    cash: Decimal
    positions: dict[str, Decimal]


class Balances:
    """Each round books the fees and income first, so that the figures which follow are explained."""

    def __init__(self, settings: Settings, api: Api, books: Books, clock: Callable[[], float]) -> None:
        self._minutes = settings.balances_minutes
        self._api = api
        self._books = books
        self._clock = clock
        self._tasks = Tasks(clock)
        self._cash = Cash(settings, api, books, self._tasks) if settings.cash_account else None
        self._rounds = self._schedule()
        self._first: tuple[datetime, Snapshot] | None = None
        self._is_reported = False

    def step(self) -> Iterator[Report]:
        if not self._tasks:
            next(self._rounds)
        yield from self._tasks.run_due(seconds=0.2)

    def _schedule(self) -> Iterator[None]:
        """It goes on only when the tasks that it queued are done, or given up."""
        while True:
            next_round = self._clock() + 60 * (self._minutes or _MINUTES_BETWEEN_CASH_ROUNDS)
            yield from self._read_cash()
            self._is_reported = False
            while self._minutes and not self._is_reported:
                yield from self._try_to_report()
            yield from self._wait_until(next_round)

    def _try_to_report(self) -> Iterator[None]:
        yield from self._wait_until(self._clock() + _MARGIN.total_seconds())
        self._first = None
        subject = f"the balances of {self._api.now():%F}"
        self._tasks.add(subject, self._read_first)
        yield
        yield from self._wait_until(self._clock() + _LAG_SECONDS)
        cash_stood_still = yield from self._read_cash()
        if cash_stood_still and self._first:
            self._tasks.add(subject, self._report, *self._first)
            yield

    def _wait_until(self, moment: float) -> Iterator[None]:
        while self._clock() < moment:
            yield

    def _read_cash(self) -> Generator[None, None, bool]:
        """Returns whether the fees and income were all read, and none of them was new."""
        if self._cash is None:
            return True
        rounds, booked = self._cash.rounds, self._cash.booked
        self._cash.read()
        yield
        return self._cash.rounds > rounds and self._cash.booked == booked

    def _read_first(self) -> list[Report]:
        snapshot = self._snapshot()
        self._first = self._api.now(), snapshot
        return []

    def _report(self, as_of: datetime, first: Snapshot) -> list[Report]:
        # A buy and a sale can cancel out, so equal figures alone do not show that nothing traded.
        quiet_since = as_of - _MARGIN
        last_fill_at = self._books.last_fill_at()
        has_traded = last_fill_at is not None and last_fill_at >= quiet_since
        if not has_traded and self._snapshot() == first and not self._api.fills(quiet_since, None):
            self._books.report_balances(f"alpaca {as_of:%F %T.%f}", as_of, first.cash, first.positions)
            self._is_reported = True
        return []

    def _snapshot(self) -> Snapshot:
        cash = number(self._api.account(), "cash")
        return Snapshot(cash, {each["symbol"]: number(each, "qty") for each in self._api.positions()})
