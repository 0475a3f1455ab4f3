"""`batch` ends as the single calls would in the same order, down to the ledger and the timeline."""

import math
import random
import re
from collections import Counter
from itertools import groupby

import pytest

import soak
from model import rare
from model.books import Books
from model.calls import ANSWERS, BATCHABLE, CLIENT, TRADES, call
from model.lockstep import shortest, written
from model.trader_calls import HELD_BACK, INSTRUMENTS, MORE_MONEY, RELIEF, RESTRICTIONS, TraderCalls
from model.values import SECOND, VENUE

VIEWS = (
    *("accounts", "portfolios", "leaderboard", "positions", "prices", "orders", "order_refs", "fills"),
    *("ledger", "timeline", "incidents", "held_reports", "messages", "operator_actions"),
)
# Random, or from a sequence that a rollback does not wind back.
ARBITRARY = {"message_id", "incident_id", "action_id", "ref", "previous_ref", "event_id"}
ARBITRARY_IN_JSON = re.compile(rf'"({"|".join(ARBITRARY)})": ?(?:"[^"]+"|[1-9]\d*)')
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
TOPICS = [
    *(f"order.{state}" for state in sorted(rare.STATES)),
    "order.fill",
    "incident.opened",
    "incident.resolved",
]
NULL_IS_DEFAULT = {
    "fee",
    "fee_quantity",
    "request",
    "cash",
    "kind",
    "time_in_force",
}  # In a batch, null means left out.
LEASE = 600 * SECOND  # Longer than any backoff, so that jitter does not show.
SOAK, PART = soak.seeds(1000, 1000), 150

# A batch is made of runs, each of one of these kinds.
RUNS = [
    {"place_order": 1},
    *[{"cancel_order": 1}, {"report_accepted": 1}] * 2,
    *[{"report_fill": 1}] * 4,
    {"report_cancelled": 1},
    {"place_order": 2, "cancel_order": 1},
    {"report_accepted": 1, "report_fill": 3, "report_cancelled": 1},
    {"place_order": 2, "report_fill": 3, "cancel_order": 1, "report_cancelled": 1},
    CLIENT,
    TRADES | ANSWERS,
    TRADES | ANSWERS,
    BATCHABLE | MORE_MONEY | {"adopt_order": 2},
    HELD_BACK | {"place_order": 3, "amend_order": 2, "reach_a_stop": 2},
    HELD_BACK | {"report_fill": 8, "end_the_leader": 6, "state_the_quantity": 1, "bill_a_fill": 1},
]


