"""What clients ask of orders, and what venues report on them."""

from model.halts import Halts
from model.order import REFUSALS, UNSTATED, Order, Report, stated
from model.values import cut, require


class Orders(Halts):
    supports = frozenset()

    def order(self, account_id, order_id):
        require(order_id in self.account(account_id).orders, "MK002")
        return self.accounts[account_id].orders[order_id]

    def new_order(self, symbol, side, quantity, limit, *more):
        price, cap = self.price(symbol), limit
        if side == "buy" and not limit and price:
            cap = cut(price["price"] * (1 + self.settings["market_buy_margin"]))
        terms = symbol, side, None if more[-1] else quantity, limit, *more  # With oco_with, it only follows.
        order = Order(
            symbol, side, quantity or UNSTATED, limit, cap, self.settings["fee_reserve_rate"], self.now, terms
        )
        order.prices_after = order.sent_at = self.now
        return order

    def keep(self, account_id, order_id, order):
        kept = self.accounts[account_id].orders.setdefault(order_id, order)
        require(kept.terms == order.terms, "MK003")
        return kept.row()

    def check_version(self, account_id, order_id, expected):
        seen = self.seen.get("orders", {}).get((account_id, order_id))
        require(expected is None or seen is None or expected == seen["version"], "MK004")

    def set_channel(self, channel, supports):
        self.supports = set(supports)
        return {"channel": channel}

    def place_order(
        self,
        account_id,
        order_id,
        symbol,
        side,
        quantity=None,
        limit_price=None,
        time_in_force="gtc",
        expires_at=None,
        venue_options=None,
        stop_price=None,
        amount=None,
        parent_order_id=None,
        oco_with=None,
    ):
        require(quantity or amount or parent_order_id or oco_with, "MK001")
        require(not amount or (side == "buy" and not quantity and not limit_price), "MK001")
        require(side == "sell" or not (parent_order_id or oco_with), "MK001")
        require(stop_price or not oco_with, "MK001")
        account = self.account(account_id)
        more = time_in_force, expires_at, venue_options, stop_price, amount, parent_order_id, oco_with
        order = self.new_order(symbol, side, quantity, limit_price, *more)
        if order_id in account.orders:
            return self.keep(account_id, order_id, order)
        order.expires_at, order.time_in_force = expires_at, time_in_force
        order.stop, order.amount = stop_price, amount
        if amount:
            order.cap = None
        elif stop_price and side == "buy" and not limit_price:
            order.margin = self.settings["market_buy_margin"]
            order.cap = order.cap_at()
        if oco_with:
            self.pair(account_id, order, oco_with)
        elif parent_order_id:
            order.parent, order.waits_for = self.order(account_id, parent_order_id), "parent"
            require((order.parent.side, order.parent.symbol) == ("buy", symbol), "MK001")
        elif stop_price and (amount or "stop" not in self.supports):
            order.waits_for = "price"
        order.refusal = self.refusal(account_id, order)
        self.keep(account_id, order_id, order)
        self.follow(account_id)
        return order.row()

    def pair(self, account_id, stop, limit_id):
        limit, orders = self.order(account_id, limit_id), self.accounts[account_id].orders.values()
        is_limit_sale = (limit.side, limit.symbol) == ("sell", stop.symbol) and limit.term(1, limit.limit)
        require(limit.live and is_limit_sale and not limit.stop, "MK007")
        require(not any(other.leader is limit and other.live for other in orders), "MK007")
        unsold = limit.quantity - limit.filled
        require(stop.ordered >= unsold or unsold == UNSTATED, "MK001")
        stop.oco_with, stop.leader, stop.parent, stop.ordered = limit_id, limit, limit.parent, unsold
        stop.waits_for = "parent" if limit.waits_for == "parent" else "price"

    def refusal(self, account_id, order):
        """The first reason to reject a new order."""
        account, symbol = self.accounts[account_id], order.symbol
        instrument, price, free = (
            self.instrument(symbol),
            self.price(symbol),
            account.free(order.side, symbol),
        )
        needs_price = order.side == "buy" and not (order.limit or order.stop or order.amount)
        may_be_odd = order.leader or (order.side == "sell" and order.ordered == free)
        limited = self.objection_of_limits(account_id, order)
        reasons = {
            "halted": self.halts_on(account_id, symbol),
            "wrong_currency": len({account.currency, instrument.currency} - {None}) > 1,
            "no_session": instrument.calendar and not self.sessions_from(symbol, self.now),
            "off_tick": instrument.is_off_tick(order.limit, order.stop),
            "off_lot": instrument.is_off_lot(stated(order.ordered)) and not may_be_odd,
            "unsupported": order.amount and "amount" not in self.supports,
            "no_price": (needs_price and not price) or limited == "no_price",
            "stale_price": needs_price and price and not price["fresh"],
            "over_limit": limited == "over_limit",
            "insufficient_funds": order.side == "buy" and order.holds > free,
            "insufficient_shares": order.side == "sell" and order.holds > max(free, 0),
        }
        return next((reason for reason, applies in reasons.items() if applies), None)

    def adopt_order(self, account_id, order_id, symbol, side, quantity, limit_price=None):
        account = self.account(account_id)
        order = self.new_order(symbol, side, quantity, limit_price, "gtc", *[None] * 6)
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
        order.cancels.append("oco" if "oco" in order.cancels else reason)
        order.asked_at = self.now
        if (pending := order.pending_amendment) and not order.overtaken:
            if self.messages[account_id, order_id, "amend", pending].unsent:
                order.withdrawn.add(pending)
            else:
                order.overtaken = pending
        submit = self.messages.get((account_id, order_id, "submit", None))
        if order.waits_for or (("submit", None) in order.commands and not (submit and submit.attempt)):
            order.reports.append(Report("cancelled", "unsent", at=self.now, quantity=0, status="applied"))
        order.judge()

    def amend_order(
        self,
        account_id,
        order_id,
        amend_id,
        quantity=None,
        limit_price=None,
        expected_version=None,
        stop_price=None,
    ):
        terms = quantity, limit_price, stop_price
        require(any(terms), "MK001")
        order = self.order(account_id, order_id)
        asked = {name: (*pair, order.new_stops.get(name)) for name, pair in order.amendments.items()}
        if known := (asked | order.amended_here).get(amend_id):
            require(known == terms, "MK003")
            return order.row()
        for report in order.reports:
            if (report.kind, report.id) == ("amended", amend_id):
                require(quantity in (None, report.quantity) and limit_price in (None, report.price), "MK003")
                require(stop_price is None, "MK003")  # No confirmation states a stop.
        self.check_version(account_id, order_id, expected_version)
        self.check_amendment(account_id, order, *terms)
        if order.waits_for:
            order.amended_here[amend_id], order.prices_after = terms, self.now
            order.ordered, order.stop = quantity or order.ordered, stop_price or order.stop
            order.limit = limit_price or order.limit
        else:
            order.amendments[amend_id], order.new_stops[amend_id] = (quantity, limit_price), stop_price
            order.judge()
        return order.row()

    def check_amendment(self, account_id, order, quantity, limit, stop):
        instrument, free = (
            self.instrument(order.symbol),
            self.accounts[account_id].free(order.side, order.symbol),
        )
        require(order.live and not order.cancel_pending and not order.pending_amendment, "MK007")
        require(not order.amount and not self.halts_on(account_id, order.symbol), "MK007")
        require(not stop or (order.stop and not order.triggered_at), "MK007")
        require(not (quantity and order.leader and order.waits_for), "MK007")
        require(not instrument.is_off_tick(limit, stop) and not instrument.is_off_lot(quantity), "MK007")
        require(not self.objection_of_limits(account_id, order, quantity, limit, stop), "MK007")
        quantity, cap = quantity or order.quantity, order.cap_at(limit, stop)
        require(quantity >= order.filled, "MK007")
        if order.holds or not order.waits_for:
            require(order.share(quantity - order.filled, cap) - order.holds <= max(free, 0), "MK005")

    def report(self, account_id, order_id, *identity, **content):
        account, new = self.account(account_id), Report(*identity, **content, received_at=self.now)
        order = account.orders.get(order_id)
        if order and any(order.is_older(new, stray) for stray in account.strays.get(order_id, [])):
            order = None  # Nor does its repeat land on an order that was placed later.
        reports = order.reports if order else account.strays.setdefault(order_id, [])
        report = next((r for r in reports if r.covers(new)), new)
        report.value = report.value or new.value
        if order and order.waits_for:  # The venue has it after all.
            order.send(self.now)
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

    def report_fill(
        self, account_id, order_id, fill_id, quantity, price, executed_at, fee=0, value=None, fee_quantity=0
    ):
        terms = executed_at, quantity, price, fee
        return self.report(
            account_id, order_id, "fill", fill_id, *terms, value=value, fee_quantity=fee_quantity
        )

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
        self,
        account_id,
        order_id,
        fill_id,
        correction_id,
        quantity,
        price,
        corrected_at,
        fee=0,
        value=None,
        fee_quantity=0,
    ):
        terms = quantity, price if quantity else 0, fee, fill_id
        billing = {"value": value, "fee_quantity": fee_quantity}
        return self.report(account_id, order_id, "correction", correction_id, corrected_at, *terms, **billing)

    def report_status(self, account_id, order_id, filled_quantity, as_of):
        return self.report(account_id, order_id, "status", as_of, as_of, filled_quantity)
