"""Draw calls that fit what the model knows, so that most do something and many sit on a boundary."""

from datetime import timedelta
from decimal import Decimal
from fractions import Fraction

from model.books import ACTIONS, nullable
from model.order import stated
from model.values import IDS, NOT_NEGATIVE, PAST, POSITIVE, SCALE, SECOND, VENUE, cut, decimal

SYMBOLS = ("ACME", "BOLT")
TINY = Fraction(1, SCALE)

# How often each call is drawn.
MONEY = {"open_account": 1, "deposit": 2, "withdraw": 3, "charge_fee": 1, "deposit_shares": 2, "set_price": 5}
CLIENT = {"place_order": 5, "cancel_order": 4, "amend_order": 5}
TRADES = {"report_fill": 8, "report_correction": 4}
ANSWERS = {
    "report_accepted": 3,
    "report_rejected": 1,
    "report_cancelled": 5,
    "report_cancel_rejected": 3,
    "report_amended": 5,
    "report_amend_rejected": 2,
    "report_status": 3,
}
BATCHABLE = MONEY | CLIENT | TRADES | ANSWERS
OUTBOX = {"claim_messages": 20, "extend_lease": 3, "fail_message": 4, "pause_channel": 1, "resume_channel": 3}
OPERATOR = {"resolve_incident": 12, "adopt_order": 2, "close_order": 1, "configure": 1, "find_order": 1}
COPIES = {"copy": 3, "correction_to_a_copy": 2, "report_correction": 1}
# The draws that are a narrower case of a call.
CALLED = {
    "copy": "report_fill",
    "late_fill": "report_fill",
    "correction_to_a_copy": "report_correction",
    "wait_a_little": "set_clock",
    "give_up": "resolve_incident",
    **dict.fromkeys(("place_stop", "place_amount", "place_child", "place_oco"), "place_order"),
    **dict.fromkeys(("place_limit_sale", "place_small_buy", "place_for_the_day"), "place_order"),
    "ring_the_bell": "set_clock",
    "sleep_until_the_open": "set_clock",
    "remove_limit": "set_limit",
    "ease_the_instrument": "set_instrument",
    "end_the_leader": "report_cancelled",
    "reach_a_stop": "set_price",
    "state_the_quantity": "report_amended",
    "bill_a_fill": "report_fill",
}
# What to call instead, when a call has nothing to act on yet. By default an order is placed.
FIRST = {
    "report_correction": "report_fill",
    "copy": "report_fill",
    "late_fill": "report_fill",
    "give_up": "resolve_incident",
    "correction_to_a_copy": "report_fill",
    "report_cancel_rejected": "cancel_order",
    "report_amend_rejected": "amend_order",
    "cancel_order": "report_accepted",
    "resolve_incident": "sweep",
    "place_oco": "place_limit_sale",
    "place_child": "place_small_buy",
    "ring_the_bell": "set_clock",
    "reach_a_stop": "place_stop",
    "end_the_leader": "report_cancelled",
    "state_the_quantity": "place_amount",
    "bill_a_fill": "report_fill",
}


class Premature(Exception):
    pass


def call(name, /, **arguments):
    return {"call": name, **{k: decimal(v) if isinstance(v, Fraction) else v for k, v in arguments.items()}}


def number(rng, top):
    """Above 0 and up to about `top`: mostly round, sometimes in cents, sometimes with all 18 decimals."""
    step = rng.choice([Fraction(top, 10)] * 4 + [Fraction(1, 100), TINY])
    return max(cut(step * rng.randint(1, max(int(top / step), 1))), TINY) if top else TINY


