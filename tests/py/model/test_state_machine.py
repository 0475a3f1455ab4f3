"""Whatever is called, in whatever order, the engine's results, errors and views are the model's."""

from collections import Counter
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

import soak
from model import rare
from model.calls import ANSWERS, BATCHABLE, CLIENT, COPIES, MONEY, OPERATOR, OUTBOX, TRADES
from model.lockstep import Lockstep, explained
from model.trader_calls import HELD_BACK, MORE_MONEY, RELIEF, RESTRICTIONS, TraderCalls

# Hypothesis chooses the kinds of step and their order; each step draws its arguments from a seed of its own.
RANDOM = st.randoms(use_true_random=True)
WAIT, SWEEP, CLAIM = {"wait_a_little": 1}, {"sweep": 1}, {"claim_messages": 1}


class Trading(RuleBasedStateMachine):
    def __init__(self, engine, tally, tapes):
        super().__init__()
        self.lockstep, self.tally, self.reached, self.trial = Lockstep(engine), tally, set(), ExitStack()
        tapes.append(self.lockstep.tape)
        self.trial.enter_context(engine.trial())

    def teardown(self):
        self.tally.update(self.reached)
        self.trial.close()

    def step(self, call):
        result = self.lockstep.step(call)
        self.reached |= rare.reached(self.lockstep.books, call, result)
        self.tally["steps"] += 1

    def play(self, rng, *groups, alone=False):
        rng.seed(f"{rng.random()} {len(self.lockstep.tape)}")  # Hypothesis likes to reuse a seed.
        self.calls.rng = rng
        self.calls.accounts = [rng.choice(self.accounts)] if alone or rng.random() < 0.7 else self.accounts
        for group in groups:
            self.step(call := self.calls.draw(group))
            if call["call"] in BATCHABLE | MORE_MONEY and rng.random() < 0.08:
                self.step(self.calls.repeat(call))
        if any(order.overdue for order in self.lockstep.books.orders().values()) and rng.random() < 0.3:
            self.step(self.calls.draw({"give_up": 1}))

    @initialize(rng=RANDOM)
    def open_accounts(self, rng):
        self.calls = TraderCalls(
            self.lockstep.books, rng, ("ann", "bob", "cat")[: rng.choice([1, 1, 2, 3])], orders=2
        )
        self.accounts = self.calls.accounts
        for call in self.calls.opening():
            self.step(call)

    @rule(rng=RANDOM)
    def move_money(self, rng):
        self.play(rng, MONEY | MORE_MONEY, MORE_MONEY | {"bill_a_fill": 2})

    @rule(rng=RANDOM)
    def ask(self, rng):
        self.play(rng, CLIENT | HELD_BACK, CLIENT)

    @rule(rng=RANDOM)
    def ask_and_answer(self, rng):
        self.play(rng, CLIENT, OUTBOX, ANSWERS)

    @rule(rng=RANDOM)
    def report(self, rng):
        self.play(rng, TRADES, TRADES | ANSWERS, ANSWERS)

    @rule(rng=RANDOM)
    def trade_and_review(self, rng):
        self.play(rng, TRADES, OPERATOR)

    @rule(rng=RANDOM)
    def let_time_pass(self, rng):
        self.play(
            rng,
            {"set_clock": 1, "ring_the_bell": 1},
            {"sweep": 4, "claim_messages": 1},
            OPERATOR | TRADES | OUTBOX | {"late_fill": 12},
        )

    @rule(rng=RANDOM)
    def haggle(self, rng):
        self.play(
            rng, {"amend_order": 1}, {"report_amended": 3, "cancel_order": 1}, TRADES | {"report_amended": 12}
        )

    @rule(rng=RANDOM)
    def read_the_history(self, rng):
        self.play(
            rng, TRADES | COPIES, COPIES | {"report_status": 2}, {"copy": 1}, {"correction_to_a_copy": 1}
        )

    @rule(rng=RANDOM)
    def overtake_an_amendment(self, rng):
        lease = {"wait_a_little": 3, "extend_lease": 1, "fail_message": 2}
        answers = {"report_amended": 2, "report_cancel_rejected": 2, "report_amend_rejected": 1}
        self.play(rng, {"amend_order": 1}, CLAIM, {"cancel_order": 1}, lease, CLAIM, answers | lease, answers)

    @rule(rng=RANDOM)
    def insist_on_a_cancel(self, rng):
        self.play(
            rng,
            {"report_accepted": 1},
            {"cancel_order": 1},
            {"report_cancel_rejected": 1},
            {"cancel_order": 1},
        )

    @rule(rng=RANDOM)
    def end_and_wait(self, rng):
        fill = {"report_fill": 1, "late_fill": 3}
        self.play(rng, {"report_cancelled": 1}, {"set_clock": 1}, {"sweep": 1}, fill, OPERATOR)

    @rule(rng=RANDOM)
    def stop_a_loss(self, rng):
        between = {"set_price": 2, "amend_order": 2, "sweep": 2, "ring_the_bell": 1}
        self.play(rng, {"place_stop": 1}, WAIT, {"reach_a_stop": 1}, between, SWEEP, CLAIM | CLIENT)

    @rule(rng=RANDOM)
    def place_a_bracket(self, rng):
        buy, sales = (
            ({"place_small_buy": 1}, {"report_fill": 3, "claim_messages": 1}),
            ({"place_child": 1}, {"place_oco": 1}),
        )
        self.play(rng, *buy, *sales, {"end_the_leader": 4, "amend_order": 1}, alone=True)

    @rule(rng=RANDOM)
    def race_a_stop_with_its_limit_order(self, rng):
        race = {"end_the_leader": 4, "report_fill": 2, "report_cancel_rejected": 1}
        start = {"place_limit_sale": 1}, {"place_oco": 1}, {"report_fill": 3, "report_accepted": 1}
        self.play(rng, *start, WAIT, {"reach_a_stop": 1}, SWEEP, race, race | WAIT, SWEEP, alone=True)

    @rule(rng=RANDOM)
    def buy_an_amount(self, rng):
        self.play(rng, {"place_amount": 1}, TRADES | CLAIM, {"state_the_quantity": 1, "report_cancelled": 1})

    @rule(rng=RANDOM)
    def list_an_instrument(self, rng):
        asking = {"place_limit_sale": 2, "place_order": 2, "place_stop": 1, "amend_order": 1}
        self.play(rng, {"set_instrument": 1}, asking, asking, {"ease_the_instrument": 1})

    @rule(rng=RANDOM)
    def stay_overnight(self, rng):
        placing = {"place_for_the_day": 3, "place_order": 1}
        self.play(rng, placing, CLAIM, {"sleep_until_the_open": 1}, SWEEP)

    @rule(rng=RANDOM)
    def restrict(self, rng):
        asking = CLIENT | {"place_order": 12, "place_stop": 2, "withdraw": 2}
        self.play(rng, RESTRICTIONS, asking, asking, SWEEP, CLAIM, RELIEF, RELIEF)

    @rule(rng=RANDOM)
    def repeat_or_misuse(self, rng):
        self.play(rng)
        earlier = [call for call in self.lockstep.tape if call["call"] in BATCHABLE]
        self.step(self.calls.repeat(rng.choice(earlier[-10:])))
        self.step(
            self.calls.spoiled(self.calls.draw(BATCHABLE | MORE_MONEY | HELD_BACK))
            if rng.random() < 0.4
            else rng.choice(earlier)
        )


@pytest.mark.parametrize(
    ("start", "examples", "may_miss"),  # The last is how many of the rare states it may fail to reach.
    [
        (20, 20, 10),
        pytest.param(100, 100, 0, marks=pytest.mark.slow),
        *(pytest.param(start, 100, 10, marks=pytest.mark.soak) for start in soak.seeds(500, 5)),
    ],
)
def test_the_engine_agrees_with_the_model_after_every_call(engine, start, examples, may_miss):
    tally, tapes = Counter(), []
    options = settings(
        max_examples=examples,
        stateful_step_count=24,
        phases=[Phase.generate],  # `explained` shortens a failure call by call, which Hypothesis cannot.
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        database=None,
        deadline=None,
    )
    try:
        run_state_machine_as_test(seed(start)(lambda: Trading(engine, tally, tapes)), settings=options)
    except AssertionError:
        raise AssertionError(explained(engine, tapes[-1])) from None
    print(dict(tally))
    assert len(rare.ALL - set(tally)) <= may_miss