def draw_batch(calls, size, faultless):
    """One error can send a whole batch down another path, so many batches must have none."""
    rng, batch = calls.rng, []
    while len(batch) < size:
        run, noise = rng.choice(RUNS) if batch or calls.books.orders() else RUNS[0], rng.choice([0, 0.1, 0.3])
        for _ in range(rng.randint(1, size // 2 + 1)):
            one, chance = calls.draw(run), rng.random()
            if batch and chance < noise:
                one = calls.spoiled(one) if chance < noise / 4 else calls.repeat(rng.choice(batch[-8:]))
            dropped = NULL_IS_DEFAULT & {k for k, v in one.items() if v is None}
            dropped |= {"expected_version"} if faultless else set()
            one = {k: v for k, v in one.items() if k not in dropped}
            if not (str(calls.books.run(one)).startswith("MK") and faultless):
                batch.append(one)
    return batch


def draw_script(rng, size):
    """Batches, and between them the claims, clock jumps and sweeps that show the deadlines they stored."""
    accounts = [f"a{index}" for index in range(rng.choice([1, 2, 3, size // 3]))]
    calls = TraderCalls(Books(), rng, accounts, orders=rng.choice([2, 8]))
    script = list(calls.opening())
    for one in script:
        calls.books.run(one)
    faultless = rng.random() < 0.6
    for _ in range(3):
        script += draw_batch(calls, size, faultless)
        later = call("set_clock", at=calls.books.now + rng.choice([0, 31, 31, 1000]) * SECOND)
        claim = call("claim_messages", channel=VENUE, max_count=1000, lease=LEASE)
        for one in [claim, later, call("sweep"), calls.draw(RESTRICTIONS | RELIEF | INSTRUMENTS)][
            rng.choice([0, 0, 1]) :
        ]:
            calls.books.run(one)
            script.append(one)
    subscribe = call("create_channel", channel="audit", kind="subscriber", topics=TOPICS)
    return [subscribe] * (rng.random() < 0.4) + script, calls.books


def steady(value):
    """A result without its arbitrary ids."""
    if not isinstance(value, dict):
        return UUID.sub("(id)", value) if isinstance(value, str) else value
    return {str(k): bool(v) if k in ARBITRARY else steady(v) for k, v in value.items()}


def failure(sqlstate, message):
    """JSON has its own ways to be malformed, so of MK001's message only the argument's name must agree."""
    return "error", sqlstate, message.split()[0] if sqlstate == "MK001" else message


def outcome(engine, one):
    """What `batch` must say of a call."""
    result = engine.run(one)
    if isinstance(result, str):
        return failure(result, engine.error) if result.startswith("MK") else (result,)
    return (result.get("state", "ok"),)


def run_batch(engine, calls):
    rows = engine.batch(calls)
    assert [ordinal for ordinal, _, _ in rows] == list(range(1, len(calls) + 1))
    return [
        failure(detail[:5], detail[5:].lstrip(": ")) if said == "error" else (said,)
        for _, said, detail in rows
    ]


def record(engine, script, batched):
    """Each call's outcome, and every row of every view after each run of calls that a batch can hold."""
    outcomes, rows, waiting = [], Counter(), []
    with engine.trial():
        for index, one in enumerate([*script, call("sweep")]):
            if one["call"] in BATCHABLE | MORE_MONEY or one["call"] == "adopt_order":
                waiting.append(one)
                continue
            if waiting:
                outcomes += run_batch(engine, waiting) if batched else [outcome(engine, c) for c in waiting]
                rows.update(read(engine, index))
            waiting, result = [], engine.run(one)
            if one["call"] == "claim_messages":  # An account's messages go out in the order of its calls.
                result = sorted(result, key=lambda name: name[0])
            if one["call"] == "sweep" and any(earlier["call"] == "halt" for earlier in script[:index]):
                # A single call lists its order for the halt, and the sweep counts it though a later call has
                # cancelled it. A batch lists only what is left at its end.
                del result["done"]
            outcomes.append(steady(result))
        rows.update(read(engine, "the end"))
    return outcomes, rows


def read(engine, when):
    return [
        f"at {when}, {view}: {row}"
        for view, text in engine.read_as_text(*VIEWS).items()
        for row in UUID.sub("(id)", ARBITRARY_IN_JSON.sub(r'"\1":true', text)).splitlines()
    ]


def departures(engine, script):
    (singly, single_rows), (batched, batch_rows) = record(engine, script, False), record(engine, script, True)
    pairs = enumerate(zip(singly, batched, strict=True))
    found = [
        f"call {index}: singly {one}, in a batch {other}" for index, (one, other) in pairs if one != other
    ]
    found += [f"only singly: {row}" for row in single_rows - batch_rows]
    found += [f"only in a batch: {row}" for row in batch_rows - single_rows]
    return found, singly


@pytest.mark.parametrize(
    ("seeds", "size", "may_miss"),  # How many of the rare states a run of that length may fail to reach.
    [
        (range(12), 30, 6),
        pytest.param(range(100, 160), 40, 0, marks=pytest.mark.slow),
        pytest.param(range(200, 205), 300, 4, marks=pytest.mark.soak),
        # The first part shows that such draws reach them all.
        pytest.param(SOAK[:PART], 60, 0, marks=pytest.mark.soak),
        *(
            pytest.param(SOAK[first : first + PART], 60, math.inf, marks=pytest.mark.soak)
            for first in range(PART, len(SOAK), PART)
        ),
    ],
    ids=lambda value: f"{value[0]}..{value[-1]}" if isinstance(value, range) else None,
)
def test_a_batch_ends_as_the_single_calls_would(engine, seeds, size, may_miss):
    tally = Counter()
    for seed in seeds:
        script, books = draw_script(random.Random(seed), size)
        found, outcomes = departures(engine, script)
        if found:
            script = shortest(script, lambda calls: departures(engine, calls)[0])
            problems = (departures(engine, script)[0] or found)[:6]
            pytest.fail("\n".join([f"seed {seed}", *problems, "after:", written(script)]), pytrace=False)
        tally.update(word for said in outcomes if isinstance(said, tuple) for word in said[:2])
        if all(said[0] != "error" for said in outcomes if isinstance(said, tuple)):
            tally.update(
                f"a long run of {name}"
                for name, run in groupby(c["call"] for c in script)
                if len([*run]) >= 8
            )
        tally.update(rare.reached(books, script[-1], None))
    print(dict(tally))
    runs = {f"a long run of {name}" for run in RUNS if len(run) == 1 for name in run}
    assert len((runs | rare.STATES | rare.RESULTS | rare.INCIDENTS) - set(tally)) <= may_miss
