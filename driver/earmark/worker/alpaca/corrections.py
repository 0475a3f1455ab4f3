"""Busts and corrections, from the stream and from the history of activity events.

Each names an execution by its id, and the books know a fill by its order and running total. What links
the two is remembered from the fill's own event, or searched for in the history.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from decimal import Decimal

from earmark.worker.alpaca.api import Api, Document
from earmark.worker.alpaca.documents import fill_id, moment, number, optional_number, status_of
from earmark.worker.alpaca.memory import Memory
from earmark.worker.alpaca.orders import Orders
from earmark.worker.alpaca.replay import Replay
from earmark.worker.alpaca.tasks import Tasks
from earmark.worker.venue import Books, Cancelled, Correction, Report
from earmark.worker.venue.unreadable import unreadable


class Corrections:
    """Reports each correction under its own execution id, which both sources carry."""

    def __init__(
        self, api: Api, orders: Orders, books: Books, tasks: Tasks, clock: Callable[[], float]
    ) -> None:
        self._api = api
        self._orders = orders
        self._books = books
        self._tasks = tasks
        self._replay = Replay(api, books, self._read_activity, clock)
        self._ids: Memory[str] = Memory()  # By execution id: what the books call that fill or correction.
        self._replayed: Memory[bool] = Memory()
        self._unmatched: list[Correction] = []

    def note_fill(self, execution_id: str, fill_id: str) -> None:
        self._ids[execution_id] = fill_id

    def hurry(self) -> None:
        """Read the history soon, because a correction may have been missed."""
        self._replay.hurry()

    def step(self) -> Iterator[Report]:
        yield from self._replay.step()
        unmatched, self._unmatched = self._unmatched, []
        for correction in unmatched:
            if correction.fill_id in self._ids:
                yield replace(correction, fill_id=self._ids[correction.fill_id])
            elif self._replay.is_searching:
                self._unmatched.append(correction)
            else:
                yield correction  # The books hold it, and open unknown_fill.

    def read_event(self, event: Document) -> list[Report]:
        """A trade_bust or trade_correct of the stream."""
        previous = event["previous_execution_id"]
        if event["event"] == "trade_correct" and event.get("price") is None:
            # The price may be the very thing that changed, so the fill's own is no safe guess.
            self.hurry()
            error = (
                f"The correction of fill {self._ids.get(previous, previous)} has no price. It is booked if "
                "Alpaca's history gives one. Check the fill, and call report_correction if it is unchanged."
            )
            return [unreadable(event, error)]
        correction_id = event.get("execution_id") or event["event_id"]
        figures = _figures(event["event"], event)
        return self._correct(
            event["order"], previous, correction_id, *figures, moment(event, "timestamp", "at")
        )

    def _read_activity(self, activity: Document) -> list[Report]:
        if activity["activity_type"] not in ("TRD", "FILL"):
            return []
        details, execution_id = activity["details"], activity["ref_id"]
        if details["execution_type"] == "fill" and not activity.get("previous_id"):
            self.note_fill(execution_id, fill_id(details["order_id"], number(details, "cum_qty")))
        elif execution_id not in self._replayed:
            self._replayed[execution_id] = True
            self._tasks.add(activity, self._correct_from_history, activity)
        return []

    def _correct_from_history(self, activity: Document) -> list[Report]:
        figures = _figures(activity["details"]["execution_type"], activity)
        order = self._api.order(activity["details"]["order_id"])
        return self._correct(
            order, activity["previous_id"], activity["ref_id"], *figures, moment(activity, "at")
        )

    def _correct(
        self,
        order: Document,
        previous: str,
        correction_id: str,
        quantity: Decimal,
        price: Decimal,
        at: datetime,
    ) -> list[Report]:
        # The order's ending is left out: the correction may have moved its total, but not its time.
        link = self._orders.link(order)
        reports = list(link.introduction)
        if status_of(order) == "filled":
            # Alpaca does not work the busted shares again, so they must not stay open and reserved here.
            filled_at = moment(order, "filled_at", "updated_at")
            reports.append(
                Cancelled(link.ref, filled_at, optional_number(order, "qty"), "corrected after it filled")
            )
        correction = Correction(
            link.ref, self._ids.get(previous, previous), correction_id, quantity, price, at
        )
        if previous in self._ids:
            reports.append(correction)
        else:
            booked, created_at = self._books.find(link.ref), moment(order, "created_at")
            self._replay.rewind(min(booked.placed_at, created_at) if booked else created_at)
            self._unmatched.append(correction)
        self._ids.setdefault(correction_id, correction_id)
        return reports


def _figures(kind: str, document: Document) -> tuple[Decimal, Decimal]:
    """The quantity and the price that the fill has from now on."""
    if kind == "trade_bust":
        return Decimal(0), Decimal(0)
    if kind != "trade_correct":
        raise ValueError(f"a correction is a trade_bust or a trade_correct, got {kind!r:.100}")
    quantity, price = number(document, "qty"), number(document, "price")
    if quantity < 0 or price <= 0:
        raise ValueError(f"a correction gives the fill's new figures, got {quantity} at {price}")
    return quantity, price
