"""Finds what the stream did not bring, by asking: Alpaca's stream has no sequence number and no replay.

A round reads the recent fills, then compares each unsettled order with Alpaca's. It keeps nothing that
a restart would need: where Alpaca's total is ahead of the books, it reads back to the order's start.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta

from earmark import Order
from earmark.alpaca.api import ACTIVITIES_PER_PAGE, ORDERS_PER_PAGE, Allowance, Api, Document
from earmark.alpaca.documents import execution_id, fill_of_activity, moment, number
from earmark.alpaca.memory import Memory
from earmark.alpaca.orders import Orders, restatement
from earmark.alpaca.settings import Settings
from earmark.alpaca.tasks import Tasks, logged_if_unreadable
from earmark.venue import Books, Report, Status

# Activities can appear late, and Alpaca's clock is not ours.
_OVERLAP = timedelta(minutes=5)


class Backfill:
    """Takes at most one step a poll, and about a fifth of the rate limit, so that commands go first."""

    def __init__(
        self,
        settings: Settings,
        api: Api,
        orders: Orders,
        books: Books,
        fill_ids: Memory[str],
        clock: Callable[[], float],
    ) -> None:
        self._interval = settings.backfill_seconds
        self._api = api
        self._orders = orders
        self._books = books
        self._fill_ids = fill_ids
        self._clock = clock
        self._steps = Allowance(settings.requests_per_minute // 5, clock)
        self._tasks = Tasks(clock)
        self._rounds = self._schedule()
        self._next_round = clock()
        self._read_until: datetime | None = None
        self._gaps: list[datetime] = []
        self._next_search: Memory[float] = Memory()

    def hurry(self) -> None:
        """Begin the next round as soon as the present one is over."""
        self._next_round = self._clock()

    def step(self) -> Iterator[Report]:
        if not self._tasks:
            next(self._rounds)
        if self._tasks.due() and self._steps.left() and self._api.allowance.left():
            self._steps.spend()
            yield from self._tasks.run_next()

    def _schedule(self) -> Iterator[None]:
        """Queue each part of a round once the part before it is stored, so that no gap is only apparent."""
        while True:
            while self._clock() < self._next_round:
                yield
            self._next_round = self._clock() + self._interval
            self._tasks.add(self._read_recent_fills)
            yield
            self._tasks.add(self._compare_orders)
            yield
            if self._gaps:
                self._tasks.add(self._read_fills, min(self._gaps) - _OVERLAP, None)
                self._gaps.clear()
                yield

    def _read_recent_fills(self) -> list[Report]:
        now = datetime.now(UTC)
        reports = self._read_fills((self._read_until or self._books.last_fill_at() or now) - _OVERLAP, None)
        self._read_until = now
        return reports

    def _read_fills(self, after: datetime, page_token: str | None) -> list[Report]:
        page = self._api.fills(after, page_token)
        by_order = defaultdict(list)
        for activity in page:
            by_order[activity.get("order_id") or ""].append(activity)
        reports: list[Report] = []
        for venue_order_id, activities in by_order.items():
            if not venue_order_id or self._books.find(venue_order_id):
                reports += self._fills(venue_order_id, activities)
            else:
                self._tasks.add(self._introduce, venue_order_id, activities)
        if len(page) >= ACTIVITIES_PER_PAGE:
            self._tasks.add(self._read_fills, after, overlapping_token(page))
        return reports

    def _introduce(self, venue_order_id: str, activities: list[Document]) -> list[Report]:
        """An activity has only Alpaca's id, which the books lack if the reply to the submit was lost."""
        ref, reports = self._orders.read(self._api.order(venue_order_id))
        return [*reports, *self._fills(ref, activities)]

    def _fills(self, ref: str, activities: list[Document]) -> list[Report]:
        fills: list[Report] = []
        for activity in activities:
            with logged_if_unreadable(activity):
                fill = fill_of_activity(ref, activity)
                self._fill_ids[execution_id(activity)] = fill.fill_id
                fills.append(fill)
        return fills

    def _compare_orders(self) -> list[Report]:
        unsettled = {order.venue_order_id: order for order in self._books.unsettled()}
        return self._compare_page(unsettled, None) if unsettled else []

    def _compare_page(self, unsettled: dict[str | None, Order], after: datetime | None) -> list[Report]:
        """One request covers the open orders. Those that are not among them are fetched singly."""
        page = self._api.open_orders(after)
        reports: list[Report] = []
        rest = dict(unsettled)
        for order in page:
            with logged_if_unreadable(order):
                if order["id"] in rest:
                    reports += self._compare(order, rest.pop(order["id"]))
        if rest and len(page) >= ORDERS_PER_PAGE:
            last = moment(page[-1], "submitted_at", "created_at")
            if after is None or last > after:
                self._tasks.add(self._compare_page, rest, last)
                return reports
        for venue_order_id, booked in rest.items():
            self._tasks.add(self._fetch, venue_order_id, booked)
        return reports

    def _fetch(self, venue_order_id: str, booked: Order) -> list[Report]:
        return self._compare(self._api.order(venue_order_id), booked)

    def _compare(self, order: Document, booked: Order) -> list[Report]:
        ref, reports = self._orders.read(order)
        total = number(order, "filled_qty")
        if total != booked.filled_quantity and order["status"] != "replaced":
            # A correction moves updated_at, and may leave a filled order's total as it was.
            times = ("filled_at", "updated_at") if order["status"] == "filled" else ("updated_at",)
            reports.append(Status(ref, total, moment(order, *times)))
        if total > booked.filled_quantity:
            self._note_gap(f"{order['id']}@{total}", min(booked.placed_at, moment(order, "created_at")))
        return reports + restatement(order, booked)

    def _note_gap(self, gap: str, since: datetime) -> None:
        # A gap that reading cannot close must not cost the whole history in every round.
        now = self._clock()
        if now >= self._next_search.get(gap, now):
            self._next_search[gap] = now + _OVERLAP.total_seconds()
            self._gaps.append(since)


def overlapping_token(page: list[Document]) -> str:
    """Activities have no order within a millisecond, so the next page reads the last one again."""
    times = [moment(activity, "transaction_time").isoformat(timespec="milliseconds") for activity in page]
    return str(page[times.index(times[-1]) - 1]["id"])
