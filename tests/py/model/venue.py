"""A venue that keeps the rules: one order's true history, the reports that tell it, and how it must end.

It shares nothing with the model, so its own books are a third opinion.
"""

from dataclasses import dataclass
from fractions import Fraction

from model.calls import TINY, call, number
from model.values import PAST, SECOND, START, VENUE, cut

CASH, SHARES = 100_000, 1000
SKEW = 20 * SECOND
EVENTS = {
    "fill": 9,
    "mistype": 1,
    "correct": 4,
    "bust": 2,
    "amend": 3,
    "restate": 2,
    "status": 2,
    "cancel": 3,
}


@dataclass
class Trade:
    last_id: str
    quantity: Fraction
    price: Fraction
    fee: Fraction
    corrected_at: object = None


class History:
    """`before` is delivered in order: the client's calls, and the answers that it waited for.

    `reports` may then come in any order. `features` names what is in them.
    """

    def __init__(self, rng):
        self.rng, self.now, self.count = rng, START - 200 * SECOND, 0
        self.side = rng.choice(["buy", "buy", "sell"])
        self.quantity = rng.choice([100, number(rng, 100)])
        self.limit = rng.choice([10, 10, number(rng, 20), None])
        self.trades, self.reports, self.unread, self.features = {}, [], [], {self.side}
        self.requests, self.asking, self.ended, self.total, self.venue_id = 0, False, None, None, None
        self.before = [
            call("open_account", cash=CASH, venue=VENUE),
            call(
                "deposit_shares",
                transfer_id="in",
                symbol="ACME",
                quantity=SHARES,
                price=7,
                acquired_at=self.now,
            ),
            call(
                "place_order", symbol="ACME", side=self.side, quantity=self.quantity, limit_price=self.limit
            ),
            call("claim_messages", channel=VENUE),
        ]
        if rng.random() < 0.03:
            self.ended = "rejected"
            self.tell("report_rejected", "rejection", reason="halted")
            return
        self.venue_id = "v0"
        self.tell("report_accepted", "acceptance", venue_order_id="v0")
        self.live()
        self.copy_corrected_fills()
        self.repeat()

    def live(self):
        for event in self.rng.choices(list(EVENTS), list(EVENTS.values()), k=self.rng.randint(3, 12)):
            self.now += self.rng.choice([1, 1, 2, 5]) * SECOND
            if self.ended and event in ("fill", "mistype", "bust"):
                self.bust()
            elif event in ("correct", "bust", "status") or (self.open and not self.ended):
                getattr(self, event)()

    @property
    def filled(self):
        return sum(trade.quantity for trade in self.trades.values())

    @property
    def open(self):
        return self.quantity - self.filled

    def name(self, prefix):
        """A new id. Ids do not sort in the order of events."""
        self.count += 1
        return f"{prefix}{self.rng.randrange(10)}-{self.count}"

    def tell(self, name, feature, **arguments):
        self.features.add(feature)
        self.reports.append(call(name, **arguments))

    def ask(self, name, **arguments):
        self.before += [*self.unread, call(name, **arguments)]
        self.unread = []

    def figures(self, quantity):
        better = self.rng.choice([0, 0, number(self.rng, 1) / 2]) * (-1 if self.side == "buy" else 1)
        price = max(cut(self.limit * (1 + better)), TINY) if self.limit else number(self.rng, 20)
        fee = self.rng.choice([0, 0, number(self.rng, 2), -number(self.rng, 1)]) if quantity else 0
        self.features |= {"rebate"} if fee < 0 else set()
        return {"quantity": quantity, "price": price, "fee": fee}

    def part(self, whole):
        return min(self.rng.choice([whole, *(number(self.rng, Fraction(whole, 2)) for _ in range(4))]), whole)

    def fill(self, quantity=None, feature="fill", at=None):
        fill_id, figures = self.name("f"), self.figures(quantity or self.part(self.open))
        self.trades[fill_id] = Trade(fill_id, **figures)
        self.tell("report_fill", feature, fill_id=fill_id, **figures, executed_at=at or self.now)
        return fill_id

    def mistype(self):
        quantity = self.part(self.open)
        self.correct(self.fill(self.quantity * 10, "mistyped fill"), quantity)

    def correct(self, fill_id=None, quantity=None):
        if not self.trades:
            return
        fill_id = fill_id or self.rng.choice(list(self.trades))
        trade = self.trades[fill_id]
        if quantity is None:
            room = trade.quantity + (0 if self.ended else self.open)
            quantity = self.rng.choice([trade.quantity, self.part(room)])
        # A chain's last link wins even where its clock is behind; a fork is decided by time alone.
        named = self.rng.choice([fill_id, trade.last_id])
        at, figures, correction_id = self.now, self.figures(quantity), self.name("c")
        feature = (
            "correction chain"
            if named != fill_id
            else "correction fork"
            if trade.corrected_at
            else "correction"
        )
        self.trades[fill_id] = Trade(correction_id, **figures, corrected_at=at)
        self.features |= {"correction after the end"} if self.ended else set()
        self.tell(
            "report_correction",
            feature,
            fill_id=named,
            correction_id=correction_id,
            **figures,
            corrected_at=at,
        )

    def bust(self):
        standing = [fill_id for fill_id, trade in self.trades.items() if trade.quantity]
        if not standing:
            return
        fill_id = self.rng.choice(standing)
        quantity = self.trades[fill_id].quantity
        self.correct(fill_id, 0)
        self.features.add("bust")
        if self.ended and self.total is not None and self.rng.random() < 0.7:
            self.fill(quantity, "replacement trade after the end")
        elif not self.ended and self.rng.random() < 0.7:
            self.fill(quantity, "replacement trade")

    def new_terms(self):
        terms = {
            "quantity": number(self.rng, self.rng.choice([20, 200])),
            "limit_price": number(self.rng, 20),
        }
        names = self.rng.choice([["quantity"], ["limit_price"], list(terms)]) if self.limit else ["quantity"]
        return {name: terms[name] for name in names}

    def amend(self):
        if self.asking:
            return
        amend_id, asked = self.name("a"), self.new_terms()
        self.ask("amend_order", amend_id=amend_id, **asked)
        if self.rng.random() < 0.25:
            self.tell("report_amend_rejected", "amendment refused", amend_id=amend_id)
            self.unread.append(self.reports[-1])
            return
        self.confirm(amend_id, asked, self.rng.choice([asked, {}]), "amendment")
        self.unread.append(self.reports[-1])

    def restate(self):
        terms = self.new_terms()
        self.confirm(self.name("r"), terms, terms, "restatement")

    def confirm(self, amend_id, terms, stated, feature):
        if terms.get("quantity", self.quantity) < self.filled:
            terms = stated = {**terms, "quantity": self.filled}
            feature = "quantity kept"
        self.quantity, self.limit = terms.get("quantity", self.quantity), terms.get("limit_price", self.limit)
        if self.rng.random() < 0.4:
            self.venue_id = self.name("v")
            stated = {**stated, "venue_order_id": self.venue_id}
            self.tell("report_accepted", "new venue id", venue_order_id=self.venue_id)
        self.tell("report_amended", feature, amend_id=amend_id, effective_at=self.now, **stated)

    def status(self):
        self.tell("report_status", "status", filled_quantity=self.filled, as_of=self.now)

    def cancel(self):
        if not self.asking and self.rng.random() < 0.7:
            self.requests, self.asking = self.requests + 1, True
            self.ask("cancel_order")
        outcome = self.rng.random()
        if self.asking and outcome < 0.3:
            self.asking = False
            self.tell("report_cancel_rejected", "cancel refused", request=self.requests)
            self.unread.append(self.reports[-1])
        elif outcome < 0.9:
            self.end()

    def end(self):
        with_total = self.rng.random() < 0.6
        if self.rng.random() < 0.5:
            skewed = with_total and self.rng.random() < 0.6
            self.fill(None, "skewed clock" if skewed else "fill at the cancel", self.now + SKEW * skewed)
        self.ended, self.total = "cancelled", self.filled if with_total else None
        feature = "cancel with a total" if with_total else "cancel with no total"
        self.tell("report_cancelled", feature, effective_at=self.now, filled_quantity=self.total)
        if with_total and self.rng.random() < 0.5:
            self.tell("report_cancelled", "second confirmation", effective_at=self.now + SECOND / 2)

    def copy_corrected_fills(self):
        """The venue's history gives some fills as they stand corrected."""
        for report in [report for report in self.reports if report["call"] == "report_fill"]:
            trade = self.trades[report["fill_id"]]
            if trade.corrected_at and trade.quantity and self.rng.random() < 0.5:
                figures = {"quantity": trade.quantity, "price": trade.price, "fee": trade.fee}
                names = {"fill_id": report["fill_id"], "executed_at": report["executed_at"]}
                self.tell("report_fill", "copy of a corrected fill", **names, **figures)

    def repeat(self):
        """The venue's history tells some things again, stamped later than its stream did."""
        for report in self.rng.sample(self.reports, min(len(self.reports), self.rng.randint(0, 3))):
            if (times := PAST & set(report)) and report["call"] != "report_status":
                self.features.add("repeat with another time")
                self.reports.append({**report, **{name: report[name] + SKEW for name in times}})

    def expected(self):
        """The order's row at the end, by the venue's own books."""
        sign = 1 if self.side == "buy" else -1
        live = "cancel_requested" if self.asking else "partially_filled" if self.filled else "working"
        state = (self.ended or live) if self.open else "filled"
        return {
            "state": state,
            "quantity": self.quantity,
            "filled_quantity": self.filled,
            "limit_price": self.limit,
            "spent": sum(sign * cut(t.quantity * t.price) + t.fee for t in self.trades.values()),
            "needs_attention": False,
            **({} if state == live else {"reserved": 0, "reserved_quantity": 0}),
        }


