"""The worker is killed between any two steps of an order's life, and a new one takes over."""

import itertools
import signal
from typing import get_args

import pytest

from earmark.worker import Boundary
from venue.rig import Killed, wait_for, worker_process


class Life:
    """Submit (whose first attempt is lost), fill, replace, fill, cancel. The hook kills once."""

    def __init__(self, rig, start_alpaca, server, dies_at):
        self.rig, self.start_alpaca, self.server, self.dies_at = rig, start_alpaca, server, dies_at
        self.seen = []
        self.killed = False

    def hook(self, boundary, subject):
        self.seen.append(boundary)
        if self.dies_at == (boundary, self.seen.count(boundary)):
            self.killed = True
            raise Killed

    def until(self, condition):
        for _ in range(20):
            try:
                self.rig.later(61)
                if condition():
                    return
            except Killed:
                self.rig.earmark.pause_channel("broker")
                self.start_alpaca()
                self.rig.earmark.resume_channel("broker")
        pytest.fail(f"the books never caught up: {self.rig.order}")

    def live(self):
        rig, market = self.rig, self.server.market
        self.start_alpaca(hook=self.hook)
        self.server.fail_next("POST", "hang up")
        rig.buy()
        self.until(lambda: rig.order.state == "working")
        market.fill(market.last, 30, 10)
        rig.earmark.amend_order("ann", "A", "more", 150, 11)
        self.until(lambda: rig.order.quantity == 150)
        market.fill(market.last, 20, 11)
        rig.earmark.cancel_order("ann", "A")
        self.until(lambda: rig.order.state == "cancelled" and rig.order.reserved == 0)

        rig.assert_books("cancelled", shares=50, available=2000 - 300 - 220)
        assert [order["status"] for order in market.orders.values()] == ["replaced", "canceled"]
        assert [self.server.count(method) for method in ("POST", "PATCH", "DELETE")] == [2, 1, 1]
        assert self.killed


# How often each boundary is passed at the least: four claims, one look-up, four sends of which one
# fails, and five reports (accepted, fill, amended, fill, cancelled).
PASSES = {"claim_commit": (4, 4), "look_up": (1, 1), "send": (4, 3), "report_commit": (5, 5)}
DEATHS = [
    (f"{side}_{step}", number)
    for step, counts in PASSES.items()
    for side, count in zip(("before", "after"), counts, strict=True)
    for number in range(1, count + 1)
]


def test_the_deaths_cover_every_boundary():
    assert {boundary for boundary, _ in DEATHS} == set(get_args(Boundary))


@pytest.mark.parametrize(
    "dies_at", [pytest.param(each, marks=[pytest.mark.slow] * (each[1] > 1)) for each in DEATHS], ids=str
)
def test_a_killed_worker_leaves_one_order_and_the_right_books(rig, start_alpaca, server, dies_at):
    Life(rig, start_alpaca, server, dies_at).live()


@pytest.mark.slow
@pytest.mark.usefixtures("alpaca_environment")
def test_real_processes_killed_while_alpaca_holds_their_request(rig, server, market, tmp_path):
    arguments = ("broker", "alpaca", "--dsn", rig.dsn, "--lease", "2", "--verbose")
    log = tmp_path / "log"
    commands = {
        "POST": rig.buy,
        "PATCH": lambda: rig.earmark.amend_order("ann", "A", "more", 150),
        "DELETE": lambda: rig.earmark.cancel_order("ann", "A"),
    }
    for (method, ask), shares in zip(commands.items(), itertools.count(10, 10), strict=False):
        server.fail_next(method, "silence", acts=True)
        ask()
        with worker_process(log, *arguments):
            wait_for(lambda: not server.faults)
        with market.lock:
            if method != "DELETE":
                market.fill(market.last, shares, 10)

    with worker_process(log, *arguments) as process:
        wait_for(lambda: (rig.order.state, rig.order.reserved) == ("cancelled", 0))
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 0
    assert (rig.order.filled_quantity, rig.earmark.account("ann").available) == (30, 1700)
    assert [server.count(method) for method in commands] == [1, 1, 1]
    assert rig.incidents() == rig.earmark.check_invariants() == []