class Calls:
    """Each method named for a function returns that function's arguments."""

    def __init__(self, books, rng, accounts=("ann", "bob"), orders=3):
        self.books, self.rng, self.accounts, self.orders = books, rng, accounts, orders

    def opening(self):
        yield call(
            "configure", name="fee_reserve_rate", value=self.pick("0", "0", "0.01", "0.000333333333333333")
        )
        yield call("configure", name="late_fill_window", value=self.pick("30 seconds", "5 seconds"))
        yield call("set_price", symbol="ACME", price=number(self.rng, 10))
        for name in self.accounts:
            yield call("open_account", account_id=name, cash=self.pick(600, 2000, 5000), venue=VENUE)
            yield call(
                "deposit_shares", account_id=name, transfer_id="in", symbol="ACME", quantity=150, price=7
            )

    def draw(self, weights):
        (name,) = self.rng.choices(list(weights), list(weights.values()))
        try:
            arguments = getattr(self, name)()
            if CALLED.get(name, name).startswith("report") and self.was_never_sent(arguments):
                raise Premature
        except Premature:
            return self.draw({FIRST.get(name, "place_order"): 1})
        return call(CALLED.get(name, name), **{k: v for k, v in arguments.items() if v is not None})

    def was_never_sent(self, names):
        """No venue can know an order that Earmark has held back."""
        order = self.books.accounts[names["account_id"]].orders.get(names["order_id"])
        return bool(order and order.waits_for)

    def repeat(self, earlier):
        """An earlier call again: as it was, with other times, or with other content."""
        again, way = dict(earlier), self.rng.random()
        for name, value in earlier.items():
            if name in PAST and value and way < 0.5:
                again[name] = value + self.pick(-20, -3, 3, 20) * SECOND
            if name in ("amount", "quantity", "cash") and value and way > 0.8:
                again[name] = self.pick(1, 20)
        return again

    def spoiled(self, sound):
        """A call with one argument that is malformed, or names nothing."""
        name = self.pick(*(name for name in sound if name != "call"))
        values = [] if name in nullable(sound["call"]) or name == "venue" else [None]
        if name in IDS:
            values += ["", "x" * 129, "a\nb", "nobody" if name in ("account_id", "order_id") else ""]
        elif name in POSITIVE | NOT_NEGATIVE:
            values += [Decimal(text) for text in ("-1", "NaN", "Infinity", "1e15", "1e-19")]
        elif name == "fee":
            values += [Decimal(text) for text in ("NaN", "-Infinity", "1e15", "-1e15", "-1e-19")]
        elif name in PAST:
            values += [self.books.now + timedelta(days=1, seconds=1)]
        elif name in ("symbol", "side", "kind", "time_in_force"):
            values += [" "]
        return {**sound, name: self.pick(*values)} if values else sound

    def pick(self, *choices):
        return self.rng.choice(choices)

    def maybe(self, value, chance=0.5):
        return value if self.rng.random() < chance else None

    def near(self, value, top):
        """A boundary, a hair to either side of it, or any number."""
        return max(cut(self.pick(value, value, value + TINY, value - TINY, number(self.rng, top))), TINY)

    def time(self, order=None):
        marks = [report.at for report in order.reports if report.at] if order else []
        return self.pick(self.books.now, *marks[-2:]) + self.pick(0, 0, 0, -1, 1, -7, 4, -40, 70) * SECOND

    def fee(self):
        return self.maybe(number(self.rng, 3) * self.pick(1, 1, -1), 0.3)

    def target(self, suits=lambda order: order.live):
        """An order, most often a recent one that suits; and now and then an id that no order has."""
        account_id = self.pick(*self.accounts)
        orders = self.books.accounts[account_id].orders
        recent = list(orders)[-self.orders :]
        suitable = [name for name in recent if suits(orders[name])]
        if self.rng.random() < 0.15:
            suitable = recent or ["stray"]
        if not suitable:
            raise Premature
        order_id = self.pick(*suitable)
        order_id = self.maybe("stray", 0.03) or order_id
        return {"account_id": account_id, "order_id": order_id}, orders.get(order_id)

    def transfer(self):
        return {"account_id": self.pick(*self.accounts), "transfer_id": f"t{self.rng.randrange(30)}"}

    def open_account(self):
        return {"account_id": self.pick("cy", *self.accounts), "cash": self.pick(None, 2000), "venue": VENUE}

    def deposit(self):
        return {**self.transfer(), "amount": number(self.rng, 1000)}

    def withdraw(self):
        transfer = self.transfer()
        return {
            **transfer,
            "amount": self.near(self.books.accounts[transfer["account_id"]].free("buy", None), 500),
        }

    def charge_fee(self):
        return {**self.transfer(), "amount": number(self.rng, 300), "reason": self.maybe("custody")}

    def deposit_shares(self):
        terms = {
            "symbol": self.pick(*SYMBOLS),
            "quantity": number(self.rng, 100),
            "price": number(self.rng, 10),
        }
        return {**self.transfer(), **terms, "acquired_at": self.maybe(self.time())}

    def set_price(self):
        age = self.pick(0, 1, 300, 301, 72_000, 500_000, -1, -30, -300, -301, -72_000)
        return {
            "symbol": self.pick(*SYMBOLS, " acme "),
            "price": number(self.rng, 10),
            "as_of": self.maybe(self.books.now - age * SECOND),
            "kind": self.pick(None, "live", "end_of_day", " End_Of_Day"),
            "previous_close": self.maybe(number(self.rng, 10), 0.2),
            "valid_until": self.maybe(self.books.now + self.pick(1, 30, 900) * SECOND, 0.2),
        }

    def terms(self):
        account_id = self.pick(*self.accounts)
        account = self.books.accounts[account_id]
        symbol, side = self.pick("ACME", "ACME", "ACME", "BOLT"), self.pick("buy", "buy", "sell")
        limit, quantity = self.maybe(self.pick(10, number(self.rng, 10)), 0.75), number(self.rng, 100)
        if self.rng.random() < 0.15:
            each = (limit or 10) * (1 + self.books.settings["fee_reserve_rate"]) if side == "buy" else 1
            quantity = self.near(min(Fraction(account.free(side, symbol), each), 10**6), 100)
        return {
            "account_id": account_id,
            "order_id": f"o{len(account.orders)}",
            "symbol": self.pick(symbol, symbol.lower()),
            "side": self.pick(side, f" {side.upper()}"),
            "quantity": quantity,
            "limit_price": limit,
        }

    def place_order(self):
        return {
            **self.terms(),
            **(self.maybe({"order_id": "stray"}, 0.03) or {}),
            "time_in_force": self.pick(None, None, "day", "IOC", "fok"),
            "expires_at": self.maybe(self.books.now + self.pick(1, 30, 600) * SECOND, 0.25),
            "venue_options": self.maybe({"extended_hours": True}, 0.1),
        }

    def adopt_order(self):
        return {**self.terms(), **(self.maybe({"order_id": "stray"}, 0.7) or {})}

    def version(self, names):
        seen = self.books.seen.get("orders", {}).get(tuple(names.values()), {"version": self.pick(1, 2, 3)})
        return self.maybe(seen["version"] + self.pick(0, 0, 1), 0.3)

    def cancel_order(self):
        amending = any(order.live and order.pending_amendment for order in self.books.orders().values())
        behind = amending and self.rng.random() < 0.5
        names, _ = self.target(lambda o: o.live and (o.pending_amendment if behind else o.reports))
        return {**names, "expected_version": self.version(names)}

    def new_terms(self, order):
        quantity = self.pick(
            None, number(self.rng, 150), number(self.rng, 150), (order and order.filled) or None
        )
        return {
            "quantity": quantity,
            "limit_price": self.maybe(number(self.rng, 15), 0.4 if quantity else 0.9),
        }

    def amend_order(self):
        names, order = self.target(lambda o: o.live and not o.pending_amendment and not o.cancel_pending)
        amend_id = f"a{len(order.amendments) + len(order.amended_here) if order else 0}"
        return {
            **names,
            "amend_id": amend_id,
            **self.new_terms(order),
            "expected_version": self.version(names),
        }

    def venue_id(self, names):
        return f"{names['account_id']}-{names['order_id']}-{self.pick(1, 1, 2, 3)}"

    def report_accepted(self):
        names, _ = self.target(lambda order: not order.reports)
        return {**names, "venue_order_id": self.maybe(self.venue_id(names), 0.8)}

    def report_rejected(self):
        return {**self.target()[0], "reason": self.maybe("halted")}

    def price(self, order):
        limit = order and order.term(1, order.limit)
        return self.near(limit, 12) if limit and self.rng.random() < 0.3 else limit or number(self.rng, 12)

    def report_fill(self):
        names, order = self.target(lambda order: order.holds or (order.ended_at and not order.rejected))
        rest = (order and stated(order.quantity - order.filled)) or 20
        count = sum(report.kind == "fill" for report in order.reports) if order else self.pick(0, 1)
        quantity = self.near(rest, 100) if self.rng.random() < 0.35 else number(self.rng, Fraction(rest, 2))
        terms = {"quantity": quantity, "price": self.price(order), "fee": self.fee()}
        return {**names, "fill_id": f"f{count}", **terms, "executed_at": self.time(order)}

    def late_fill(self):
        """A fill that was executed in time for an order that has been released."""
        names, order = self.target(lambda order: order.released)
        if not order or not order.released:
            raise Premature
        terms = {
            "quantity": number(self.rng, Fraction(stated(order.quantity) or 20, 4)),
            "price": self.price(order),
        }
        return {**names, "fill_id": f"late{len(order.reports)}", **terms, "executed_at": order.ended_at}

    def copy(self):
        """A fill again: with the figures of a correction, or as it may have been before any."""
        names, order = self.target(lambda order: order.arrived("fill"))
        if not order or not (fills := order.arrived("fill")):
            raise Premature
        fill = self.pick(*fills)
        figures = self.pick(*order.family(fill, order.arrived("correction"))[-2:])
        quantity = self.maybe(figures.quantity, 0.7) or number(self.rng, 20)
        terms = {"quantity": quantity, "price": figures.price or fill.price, "fee": figures.fee}
        terms["fee_quantity"] = figures.fee_quantity or None
        return {**names, "fill_id": fill.id, **terms, "executed_at": self.time(order)}

    def correction_to_a_copy(self):
        """A correction to figures that its fill has come with already."""
        names, order = self.target(lambda order: order.arrived("fill"))
        if not order or not (copies := [r for r in order.reports if r.kind == "fill"]):
            raise Premature
        copy, count = self.pick(*copies[-3:]), sum(r.kind == "correction" for r in order.reports)
        terms = {"quantity": copy.quantity, "price": copy.price, "fee": copy.fee}
        terms["fee_quantity"] = copy.fee_quantity or None
        ids = {"fill_id": copy.id, "correction_id": f"c{count}"}
        return {**names, **ids, **terms, "corrected_at": self.time(order)}

    def report_correction(self):
        names, order = self.target(lambda order: order.arrived("fill"))
        known = [report.id for report in order.arrived("fill", "correction")] if order else []
        count = sum(report.kind == "correction" for report in order.reports) if order else 0
        return {
            **names,
            "fill_id": self.pick(*known * 4, "f0", "f1", f"c{count + 1}"),
            "correction_id": f"c{count}",
            "quantity": self.pick(
                0, number(self.rng, 20), number(self.rng, (order and stated(order.quantity)) or 50)
            ),
            "price": self.price(order),
            "fee": self.fee(),
            "corrected_at": self.time(order),
        }

    def total(self, order):
        filled = order.filled if order else 0
        return self.pick(filled, filled, filled + 10, filled + 10, 0, number(self.rng, 50))

    def report_cancelled(self):
        names, order = self.target(lambda order: order.cancel_pending or order.holds or order.fills)
        total = self.maybe(self.total(order), 0.6)
        return {
            **names,
            "effective_at": self.time(order),
            "filled_quantity": total,
            "reason": self.maybe("ioc"),
        }

    def report_cancel_rejected(self):
        names, order = self.target(lambda order: order.cancel_pending)
        last = max(len(order.cancels), 1) if order else 1
        return {**names, "request": self.pick(last, last, last, last + 1, None), "reason": self.maybe("late")}

    def answer(self, unasked):
        names, order = self.target(lambda order: order.pending_amendment or (unasked and order.live))
        amend_id = self.maybe(order and order.pending_amendment, 0.85) or self.pick("a0", "r0", "r1", "r2")
        return names, order, amend_id

    def report_amended(self):
        names, order, amend_id = self.answer(unasked=True)
        terms = self.maybe(self.new_terms(order), 0.3 if order and amend_id in order.amendments else 1) or {}
        venue_id = self.maybe(self.venue_id(names), 0.3)
        return {
            **names,
            "amend_id": amend_id,
            "effective_at": self.time(order),
            **terms,
            "venue_order_id": venue_id,
        }

    def report_amend_rejected(self):
        names, _, amend_id = self.answer(unasked=False)
        return {**names, "amend_id": amend_id, "reason": self.maybe("too late")}

    def report_status(self):
        names, order = self.target()
        return {**names, "filled_quantity": self.total(order), "as_of": self.time(order)}

    def find_order(self):
        return {"venue": VENUE, "ref": self.venue_id(self.target(lambda order: order.venue_id)[0])}

    def claim_messages(self):
        return {
            "channel": VENUE,
            "max_count": self.pick(None, None, 1, 2),
            "lease": self.pick(None, SECOND, 60 * SECOND),
            "key": self.maybe(self.pick(*self.accounts), 0.2),
        }

    def claimed(self, **more):
        names = [name for name, message in self.books.messages.items() if message.attempt]
        return {"message_id": self.pick(*names * 5, ("nobody",)), **more}

    def extend_lease(self):
        return self.claimed(lease=self.pick(1, 30, 400) * SECOND)

    def fail_message(self):
        return self.claimed(error="timed out")

    def pause_channel(self):
        return {"channel": VENUE}

    resume_channel = pause_channel

    def set_clock(self):
        return {"at": self.books.now + self.pick(1, 5, 29, 30, 31, 60, 300, 900, 900, 72_000) * SECOND}

    def wait_a_little(self):
        return {"at": self.books.now + self.pick(1, 9, 10, 60) * SECOND}

    def configure(self):
        name, *values = self.pick(
            ("fee_reserve_rate", "0", "0.002", "0.123456789012345678"),
            ("market_buy_margin", "0", "0.1", "0.033333333333333333"),
        )
        return {"name": name, "value": self.pick(*values)}

    def sweep(self):
        return {"account_id": self.maybe(self.pick(*self.accounts), 0.2)}

    def close_order(self):
        return {**self.target()[0], "note": "the venue has lost it"}

    def give_up(self):
        if not (missing := sorted(i for i in self.books.incidents() if i[2] == "missing_fills")):
            raise Premature
        return {
            "incident_id": self.pick(*missing),
            "action": "release",
            "note": "the venue has no such fills",
        }

    def resolve_incident(self):
        if not (incidents := sorted(self.books.incidents(), key=str)):
            raise Premature
        incident = self.pick(*incidents, *[i for i in incidents if i[2] in ACTIONS] * 4)
        action = self.pick(*sorted(ACTIONS.get(incident[2], ())) * 6, "book", "dismiss", "release")
        return {"incident_id": incident, "action": action, "note": "checked with the venue"}
