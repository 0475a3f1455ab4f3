"""Alpaca as a ``Venue``."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import psycopg

from earmark.worker import TryAgain
from earmark.worker.alpaca.api import Api
from earmark.worker.alpaca.backfill import Backfill
from earmark.worker.alpaca.balances import Balances
from earmark.worker.alpaca.corrections import Corrections
from earmark.worker.alpaca.documents import CENT
from earmark.worker.alpaca.events import Events
from earmark.worker.alpaca.orders import Orders
from earmark.worker.alpaca.replacements import Replacements
from earmark.worker.alpaca.sending import Sender
from earmark.worker.alpaca.settings import Settings
from earmark.worker.alpaca.stream import Stream
from earmark.worker.alpaca.tasks import Tasks
from earmark.worker.venue import Books, Command, Correction, Fill, Report

log = logging.getLogger("earmark.alpaca")

_MOST_REQUESTS_A_COMMAND = 5


class AlpacaVenue:
    """One Alpaca account. ``clock`` paces the requests and the backfill."""

    supports = frozenset({"stop", "amount"})

    def __init__(self, settings: Settings, clock: Callable[[], float] = time.monotonic) -> None:
        self._settings = settings
        self._clock = clock
        self._api = Api(settings, clock)
        self._stream = Stream(settings)
        self._unread = Tasks(clock)

    def start(self, books: Books) -> None:
        log.info("trading at %s", self._settings.base_url)
        api, clock = self._api, self._clock
        replacements = Replacements(api, books, self._unread)
        orders = Orders(books, replacements)
        self._corrections = Corrections(api, orders, books, self._unread, clock)
        self._sender = Sender(api, orders, replacements)
        self._events = Events(orders, self._sender, books, replacements, self._corrections)
        self._backfill = Backfill(self._settings, api, orders, books, replacements, self._corrections, clock)
        self._books = books
        self._balances = Balances(self._settings, api, books, clock)
        self._stream.start()

    def room(self) -> int:
        """Commands leave a fifth of the limit for reading. The rest wait in the outbox, unclaimed."""
        spare = self._api.allowance.left(keeping=self._settings.requests_per_minute // 5)
        return spare // _MOST_REQUESTS_A_COMMAND

    def send(self, command: Command) -> list[Report]:
        return self._sender.send(command)

    def look_up(self, command: Command) -> list[Report] | None:
        return self._sender.look_up(command)

    def poll(self) -> Iterator[Report]:
        return map(self._as_billed, self._news())

    def _as_billed(self, report: Report) -> Report:
        """Alpaca moves whole cents. That matters to an order by amount, and to balances that are compared."""
        if not isinstance(report, Fill | Correction):
            return report
        exact = report.quantity * report.price
        # A value that is out of range is no use, and the books judge the figures themselves.
        if not CENT <= exact < 10**15 or (billed := exact.quantize(CENT)) == exact:
            return report
        # A lost database or node must not cost the report. If it comes again with its value, that counts.
        with suppress(psycopg.Error, TryAgain):
            if self._settings.balances_minutes or ((order := self._books.find(report.ref)) and order.amount):
                return replace(report, value=billed)
        return report

    def _news(self) -> Iterator[Report]:
        for event in self._stream.take():
            self._unread.add(event, self._events.read, event)
        yield from self._unread.run_due(seconds=1)
        if self._stream.has_reconnected():
            self._backfill.hurry()
            self._corrections.hurry()
        yield from self._backfill.step()
        yield from self._corrections.step()
        yield from self._balances.step()

    def close(self) -> None:
        self._stream.close()
        self._api.close()
