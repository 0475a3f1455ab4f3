"""All that a saga deals with, and what really happened there. test_any_schedule.py draws its schedules."""

import itertools
from contextlib import suppress
from datetime import timedelta

from earmark import Earmark
from earmark.errors import EarmarkError
from earmark.tools.sweeper import drain
from earmark.worker import Shift, TryAgain, Worker
from earmark.worker.services import Participant, StepFailed
from sagas.helpers import START, Crash, serve

INPUT = {"yes": True, "no": False, "none": [], "one": ["x"], "three": ["x", "y", "z"]}
SIGNALS = {"paid": "succeeded", "paid again": "succeeded", "declined": "failed"}
QUANTITY = 2


class World:
    """Participant `near` works in Earmark's transaction, and `far` behind the inbox on its own connection.

    `outside` has only idempotency keys, so its undo can come first and find nothing. `broker` is a venue.
    """

    numbers = itertools.count()

    def __init__(self, earmark, dsn, far_connection, stages):
        self.earmark, self.conn, self.name = earmark, earmark.connection, str(next(self.numbers))
        self.stages = [stage if isinstance(stage, list) else [stage] for stage in stages]
        self.steps = list(itertools.chain(*self.stages))
        self.fate, self.in_the_air = "succeed", []
        self.answers_outside, self.standing_outside = {}, {}
        self.payments, self.at_broker, self.sold_by_hand = set(), {}, set()

        services = {"near": Participant(), "far": Participant(database=dsn)}
        for step in self.steps:
            for kind in (step["name"], step.get("compensation")):
                if kind and step.get("channel") in services:
                    services[step["channel"]].on(kind)(lambda given, kind=kind: self.work(given, kind))
        self.handlers = {name: service.handler() for name, service in services.items()}
        # A new connection for each world would compile the inbox again.
        assert self.handlers["far"]._connection is None
        self.handlers["far"]._connection = far_connection
        self.workers = {name: Worker(name, each, hook=self.hook) for name, each in self.handlers.items()}
        earmark.open_account(self.name, 1000, venue="broker")
        earmark.define_saga(self.name, stages)
        self.saga_id = earmark.start_saga(self.name, "b", INPUT | {"account": self.name}).saga_id

    def record(self, connection, task, undone):
        connection.execute(
            "insert into effects (saga_id, task, undone) values (%s, %s, %s)", (self.saga_id, task, undone)
        )

    def work(self, step, kind):
        self.record(step.connection, step.name, kind.startswith("undo_"))
        if error := {"fail": StepFailed("no"), "raise": TryAgain("later"), "crash": Crash()}.get(self.fate):
            raise error
        return {"message_id": step.message_id}

    def work_outside(self, message):
        payload, key = message.payload, message.payload["idempotency_key"]
        if self.fate in ("raise", "crash"):
            return
        if key not in self.answers_outside:
            self.answers_outside[key] = "failed" if self.fate == "fail" else "succeeded"
            if self.fate != "fail" and payload["phase"] == "forward":
                self.standing_outside[key] = payload["step"]
                self.record(self.conn, payload["step"], False)
            elif self.fate != "fail" and self.standing_outside.pop(payload["undoes"], None):
                self.record(self.conn, payload["step"], True)
        if self.fate != "lose the answer":
            self.earmark.reply(message.message_id, self.answers_outside[key])

    def hook(self, boundary, subject):
        if boundary == "after_claim_commit":
            self.in_the_air += [message for message in subject if self.channel_of(message) == "far"]
        if boundary == "after_send" and self.fate == "lose the answer":
            raise Crash

    def step_of(self, task):
        return next(step for step in self.steps if step["name"] == task.partition("[")[0])

    def channel_of(self, message):
        return self.step_of(message.payload["step"])["channel"]

    def claim(self):
        self.in_the_air += self.earmark.claim_messages("far") + self.earmark.claim_messages("outside")

    def deliver(self, age, fate):
        """Any message that was ever claimed may arrive at any time, and again."""
        if not self.in_the_air:
            return
        self.fate, message = fate, self.in_the_air[-1 - age % len(self.in_the_air)]
        if self.channel_of(message) == "outside":
            self.work_outside(message)
            return
        shift = Shift("far", timedelta(seconds=10), lambda: 0, self.hook, Earmark)
        shift.attach(self.conn)
        with suppress(Crash, TryAgain):
            self.handlers["far"].handle(message, shift)

    def serve(self, channel, fate):
        self.fate = fate
        if channel == "outside":
            for message in self.earmark.claim_messages("outside"):
                self.in_the_air.append(message)
                self.work_outside(message)
        else:
            with suppress(Crash):
                self.workers[channel].step(self.conn)

    def serve_all(self, fate):
        for channel in (*self.workers, "outside"):
            self.serve(channel, fate)

    def wait(self, seconds, swept=True):
        self.earmark.set_clock(self.earmark.clock() + timedelta(seconds=seconds))
        if swept:
            drain(self.earmark)

    def signal(self, number, signal_id):
        if steps := [step["name"] for step in self.steps if step.get("signal")]:
            self.send_signal(steps[number % len(steps)], signal_id)

    def send_signal(self, step, signal_id):
        if SIGNALS[signal_id] == "succeeded":
            self.payments.add((step, signal_id))
        self.earmark.signal_saga(self.name, "b", step, signal_id, SIGNALS[signal_id], {"id": signal_id})

    def trade(self, what):
        """The broker answers its messages, and then fills a share of each order: even of a cancelled one.

        Returns whether it did anything.
        """
        drain(self.earmark)
        messages, fills = self.earmark.claim_messages("broker", key=self.name), 0
        for message in messages:
            order_id = message.payload["order_id"]
            if message.kind == "cancel":
                self.earmark.report_cancelled(self.name, order_id, self.earmark.clock())
            elif what == "reject":
                self.earmark.report_rejected(self.name, order_id, "no")
            else:
                self.earmark.report_accepted(self.name, order_id)
                self.at_broker[order_id] = 0
        for order_id, filled in self.at_broker.items():
            is_due = what == "fill even if cancelled" or (
                what == "fill" and self.order(order_id).open_quantity
            )
            if is_due and filled < QUANTITY:
                self.earmark.report_fill(self.name, order_id, str(filled), 1, 1, START)
                self.at_broker[order_id] += 1
                fills += 1
        return bool(messages or fills)

    def order(self, order_id):
        return self.earmark.order(self.name, order_id)

    def intervene(self, action):
        if action == "cancel":
            self.earmark.cancel_saga(self.name, "b")
        elif incidents := self.earmark.open_incidents():
            try:
                self.earmark.resolve_incidents([incidents[0].incident_id], action, "tried")
            except EarmarkError as error:
                if "does not apply" not in str(error):
                    raise

    def saga(self):
        return self.earmark.saga(self.name, "b")

    def move_on(self):
        """Everyone does their part once."""
        self.fate = "succeed"
        serve(self.conn, *self.workers.values())
        self.serve("outside", "succeed")
        unswept = self.trade("fill") and self.trade("fill")
        for step in self.earmark.saga_steps(self.saga_id):
            if step.state == "awaiting_signal":
                self.send_signal(step.step, "paid")
                unswept = True
        if unswept:
            drain(self.earmark)

    def calm_down(self):
        """The faults stop. An operator retries what can be retried, and sells what a saga cannot undo."""
        for _ in range(100):
            for incident in self.earmark.open_incidents():
                if incident.kind == "compensation_failing" and "with" in self.step_of(incident.step):
                    self.sold_by_hand.add(incident.step)
                    self.earmark.resolve_incidents([incident.incident_id], "skip", "sold")
                elif incident.saga and incident.kind in (
                    "unanswered",
                    "step_failing",
                    "compensation_failing",
                ):
                    self.earmark.resolve_incidents([incident.incident_id], "retry", "mended")
            self.move_on()
            if self.saga().finished_at:
                break
            self.wait(31)
        for age in range(len(self.in_the_air)):
            self.deliver(age, "succeed")

    def close(self):
        self.handlers["far"]._connection = None
        self.handlers["far"].close()
        tables = ("messages", "incidents", "saga_waits", "order_steps")
        self.conn.execute("; ".join(f"delete from earmark_private.{table}" for table in tables))
