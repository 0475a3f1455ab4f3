"""The example that trades."""

import subprocess
import sys

import pytest

from examples.basket.__main__ import buy_baskets
from releases import REPOSITORY


def test_a_basket_is_bought_or_refunded_or_left_to_a_person(earmark, conn):
    def ending(name):
        orders = sorted((order.symbol, order.state) for order in earmark.orders(name))
        return (
            earmark.saga("basket", name).state,
            earmark.account(name).available,
            [state for _, state in orders],
        )

    buy_baskets(conn)
    assert ending("affordable") == ("completed", 1000 - 9 * 100, ["filled"] * 3)
    assert ending("too dear") == ("compensated", 0, ["cancelled", "cancelled", "rejected"])
    assert ending("half bought") == ("compensating", 1000 - 3 * 100, ["filled", "cancelled", "rejected"])
    incidents = [(each.kind, each.business_id, each.step) for each in earmark.open_incidents()]
    assert incidents == [("compensation_failing", "half bought", "buy[0]")]
    assert earmark.check_invariants() == []


@pytest.mark.slow
def test_the_example_runs_as_a_program():
    command = [sys.executable, "-m", "examples.basket"]
    printed = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, check=True).stdout
    assert "too dear: compensated, with 0.00 in cash; AAA cancelled, BBB cancelled, CCC rejected" in printed
