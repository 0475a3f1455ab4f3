"""The books agree with the venue, whatever crashes."""

import json
from collections import Counter

import pytest

import soak
from earmark.tools.simulator import BOUNDARIES, Faults, Options, Simulator
from simulator.seeds import planned, run_seeds, summary, total

NO_FAULTS = Faults(0, 0)
ONE_BOUNDARY = [name for name in BOUNDARIES if "client" not in name]
PLANNED_COMMITS = {"amend", "transfer", "price", "operator"}
RESTRICTIONS = [
    *(f"halt of {scope}" for scope in ("account", "venue", "symbol", "account and venue", "everything")),
    *(f"halt {effect} an order" for effect in ("rejected", "held back", "cancelled")),
    *("halt refused amend_order", "halt refused withdraw", "limit refused amend_order"),
    *(
        f"limit {name} rejected an order"
        for name in ("order_value", "position_value", "open_orders", "price_band")
    ),
    *(
        f"role refused {call}"
        for call in ("claim_messages", "extend_lease", "fail_message", "report_accepted", "batch")
    ),
    *(f"{fault} {side}_operator_commit" for fault in ("crash", "delay") for side in ("before", "after")),
]
CONCURRENT = Options(orders=2, threads=True, faults=Faults(crash_rate=0.15))


def test_seeds_pass_and_between_them_use_every_report_and_outcome(simulator, tmp_path):
    counts = run_seeds(simulator, range(20), Options(), tmp_path)
    reports = "accepted rejected fill cancelled cancel_rejected amended amend_rejected correction status"
    assert all(counts[f"venue report_{name}"] for name in reports.split())
    assert all(counts[f"delivery {outcome}"] for outcome in ("applied", "duplicate", "held"))
    assert total(counts, "crash") and total(counts, "delay")
    assert all(counts[f"venue {name}"] for name in ("Submit", "SubmitStop", "SubmitAmount", "triggers"))
    assert all(counts[f"sent {name}"] for name in ("stops", "children", "stops of a pair"))
    assert [name for name in RESTRICTIONS if not counts[name]] == []


def test_a_seed_gives_the_same_tape_whatever_ran_before_it(simulator, scratch):
    other_seed = simulator.run(1)
    with Simulator(scratch()) as fresh:
        assert simulator.run(2).tape == fresh.run(2).tape != other_seed.tape.replace("sim1", "sim2")


def test_the_race_books_65_and_releases_the_rest_in_the_window_and_past_it(simulator, books):
    reserved_before_the_late_fill = set()
    for seed in range(6):
        result = simulator.run(seed, Options(orders=0, race=True, faults=NO_FAULTS))
        heard = [json.loads(line) for line in result.tape.splitlines() if "report_" in line]
        story = [call.get("quantity", call["call"]) for call in heard if call["call"] != "report_accepted"]
        assert list(dict.fromkeys(story)) == ["40", "report_cancelled", "25"]

        account = books.account(f"sim{seed}-race")
        assert (account.available, account.reserved, account.spent) == (6750, 0, 3250)
        steps = books.timeline(account.account_id, "race")
        reserved_before_the_late_fill.add([step.reserved for step in steps if step.spent == 2000][-1])
    assert reserved_before_the_late_fill == {3000, 0}


def suits(boundary, actions):
    """Whether the plan has the call that the boundary needs, and an operator only if that is the call."""
    needed, commits = PLANNED_COMMITS & set(boundary.split("_")), {each.commit for each in actions}
    return needed <= commits and "operator" not in commits - needed


@pytest.mark.parametrize("fault", ["crash", "delay"])
def test_a_fault_can_be_aimed_at_each_boundary_and_does_no_harm(simulator, tmp_path, fault):
    seeds = iter(range(1000))
    for boundary in ONE_BOUNDARY:
        rates = (1, 0) if fault == "crash" else (0, 1)
        options = Options(orders=2, race=True, faults=Faults(*rates, boundaries=[boundary], most=2))
        counts = Counter()
        while not total(counts, fault):
            seed = next(each for each in seeds if suits(boundary, planned(each, options)))
            counts = run_seeds(simulator, [seed], options, tmp_path)
        assert total(counts, "crash") + total(counts, "delay") == counts[f"{fault} {boundary}"]


def test_concurrent_seeds_pass(simulator, tmp_path):
    counts = run_seeds(simulator, range(10), CONCURRENT, tmp_path)
    assert total(counts, "crash") and counts["delivery duplicate"]


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, 1500, 250))
def test_1500_concurrent_seeds_with_crashes_and_duplicates_pass(simulator, tmp_path, first):
    counts = run_seeds(simulator, range(first, first + 250), CONCURRENT, tmp_path)
    print(summary(counts))
    assert total(counts, "crash") >= 250 and counts["delivery duplicate"] >= 250


@pytest.mark.soak
@pytest.mark.parametrize(("threads", "crashes"), [(False, 20_000), (True, 5000)], ids=["seeded", "threads"])
def test_25000_injected_crashes_do_no_harm(simulator, tmp_path, threads, crashes):
    options = Options(orders=5, threads=threads, faults=Faults(crash_rate=0.25, most=20))
    counts = Counter()
    while total(counts, "crash") < soak.scaled(crashes):
        counts += run_seeds(simulator, [10_000 + counts["seeds"]], options, tmp_path)
    print(f"simulator, {'with threads' if threads else 'seeded'}: {summary(counts)}")
    assert counts["delivery applied"] > counts["seeds"]
