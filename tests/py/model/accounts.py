"""Accounts and prices: the calls, and the balances that transfers and orders imply."""

import math
from dataclasses import dataclass, field
from datetime import timedelta
from fractions import Fraction

from model.values import START, about, cut, require


@dataclass
class Account:
    venue: str
    cash: Fraction
    currency: str | None = None
    transfers: dict = field(default_factory=dict)  # Id to (kind, *terms).
    acquired: dict = field(default_factory=dict)  # The time of each deposit or withdrawal of shares.
    effective: dict = field(default_factory=dict)  # When they came or left, whenever they were acquired.
    orders: dict = field(default_factory=dict)
    strays: dict = field(default_factory=dict)  # The reports for each order id that was unknown.

    def moved(self, kind):
        return sum(terms[1] for terms in self.transfers.values() if terms[0] == kind)

    def row(self):
        funded = self.cash + self.moved("deposit") - self.moved("withdraw")
        proceeds = sum(terms[3] or 0 for terms in self.transfers.values() if terms[0] == "shares out")
        spent = self.moved("fee") + sum(order.spent for order in self.orders.values() if order.reports)
        spent -= self.moved("income") + proceeds
        reserved = sum(filter(None, (order.holds for order in self.orders.values() if order.side == "buy")))
        net = funded - spent - reserved
        balances = {"funded": funded, "spent": spent, "reserved": reserved, "income": self.moved("income")}
        return {"venue": self.venue, "available": max(net, 0), "shortfall": max(-net, 0), **balances}

    @property
    def symbols(self):
        deposited = {self.transfers[name][1] for name in self.acquired}
        return deposited | {order.symbol for order in self.orders.values()}

    def trades(self, symbol):
        """The signed quantity and cost of each trade: by time, and then as the orders were placed.

        Shares that leave at cost have None for it.
        """
        return [trade[-2:] for trade in sorted(self.dated_trades(symbol, self.acquired))]

    def dated_trades(self, symbol, times):
        trades = []
        for name, at in times.items():
            kind, moved, quantity, money = self.transfers[name]
            if (kind, moved) == ("shares", symbol):
                trades.append((at, 0, name, "", quantity, cut(quantity * money)))
            elif moved == symbol:
                trades.append((at, math.inf, name, "", -quantity, money and -money))
        for rank, (name, order) in enumerate(self.orders.items(), start=1):
            sign = 1 if order.side == "buy" else -1
            for fill, figures in order.fills if order.symbol == symbol else []:
                shares = sign * figures.quantity - figures.fee_quantity
                trades.append((fill.at, rank, name, fill.id, shares, order.cost(figures)))
        return trades

    def held(self, symbol):
        return sum(quantity for quantity, _ in self.trades(symbol))

    def least_held(self, symbol, since):
        moves = [(at, quantity) for at, *_, quantity, _ in self.dated_trades(symbol, self.effective)]
        times = {max(at, since) for at, _ in moves} | {since}
        return min(sum(quantity for at, quantity in moves if at <= time) for time in times)

    def reserved_shares(self, symbol):
        return sum(o.holds for o in self.orders.values() if (o.side, o.symbol) == ("sell", symbol))

    def free(self, side, symbol):
        """What a new order of that side can still reserve."""
        if side == "buy":
            return self.row()["available"]
        return self.held(symbol) - self.reserved_shares(symbol)

    @property
    def short(self):
        return self.row()["shortfall"] > 0 or any(self.free("sell", symbol) < 0 for symbol in self.symbols)

    def position(self, symbol, price):
        held = cost = realized = turnover = Fraction(0)
        for quantity, paid in self.trades(symbol):
            closed = min(abs(quantity), abs(held)) if quantity * held < 0 else 0
            if paid is None:
                paid, gain = -cost * closed / held if closed else 0, 0
            else:
                gain = -(cost * closed / abs(held) + paid * closed / abs(quantity)) if closed else 0
            held, cost, realized = held + quantity, cost + paid + gain, realized + gain
            turnover += abs(quantity)
        value = cost if price is None else cut(held * price)
        return {
            "quantity": held,
            "reserved_quantity": self.reserved_shares(symbol),
            "average_cost": about(cost / held, turnover / held / 10**8) if held else None,
            "realized_pnl": about(realized),
            "price": price,
            "market_value": about(value) if price is None else value,
            "unrealized_pnl": about(value - cost),
        }, value


