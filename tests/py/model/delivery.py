"""Deliver one history's reports in many orders, each to an account of its own."""

import random

from model.books import Books
from model.calls import call
from model.lockstep import differences, written
from model.values import SECOND, START, VENUE
from model.venue import History

VIEWS = ("accounts", "orders", "fills", "positions", "incidents", "held_reports", "messages")
# These record the way there, and not the end.
WAY = {
    "account_id",
    "version",
    "received_at",
    "message_id",
    "key",
    "payload",
    "attempt",
    "claimed_at",
    "deliver_at",
}
SWEEP = call("sweep")
OPENING = History(random.Random(0)).before[:2]


def shuffled(rng, reports):
    """Every report, some of them twice, in any order."""
    delivery = reports + [report for report in reports if rng.random() < 0.2]
    rng.shuffle(delivery)
    return delivery


def addressed(account_id, calls):
    def address(name):
        order = {"order_id": "A"} if name.startswith("report") or name.endswith("order") else {}
        return {"key": account_id} if name == "claim_messages" else {"account_id": account_id, **order}

    return [{"call": c["call"], **address(c["call"]), **c} for c in calls]


def send(engine, parts, singly):
    """Make the calls of the first `singly` accounts one by one, and those of the others in a batch."""
    for one in (one for part in parts[:singly] for one in part):
        assert not str(engine.run(one)).startswith("MK"), (one, engine.error)
    if calls := [one for part in parts[singly:] for one in part]:
        assert [row for row in engine.batch(calls) if row[1] == "error"] == [], written(parts[singly])


def open_accounts(engine, count, singly):
    """Once, before the trials, because every history starts with the same cash and shares."""
    send(engine, [addressed(f"a{index}", OPENING) for index in range(count)], singly)


class Deliveries:
    """A sweep runs part of the way through, so that some fills come after the release, and at the end."""

    def __init__(self, rng, history, reports, count):
        assert history.before[: len(OPENING)] == OPENING
        self.history, self.reports = history, reports
        self.common = [
            call("configure", name="fee_reserve_rate", value=rng.choice(["0", "0.003"])),
            call("set_price", symbol="ACME", price=10),
        ]
        self.orders = [reports, reports[::-1], *(shuffled(rng, reports) for _ in range(count - 2))]
        self.parts = {}
        for index, delivery in enumerate(self.orders):
            pause = rng.randint(0, len(delivery))
            self.parts[f"a{index}"] = history.before[len(OPENING) :], delivery[:pause], delivery[pause:]
        self.between = [[], [SWEEP], [call("set_clock", at=START + 60 * SECOND), SWEEP]]

    @property
    def distinct(self):
        """How many of the orders differ in what they send."""
        texts = {id(report): written([report]) for report in self.reports}
        return len({tuple(texts[id(report)] for report in order) for order in self.orders})

    def tape(self, name):
        stages = zip(self.parts[name], self.between, strict=True)
        calls = [one for part, then in stages for one in addressed(name, part) + then]
        return addressed(name, OPENING) + self.common + calls

    def run(self, engine, singly):
        """Deliver to the first `singly` accounts call by call, and to the others in batches."""
        for one in self.common:
            engine.run(one)
        for stage, then in enumerate(self.between):
            parts = [addressed(name, parts[stage]) for name, parts in self.parts.items()]
            send(engine, parts[:singly], singly)
            together = parts[singly:]
            if stage == 0:  # A claim cannot stand in a batch.
                send(engine, [part[:1] for part in together], singly=0)
                engine.run(call("claim_messages", channel=VENUE, max_count=1000))
                together = [part[2:] for part in together]
            send(engine, together, singly=0)
            for one in then:
                engine.run(one)

    def ends(self, engine):
        """Each account's rows in each view, without what records the way there."""
        ends = {name: {view: [] for view in VIEWS} for name in self.parts}
        for view, rows in engine.read(*VIEWS).items():
            for row in rows:
                if view != "incidents" or not row["resolved_at"]:
                    ends[row["account_id"]][view].append({k: v for k, v in row.items() if k not in WAY})
        for end in ends.values():
            end["fills"].sort(key=lambda row: row["fill_id"])
            end["messages"].sort(key=lambda row: row["kind"])
        return ends

    def check_against_model(self, name, end):
        books = Books()
        for one in self.tape(name):
            books.run(one)
        expected = books.views()
        found = differences(expected["orders"][name, "A"], end["orders"][0], "order")
        found += differences(expected["accounts"][name,], end["accounts"][0], "account")
        found += differences(expected["positions"][name, "ACME"], end["positions"][0], "position")
        kinds = sorted(incident[2] for incident in expected["incidents"])
        found += differences(kinds, sorted(row["kind"] for row in end["incidents"]), "incidents")
        assert not found, "\n".join([*found, written(self.tape(name))])
