"""Draw what happened to one account over some days, and the orders in which Earmark may hear of it."""

import math
from datetime import timedelta
from fractions import Fraction

from books.replay import ACTIONS, Replay, exact, time_of
from model.calls import call, number
from model.values import START, VENUE, cut

ACCOUNT = {"account_id": "ann"}
SYMBOLS = ("ACME", "ACME", "ACME", "BOLT", "BOLT", "COIL")
HOUR = timedelta(hours=1)
RATIOS = ((1, 3), (1, 3), (3, 1), (3, 2), (10, 1), (1, 10), (2, 1))
EVENTS = {
    "order": 5,
    "fill": 10,
    "close": 3,
    "cash": 3,
    "shares_in": 2,
    "shares_out": 3,
    "split": 4,
    "dividend": 3,
    "rename": 2,
    "delisting": 1,
}
OPENING = [
    call("create_channel", channel="elsewhere", kind="venue"),
    call("open_account", **ACCOUNT, cash=10**8, venue=VENUE),
]
SWEEP = call("sweep")


class History:
    """A lawful one: no order is overfilled and no share is sold short, once every fact is known."""

    def __init__(self, rng, length):
        self.rng, self.now, self.facts, self.features = rng, START + HOUR, [], set()
        self.orders, self.needs, self.last_fill = {}, {}, {}
        self.shares_in()
        self.shares_in()
        self.order()
        for event in rng.choices(list(EVENTS), list(EVENTS.values()), k=length):
            # An action goes first at its instant, so it may share one only with other actions.
            is_action = f"record_{event}" in ACTIONS
            shares_an_instant = self.facts[-1]["call"] in ACTIONS if is_action else rng.random() < 0.35
            self.now += 0 * HOUR if shares_an_instant else rng.choice([1, 1, 7, 24]) * HOUR
            getattr(self, event)()
        self.end = self.now + 50 * HOUR
        self.size_orders()

    def name(self, prefix):
        """Ids do not sort in the order of events."""
        return f"{prefix}{self.rng.randrange(10)}x{len(self.facts)}"

    def add(self, name, feature, **arguments):
        self.features.add(feature)
        self.facts.append(call(name, **{k: v for k, v in arguments.items() if v is not None}))

    def maybe(self, value, chance=0.3):
        return value if self.rng.random() < chance else None

    @property
    def books(self):
        return Replay([exact(fact) for fact in (*self.orders.values(), *self.facts)], self.now)

    def transfer(self):
        return {**ACCOUNT, "transfer_id": self.name("t"), "effective_at": self.now}

    def cash(self):
        name = self.rng.choice(["deposit", "withdraw", "charge_fee", "record_income"])
        symbol = self.maybe(self.rng.choice(SYMBOLS), 0.5) if name == "record_income" else None
        self.add(name, name, **self.transfer(), amount=number(self.rng, 100), symbol=symbol)

    def close(self):
        symbol = self.rng.choice(SYMBOLS)
        if not any(f.get("as_of") == self.now and f["symbol"] == symbol for f in self.facts):
            price = number(self.rng, 50)
            self.add("set_price", "close", symbol=symbol, price=price, as_of=self.now, kind="end_of_day")

    def shares_in(self):
        terms = {"quantity": number(self.rng, 100), "price": number(self.rng, 50)}
        acquired_at = self.maybe(self.now - self.rng.choice([2, 30, 5000]) * HOUR)
        feature = "shares acquired earlier" if acquired_at else "shares in"
        symbol = self.rng.choice(SYMBOLS)
        self.add(
            "deposit_shares", feature, **self.transfer(), symbol=symbol, **terms, acquired_at=acquired_at
        )

    def part(self, whole):
        return min(self.rng.choice([whole, number(self.rng, whole), number(self.rng, whole / 2)]), whole)

    def shares_out(self):
        if held := self.books.held:
            symbol, proceeds = self.rng.choice(sorted(held)), self.maybe(number(self.rng, 500), 0.5)
            terms = {"symbol": symbol, "quantity": self.part(held[symbol].quantity), "proceeds": proceeds}
            self.add("withdraw_shares", "disposal" if proceeds else "shares out", **self.transfer(), **terms)

    def order(self):
        """A sale is adopted, because whether it would be accepted depends on what has arrived."""
        held = sorted(self.books.held)
        side = self.rng.choice(["buy", "sell"]) if held else "buy"
        order_id, symbol = f"o{9 - len(self.orders)}", self.rng.choice(held if side == "sell" else SYMBOLS)
        placed = side == "buy" and self.rng.random() < 0.7
        terms = {"symbol": symbol, "side": side, **({"limit_price": 10**4} if placed else {})}
        order = call("place_order" if placed else "adopt_order", **ACCOUNT, order_id=order_id, **terms)
        self.orders[order_id], self.needs[order_id] = {**order, "placed_at": self.now}, 0
        self.facts.append({"call": "an order"})
        return order_id

    def figures(self, order, quantity):
        price = number(self.rng, 50)
        value = self.maybe(Fraction(round(quantity * price * 100), 100) or None, 0.15)
        in_kind = self.maybe(cut(quantity / 1000) or None, 0.15) if order["side"] == "buy" else None
        self.features |= {name for name, given in (("value", value), ("fee in kind", in_kind)) if given}
        fee = self.maybe(number(self.rng, 3)) if quantity else None
        return {"quantity": quantity, "price": price, "fee": fee, "value": value, "fee_quantity": in_kind}

    def fill(self):
        renamed = [
            name for name, o in self.books.orders.items() if o["symbol"] != self.orders[name]["symbol"]
        ]
        order_id = self.rng.choice(list(self.orders)[-3:] + renamed) if self.orders else self.order()
        order, books = self.orders[order_id], self.books
        symbol, ratio = books.orders[order_id]["symbol"], books.orders[order_id]["ratio"]
        room = books.holdings[symbol].quantity if order["side"] == "sell" else Fraction(60)
        if room <= 0 or not Fraction(1, 100) <= ratio <= 100:
            return
        self.features |= {"a fill after its order's split"} if ratio != 1 else set()
        self.features |= {"a fill after its order's rename"} if symbol != order["symbol"] else set()
        quantity, fate = self.part(room), self.rng.choice(["fill", "fill", "fill", "correction", "bust"])
        names = {**ACCOUNT, "order_id": order_id, "fill_id": self.name("f")}
        first = quantity if fate != "correction" else self.rng.choice([quantity, number(self.rng, 60)])
        self.add("report_fill", "fill", **names, **self.figures(order, first), executed_at=self.now)
        if fate != "fill":
            quantity, at = 0 if fate == "bust" else quantity, self.now + self.rng.choice([1, 30]) * HOUR
            figures = self.figures(order, quantity)
            self.add(
                "report_correction", fate, **names, correction_id=self.name("c"), **figures, corrected_at=at
            )
        self.needs[order_id] += quantity / ratio
        self.last_fill[order_id] = self.now

    def action(self, name, feature, **terms):
        just_now = [a.get("new_symbol", a["symbol"]) for a in self.books.actions if time_of(a) == self.now]
        symbol, action_id = terms.pop("symbol", None) or self.rng.choice(just_now or SYMBOLS), self.name("a")
        at_once = [a for a in self.books.actions if (a["symbol"], time_of(a)) == (symbol, self.now)]
        self.features |= {"two actions at one instant"} if at_once else set()
        self.add(name, feature, action_id=action_id, symbol=symbol, **terms)
        if self.rng.random() < 0.2:
            self.facts.insert(-1, call("void_action", action_id=action_id, note="entered by mistake"))
            self.features.add("a voided action")

    def split(self):
        new, old = self.rng.choice(RATIOS)
        feature = "1 for 3" if (new, old) == (1, 3) else "split"
        self.action("record_split", feature, effective_at=self.now, new_shares=new, old_shares=old)

    def dividend(self):
        pay_at, venue = self.maybe(self.now + self.rng.choice([5, 40]) * HOUR, 0.6), self.maybe(VENUE)
        terms = {
            "amount": number(self.rng, 2),
            "pay_at": pay_at,
            "venue": self.maybe("elsewhere", 0.1) or venue,
        }
        self.action("record_dividend", "dividend", ex_at=self.now, **terms)

    def rename(self):
        symbols = [*SYMBOLS, *sorted(self.books.held) * 6]
        symbol = self.rng.choice(symbols)
        new_symbol = self.rng.choice([other for other in symbols if other != symbol])
        feature = "a rename into a holding" if {symbol, new_symbol} <= set(self.books.held) else "rename"
        self.action("record_rename", feature, symbol=symbol, new_symbol=new_symbol, effective_at=self.now)

    def delisting(self):
        amount = self.maybe(number(self.rng, 50), 0.7)
        self.action("record_delisting", "delisting", effective_at=self.now, amount=amount)

    def size_orders(self):
        """Many have just the room for their fills. The venue ends each after its last one."""
        self.facts = [fact for fact in self.facts if fact["call"] != "an order"]
        for order_id, order in self.orders.items():
            order["quantity"] = math.ceil(self.needs[order_id]) + self.rng.choice([0, 0, 20]) or 5
            at = self.last_fill.get(order_id, order["placed_at"]) + self.rng.choice([1, 30]) * HOUR
            self.facts.append(call("report_cancelled", **ACCOUNT, order_id=order_id, effective_at=at))

    def arrival(self, fact, lateness):
        """Nothing comes before its time, but for an action, which may be announced."""
        if fact["call"] in ACTIONS and self.rng.random() < 0.4:
            return max(time_of(fact) - self.rng.choice([1, 20, 500]) * HOUR, START)
        return min((fact.get("corrected_at") or time_of(fact)) + self.rng.choice(lateness) * HOUR, self.end)

    def tape(self, lateness, sweep_rate):
        """The calls of one order of arrival: each fact late by one of so many hours, and some twice."""
        rng, timed, recorded = self.rng, [], {}
        for fact in sorted(self.facts, key=lambda fact: fact["call"] == "void_action"):
            if fact["call"] == "void_action":
                at = min(recorded[fact["action_id"]] + rng.choice([0, 2, 30, 500]) * HOUR, self.end)
                timed.append((at, 2, fact))
                continue
            recorded[fact.get("action_id")] = at = self.arrival(fact, lateness)
            timed.append((at, rng.random(), fact))
            if rng.random() < 0.1:
                timed.append((min(at + rng.choice([0, 30]) * HOUR, self.end), rng.random(), fact))
        for order in self.orders.values():
            names = {**ACCOUNT, "order_id": order["order_id"]}
            timed.append((order["placed_at"], -1, {k: v for k, v in order.items() if k != "placed_at"}))
            timed.append((order["placed_at"], -1, call("report_accepted", **names)))
        tape, clock = list(OPENING), START
        for at, _, fact in sorted(timed, key=lambda each: each[:2]):
            if at > clock:
                tape.append(call("set_clock", at=(clock := at)))
            tape += [SWEEP] * (rng.random() < sweep_rate) + [fact]
        return [*tape, call("set_clock", at=self.end + HOUR), SWEEP]
