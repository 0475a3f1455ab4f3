"""Any definition, under any schedule of faults, judged by what the participants and the broker really did."""

import itertools
import math
from collections import Counter
from contextlib import closing

import psycopg
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import soak
import warm
from earmark.schema import sources
from sagas.world import INPUT, QUANTITY, SIGNALS, World

ANY = {"when": st.sampled_from([None, None, None, "$.input.yes", "$.input.no"])}
WAITS = ANY | {"timeout": st.sampled_from([None, 60]), "expires": st.booleans()}
FANS_OUT = WAITS | {"items": st.sampled_from([None] * 5 + ["none", "one", "three", "three"])}
MESSAGE = st.fixed_dictionaries(
    FANS_OUT
    | {
        "channel": st.sampled_from(["far", "far", "near", "outside", "outside"]),
        "undoable": st.sampled_from([True, True, True, False]),
        "max_attempts": st.integers(1, 3),
    }
)
TIMER = st.fixed_dictionaries(ANY | {"sleep": st.sampled_from([5, 100])})
SIGNAL = st.fixed_dictionaries(
    WAITS | {"signal": st.just(True), "undoable": st.just(True), "channel": st.sampled_from(["near", "far"])}
)
BUY = {"account_id": "$.input.account", "symbol": "X", "side": "buy", "quantity": QUANTITY, "limit_price": 1}
ORDER = st.fixed_dictionaries(FANS_OUT | {"channel": st.just("trade"), "with": st.just(BUY)})
STEP = st.sampled_from([MESSAGE] * 4 + [TIMER, SIGNAL, ORDER]).flatmap(lambda sort: sort)

FATE = st.sampled_from(["succeed"] * 4 + ["fail", "raise", "crash", "lose the answer", "lose the answer"])
EVENT = st.one_of(
    st.tuples(st.just("claim")),
    st.tuples(st.just("deliver"), st.integers(0, 5), FATE),
    st.tuples(st.just("serve"), st.sampled_from(["far", "near", "outside"]), FATE),
    st.tuples(st.just("serve_all"), FATE),
    st.tuples(st.just("wait"), st.sampled_from([2, 11, 61, 301]), st.booleans()),
    st.tuples(st.just("signal"), st.integers(0, 2), st.sampled_from(list(SIGNALS))),
    st.tuples(st.just("trade"), st.sampled_from(["accept", "reject", "fill", "fill even if cancelled"])),
    st.tuples(st.just("intervene"), st.sampled_from(["cancel", "retry", "compensate"])),
)


@st.composite
def definitions(draw):
    names = (f"s{number}" for number in itertools.count())
    stages = draw(st.lists(st.lists(STEP, min_size=1, max_size=3), min_size=2, max_size=5))
    pivot = draw(st.integers(0, 8))
    if pivot < len(stages):
        stages[pivot] = [stages[pivot][0] | {"pivot": True, "items": None}]
    for number, stage in enumerate(stages):
        for step in stage:
            step["name"] = next(names)
            if step.pop("undoable", False):
                step["compensation"] = f"undo_{step['name']}"
            if step.pop("expires", False) and step["timeout"] and number < pivot:
                step["on_timeout"] = "fail"
            if items := step.pop("items", None):
                step |= {"for_each": f"$.input.{items}[*]", "max_parallel": draw(st.integers(1, 3))}
    return [stage[0] if stage[0].get("pivot") else stage for stage in stages]


def tasks_of(step):
    if step["when"] == "$.input.no" or "sleep" in step:
        return []
    if "for_each" not in step:
        return [step["name"]]
    items = INPUT[step["for_each"].removeprefix("$.input.").removesuffix("[*]")]
    return [f"{step['name']}[{index}]" for index in range(len(items))]


def judge_participants(world, saga, named):
    """Returns the tasks that they did."""
    query = "select task, undone from effects where saga_id = %s order by ordinal"
    effects = world.conn.execute(query, (world.saga_id,)).fetchall()
    done = [task for task, undone in effects if not undone]
    undone = [task for task, undone in effects if undone]
    assert len(set(effects)) == len(effects)
    if saga.state == "completed":
        assert undone == []
        return done

    tasks = [task for step in world.steps for task in tasks_of(step)]
    assert undone == sorted(undone, key=tasks.index, reverse=True)
    for task in undone:
        if not world.step_of(task).get("signal"):
            assert effects.index((task, False)) < effects.index((task, True))
    for task in done:
        assert not world.step_of(task).get("pivot")
        if task not in undone and "compensation" in world.step_of(task):
            assert world.step_of(task)["channel"] == "outside"
            assert ("late_success", task) in named
    return done


