"""The independent model agrees with a cluster after every call."""

from collections import Counter
from contextlib import contextmanager

import psycopg
import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

import soak
from earmark.schema.cluster.moving import rules_of
from model.engine import Engine
from model.test_state_machine import Trading
from model.trader_calls import TraderCalls


class RoutedEngine(Engine):
    """No rollback undoes a call through a router, so each trial begins by putting the nodes' rows back."""

    def __init__(self, router, nodes):
        super().__init__(router)
        self.nodes, self.rules = nodes, rules_of(nodes[0])
        for node in nodes:
            node.execute("alter function earmark.check_invariants set plan_cache_mode = force_generic_plan")
            node.execute(f"alter database {node.info.dbname} set jit = off")
            for number, rule in enumerate(self.rules):
                node.execute(f"create temporary table kept_{number} as table {rule.target}")

    @contextmanager
    def trial(self):
        emptying = [f"delete from {rule.target}" for rule in reversed(self.rules)]
        filling = [
            f"insert into {rule.target} overriding system value table kept_{number}"
            for number, rule in enumerate(self.rules)
        ]
        for node in self.nodes:
            node.execute(";".join(emptying + filling))
        yield


class RoutedTrading(Trading):
    def step(self, call):
        # A short claim takes the oldest of some node, and the model knows only the oldest of all.
        if call["call"] == "claim_messages" and call.get("max_count") in (1, 2):
            call = call | {"max_count": 100}
        super().step(call)


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize(
    "examples",
    [pytest.param(3, marks=pytest.mark.slow), pytest.param(soak.scaled(50), marks=pytest.mark.soak)],
)
def test_a_cluster_agrees_with_the_model_after_every_call(make_nodes, monkeypatch, count, examples):
    rig = make_nodes(count)
    accounts = tuple(
        rig.key_on(node, name) for node, name in zip((1, 0, count - 1), ("ann", "bob", "cat"), strict=True)
    )
    monkeypatch.setattr(
        "model.test_state_machine.TraderCalls",
        lambda books, rng, _, **options: TraderCalls(books, rng, accounts[: rng.choice([2, 3])], **options),
    )
    router, *nodes = (
        rig.stack.enter_context(psycopg.connect(dsn, autocommit=True))
        for dsn in (rig.admin_dsn, *rig.node_dsns)
    )
    engine, tally, tapes = RoutedEngine(router, nodes), Counter(), []
    options = settings(
        max_examples=examples,
        stateful_step_count=24,
        phases=[Phase.generate],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        database=None,
        deadline=None,
    )
    run_state_machine_as_test(seed(count)(lambda: RoutedTrading(engine, tally, tapes)), settings=options)
    assert tally["steps"] > 20 * examples
