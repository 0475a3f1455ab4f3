"""The orders that Earmark holds back: stops, children, and stops that cancel a limit order."""

from model.order import UNSTATED
from model.orders import Orders


class HoldingBack(Orders):
    def trigger_time(self, order):
        """The time of the first price that has reached a resting stop."""
        if order.waits_for != "price" or not order.live or self.has_run_out(order):
            return None
        sign = 1 if order.side == "buy" else -1
        times = [
            at
            for at, price in self.quotes.get(order.symbol, [])
            if order.prices_after < at <= self.now
            and sign * price >= sign * order.stop
            and self.is_in_session(order.symbol, at)
        ]
        return min(times, default=None)

    def end_of_day(self, order):
        """A `day` order that is held back ends at its close. The venue has until the next open."""
        if order.time_in_force != "day":
            return None
        return (self.close_of_day if order.waits_for else self.following_open)(order.symbol, order.placed_at)

    def has_run_out(self, order):
        return any(at and at <= self.now for at in (order.expires_at, self.end_of_day(order)))

    def trigger(self, account_id, order_id):
        order = self.order(account_id, order_id)
        if not (at := self.trigger_time(order)):
            return
        order.triggered_at = at
        if not order.leader:
            order.send(self.now)
        else:
            order.waits_for = "oco"
            if order.leader.live and order.leader.cancel_pending:
                order.leader.cancels[-1] = "oco"
            elif order.leader.live:
                self.ask_to_cancel(account_id, order.oco_with, "oco")
        self.follow(account_id)

    def follow(self, account_id):
        """Move each order that follows another to what that one now implies. A leader is placed first."""
        for order_id, order in self.accounts[account_id].orders.items():
            if order.waits_for and order.leader and order.live:
                self.follow_limit_order(account_id, order_id, order)
            elif order.waits_for == "parent" and order.live and order.parent.settled:
                self.take_shares(account_id, order_id, order)

    def take_shares(self, account_id, order_id, child):
        account, parent = self.accounts[account_id], child.parent
        family = [order for order in account.orders.values() if order.parent is parent]
        left = parent.filled - parent.fee_quantity - sum(order.filled + order.holds for order in family)
        quantity = min(child.ordered, left, account.free("sell", child.symbol))
        if quantity <= 0 or self.has_run_out(child):
            self.ask_to_cancel(
                account_id, order_id, "expired" if self.has_run_out(child) else "parent_unfilled"
            )
            return
        child.was_cut = quantity < child.ordered != UNSTATED
        child.ordered, child.prices_after = (
            quantity,
            max(child.prices_after, min(parent.finished_at, self.now)),
        )
        if child.stop and "stop" not in self.supports:
            child.waits_for = "price"
        else:
            child.send(self.now)

    def follow_limit_order(self, account_id, order_id, stop):
        limit = stop.leader
        unsold = limit.quantity - limit.filled
        if stop.triggered_at and (limit.state == "filled" or not limit.may_sell_more):
            quantity = min(unsold, self.accounts[account_id].free("sell", stop.symbol) + stop.holds)
            if quantity <= 0 or self.has_run_out(stop):
                self.ask_to_cancel(account_id, order_id, "expired" if self.has_run_out(stop) else "oco")
            else:
                stop.ordered = quantity
                stop.send(self.now)
        elif not limit.live and self.trigger_time(stop):
            self.trigger(account_id, order_id)
        elif not limit.live and not stop.triggered_at:
            self.ask_to_cancel(account_id, order_id, "oco")
        else:
            stop.ordered = unsold or stop.ordered
            if stop.waits_for == "parent" and limit.waits_for != "parent":
                stop.waits_for, stop.prices_after = "price", max(stop.prices_after, limit.prices_after)