def judge_payments(world, saga, incidents):
    """Each is named, or else taken by its step and refunded on turning back. Returns those steps."""
    taken = world.earmark.saga_payloads(world.saga_id).results
    query = "select task from effects where saga_id = %s and undone"
    refunded = {task for (task,) in world.conn.execute(query, (world.saga_id,))}
    paid = []
    for step, signal_id in world.payments:
        if taken.get(step) == {"id": signal_id}:
            assert (step in refunded) == (saga.state == "compensated")
            paid.append(step)
        else:
            assert any(each.step == step and f'"{signal_id}"' in each.detail for each in incidents)
    return paid


def judge_orders(world, saga, incidents):
    """What was bought is what the saga knows of, or is named. Returns the tasks that bought."""
    results = world.conn.execute(
        "select message_id is not null, step, idempotency_key::text, result -> 'filled_quantity'"
        " from earmark_private.saga_history where saga_id = %s and channel = 'trade' order by ordinal",
        (world.saga_id,),
    ).fetchall()
    changed = {each.order_id for each in incidents if each.kind == "order_changed"}
    known = {key: (task, told) for sent, task, key, told in results if sent}
    bought = []
    for order in world.earmark.orders(world.name):
        task, told = known[order.order_id]
        filled = world.at_broker.get(order.order_id, 0)
        assert (order.open_quantity, order.reserved) == (0, 0)
        if saga.state == "completed":
            assert filled == told or order.order_id in changed
            bought += [task] if told else []
        else:
            assert filled == 0 or task in world.sold_by_hand or order.order_id in changed
    return bought


def judge(world):
    saga, incidents = world.saga(), world.earmark.open_incidents()
    assert saga.state in ("completed", "compensated")
    # A person is called only where no inbox or transaction could keep order.
    for each in incidents:
        if each.saga:
            assert each.kind in ("late_success", "contradiction")
            assert world.step_of(each.step).get("signal") or world.step_of(each.step)["channel"] == "outside"

    done = judge_participants(world, saga, {(each.kind, each.step) for each in incidents})
    stage_of = {step["name"]: number for number, stage in enumerate(world.stages) for step in stage}
    assert done == sorted(done, key=lambda task: stage_of[world.step_of(task)["name"]])
    done += judge_payments(world, saga, incidents) + judge_orders(world, saga, incidents)
    if saga.state == "completed":
        assert sorted(done) == sorted(task for step in world.steps for task in tasks_of(step))
    return {saga.state, saga.reason, *(each.kind for each in incidents)}


@pytest.fixture
def far_connection(dsn):
    with psycopg.connect(dsn, autocommit=True) as connection:
        warm.keep_plans(connection)
        yield connection


SOAK = soak.scaled(20_000)
PARTS = math.ceil(SOAK / 2000)


@pytest.mark.parametrize(
    ("examples", "derandomize"),
    [
        pytest.param(40, True, id="40"),
        pytest.param(200, True, id="200", marks=pytest.mark.slow),
        *(
            pytest.param(math.ceil(SOAK / PARTS), SOAK <= 1000, id=f"part {part}", marks=pytest.mark.soak)
            for part in range(1, PARTS + 1)
        ),
    ],
)
def test_a_saga_ends_wholly_done_wholly_undone_or_with_an_incident_for_what_is_left(
    frozen, conn, dsn, far_connection, examples, derandomize
):
    conn.execute(sources.read(sources.INBOX))
    conn.execute("""
        create table effects (
            ordinal serial, saga_id text, task text, undone boolean, primary key (saga_id, ordinal)
        )
    """)
    for channel in ("near", "far", "outside"):
        frozen.create_channel(channel, "participant")
    frozen.create_channel("trade", "orders")
    frozen.create_channel("broker", "venue")
    warm.keep_plans(conn)
    endings = Counter()

    @settings(
        max_examples=examples,
        deadline=None,
        derandomize=derandomize,
        database=None,
        suppress_health_check=[HealthCheck.too_slow],
    )
    @given(definitions(), st.integers(0, 3), st.lists(EVENT, min_size=8, max_size=40))
    def check(stages, head_start, schedule):
        with closing(World(frozen, dsn, far_connection, stages)) as world:
            # Without it, most sagas that turn back would have nothing to undo.
            for _ in range(min(head_start, len(stages) - 1)):
                world.serve_all("succeed")
                world.trade("fill")
            for name, *arguments in schedule:
                getattr(world, name)(*arguments)
            world.calm_down()
            endings.update(judge(world))

    check()
    rarer = {"failed", "cancelled", "timeout", "late_success"} if examples > 40 else set()
    assert {"completed", "compensated"} | rarer <= set(endings)
