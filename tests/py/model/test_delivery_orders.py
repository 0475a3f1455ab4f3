"""An order's end is a function of the set of its reports, never of the order in which they arrived."""

import itertools
import random
from collections import Counter

import pytest

import soak
from model.delivery import Deliveries
from model.lockstep import differences, written
from model.venue import BREACHES, History

FEATURES = {
    *(
        "buy",
        "sell",
        "acceptance",
        "rejection",
        "fill",
        "status",
        "repeat with another time",
        "mistyped fill",
    ),
    *("correction", "correction chain", "correction fork", "correction after the end"),
    *("bust", "replacement trade", "replacement trade after the end"),
    *("amendment", "amendment refused", "restatement", "quantity kept", "new venue id"),
    *("cancel refused", "cancel with a total", "cancel with no total", "second confirmation"),
    *("fill at the cancel", "skewed clock", "rebate", "copy of a corrected fill"),
}


def deliver_lawful(engine, seed, count, singly):
    rng = random.Random(seed)
    history = History(rng)
    deliveries = Deliveries(rng, history, history.reports, count)
    with engine.trial():
        deliveries.run(engine, singly)
        ends = deliveries.ends(engine)
    for name, end in ends.items():
        found = differences(history.expected(), end["orders"][0], "by the venue's books")
        found += differences({"incidents": [], "held_reports": []}, end)
        found += [
            f"{view}: {end[view]}, but in order {rows}"
            for view, rows in ends["a0"].items()
            if rows != end[view]
        ]
        assert not found, "\n".join([f"seed {seed}", *found, written(deliveries.tape(name))])
    deliveries.check_against_model(*ends.popitem())
    return history, {written(order) for order in deliveries.orders}


@pytest.mark.parametrize(
    ("seeds", "count"), [(range(60), 5), pytest.param(range(1000, 1200), 16, marks=pytest.mark.slow)]
)
def test_every_delivery_order_of_a_lawful_venue_ends_the_same(engine, seeds, count):
    features = Counter()
    for seed in seeds:
        history, _ = deliver_lawful(engine, seed, count, singly=count // 2)
        features.update(history.features)
    assert set(features) == FEATURES


@pytest.mark.soak
@pytest.mark.parametrize("tenth", range(soak.scaled(10)))
def test_a_quarter_of_a_million_delivery_orders_end_the_same(engine, tenth):
    delivered = sets = 0
    while delivered < 25_000:
        _, distinct = deliver_lawful(engine, 10_000 * (tenth + 1) + sets, count=50, singly=3)
        delivered += len(distinct)
        sets += 1
    print(f"{delivered:,} distinct delivery orders of {sets:,} lawful report sets ended the same")


@pytest.mark.parametrize(("sets", "count"), [(2, 4), pytest.param(12, 10, marks=pytest.mark.slow)])
def test_every_delivery_order_of_an_unlawful_venue_ends_with_an_incident(engine, sets, count):
    for breach, index in itertools.product(BREACHES, range(sets)):
        rng = random.Random(f"{breach} {sets} {index}")
        while not (rogue := BREACHES[breach](history := History(rng))):
            pass
        deliveries = Deliveries(rng, history, history.reports + rogue, count)
        with engine.trial():
            deliveries.run(engine, singly=count // 2)
            ends = deliveries.ends(engine)
        for name, end in ends.items():
            assert end["incidents"], f"{breach}:\n{written(deliveries.tape(name))}"
            deliveries.check_against_model(name, end)
