"""An order's end is a function of the set of its reports, never of the order in which they arrived."""

import itertools
import random
from collections import Counter

import pytest

import soak
from model.delivery import Deliveries, open_accounts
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


def lawful(seed, count):
    history = History(rng := random.Random(seed))
    return Deliveries(rng, history, history.reports, count)


def deliver_lawful(engine, seed, deliveries, singly):
    expected = deliveries.history.expected()
    with engine.trial():
        deliveries.run(engine, singly)
        ends = deliveries.ends(engine)
    for name, end in ends.items():
        found = differences(expected, end["orders"][0], "by the venue's books")
        found += differences({"incidents": [], "held_reports": []}, end)
        found += [
            f"{view}: {end[view]}, but in order {rows}"
            for view, rows in ends["a0"].items()
            if rows != end[view]
        ]
        assert not found, "\n".join([f"seed {seed}", *found, written(deliveries.tape(name))])
    deliveries.check_against_model(*ends.popitem())


@pytest.mark.parametrize(
    ("seeds", "count"), [(range(60), 5), pytest.param(range(1000, 1200), 16, marks=pytest.mark.slow)]
)
def test_every_delivery_order_of_a_lawful_venue_ends_the_same(engine, seeds, count):
    features = Counter()
    open_accounts(engine, count, singly=count // 2)
    for seed in seeds:
        deliver_lawful(engine, seed, deliveries := lawful(seed, count), singly=count // 2)
        features.update(deliveries.history.features)
    assert set(features) == FEATURES


def fiftieth(part):
    """Five parts share a run of seeds, and each takes the sets of the next 5,000 distinct orders."""
    run, place = divmod(part, 5)
    seed, drawn = 10_000 * (run + 1), 0
    while drawn < 5_000 * (place + 1):
        deliveries = lawful(seed, count=50)
        if drawn >= 5_000 * place:
            yield seed, deliveries
        seed, drawn = seed + 1, drawn + deliveries.distinct


@pytest.mark.soak
@pytest.mark.parametrize("part", range(soak.scaled(50)))
def test_a_quarter_of_a_million_delivery_orders_end_the_same(engine, part):
    sets = dict(fiftieth(part))
    print(f"seeds {min(sets)} to {max(sets)}")
    open_accounts(engine, count=50, singly=3)
    for seed, deliveries in sets.items():
        deliver_lawful(engine, seed, deliveries, singly=3)
    delivered = sum(deliveries.distinct for deliveries in sets.values())
    print(f"{delivered:,} distinct delivery orders of {len(sets):,} lawful report sets ended the same")


@pytest.mark.parametrize(("sets", "count"), [(2, 4), pytest.param(12, 10, marks=pytest.mark.slow)])
def test_every_delivery_order_of_an_unlawful_venue_ends_with_an_incident(engine, sets, count):
    open_accounts(engine, count, singly=count // 2)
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
