"""Draw the calls that release 0.1.0 lacks, and give the others the arguments that it lacks."""

from datetime import timedelta
from fractions import Fraction

from model.calls import SYMBOLS, TINY, Calls, Premature, call, number
from model.values import SECOND, START, VENUE, cut

MORE_MONEY = {"withdraw_shares": 2, "record_income": 1}
HELD_BACK = {"place_stop": 4, "place_amount": 2, "place_child": 3, "place_oco": 3}
RESTRICTIONS = {"halt": 3, "set_limit": 3}
RELIEF = {"lift_halt": 3, "remove_limit": 2}
INSTRUMENTS = {"set_instrument": 1, "ease_the_instrument": 2}


class TraderCalls(Calls):
    def opening(self):
        calendar = self.maybe("XTST")
        if calendar:
            yield call("set_sessions", calendar=calendar, sessions=self.sessions(self.pick(1, 2, 9)))
            yield call("set_instrument", symbol="ACME", calendar=calendar)
        yield call(
            "set_channel", channel=VENUE, supports=self.pick([], ["amount"], ["amount"], ["amount", "stop"])
        )
        for one in super().opening():
            yield {**one, "currency": "USD"} if one["call"] == "open_account" else one

    def sessions(self, days):
        """So short that a market order's deadline often spans two."""
        opens = [START + timedelta(days=day, minutes=-5) for day in range(days)]
        lengths = (timedelta(minutes=self.pick(10, 25, 390)) for _ in opens)
        return [
            {"day": at.date().isoformat(), "opens_at": at, "closes_at": at + length}
            for at, length in zip(opens, lengths, strict=True)
        ]

    def ring_the_bell(self):
        """Move the clock to a session's next opening or close, or to a deadline, give or take a second."""
        books = self.books
        bells = [at for s in books.sessions("ACME") for at in (s.opens_at, s.closes_at)]
        ends = [at for order in books.orders().values() if order.live for at in books.ends(order).values()]
        coming = sorted(at for at in bells + ends if at and at > books.now + SECOND)
        if not coming:
            raise Premature
        return {"at": self.pick(*coming[:2]) + self.pick(-1, 0, 0, 1) * SECOND}

    def set_instrument(self):
        tick, lot = self.pick(3, 3, Fraction(1, 100)), self.pick(7, Fraction(1, 100))
        return self.ease_the_instrument() | self.pick(
            {"currency": "EUR"}, {"tick_size": tick}, {"lot_size": lot}, {"tick_size": tick, "lot_size": lot}
        )

    def ease_the_instrument(self):
        return {
            "symbol": "ACME",
            "calendar": self.books.instrument("ACME").calendar,
            "currency": self.maybe("USD"),
        }

    def halt(self):
        names = {"account_id": self.pick(*self.accounts), "venue": VENUE, "symbol": self.pick(*SYMBOLS)}
        names = {
            name: self.maybe(value, 0.6 if name == "account_id" else 0.25) for name, value in names.items()
        }
        halt_id = f"h{len(self.books.halts) - self.pick(0, 0, 0, 0, 1)}"
        return {"halt_id": halt_id, "note": "a runaway", **names, "cancel": self.pick(None, None, False)}

    def lift_halt(self):
        standing = [name for name, halt in self.books.halts.items() if not halt.lifted]
        return {"halt_id": self.pick(*standing or ["h0"]), "note": "mended"}

    def set_limit(self):
        name, *values = self.pick(
            ("order_value", 100, 300, 500),
            ("position_value", 1500, 2000),
            ("open_orders", 0, 1, 2),
            ("price_band", 0, Fraction(1, 4), 1),
        )
        return {
            "name": name,
            "value": self.pick(*values),
            "account_id": self.maybe(self.pick(*self.accounts)),
        }

    def remove_limit(self):
        set_now = [key for key, value in self.books.limits.items() if value is not None]
        name, account_id = self.pick(*set_now or [("open_orders", None)])
        return {"name": name, "account_id": account_id}

    def past(self):
        return self.maybe(self.books.now - self.pick(0, 1, 40, 72_000, -1) * SECOND, 0.3)

    def deposit(self):
        return {**super().deposit(), "reason": self.maybe("wages"), "effective_at": self.past()}

    def record_income(self):
        terms = {"amount": number(self.rng, 50), "symbol": self.maybe(self.pick(*SYMBOLS))}
        return {**self.transfer(), **terms, "reason": self.maybe("interest"), "effective_at": self.past()}

    def withdraw_shares(self):
        transfer, symbol = self.transfer(), self.pick("ACME", *SYMBOLS)
        quantity = self.near(self.books.accounts[transfer["account_id"]].free("sell", symbol), 30)
        proceeds = self.maybe(self.pick(0, number(self.rng, 500)), 0.4)
        terms = {"symbol": symbol, "quantity": self.maybe(quantity, 0.3) or number(self.rng, 30)}
        return {**transfer, **terms, "proceeds": proceeds, "effective_at": self.past()}

    def placing(self, **terms):
        return {**self.place_order(), **terms} | self.next_order(terms.get("account_id"))

    def next_order(self, account_id):
        account_id = account_id or self.pick(*self.accounts)
        return {"account_id": account_id, "order_id": f"o{len(self.books.accounts[account_id].orders)}"}

    def place_stop(self):
        return self.placing(stop_price=number(self.rng, 10), limit_price=self.maybe(10, 0.4))

    def place_amount(self):
        account_id = self.pick(*self.accounts)
        amount = self.maybe(self.near(self.books.accounts[account_id].free("buy", None), 500), 0.2)
        terms = {"side": "buy", "quantity": self.maybe(5, 0.05), "limit_price": None}
        terms["stop_price"] = self.maybe(number(self.rng, 10), 0.15)
        return self.placing(account_id=account_id, amount=amount or number(self.rng, 500), **terms)

    def following(self, suits):
        names, leader = self.target(suits)
        symbol = leader.symbol if leader else "ACME"
        return names["order_id"], {"account_id": names["account_id"], "symbol": symbol, "side": "sell"}

    def place_child(self):
        parent_id, terms = self.following(lambda order: order.side == "buy" and (order.holds or order.fills))
        stop_price = self.maybe(number(self.rng, 10), 0.2)
        terms |= {"quantity": self.maybe(number(self.rng, 60), 0.7), "limit_price": self.maybe(10, 0.8)}
        return self.placing(parent_order_id=parent_id, stop_price=stop_price, **terms)

    def place_oco(self):
        limit_id, terms = self.following(lambda o: o.live and o.side == "sell" and o.limit and not o.stop)
        terms |= {"quantity": self.pick(None, None, None, 100), "limit_price": self.maybe(3, 0.2)}
        return self.placing(oco_with=limit_id, stop_price=number(self.rng, 10), **terms)

    def place_limit_sale(self):
        terms = {"quantity": number(self.rng, 20), "limit_price": 10, "expires_at": None}
        return self.placing(symbol="ACME", side="sell", **terms)

    def place_small_buy(self):
        return self.placing(symbol="ACME", side="buy", quantity=number(self.rng, 20), limit_price=10)

    def place_for_the_day(self):
        return self.place_small_buy() | {"time_in_force": "day", "expires_at": None}

    def sleep_until_the_open(self):
        at = self.books.following_open("ACME", self.books.now)
        return {"at": at + self.pick(-1, 0, 0, 1) * SECOND} if at else self.wait_a_little()

    def reach_a_stop(self):
        """A price at a resting stop, or a hair to either side."""
        stops = [order for order in self.books.orders().values() if order.live and order.waits_for == "price"]
        if not stops:
            raise Premature
        stop = self.pick(*stops[-2:])
        price = max(stop.stop + self.pick(0, 0, 0, 0, TINY, -TINY), TINY)
        return {"symbol": stop.symbol, "price": price, "kind": self.pick(None, None, None, "end_of_day")}

    def amend_order(self):
        terms = super().amend_order()
        order = self.books.accounts[terms["account_id"]].orders.get(terms["order_id"])
        if self.rng.random() < (0.6 if order and order.stop else 0.02):
            terms |= {"stop_price": number(self.rng, 10)}
            terms |= self.pick({}, {"quantity": None, "limit_price": None})
        return terms

    def version(self, names):
        """How many versions a trigger adds is not promised."""
        order = self.books.orders().get(tuple(names.values()))
        return None if order and self.books.trigger_time(order) else super().version(names)

    def end_the_leader(self):
        """The cancel of an order that another waits for, most often with the right total."""
        followers = [order for order in self.books.orders().values() if order.live and order.waits_for]
        leaders = [order.leader if order.triggered_at else order.parent for order in followers]
        names, order = self.target(lambda order: order.live and order in leaders)
        total = self.pick(*[order.filled if order else 0] * 4, self.total(order), None)
        return {**names, "effective_at": self.time(order), "filled_quantity": total}

    def state_the_quantity(self):
        names, _ = self.target(lambda order: order.amount and order.holds)
        return {**names, "amend_id": "r0", "effective_at": self.time(), "quantity": number(self.rng, 50)}

    def billed(self, report):
        """A value in cents, or one that is at or past the bound; and for a buy, a fee in kind."""
        order = self.books.accounts[report["account_id"]].orders.get(report["order_id"])
        product = cut(report["quantity"] * report["price"])
        bound = product + max(cut(product / 100), 1)
        value = self.pick(*[Fraction(round(product * 100), 100)] * 3, bound, bound + Fraction(1, 10**9))
        in_kind = cut(Fraction(report["quantity"]) / 1000) if order and order.side == "buy" else None
        extras = {"value": self.maybe(value or None, 0.2), "fee_quantity": self.maybe(in_kind or None, 0.15)}
        return report | extras if product else report

    def report_fill(self):
        return self.billed(super().report_fill())

    def report_correction(self):
        return self.billed(super().report_correction())

    def bill_a_fill(self):
        """A fill again, now with its value."""
        names, order = self.target(lambda order: order.arrived("fill"))
        if not order or not (fills := order.arrived("fill")):
            raise Premature
        fill = self.pick(*fills)
        terms = {"quantity": fill.quantity, "price": fill.price, "fee": fill.fee, "executed_at": fill.at}
        value = Fraction(round(fill.quantity * fill.price * 100) + self.pick(1, 1, 2), 100)
        return {**names, "fill_id": fill.id, **terms, "fee_quantity": fill.fee_quantity, "value": value}
