"""A thousand orders whose reports come shuffled and repeated."""

import random
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from earmark.client import Earmark
from earmark.errors import EarmarkError
from earmark.tools import sweeper
from earmark.tools.cli._shared import console

TITLE = "A thousand orders, with their reports in disorder"
ORDERS, ACCOUNTS, QUANTITY, PRICE = 1000, 20, 100, 50
VENUE = "noisy-exchange"

Call = dict[str, Any]


@dataclass(frozen=True)
class Story:
    """What really happened to one order at the venue."""

    account_id: str
    order_id: str
    fills: list[int]

    def call(self, name: str, **arguments: object) -> Call:
        """Write a call about this order."""
        return {"call": name, "account_id": self.account_id, "order_id": self.order_id, **arguments}

    def reports(self, start: datetime, with_total: bool) -> list[Call]:
        """Write the venue's reports: the fills, and a cancel of what they leave."""
        reports = [self.call("report_accepted")]
        for n, quantity in enumerate(self.fills):
            at = start + timedelta(seconds=n)
            reports.append(
                self.call("report_fill", fill_id=f"f{n}", quantity=quantity, price=PRICE, executed_at=at)
            )
        if sum(self.fills) < QUANTITY:
            total = {"filled_quantity": sum(self.fills)} if with_total else {}
            reports.append(self.call("report_cancelled", effective_at=start + timedelta(seconds=5), **total))
        return reports


def play(earmark: Earmark) -> None:
    """Deliver everything shuffled, then compare each order with its story."""
    chance = random.Random(1)
    start = earmark.clock() - timedelta(minutes=1)
    stories = [
        Story(f"trader-{n % ACCOUNTS}", f"order-{n}", [50, 30, 20][: chance.randint(0, 3)])
        for n in range(ORDERS)
    ]
    earmark.set_clock(start)
    earmark.create_channel(VENUE, "venue")
    for n in range(ACCOUNTS):
        earmark.open_account(f"trader-{n}", 1_000_000, VENUE)
    earmark.batch(
        s.call("place_order", symbol="MSFT", side="buy", quantity=QUANTITY, limit_price=PRICE)
        for s in stories
    )
    earmark.claim_messages(VENUE, ORDERS)

    reports = [report for story in stories for report in story.reports(start, chance.random() < 0.5)]
    reports += chance.sample(reports, len(reports) // 5)
    chance.shuffle(reports)
    earmark.set_clock(start + timedelta(seconds=10))
    outcomes = Counter(result.outcome for result in earmark.batch(reports))
    console.print(f"{len(reports):,} reports arrived in random order: {_listed(outcomes)}.")

    earmark.set_clock(None)
    console.print(f"A minute on, the sweep released {sweeper.drain(earmark).done:,} reservations.")
    _compare(earmark, stories)


def _compare(earmark: Earmark, stories: list[Story]) -> None:
    truth = {story.order_id: Decimal(sum(story.fills)) for story in stories}
    orders = [order for n in range(ACCOUNTS) for order in earmark.orders(f"trader-{n}")]
    right = sum(
        (order.filled_quantity, order.spent) == (truth[order.order_id], truth[order.order_id] * PRICE)
        and order.open_quantity == order.reserved == 0
        for order in orders
    )
    states = _listed(Counter(order.state for order in orders))
    console.print(f"{right:,} of {ORDERS:,} orders match what happened at the venue: {states}.")
    if right != ORDERS:
        raise EarmarkError("an order ended wrong")


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common())