class Accounts:
    def __init__(self):
        self.now = START
        self.accounts = {}
        self.prices = {}
        self.quotes = {}  # Each symbol's (as_of, price), with those that have been replaced.
        self.settings = {
            "late_fill_window": timedelta(seconds=30),
            "live_price_max_age": timedelta(minutes=5),
            "end_of_day_price_max_age": timedelta(days=5),
            "market_order_deadline": timedelta(minutes=15),
            "unanswered_incident_after": timedelta(minutes=5),
            "market_buy_margin": Fraction("0.05"),
            "fee_reserve_rate": Fraction(0),
        }

    def account(self, account_id):
        require(account_id in self.accounts, "MK002")
        return self.accounts[account_id]

    def is_new(self, account_id, transfer_id, *terms):
        known = self.account(account_id).transfers.get(transfer_id)
        require(known in (None, terms), "MK003")
        return known is None

    def transfer(self, account_id, transfer_id, *terms):
        if self.is_new(account_id, transfer_id, *terms):
            self.accounts[account_id].transfers[transfer_id] = terms
        return self.accounts[account_id].row()

    def price(self, symbol):
        past = [p for p in self.prices.get(symbol, {}).values() if p["as_of"] <= self.now]
        known = [{**p, "fresh": self.now <= p["valid_until"]} for p in past]
        return max(known, key=lambda p: (p["as_of"], p["fresh"], p["kind"] == "live"), default=None)

    def set_clock(self, at):
        self.now = at
        return at

    def configure(self, name, value):
        is_time = isinstance(self.settings[name], timedelta)
        self.settings[name] = timedelta(seconds=int(value.split()[0])) if is_time else Fraction(value)
        return {"name": name}

    def open_account(self, account_id, venue, cash=0, currency=None):
        require(venue in self.paused, "MK002")
        account = self.accounts.setdefault(account_id, Account(venue, cash, currency))
        require((account.venue, account.cash, account.currency) == (venue, cash, currency), "MK003")
        return account.row()

    def effective(self, at):
        require(at is None or at <= self.now, "MK001")
        return at or self.now

    def deposit(self, account_id, transfer_id, amount, reason=None, effective_at=None):
        self.effective(effective_at)
        return self.transfer(account_id, transfer_id, "deposit", amount)

    def withdraw(self, account_id, transfer_id, amount):
        if self.is_new(account_id, transfer_id, "withdraw", amount):
            self.check_withdrawal(account_id)
            require(amount <= self.accounts[account_id].row()["available"], "MK005")
        return self.transfer(account_id, transfer_id, "withdraw", amount)

    def charge_fee(self, account_id, transfer_id, amount, reason=None):
        return self.transfer(account_id, transfer_id, "fee", amount)

    def record_income(self, account_id, transfer_id, amount, symbol=None, reason=None, effective_at=None):
        self.effective(effective_at)
        return self.transfer(account_id, transfer_id, "income", amount, symbol)

    def withdraw_shares(self, account_id, transfer_id, symbol, quantity, proceeds=None, effective_at=None):
        at, terms = self.effective(effective_at), ("shares out", symbol, quantity, proceeds)
        if self.is_new(account_id, transfer_id, *terms) and proceeds is None:
            self.check_withdrawal(account_id)
            account = self.accounts[account_id]
            require(quantity <= min(account.free("sell", symbol), account.least_held(symbol, at)), "MK005")
        return self.move_shares(account_id, transfer_id, terms, at, at)

    def deposit_shares(self, account_id, transfer_id, symbol, quantity, price, acquired_at=None):
        terms = "shares", symbol, quantity, price
        return self.move_shares(account_id, transfer_id, terms, acquired_at or self.now, self.now)

    def move_shares(self, account_id, transfer_id, terms, at, effective_at):
        self.transfer(account_id, transfer_id, *terms)
        account, symbol = self.accounts[account_id], terms[1]
        account.acquired.setdefault(transfer_id, at)
        account.effective.setdefault(transfer_id, effective_at)
        return account.position(symbol, (self.price(symbol) or {}).get("price"))[0]

    def set_price(self, symbol, price, as_of=None, kind="live", previous_close=None, valid_until=None):
        as_of = as_of or self.now
        require(valid_until is None or valid_until >= as_of, "MK001")
        if kind == "live":
            require(as_of <= self.now + timedelta(minutes=5), "MK001")
            as_of = min(as_of, self.now)
        valid_until = valid_until or as_of + self.settings[f"{kind}_price_max_age"]
        quote = {"price": price, "kind": kind, "as_of": as_of, "valid_until": valid_until}
        quote["previous_close"] = previous_close
        # A symbol has one live price, and a close for each time.
        stored, quotes = self.prices.setdefault(symbol, {}), self.quotes.setdefault(symbol, [])
        quotes.append((as_of, price))
        if kind == "end_of_day":
            if as_of in stored:
                quotes.remove((as_of, stored[as_of]["price"]))
            stored[as_of] = quote
        elif "live" not in stored or not as_of < stored["live"]["as_of"] <= self.now:
            stored["live"] = quote
        return self.price(symbol) or {**quote, "fresh": False}
