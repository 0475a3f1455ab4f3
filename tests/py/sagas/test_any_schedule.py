"""Any definition, under any schedule of faults, judged by what the participants really did."""

import itertools
from contextlib import closing, suppress
from datetime import timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from earmark import Earmark
from earmark.schema import sources
from earmark.worker import Shift, TryAgain, Worker
from earmark.worker.services import Participant, StepFailed
from sagas.helpers import Crash, advance, serve

STEP = st.fixed_dictionaries(
    {
        "channel": st.sampled_from(["far", "far", "near"]),
        "undoable": st.sampled_from([True, True, True, False]),
        "when": st.sampled_from([None, None, "$.input.yes", "$.input.no"]),
        "max_attempts": st.integers(1, 3),
    }
)
FATE = st.sampled_from(["succeed"] * 4 + ["fail", "raise", "crash", "lose the answer", "lose the answer"])
EVENT = st.one_of(
    st.tuples(st.just("claim")),
    st.tuples(st.just("deliver"), st.integers(0, 5), FATE),
    st.tuples(st.just("serve"), st.sampled_from(["far", "near"]), FATE),
    st.tuples(st.just("serve_both"), FATE),
    st.tuples(st.just("wait"), st.sampled_from([2, 11, 301])),
    st.tuples(st.just("intervene"), st.sampled_from(["cancel", "retry", "compensate"])),
)


@st.composite
def definitions(draw):
    names = (f"s{number}" for number in itertools.count())
    stages = draw(st.lists(st.lists(STEP, min_size=1, max_size=3), min_size=2, max_size=6))
    for step in itertools.chain(*stages):
        step["name"] = next(names)
        step["compensation"] = f"undo_{step['name']}" if step.pop("undoable") else None
    pivot = draw(st.integers(0, 8))
    if pivot < len(stages):
        stages[pivot] = stages[pivot][0] | {"pivot": True}
    return stages


class World:
    """Participant `near` works in Earmark's transaction, and `far` behind the inbox on its own connection."""

    numbers = itertools.count()

    def __init__(self, earmark, dsn, stages):
        self.earmark, self.conn, self.name = earmark, earmark.connection, str(next(self.numbers))
        self.stages = [stage if isinstance(stage, list) else [stage] for stage in stages]
        self.steps = list(itertools.chain(*self.stages))
        self.fate, self.in_the_air = "succeed", []
        services = {"near": Participant(), "far": Participant(database=dsn)}
        for step in self.steps:
            for kind in filter(None, (step["name"], step["compensation"])):
                services[step["channel"]].on(kind)(lambda given, kind=kind: self.work(given, kind))
        self.handlers = {name: service.handler() for name, service in services.items()}
        self.workers = {name: Worker(name, each, hook=self.hook) for name, each in self.handlers.items()}
        earmark.define_saga(self.name, stages)
        self.saga_id = earmark.start_saga(self.name, "b", {"yes": True, "no": False}).saga_id

    def work(self, step, kind):
        step.connection.execute("insert into effects (saga_id, kind) values (%s, %s)", (step.saga_id, kind))
        if error := {"fail": StepFailed("no"), "raise": TryAgain("later"), "crash": Crash()}.get(self.fate):
            raise error
        return {"message_id": step.message_id}

    def hook(self, boundary, subject):
        if boundary == "after_claim_commit":
            self.in_the_air += [message for message in subject if self.is_far(message)]
        if boundary == "after_send" and self.fate == "lose the answer":
            raise Crash

    def is_far(self, message):
        return any(s["channel"] == "far" and s["name"] == message.payload["step"] for s in self.steps)

    def claim(self):
        self.in_the_air += self.earmark.claim_messages("far")

    def deliver(self, age, fate):
        """Any message that was ever claimed may arrive at any time, and again."""
        if self.in_the_air:
            self.fate = fate
            shift = Shift("far", timedelta(seconds=10), lambda: 0, self.hook, Earmark)
            shift.attach(self.conn)
            with suppress(Crash, TryAgain):
                self.handlers["far"].handle(self.in_the_air[-1 - age % len(self.in_the_air)], shift)

    def serve(self, channel, fate):
        self.fate = fate
        with suppress(Crash):
            self.workers[channel].step(self.conn)

    def serve_both(self, fate):
        for channel in self.workers:
            self.serve(channel, fate)

    def wait(self, seconds):
        advance(self.earmark, seconds)

    def intervene(self, action):
        incidents = self.earmark.open_incidents()
        if action == "cancel":
            self.earmark.cancel_saga(self.name, "b")
        elif incidents and (action == "retry" or self.may_turn_back()):
            self.earmark.resolve_incident(incidents[0].incident_id, action, "tried")

    def may_turn_back(self):
        reached = {step.step for step in self.earmark.saga_steps(self.saga_id)}
        return self.state() != "compensating" and not any(
            step.get("pivot") and step["name"] in reached for step in self.steps
        )

    def state(self):
        return self.earmark.saga(self.name, "b").state

    def calm_down(self):
        self.fate = "succeed"
        for incident in self.earmark.open_incidents():
            self.earmark.resolve_incident(incident.incident_id, "retry", "mended")
        self.wait(301)
        serve(self.conn, *self.workers.values())
        for age in range(len(self.in_the_air)):
            self.deliver(age, "succeed")

    def close(self):
        self.handlers["far"].close()
        self.conn.execute("truncate earmark_private.messages, earmark_private.incidents")


