"""Commands, fills, faults and restarts in a seeded random mix: the books must end as Alpaca's own."""

import random
from contextlib import suppress
from decimal import Decimal

import pytest

from earmark import WrongState
from venue.alpaca_market import FINISHED

FAULTS = ["hang up", (429, {"message": "too many requests."}), (500, {"message": "internal error"})]


class Day:
    def __init__(self, seed, rig, server, start_alpaca):
        self.chance = random.Random(seed)
        self.rig, self.server, self.market, self.start_alpaca = rig, server, server.market, start_alpaca
        self.placed = []

    def in_force(self):
        orders = self.market.orders.values()
        return [each for each in orders if each["status"] not in FINISHED | {"pending_new"}]

    def place(self):
        self.placed.append(f"order {len(self.placed)}")
        self.rig.buy(self.placed[-1], self.chance.randint(5, 30), 10)

    def amend(self):
        order = self.rig.earmark.order("ann", self.chance.choice(self.placed))
        quantity = order.filled_quantity + self.chance.randint(1, 30)
        with suppress(WrongState):
            self.rig.earmark.amend_order(
                "ann", order.order_id, str(self.chance.random()), quantity, self.chance.randint(9, 12)
            )

    def cancel(self):
        self.rig.earmark.cancel_order("ann", self.chance.choice(self.placed))

    def fill(self):
        if orders := self.in_force():
            order = self.chance.choice(orders)
            left = int(order["qty"]) - int(order["filled_qty"])
            self.market.fill(order, min(left, self.chance.randint(1, 15)), self.chance.choice(["8.5", "9"]))

    def answer_what_is_pending(self):
        for order in list(self.market.orders.values()):
            if order["status"] == "pending_cancel":
                self.market.move(order, "canceled")
            elif order["status"] == "pending_new":
                self.chance.choice([self.market.finish_replace] * 2 + [self.market.refuse_replace])(order)

    def change_the_weather(self):
        for name in ("silent", "slow_cancels", "slow_replaces"):
            setattr(self.market, name, self.chance.random() < 0.5)

    def break_a_request(self):
        method = self.chance.choice(["POST", "PATCH", "DELETE", "GET"])
        self.server.fail_next(method, self.chance.choice(FAULTS), acts=self.chance.random() < 0.5)

    def restart(self):
        self.start_alpaca()

    def work(self):
        self.rig.skip(self.chance.choice([0, 0, 5, 40]))
        for _ in range(self.chance.randint(1, 4)):
            self.rig.step()

    def trade(self):
        actions = [self.place, self.cancel, self.answer_what_is_pending, self.change_the_weather]
        actions += [self.break_a_request, *[self.amend] * 2, *[self.fill] * 2, *[self.work] * 5]
        self.place()
        for _ in range(150):
            (self.restart if self.chance.random() < 0.02 else self.chance.choice(actions))()

    def close(self):
        self.server.faults.clear()
        for _ in range(8):
            self.answer_what_is_pending()
            self.rig.later(400)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 12))])
def test_the_books_end_as_alpacas(rig, server, market, start_alpaca, seed):
    rig.earmark.deposit("ann", "more", 100_000)
    start_alpaca()
    day = Day(seed, rig, server, start_alpaca)
    day.trade()
    day.close()

    states = {"new": "working", "canceled": "cancelled"}
    for order in market.first_orders:
        booked = rig.earmark.find_order("broker", order["client_order_id"])
        while order["status"] == "replaced":
            order = market.orders[order["replaced_by"]]
        state = states.get(order["status"], order["status"]).replace("partially_filled", "working")
        theirs = (
            state,
            order["id"],
            *(Decimal(order[name]) for name in ("qty", "filled_qty", "limit_price")),
        )
        ours = (booked.venue_order_id, booked.quantity, booked.filled_quantity, booked.limit_price)
        assert (booked.state.replace("partially_filled", "working"), *ours) == theirs
    paid = sum(Decimal(each["qty"]) * Decimal(each["price"]) for each in market.activities)
    assert rig.earmark.account("ann").spent == paid > 0
    assert rig.messages() == rig.incidents() == rig.earmark.check_invariants() == []