def _first(history, name):
    return next((report for report in history.reports if report["call"] == name), None)


def _fill(history, quantity, price=None, at=None):
    terms = {"quantity": quantity, "price": price or history.limit or 10, "executed_at": at or history.now}
    return [call("report_fill", fill_id="rogue", **terms)]


def _cancelled(history, total):
    return call("report_cancelled", effective_at=history.now + SECOND, filled_quantity=total)


def _status(history, total):
    return [call("report_status", filled_quantity=total, as_of=history.now + SECOND)]


# Each way to break the rules: the reports to add to a history, or something false if it does not fit.
BREACHES = {
    "too much": lambda h: _fill(h, 201),
    "an id with other content": lambda h: (
        (f := _first(h, "report_fill")) and not h.trades[f["fill_id"]].corrected_at and [{**f, "fee": 3}]
    ),
    "two originals of a corrected fill": lambda h: (
        (f := _first(h, "report_fill"))
        and h.trades[f["fill_id"]].corrected_at
        and [{**f, "fee": 3}, {**f, "fee": 4}]
    ),
    "a correction of nothing": lambda h: [
        call(
            "report_correction",
            fill_id="none",
            correction_id="rogue",
            quantity=1,
            price=1,
            corrected_at=h.now,
        )
    ],
    "a fill after the cancel": lambda h: (
        h.ended and h.total is None and h.open and _fill(h, h.open, at=h.now + 2 * SKEW)
    ),
    "a fill above the total": lambda h: h.total is not None and h.quantity > h.total and _fill(h, h.open),
    "a rejection after fills": lambda h: h.filled and [call("report_rejected")],
    "two totals": lambda h: not h.ended and [_cancelled(h, h.filled), _cancelled(h, h.filled + 1)],
    "confirmed and refused": lambda h: (
        (a := _first(h, "report_amended")) and [call("report_amend_rejected", amend_id=a["amend_id"])]
    ),
    "a refusal of nothing": lambda h: [call("report_cancel_rejected", request=h.requests + 1)],
    "worse than the limit": lambda h: (
        h.limit and h.open and h.side == "buy" and _fill(h, h.open, price=21, at=START - 300 * SECOND)
    ),
    "a lost fill": lambda h: _status(h, h.filled + TINY),
    "an unknown order": lambda h: [call("report_accepted", order_id="stray")],
}