def judge(world):
    query = "select kind from effects where saga_id = %s order by ordinal"
    effects = [kind for (kind,) in world.conn.execute(query, (world.saga_id,))]
    done = [kind for kind in effects if not kind.startswith("undo_")]
    undone = [kind for kind in effects if kind.startswith("undo_")]
    assert len(set(effects)) == len(effects)
    assert world.earmark.open_incidents() == []

    stage_of = {step["name"]: number for number, stage in enumerate(world.stages) for step in stage}
    assert done == sorted(done, key=stage_of.get)
    if world.state() == "completed":
        assert set(done) == {step["name"] for step in world.steps if step["when"] != "$.input.no"}
        assert undone == []
    else:
        assert world.state() == "compensated"
        to_undo = [step for step in reversed(world.steps) if step["name"] in done and step["compensation"]]
        assert undone == [step["compensation"] for step in to_undo]
        assert all(effects.index(step["name"]) < effects.index(step["compensation"]) for step in to_undo)
        assert not any(step.get("pivot") and step["name"] in done for step in world.steps)


@pytest.mark.parametrize(
    "examples",
    [100, pytest.param(1000, marks=pytest.mark.slow), pytest.param(20_000, marks=pytest.mark.soak)],
)
def test_once_the_faults_stop_a_saga_is_wholly_done_or_wholly_undone(frozen, conn, dsn, examples):
    conn.execute(sources.read(sources.INBOX))
    conn.execute(
        "create table effects (ordinal serial, saga_id text, kind text, primary key (saga_id, ordinal))"
    )
    for channel in ("near", "far"):
        frozen.create_channel(channel, "participant")

    @settings(
        max_examples=examples,
        deadline=None,
        derandomize=examples <= 1000,
        database=None,
        suppress_health_check=[HealthCheck.too_slow],
    )
    @given(definitions(), st.integers(0, 3), st.lists(EVENT, min_size=8, max_size=40))
    def check(stages, head_start, schedule):
        with closing(World(frozen, dsn, stages)) as world:
            # Without it, most sagas that turn back would have nothing to undo.
            for _ in range(min(head_start, len(stages) - 1)):
                world.serve_both("succeed")
            for name, *arguments in schedule:
                getattr(world, name)(*arguments)
            world.calm_down()
            judge(world)

    check()
