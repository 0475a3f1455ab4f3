"""What clients ask of orders, and what venues report on them."""

from model.accounts import Accounts
from model.order import REFUSALS, Order, Report
from model.values import cut, require


class Orders(Accounts):
    def order(self, account_id, order_id):
        require(order_id in self.account(account_id).orders, "MK002")
        return self.accounts[account_id].orders[order_id]

    def new_order(self, symbol, side, quantity, limit, *more):
        price, cap = self.price(symbol), limit
        if side == "buy" and not limit and price:
            cap = cut(price["price"] * (1 + self.settings["market_buy_margin"]))
        terms = symbol, side, quantity, limit, *more
        return Order(symbol, side, quantity, limit, cap, self.settings["fee_reserve_rate"], self.now, terms)

    def keep(self, account_id, order_id, order):
        kept = self.accounts[account_id].orders.setdefault(order_id, order)
        require(kept.terms == order.terms, "MK003")
        return kept.row()

    def check_version(self, account_id, order_id, expected):
        seen = self.seen.get("orders", {}).get((account_id, order_id))
        require(expected is None or seen is None or expected == seen["version"], "MK004")

    def place_order(
        self,
        account_id,
        order_id,
        symbol,
        side,
        quantity,
        limit_price=None,
        time_in_force="gtc",
        expires_at=None,
        venue_options=None,
    ):
        account = self.account(account_id)
        order = self.new_order(symbol, side, quantity, limit_price, time_in_force, expires_at, venue_options)
        order.expires_at = expires_at
        price = self.price(symbol)
        if side == "buy" and not limit_price and not (price and price["fresh"]):
            order.refusal = "stale_price" if price else "no_price"
        elif order.holds > account.free(side, symbol):
            order.refusal = "insufficient_funds" if side == "buy" else "insufficient_shares"
        return self.keep(account_id, order_id, order)

    def adopt_order(self, account_id, order_id, symbol, side, quantity, limit_price=None):
        account = self.account(account_id)
        order = self.new_order(symbol, side, quantity, limit_price, "gtc", None, None)
        if order_id not in account.orders:
            order.adopted = True
            strays = account.strays.pop(order_id, [])
            order.reports = [r for r in strays if r.status == "held" or r.kind in REFUSALS]
            order.judge()
        return self.keep(account_id, order_id, order)

    def cancel_order(self, account_id, order_id, expected_version=None):
        order = self.order(account_id, order_id)
        if not order.cancel_pending:
            self.check_version(account_id, order_id, expected_version)
        if order.live and not order.cancel_pending:
            self.ask_to_cancel(account_id, order_id, None)
        return order.row()

    def ask_to_cancel(self, account_id, order_id, reason):
        order = self.order(account_id, order_id)
        order.cancels.append(reason)
        order.asked_at = self.now
        if (pending := order.pending_amendment) and not order.overtaken:
            if self.messages[account_id, order_id, "amend", pending].unsent:
                order.withdrawn.add(pending)
            else:
                order.overtaken = pending
        submit = self.messages.get((account_id, order_id, "submit", None))
        if submit and not submit.attempt:
            order.reports.append(Report("cancelled", "unsent", at=self.now, quantity=0, status="applied"))
        order.judge()

    def amend_order(
        self, account_id, order_id, amend_id, quantity=None, limit_price=None, expected_version=None
    ):
        require(quantity or limit_price, "MK001")
        order = self.order(account_id, order_id)
        if amend_id in order.amendments:
            require(order.amendments[amend_id] == (quantity, limit_price), "MK003")
            return order.row()
        for report in order.reports:
            if (report.kind, report.id) == ("amended", amend_id):
                require(quantity in (None, report.quantity) and limit_price in (None, report.price), "MK003")
        self.check_version(account_id, order_id, expected_version)
        require(order.live and not order.cancel_pending and not order.pending_amendment, "MK007")
        require((quantity or order.quantity) >= order.filled, "MK007")
        more = order.share((quantity or order.quantity) - order.filled, limit_price) - order.holds
        require(more <= max(self.accounts[account_id].free(order.side, order.symbol), 0), "MK005")
        order.amendments[amend_id] = quantity, limit_price
        order.judge()
        return order.row()

    def report(self, account_id, order_id, *identity, **content):
        account, new = self.account(account_id), Report(*identity, **content, received_at=self.now)
        order = account.orders.get(order_id)
        if order and any(order.is_older(new, stray) for stray in account.strays.get(order_id, [])):
            order = None  # Nor does its repeat land on an order that was placed later.
        reports = order.reports if order else account.strays.setdefault(order_id, [])
        report = next((r for r in reports if r.covers(new)), new)
        if report.status == "duplicate":
            report = order.standing(report)
        if order and report.void and not order.refuses_nothing(report):  # Now it has a request.
            report.status, report.void = "held", False
        was_held = report.status == "held" and not report.reopened
        if report is new:
            reports.append(new)
            if order:
                order.reopen(new.corrects)
        elif new.at and not report.void:
            before = order and (order.filled, order.term(0, order.ordered))
            report.at = min(report.at, new.at)
            if order and report.status == "applied":
                order.hold_new_winners(report, *before)
                order.restore_originals()
        is_repeat = order and report is new and new.kind == "fill" and order.corrected_to(new)
        if order:
            order.judge()
        if report.status == "duplicate":
            return (
                "held" if order.standing(report).status == "held" else "duplicate" if is_repeat else "applied"
            )
        return report.status if was_held else "duplicate"

    def report_accepted(self, account_id, order_id, venue_order_id=None):
        return self.report(account_id, order_id, "accepted", venue_id=venue_order_id)

    def report_rejected(self, account_id, order_id, reason=None):
        return self.report(account_id, order_id, "rejected", reason=reason)

    def report_fill(self, account_id, order_id, fill_id, quantity, price, executed_at, fee=0):
        return self.report(account_id, order_id, "fill", fill_id, executed_at, quantity, price, fee)

    def report_cancelled(self, account_id, order_id, effective_at, filled_quantity=None, reason=None):
        return self.report(
            account_id, order_id, "cancelled", None, effective_at, filled_quantity, reason=reason
        )

    def report_cancel_rejected(self, account_id, order_id, request=1, reason=None):
        return self.report(account_id, order_id, "cancel_rejected", request)

    def report_amended(
        self,
        account_id,
        order_id,
        amend_id,
        effective_at,
        quantity=None,
        limit_price=None,
        venue_order_id=None,
    ):
        terms = {"quantity": quantity, "price": limit_price, "venue_id": venue_order_id}
        return self.report(account_id, order_id, "amended", amend_id, effective_at, **terms)

    def report_amend_rejected(self, account_id, order_id, amend_id, reason=None):
        return self.report(account_id, order_id, "amend_rejected", amend_id)

    def report_correction(
        self, account_id, order_id, fill_id, correction_id, quantity, price, corrected_at, fee=0
    ):
        terms = quantity, price if quantity else 0, fee, fill_id
        return self.report(account_id, order_id, "correction", correction_id, corrected_at, *terms)

    def report_status(self, account_id, order_id, filled_quantity, as_of):
        return self.report(account_id, order_id, "status", as_of, as_of, filled_quantity)
