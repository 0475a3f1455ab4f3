"""Finds what the stream did not bring, by asking: Alpaca's stream has no sequence number and no replay.

A round reads the recent fills, then compares each unsettled order with Alpaca's. It keeps nothing that
a restart would need: where Alpaca's total is ahead of the books, it reads back to the order's start.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from earmark import Order
from earmark.worker.alpaca.allowance import Allowance
from earmark.worker.alpaca.api import ACTIVITIES_PER_PAGE, ORDERS_PER_PAGE, Api, Document
from earmark.worker.alpaca.corrections import Corrections
from earmark.worker.alpaca.documents import execution_id, fill_of_activity, moment, plain, status_of
from earmark.worker.alpaca.memory import Memory
from earmark.worker.alpaca.orders import Orders, overtaken_amendment, restatement
from earmark.worker.alpaca.replacements import Replacements
from earmark.worker.alpaca.settings import Settings
from earmark.worker.alpaca.tasks import Tasks
from earmark.worker.alpaca.unreadable import CannotRead, about_order, reading, reports_of
from earmark.worker.venue import Books, Fill, Report, Status, TryAgain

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
        replacements: Replacements,
        corrections: Corrections,
        clock: Callable[[], float],
    ) -> None:
        self._interval = settings.backfill_seconds
        self._api = api
        self._orders = orders
        self._books = books
        self._replacements = replacements
        self._corrections = corrections
        self._clock = clock
        self._steps = Allowance(settings.requests_per_minute // 5, clock)
        self._tasks = Tasks(clock)
        self._rounds = self._schedule()
        self._next_round = clock()
        self._read_until: datetime | None = None
        self._gaps: list[datetime] = []
        self._next_search: Memory[float] = Memory()
        self._unread_since: Memory[datetime] = Memory()
        self._ahead_since: Memory[float] = Memory()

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
            self._ask("the recent fills", self._read_recent_fills)
            yield
            self._ask("the open orders", self._compare_orders)
            yield
            if self._gaps:
                self._ask("earlier fills", self._read_fills, min(self._gaps) - _OVERLAP, None)
                self._gaps.clear()
                yield

    def _ask(self, subject: str, read: Callable[..., list[Report]], *arguments: object) -> None:
        """Dated by the first try since it last worked, so that each outage opens one incident."""

        def run() -> list[Report]:
            reports = read(*arguments)
            self._unread_since.pop(subject, None)
            return reports

        since = self._unread_since.setdefault(subject, self._api.now())
        self._tasks.add(f"{subject}, unread since {since:%F %T} UTC", run)

    def _read_recent_fills(self) -> list[Report]:
        now = self._api.now()
        # Kept, so that a fill from the stream cannot move the start of a round that has failed.
        self._read_until = self._read_until or self._books.last_fill_at() or now
        return self._read_fills(self._read_until - _OVERLAP, None, now)

    def _read_fills(
        self, after: datetime, page_token: str | None, until: datetime | None = None
    ) -> list[Report]:
        page = self._api.fills(after, page_token)
        reports: list[Report] = []
        by_order = defaultdict(list)
        for activity in page:
            try:
                with reading(activity):
                    fill = self._fill(activity)
                    by_order[fill.ref].append((activity, fill))
            except CannotRead as error:
                reports.append(error.report)
        for venue_order_id, read in by_order.items():
            subject = {"activities": [activity for activity, _ in read]}
            reports += reports_of(subject, self._place, venue_order_id, subject, [fill for _, fill in read])
        if len(page) >= ACTIVITIES_PER_PAGE:
            self._ask("a page of fills", self._read_next_page, after, page, until)
        elif until is not None:
            self._read_until = until
        return reports

    def _read_next_page(self, after: datetime, page: list[Document], until: datetime | None) -> list[Report]:
        return self._read_fills(after, overlapping_token(page), until)

    def _fill(self, activity: Document) -> Fill:
        fill = fill_of_activity(activity["order_id"], activity)
        self._replacements.note_fill(fill)
        self._corrections.note_fill(execution_id(activity), fill.fill_id)
        return fill

    def _place(self, venue_order_id: str, subject: Document, fills: list[Fill]) -> list[Report]:
        if self._books.find(venue_order_id):
            return list(fills)
        self._tasks.add(subject, self._introduce, venue_order_id, fills)
        return []

    def _introduce(self, venue_order_id: str, fills: list[Fill]) -> list[Report]:
        """An activity has only Alpaca's id, which the books lack if the reply to the submit was lost."""
        order = self._api.order(venue_order_id)
        with reading(order):
            ref, reports = self._orders.read(order)
        return [*reports, *(replace(fill, ref=ref) for fill in fills)]

    def _compare_orders(self) -> list[Report]:
        return self._compare_page({order.venue_order_id: order for order in self._books.unsettled()}, None)

    def _compare_page(self, unsettled: dict[str | None, Order], after: datetime | None) -> list[Report]:
        """One request covers the open orders. Those that are not among them are fetched singly."""
        page = self._api.open_orders(after)
        reports: list[Report] = []
        rest = dict(unsettled)
        for order in page:
            reports += reports_of(order, self._compare_open_order, order, rest)
        if len(page) >= ORDERS_PER_PAGE:
            with suppress(CannotRead), reading(page[-1]):  # The rest are then fetched singly.
                last = moment(page[-1], "submitted_at", "created_at")
                if after is None or last > after:
                    self._ask("the open orders", self._compare_page, rest, last)
                    return reports
        for booked in rest.values():
            self._fetch_later(booked)
        return reports

    def _compare_open_order(self, order: Document, rest: dict[str | None, Order]) -> list[Report]:
        booked = rest.pop(order["id"], None)
        # A replacement that started again at 0 is still open when the books have their whole quantity.
        if booked is None and order.get("replaces") and (known := self._books.find(order["id"])):
            booked = None if known.open_quantity else known
        if booked is None:
            return []
        try:
            return self._compare(order, booked)
        except TryAgain:
            self._fetch_later(booked)  # One order that needs a further request must not hold up its page.
            return []

    def _fetch_later(self, booked: Order) -> None:
        self._ask(f"order {booked.venue_order_id}", self._fetch, booked.venue_order_id, booked)

    def _fetch(self, venue_order_id: str, booked: Order) -> list[Report]:
        order = self._api.order(venue_order_id)
        return reports_of(order, self._compare, order, booked)

    def _compare(self, order: Document, booked: Order) -> list[Report]:
        ref, reports = self._orders.read(order)
        total = self._replacements.total(order)
        if total != booked.filled_quantity and order["status"] != "replaced":
            # A correction moves updated_at, and may leave a filled order's total as it was.
            times = ("filled_at", "updated_at") if status_of(order) == "filled" else ("updated_at",)
            reports.append(Status(ref, total, moment(order, *times)))
            if total < booked.filled_quantity:
                reports += self._note_excess(order, plain(total), plain(booked.filled_quantity))
        if total > booked.filled_quantity:
            self._note_gap(f"{order['id']}@{total}", min(booked.placed_at, moment(order, "created_at")))
        return reports + restatement(order, booked) + overtaken_amendment(order, booked)

    def _note_excess(self, order: Document, total: str, booked: str) -> list[Report]:
        """The books are ahead of Alpaca: for a moment because it lags, or for good after a missed bust."""
        excess, now = f"{order['id']}@{total}<{booked}", self._clock()
        if excess not in self._ahead_since:
            self._ahead_since[excess] = now
            self._corrections.hurry()
        if now - self._ahead_since[excess] < _OVERLAP.total_seconds():
            return []
        advice = (
            f"has {total} filled, and the books have {booked}. Look for a bust, and call report_correction."
        )
        return [about_order(order, f"has {total} filled, not {booked}", advice)]

    def _note_gap(self, gap: str, since: datetime) -> None:
        # A gap that reading cannot close must not cost the whole history in every round.
        now = self._clock()
        if now >= self._next_search.get(gap, now):
            self._next_search[gap] = now + _OVERLAP.total_seconds()
            self._gaps.append(since)


def overlapping_token(page: list[Document]) -> str:
    """Activities have no order within a millisecond, so the next page reads the last one again."""
    try:
        with reading(page):
            times = [moment(each, "transaction_time").isoformat(timespec="milliseconds") for each in page]
    except CannotRead:  # That activity has been reported, and must not hide the pages behind it.
        return str(page[-1]["id"])
    return str(page[times.index(times[-1]) - 1]["id"])
