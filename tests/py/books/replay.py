"""One account's books, by going through its facts once in the order in which they took effect.

It is written from the public contract, without sight of the SQL, and knows nothing of when a fact arrived.
"""

from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction

from model.values import VENUE, cut

ACTIONS = ("record_dividend", "record_split", "record_rename", "record_delisting")
AT_ONE_INSTANT = (*ACTIONS, "set_price", "deposit_shares", "report_fill", "withdraw_shares")
CASH_SIGNS = {"deposit": 1, "withdraw": -1, "charge_fee": -1, "record_income": 1}
NUMBERS = {
    "amount",
    "cash",
    "fee",
    "fee_quantity",
    "new_shares",
    "old_shares",
    "price",
    "proceeds",
    "quantity",
    "value",
}


def exact(fact):
    return {k: Fraction(v) if k in NUMBERS else v for k, v in fact.items()}


def time_of(fact):
    return next(fact[name] for name in ("effective_at", "ex_at", "executed_at", "as_of") if name in fact)


@dataclass
class Holding:
    quantity: Fraction = Fraction(0)
    cost: Fraction = Fraction(0)

    def trade(self, quantity, paid):
        """Take a signed quantity for so much cash, and return the profit."""
        closed = min(abs(quantity), abs(self.quantity)) if quantity * self.quantity < 0 else 0
        gain = -(self.cost * closed / abs(self.quantity) + paid * closed / abs(quantity)) if closed else 0
        self.quantity, self.cost = self.quantity + quantity, self.cost + paid + gain
        return gain


class Replay:
    """The books at `at`. `facts` are `exact` calls, and each order's has `placed_at`."""

    def __init__(self, facts, at):
        self.at, self.holdings, self.prices = at, defaultdict(Holding), {}
        self.cash = self.funded = self.realized = self.income = self.receivable = Fraction(0)
        # Shares that were never there have left at cost, or have met real ones in a rename. The contract
        # gives no cost for that.
        self.cost_is_known = True
        self.facts = facts
        voided = {fact["action_id"] for fact in self.of("void_action")}
        self.actions = [action for action in self.of(*ACTIONS) if action["action_id"] not in voided]
        # An order's `symbol` follows its renames, and its `ratio` is today's shares for one of its own.
        self.orders = {
            order["order_id"]: {**order, "ratio": 1} for order in self.of("place_order", "adopt_order")
        }
        self.cash = self.funded = sum(fact["cash"] for fact in self.of("open_account"))
        dated = [*self.actions, *self.of(*CASH_SIGNS, *AT_ONE_INSTANT[len(ACTIONS) :])]
        dated = [fact for fact in dated if fact.get("order_id") in (None, *self.orders)]
        for fact in sorted((fact for fact in dated if time_of(fact) <= at), key=self.place):
            getattr(self, "move_cash" if fact["call"] in CASH_SIGNS else fact["call"])(fact)

    def of(self, *calls):
        return [fact for fact in self.facts if fact["call"] in calls]

    def place(self, fact):
        at, name = time_of(fact), fact.get("action_id") or fact.get("transfer_id") or fact.get("fill_id", "")
        if "acquired_at" in fact:
            own = [time_of(a) for a in self.actions if fact["symbol"] in (a["symbol"], a.get("new_symbol"))]
            at = max([fact["acquired_at"], *(time for time in own if time <= at)])
        kind = AT_ONE_INSTANT.index(fact["call"]) if fact["call"] in AT_ONE_INSTANT else -1
        return at, kind, list(self.orders).index(fact["order_id"]) if "order_id" in fact else 0, name

    def move_cash(self, transfer):
        amount = CASH_SIGNS[transfer["call"]] * transfer["amount"]
        self.cash += amount
        self.funded += amount if transfer["call"] in ("deposit", "withdraw") else 0
        self.income += amount if transfer["call"] == "record_income" else 0

    def trade(self, symbol, quantity, paid):
        self.realized += self.holdings[symbol].trade(quantity, paid)
        self.cash -= paid

    def deposit_shares(self, transfer):
        cost = cut(transfer["quantity"] * transfer["price"])
        self.realized += self.holdings[transfer["symbol"]].trade(transfer["quantity"], cost)

    def withdraw_shares(self, transfer):
        holding, quantity = self.holdings[transfer["symbol"]], transfer["quantity"]
        if "proceeds" in transfer:
            self.trade(transfer["symbol"], -quantity, -transfer["proceeds"])
        else:
            self.cost_is_known &= quantity <= holding.quantity
            holding.trade(-quantity, -holding.cost * quantity / (holding.quantity or 1))

    def report_fill(self, fill):
        order = self.orders[fill["order_id"]]
        corrections = [c for c in self.of("report_correction") if c["fill_id"] == fill["fill_id"]]
        figures = max(corrections, key=lambda c: c["corrected_at"], default=fill)
        if all(
            figures.get(name, 0) == fill.get(name, 0) for name in ("quantity", "price", "fee", "fee_quantity")
        ):
            figures = fill | figures  # A value that is left out matches the one that is known.
        if figures["quantity"]:
            sign = 1 if order["side"] == "buy" else -1
            value = figures.get("value", cut(figures["quantity"] * figures["price"]))
            quantity = sign * figures["quantity"] - figures.get("fee_quantity", 0)
            self.trade(order["symbol"], quantity, sign * value + figures.get("fee", 0))

    def set_price(self, close):
        self.prices[close["symbol"]] = close["price"]

    def record_dividend(self, action):
        if action.get("venue", VENUE) == VENUE:
            earned = cut(self.holdings[action["symbol"]].quantity * action["amount"])
            if action.get("pay_at", action["ex_at"]) <= self.at:
                self.cash, self.income = self.cash + earned, self.income + earned
            else:
                self.receivable += earned

    def record_split(self, action):
        symbol, ratio = action["symbol"], action["new_shares"] / action["old_shares"]
        holding = self.holdings[symbol]
        self.cost_is_known &= bool(cut(holding.quantity * ratio) or not holding.quantity)
        holding.quantity = cut(holding.quantity * ratio)
        if symbol in self.prices:
            self.prices[symbol] /= ratio
        for order in self.orders_before(action):
            order["ratio"] *= ratio

    def record_rename(self, action):
        old, new = action["symbol"], action["new_symbol"]
        moved, joined = self.holdings.pop(old, Holding()), self.holdings[new]
        self.cost_is_known &= moved.quantity * joined.quantity >= 0
        joined.quantity, joined.cost = joined.quantity + moved.quantity, joined.cost + moved.cost
        if old in self.prices:
            self.prices.setdefault(new, self.prices.pop(old))
        for order in self.orders_before(action):
            order["symbol"] = new

    def record_delisting(self, action):
        quantity = self.holdings[action["symbol"]].quantity
        self.trade(action["symbol"], -quantity, -cut(quantity * action.get("amount", 0)))
        self.prices.pop(action["symbol"], None)
        for order in self.orders_before(action):  # Later actions are about another security.
            order["delisted"] = True

    def orders_before(self, action):
        orders = (o for o in self.orders.values() if o["symbol"] == action["symbol"] and "delisted" not in o)
        return [order for order in orders if order["placed_at"] < action["effective_at"]]

    @property
    def held(self):
        return {symbol: holding for symbol, holding in self.holdings.items() if holding.quantity}

    @property
    def equity(self):
        """A holding with no price counts at cost."""
        values = (h.quantity * self.prices[s] if s in self.prices else h.cost for s, h in self.held.items())
        return self.cash + self.receivable + sum(values)
