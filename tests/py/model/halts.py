"""What an operator forbids: halts and limits."""

from dataclasses import dataclass, field

from model.markets import Markets
from model.order import UNSTATED
from model.values import require


@dataclass
class Halt:
    account_id: str | None
    venue: str | None
    symbol: str | None
    cancel: bool
    lifted: bool = field(default=False, compare=False)


class Halts(Markets):
    def __init__(self):
        super().__init__()
        self.halts, self.limits = {}, {}

    def halt(self, halt_id, note, account_id=None, venue=None, symbol=None, cancel=True):
        new = Halt(account_id, venue, symbol, cancel)
        if halt_id not in self.halts:
            require(account_id in (None, *self.accounts) and venue in (None, *self.paused), "MK002")
        require(self.halts.setdefault(halt_id, new) == new, "MK003")
        return {"halt_id": halt_id}

    def lift_halt(self, halt_id, note):
        require(halt_id in self.halts, "MK002")
        self.halts[halt_id].lifted = True
        return {"halt_id": halt_id}

    def halts_on(self, account_id, symbol):
        venue = self.accounts[account_id].venue
        return [
            halt
            for halt in self.halts.values()
            if not halt.lifted
            and halt.account_id in (None, account_id)
            and halt.venue in (None, venue)
            and halt.symbol in (None, symbol)
        ]

    def is_cancelling(self, account_id, symbol):
        return any(halt.cancel for halt in self.halts_on(account_id, symbol))

    def check_withdrawal(self, account_id):
        require(
            not any(halt.account_id and not halt.venue for halt in self.halts_on(account_id, None)), "MK007"
        )

    def set_limit(self, name, value=None, account_id=None):
        require(account_id in (None, *self.accounts), "MK002")
        self.limits[name, account_id] = value
        return None if value is None else {"name": name}

    def limit(self, name, account_id):
        values = (self.limits.get((name, whose)) for whose in (account_id, None))
        return next((value for value in values if value is not None), None)

    def figures_for_limits(self, account_id, order, quantity=None, limit=None, stop=None):
        """With these terms in the place of the order's own. One that lacks a price is None."""
        account, price = self.accounts[account_id], self.price(order.symbol) or {}
        others = [other for other in account.orders.values() if other.live and other is not order]
        quantity, stop = quantity or order.quantity, stop or order.stop_price
        limit = limit or order.term(1, order.limit)
        each = limit or order.cap_at(stop=stop) or price.get("price") or stop
        reference = stop or (price.get("fresh") and price["price"])
        worse = (limit / reference - 1) * (1 if order.side == "buy" else -1) if limit and reference else 0
        value = order.amount or (0 if quantity == UNSTATED else each and quantity * each)
        figures = {
            "order_value": value,
            "position_value": 0,
            "open_orders": len(others) + 1,
            "price_band": worse,
        }
        if order.side == "buy":
            buys = {o: o.quantity for o in others if (o.side, o.symbol) == ("buy", order.symbol)} | {
                order: quantity
            }
            shares = account.held(order.symbol)
            shares += sum(max(size, o.asked_quantity) - o.filled for o, size in buys.items() if not o.amount)
            cash = sum(max(o.amount - o.spent, 0) for o in buys if o.amount)
            figures["position_value"] = None if shares and not each else cash + shares * (each or 0)
        return figures

    def objection_of_limits(self, account_id, order, *terms):
        """An amendment, which gives its terms, is judged only on the figures that it raises."""
        if all(self.limit(name, account_id) is None for name, _ in self.limits):
            return None
        before = self.figures_for_limits(account_id, order)
        after = self.figures_for_limits(account_id, order, *terms) if terms else before
        for name, figure in after.items():
            grows = (terms[0] or 0) > order.quantity if terms and None in (figure, before[name]) else None
            raised = not terms or (figure > before[name] if grows is None else grows)
            if (
                raised
                and (limit := self.limit(name, account_id)) is not None
                and (figure is None or figure > limit)
            ):
                return "no_price" if figure is None else "over_limit"
        return None
