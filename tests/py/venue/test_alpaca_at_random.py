"""Commands, fills, corrections, nights, faults and restarts in a seeded mix: the books end as Alpaca's."""

import random
from contextlib import suppress
from decimal import Decimal

import pytest

from earmark import WrongState
from venue.alpaca_market import FINISHED, WORKING
from venue.rig import first_then_slow

FAULTS = ["hang up", (429, {"message": "too many requests."}), (500, {"message": "internal error"})]


class Day:
    def __init__(self, seed, rig, server, start_alpaca):
        self.chance = random.Random(seed)
        self.rig, self.server, self.market, self.start_alpaca = rig, server, server.market, start_alpaca
        self.placed = []
        self.executions = []  # the last event of each

    def in_force(self):
        orders = self.market.orders.values()
        return [each for each in orders if each["status"] in WORKING | {"pending_cancel", "pending_replace"}]

    def place(self):
        self.placed.append(f"order {len(self.placed)}")
        time_in_force = self.chance.choice(["gtc", "day"])
        self.rig.buy(self.placed[-1], self.chance.randint(5, 30), 10, time_in_force=time_in_force)

    def amend(self):
        orders = [self.rig.earmark.order("ann", order_id) for order_id in self.placed[-8:]]
        partly_filled = [order for order in orders if order.state == "partially_filled"]
        order = self.chance.choice(orders + 4 * partly_filled)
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
            quantity, price = min(left, self.chance.randint(1, 15)), self.chance.choice(["8.5", "9"])
            self.executions.append(self.market.fill(order, quantity, price))

    def correct(self):
        """Any fill may get a new price. Only a filled order's are busted, as no total is then used twice."""
        if places := [place for place, each in enumerate(self.executions) if int(each["qty"]) > 0]:
            place = self.chance.choice(places)
            execution = self.executions[place]
            is_filled = self.market.orders[execution["order"]["id"]]["status"] == "filled"
            quantity = self.chance.choice([0, int(execution["qty"])]) if is_filled else int(execution["qty"])
            self.executions[place] = self.market.correct(execution, quantity, self.chance.choice(["7", "8"]))

    def pass_the_night(self):
        self.market.close_for_the_day(self.chance.choice(["done_for_day", "calculated"]))
        for _ in range(self.chance.randint(0, 8)):
            self.chance.choice([self.place, self.amend, self.cancel, self.work, self.work])()
        self.market.open_for_the_day()

    def use_up_the_quota(self):
        self.server.quota = (self.chance.randint(0, 5), int(self.market.now().timestamp()) + 30)

    def answer_what_is_pending(self):
        for order in list(self.market.orders.values()):
            if order["status"] == "pending_cancel":
                self.market.move(order, "canceled")
            elif order["status"] == "pending_new":
                self.chance.choice([self.market.finish_replace] * 2 + [self.market.refuse_replace])(order)

    def change_the_weather(self):
        for name in ("silent", "slow_cancels", "slow_replaces", "names_successors"):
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
        actions += [self.break_a_request, self.correct, *[self.amend] * 2, *[self.fill] * 3]
        actions += [self.work] * 5
        rare = [self.restart, self.pass_the_night, self.use_up_the_quota]
        self.place()
        for _ in range(150):
            self.chance.choice(rare if self.chance.random() < 0.06 else actions)()

    def close(self):
        self.server.faults.clear()
        for _ in range(8):
            self.answer_what_is_pending()
            self.rig.later(400)

    def chain(self, order):
        """The order, and each replacement that took effect."""
        chain = [order]
        for other in self.market.orders.values():
            if other["replaces"] == chain[-1]["id"] and other["status"] != "rejected":
                chain.append(other)
        return chain

    def traded(self, chain):
        """The quantity and the price of each execution that stands."""
        ids = {order["id"] for order in chain}
        standing = [each for each in self.executions if each["order"]["id"] in ids and int(each["qty"]) > 0]
        return [(Decimal(each["qty"]), Decimal(each["price"])) for each in standing]


def is_live(order):
    is_done = order["status"] in ("done_for_day", "calculated") and order["time_in_force"] == "day"
    return not is_done and order["status"] not in FINISHED


@pytest.fixture
def day(rig, server, start_alpaca, seed):
    rig.earmark.deposit("ann", "more", 100_000)
    start_alpaca()
    return Day(seed, rig, server, start_alpaca)


@pytest.mark.parametrize("seed", first_then_slow(*range(12)))
def test_the_books_end_as_alpacas(rig, market, day):
    day.trade()
    day.close()

    paid = 0
    for chain in map(day.chain, market.first_orders):
        booked, order = rig.earmark.find_order("broker", chain[0]["client_order_id"]), chain[-1]
        filled = sum(quantity for quantity, _ in day.traded(chain))
        paid += sum(quantity * price for quantity, price in day.traded(chain))
        state = "working" if is_live(order) else "filled" if filled == int(order["qty"]) else "cancelled"
        theirs = (state, order["id"], Decimal(order["qty"]), filled, Decimal(order["limit_price"]))
        ours = (booked.venue_order_id, booked.quantity, booked.filled_quantity, booked.limit_price)
        assert (booked.state.replace("partially_filled", "working"), *ours) == theirs
        assert booked.reserved == 0 or is_live(order)
    assert rig.earmark.account("ann").spent == paid > 0
    assert rig.messages() == rig.incidents() == rig.earmark.check_invariants() == []


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_no_replacement_that_started_again_at_0_stays_live_or_unreported(rig, market, day):
    market.carries_fills = False
    rig.buy()  # One such replacement for certain, which the day's faults and restarts then meet.
    rig.drain()
    day.executions.append(market.fill(market.last, 40, 9))
    market.replace(market.last, {"limit_price": "11"})
    day.trade()
    day.close()

    restarted = []
    for chain in map(day.chain, market.first_orders):
        if any(Decimal(order["filled_qty"]) for order in chain[:-1]):
            restarted.append({order["id"] for order in chain})
            assert not is_live(chain[-1])
    assert [each for each in rig.unreadable() if "started again at 0" not in each[1]] == []
    reported = {payload["id"] for payload, _ in rig.unreadable()}
    assert restarted and all(ids & reported for ids in restarted)
    assert reported <= set().union(*restarted)
    assert rig.earmark.check_invariants() == []
