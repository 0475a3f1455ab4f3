"""The whole model: the sweep, incidents and operators, on top of accounts, orders and the outbox.

It is written from the public contract, without sight of the SQL, so that the two do not share a mistake.
"""

import copy
import functools
import inspect

from model.order import Report
from model.outbox import Outbox
from model.values import START, Between, Refused, about, backoff, checked, require

ACTIONS = {
    "unknown_order": {"dismiss"},
    "unknown_fill": {"dismiss"},
    "overfill": {"book", "dismiss"},
    "contradiction": {"book", "dismiss"},
    "missing_fills": {"release"},
}


@functools.cache
def nullable(call):
    return {
        name for name, p in inspect.signature(getattr(Books, call)).parameters.items() if p.default is None
    }


class Books(Outbox):
    """An incident is named (account_id, order_id, kind)."""

    def run(self, call):
        """The result of a call, which is written as for `batch`, or its SQLSTATE."""
        name, arguments = call["call"], {}
        # A request on a stop first tries the prices on it, and takes that back if it is refused.
        target, before = (call.get("account_id"), call.get("order_id")), None
        stop = self.orders().get(target) if name in ("amend_order", "cancel_order") else None
        if stop and self.trigger_time(stop):
            before = copy.deepcopy(vars(self))
            self.trigger(*target)
            self.review(*target)
        try:
            for argument, value in call.items():
                if value is None:
                    require(argument in nullable(name), "MK001")
                elif argument != "call":
                    arguments[argument] = checked(name, argument, value, self.now)
            result = getattr(self, name)(**arguments)
        except Refused as refusal:
            vars(self).update(before or {})
            return refusal.args[0]
        account = self.accounts.get(call.get("account_id"))
        if account and call.get("order_id") in account.orders:
            self.review(call["account_id"], call["order_id"])
        return result

    def window_passed(self, since):
        return since + self.settings["late_fill_window"] <= self.now

    def review(self, account_id, order_id):
        order = self.order(account_id, order_id)
        order.overdue &= any(self.window_passed(at) for at in order.unmet)
        self.follow(account_id)
        for name, each in self.accounts[account_id].orders.items():
            if name == order_id or each.parent or each.leader or "oco" in each.cancels:
                self.post(account_id, name)

    def orders(self):
        return {
            (a, name): order for a, account in self.accounts.items() for name, order in account.orders.items()
        }

    def find_order(self, venue, ref):
        for name, order in self.orders().items():
            if any(report.venue_id == ref for report in order.reports):
                return {"account_id": name[0], "order_id": name[1]}
        return None

    def sweep(self, account_id=None):
        require(account_id is None or account_id in self.accounts, "MK002")
        for name, order in self.orders().items():
            if account_id in (None, name[0]):
                order.released |= order.awaits_window and self.window_passed(order.waits_since)
                order.overdue = True
                self.end_if_due(name, order)
                self.review(*name)
        for name in self.orders():
            if account_id in (None, name[0]):
                self.trigger(*name)
                self.review(*name)
        for name, message in self.messages.items():
            if account_id in (None, name[0]) and message.due_since:
                message.unanswered |= (
                    message.due_since + self.settings["unanswered_incident_after"] <= self.now
                )
        deadlines = self.deadlines() if account_id is None else []
        return {"failed": 0, **({"next_due_at": Between(START, min(deadlines))} if deadlines else {})}

    def deadlines(self):
        """Times for which a scheduler must be awake. It may wake for more."""
        window, orders = self.settings["late_fill_window"], self.orders().values()
        releases = [order.waits_since + window for order in orders if order.awaits_window]
        return releases + [o.expires_at for o in orders if o.expires_at and o.live and not o.cancels]

    def ends(self, order):
        """When the sweep asks for its cancel, by reason."""
        ends = {"expired": min(filter(None, (order.expires_at, self.end_of_day(order))), default=None)}
        if order.term(1, order.limit) is None and not order.waits_for and not order.is_native_stop:
            span = self.settings["market_order_deadline"]
            ends["deadline"] = self.after_trading_for(order.symbol, order.sent_at, span)
        return ends

    def end_if_due(self, name, order):
        passed = [reason for reason, at in self.ends(order).items() if at and at <= self.now]
        stops = (other for other in self.accounts[name[0]].orders.values() if other.leader is order)
        passed += ["oco"] * any(stop.triggered_at for stop in stops)
        coming = self.coming.get("orders", {}).get(name, {})
        if self.is_cancelling(name[0], order.symbol) and (
            len(order.cancels) < 3 or coming.get("state") == "cancel_requested"  # Then it backs off.
        ):
            passed.append("halted")
        if order.waits_for and order.cancels and coming.get("reason") in passed:
            order.cancels[-1] = coming["reason"]  # It may have had its turn before the order that it follows.
        if not passed or not order.live or order.cancel_pending:
            return
        for refusal in order.applied("cancel_rejected"):
            if refusal.id == len(order.cancels) and "halted" not in passed:
                again = backoff(max(refusal.received_at, order.asked_at), refusal.id)
                asked = (*name, "cancel", refusal.id + 1) in self.coming.get("messages", {})
                if self.now < (again.low if asked else again.high):
                    return
        self.ask_to_cancel(*name, coming["reason"] if coming.get("reason") in passed else passed[0])

    def close_order(self, account_id, order_id, note):
        order = self.order(account_id, order_id)
        if any(report.id == "closed" for report in order.applied("cancelled")):
            return order.row()
        require(order.live, "MK007")
        at = max([self.now, *(fill.at for fill in order.applied("fill"))])
        order.reports.append(Report("cancelled", "closed", at=at, status="applied"))
        order.released = True
        order.judge()
        return order.row()

    def incidents(self):
        found = {(*name[:2], "unanswered") for name, message in self.messages.items() if message.unanswered}
        found |= {(*name, kind) for name, order in self.orders().items() for kind in order.incidents}
        for name, account in self.accounts.items():
            found |= {(name, None, "shortfall")} if account.short else set()
            for order_id, reports in account.strays.items():
                found |= {(name, order_id, "unknown_order") for report in reports if report.status == "held"}
        return found

    def resolve_incident(self, incident_id, action, note):
        require(incident_id in self.incidents(), "MK002")
        account_id, order_id, kind = incident_id
        require(action in ACTIONS.get(kind, ()), "MK007")
        if kind == "unknown_order":
            for report in self.accounts[account_id].strays[order_id]:
                report.status, report.void = "dismissed", True
            return {"resolution": action}
        order = self.order(account_id, order_id)
        if action == "book":
            fills = [r for r in order.reports if r.kind == "fill"]  # A correction revives a dismissed one.
            known = {r.id for f in fills for r in order.family(f, order.arrived("correction"))}
            require(all(r.corrects in known for r in order.held(kind) if r.corrects), "MK007")
        if action == "release":
            order.given_up = order.widest_gap
        for report in order.held(kind):
            if report.status == "held":  # It may have been booked along with its fill or its correction.
                (order.book if action == "book" else order.dismiss)(report)
        if kind == "contradiction":
            order.accepted = order.filled if order.exceeded() else order.accepted
            order.excused |= order.contradictions
        order.judge()
        self.review(account_id, order_id)
        return {"resolution": action}

    def views(self):
        """Each view's rows by key, with the columns that the contract fixes."""
        incidents = self.incidents()
        silent = [(*name[:2], "unanswered") for name, message in self.messages.items() if message.unanswered]
        views = {
            "prices": {(symbol,): self.price(symbol) for symbol in self.prices if self.price(symbol)},
            "incidents": {name: {"count": silent.count(name) or 1} for name in incidents},
            "messages": {
                name: {"attempt": m.attempt, "created_at": m.created_at, "deliver_at": m.deliver_at}
                for name, m in self.messages.items()
            },
            **{
                view: {}
                for view in ("accounts", "positions", "portfolios", "orders", "fills", "held_reports")
            },
        }
        for name, account in self.accounts.items():
            self.show_account(views, name, account)
        for name, order in self.orders().items():
            views["orders"][name] = {**order.row(), "needs_attention": any(i[:2] == name for i in incidents)}
            if order.awaits_window:
                views["orders"][name]["release_due_at"] = (
                    order.waits_since + self.settings["late_fill_window"]
                )
            for fill, figures in order.fills:
                row = {"quantity": figures.quantity, "price": figures.price, "fee": figures.fee}
                views["fills"][(*name, fill.id)] = {**row, "executed_at": fill.at}
            self.show_held(views, name, order.reports)
        return views

    def show_account(self, views, name, account):
        row = views["accounts"][name,] = account.row()
        cash, market_value = row["funded"] - row["spent"], 0
        for symbol in account.symbols:
            position, value = account.position(symbol, (self.price(symbol) or {}).get("price"))
            if position["quantity"] or position["reserved_quantity"] or position["realized_pnl"] != 0:
                views["positions"][name, symbol] = position
            market_value += value
        views["portfolios"][name,] = {"cash": cash, "equity": about(cash + market_value)}
        for order_id, reports in account.strays.items():
            self.show_held(views, (name, order_id), reports)

    def show_held(self, views, name, reports):
        for report in reports:
            if report.status == "held" and not report.reopened:
                row = views["held_reports"].setdefault((*name, report.kind, report.incident), {"count": 0})
                row["count"] += 1
