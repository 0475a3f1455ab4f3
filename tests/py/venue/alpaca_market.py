"""Alpaca's orders, activities and events in memory, shaped like the captured ones."""

import threading
import uuid
from collections import Counter
from datetime import UTC, datetime, timedelta
from decimal import Decimal

FINISHED = {"filled", "canceled", "expired", "rejected", "replaced"}
WORKING = {"new", "partially_filled"}
BITCOIN_ID = "276e2673-764b-4ab6-a611-caf665ca6340"


class Refusal(Exception):
    def __init__(self, status, code, message, **more):
        self.status, self.body = status, {"code": code, "message": message, **more}


def locked(method):
    def call(self, *arguments, **options):
        with self.lock:
            return method(self, *arguments, **options)

    return call


class Market:
    """Nothing fills unless a test says so. `publish` is given each event for the stream."""

    def __init__(self, publish):
        self.lock = threading.RLock()
        self.publish = publish
        self.orders = {}
        self.activities = []
        self.activity_events = []
        self.skipped = lambda: 0  # the seconds by which a test has moved the clocks
        self.is_night = False
        self.silent = False  # the stream stays connected and says nothing
        self.slow_cancels = False
        self.slow_replaces = False
        self.carries_fills = True  # a replacement starts at its predecessor's filled_qty
        self.names_successors = True  # a replaced order has replaced_by
        self.buying_power = Decimal(10**9)
        self.cash = Decimal(2000)
        self.positions = Counter()
        self.cash_activities = []
        self.stale_balances = None  # what /account and /positions go on saying, in the place of the truth
        self.classes = {"BTCUSD": "crypto", BITCOIN_ID: "crypto", "XYZ": "us_equity", "GBTC": "us_equity"}

    def now(self):
        return datetime.now(UTC) + timedelta(seconds=self.skipped())

    def stamp(self):
        return self.now().strftime("%Y-%m-%dT%H:%M:%S.%f123Z")

    @property
    def first_orders(self):
        """One for each order that was submitted, whatever replaced it."""
        return [order for order in self.orders.values() if order["replaces"] is None]

    @property
    def last(self):
        return list(self.orders.values())[-1]

    def event(self, name, order, **fields):
        event = {
            "event": name,
            "event_id": uuid.uuid4().hex,
            "at": self.stamp(),
            "timestamp": order["updated_at"],
        }
        event |= {"execution_id": str(uuid.uuid4()), "order": dict(order), **fields}
        if not self.silent:
            self.publish(event)
        return event

    @locked
    def move(self, order, status, event=None, **fields):
        order.update(status=status, updated_at=self.stamp(), **fields)
        if stamp := {"canceled": "canceled_at", "expired": "expired_at", "replaced": "replaced_at"}.get(
            status
        ):
            order[stamp] = order["updated_at"]
        self.event(event or status, order)

    @locked
    def submit(self, body):
        _check_terms(body)
        cost = Decimal(body.get("notional") or Decimal(body["qty"]) * Decimal(body.get("limit_price") or 0))
        if cost > self.buying_power:
            raise Refusal(403, 40310000, "insufficient buying power")
        self._refuse_wash_trade(body)
        order = self._create(body)
        self.buying_power -= cost
        reply = dict(order)
        self.move(order, "accepted" if self.is_night else "new")
        return reply

    def asset(self, symbol):
        for name, asset_class in self.classes.items():
            if name.upper() == symbol.upper():
                return {"symbol": name, "class": asset_class, "status": "active", "tradable": True}
        raise Refusal(404, 40410000, f"asset not found for {symbol}")

    def _refuse_wash_trade(self, body):
        """Two limits may face each other if they do not cross. Any other pair is refused."""
        for other in self.orders.values():
            if (
                other["status"] in FINISHED
                or other["symbol"] != body["symbol"]
                or other["side"] == body["side"]
            ):
                continue
            limits = {each["side"]: each.get("limit_price") for each in (other, body)}
            if None in limits.values() or Decimal(limits["buy"]) >= Decimal(limits["sell"]):
                message = "potential wash trade detected. use complex orders"
                raise Refusal(403, 40310000, message, existing_order_id=other["id"])

    @locked
    def close_for_the_day(self, status="done_for_day"):
        self.is_night = True
        for order in self.orders.values():
            if order["status"] in WORKING:
                self.move(order, status)

    @locked
    def open_for_the_day(self):
        """A day order that is done gets no further event."""
        self.is_night = False
        for order in self.orders.values():
            goes_on = order["status"] in ("done_for_day", "calculated") and order["time_in_force"] == "gtc"
            if goes_on or order["status"] == "accepted":
                self.move(order, "partially_filled" if Decimal(order["filled_qty"]) else "new", "new")

    def _create(self, body):
        ref = body.get("client_order_id") or str(uuid.uuid4())
        if any(order["client_order_id"] == ref for order in self.orders.values()):
            raise Refusal(422, 40010001, "client_order_id must be unique")
        price = Decimal(body.get("limit_price") or 0)
        if price % Decimal("0.01" if price >= 1 else "0.0001"):
            raise Refusal(422, 42210000, f"invalid limit_price {price}. sub-penny increment")
        order = dict.fromkeys(("limit_price", "replaces", "replaced_by", "filled_at", "canceled_at"))
        order |= dict.fromkeys(("qty", "notional", "stop_price"))
        order |= {"filled_qty": "0", **body, "id": str(uuid.uuid4()), "client_order_id": ref}
        order["asset_class"] = self.asset(body["symbol"])["class"]
        order |= dict.fromkeys(("created_at", "submitted_at", "updated_at"), self.stamp()) | {
            "status": "pending_new"
        }
        self.orders[order["id"]] = order
        self.event("pending_new", order)
        return order

    @locked
    def cancel(self, order):
        if order["status"] in FINISHED | {"pending_cancel", "pending_replace", "pending_new"}:
            raise Refusal(422, 42210000, f'order is already in "{order["status"]}" state')
        self.move(order, "pending_cancel" if self.slow_cancels else "canceled")

    @locked
    def replace(self, old, body):
        if old["status"] not in WORKING:
            raise Refusal(422, 42210000, f"cannot replace order in {old['status']} status")
        if old["notional"]:
            raise Refusal(422, 42210000, "notional orders cannot be replaced")
        if Decimal(body.get("qty", old["qty"])) <= Decimal(old["filled_qty"]):
            raise Refusal(422, 42210000, "qty must be > filled_qty")
        if Decimal(body.get("qty", 0)) % 1:
            raise Refusal(422, 40010001, "qty must be an integer")
        kept = {name: old[name] for name in ("symbol", "side", "type", "qty", "limit_price", "time_in_force")}
        kept["stop_price"] = old["stop_price"]
        self._refuse_wash_trade(kept | body)
        new = self._create({**kept, **body, "replaces": old["id"]})
        reply = dict(new)
        self.move(old, "pending_replace")
        if not self.slow_replaces:
            self.finish_replace(new)
        return reply

    @locked
    def finish_replace(self, new):
        old = self.orders[new["replaces"]]
        if Decimal(old["filled_qty"]) >= min(Decimal(old["qty"]), Decimal(new["qty"])):
            return self.refuse_replace(new)
        self.move(old, "replaced", replaced_by=new["id"] if self.names_successors else None)
        return self.move(new, "new", filled_qty=old["filled_qty"] if self.carries_fills else "0")

    @locked
    def refuse_replace(self, new):
        old = self.orders[new["replaces"]]
        self.move(new, "rejected")
        self.move(old, "filled" if old["status"] == "filled" else "new", "order_replace_rejected")

    @locked
    def trade_at(self, price):
        """A trade in the market, which fills the stops that it reaches, within their limits."""
        for order in list(self.orders.values()):
            if order["stop_price"] and order["status"] in WORKING:
                sign = 1 if order["side"] == "buy" else -1
                stop, limit = Decimal(order["stop_price"]), Decimal(order["limit_price"] or price)
                if sign * stop <= sign * price <= sign * limit:
                    self.fill(order, Decimal(order["qty"]) - Decimal(order["filled_qty"]), price)

    @locked
    def fill_notional(self, order, price):
        """The rest of the amount, to 9 decimals of a share. The order's qty stays null."""
        quantity = Decimal(order["notional"]) / price - Decimal(order["filled_qty"])
        return self.fill(order, round(quantity, 9), price, is_last=True)

    @locked
    def move_cash(self, activity_type, amount, **fields):
        """A fee, a dividend or the like. Its id has only the day."""
        self.cash += Decimal(amount)
        activity = {"id": f"{self.now():%Y%m%d}000000000::{uuid.uuid4()}", "activity_type": activity_type}
        activity |= {"date": f"{self.now():%F}", "net_amount": amount, "status": "executed", **fields}
        self.cash_activities.append(activity)
        return activity

    def balances(self):
        positions = [{"symbol": symbol, "qty": str(qty)} for symbol, qty in self.positions.items() if qty]
        return self.stale_balances or ({"cash": str(self.cash)}, positions)

    def list_cash_activities(self, query):
        assert query["category"] == "non_trade_activity"
        listed = [each for each in self.cash_activities if each["date"] >= query["after"][:10]]
        listed.sort(key=lambda each: each["id"])
        return [each for each in listed if each["id"] > query.get("page_token", "")][
            : int(query["page_size"])
        ]

    @locked
    def fill(self, order, quantity, price, listed=True, is_last=False):
        """The activity shares no id with the event, and spells its total differently."""
        total = Decimal(order["filled_qty"]) + Decimal(quantity)
        done, at = is_last or total == Decimal(order["qty"] or 0), self.stamp()
        bought = Decimal(quantity) * (1 if order["side"] == "buy" else -1)
        self.positions[order["symbol"]] += bought
        self.cash -= round(bought * Decimal(price), 2)
        waiting = order["status"] in ("pending_cancel", "pending_replace")
        order.update(filled_qty=str(total), updated_at=at, filled_at=at)
        order["status"] = "filled" if done else order["status"] if waiting else "partially_filled"
        activity = {"id": f"{len(self.activities):017}::{uuid.uuid4()}", "order_id": order["id"]}
        activity |= {"qty": str(quantity), "price": str(price), "cum_qty": f"{total:.9f}"}
        activity["transaction_time"] = at[:-4] + "Z"
        if listed:
            self.activities.append(activity)
        event = self.event("fill" if done else "partial_fill", order, qty=str(quantity), price=str(price))
        self._log_execution("fill", event)
        return event | {"activity": activity}

    @locked
    def correct(self, execution, quantity, price=None, *, with_price=True):
        """Quantity 0 is a bust. A filled order keeps its status and its total."""
        order = self.orders[execution["order"]["id"]]
        if order["status"] != "filled":
            order["filled_qty"] = str(Decimal(order["filled_qty"]) - Decimal(execution["qty"]) + quantity)
        order["updated_at"] = self.stamp()
        name = "trade_correct" if quantity else "trade_bust"
        fields = {"qty": str(quantity or -Decimal(execution["qty"]))}
        fields |= {"price": str(price)} if quantity and with_price else {}
        event = self.event(name, order, previous_execution_id=execution["execution_id"], **fields)
        self._log_execution(name, event | {"price": str(price or execution["price"])})
        return event

    def _log_execution(self, execution_type, event):
        order = event["order"]
        details = {"execution_type": execution_type, "order_id": order["id"], "cum_qty": order["filled_qty"]}
        logged = {"activity_type": "TRD", "at": event["at"], "executed_at": event["timestamp"]}
        logged |= {"ref_id": event["execution_id"], "qty": event["qty"], "price": event["price"]}
        if "previous_execution_id" in event:
            logged["previous_id"] = event["previous_execution_id"]
        self.activity_events.append(logged | {"details": details})

    def find(self, **wanted):
        for order in self.orders.values():
            if wanted.items() <= order.items():
                return order
        raise Refusal(404, 40410000, "order not found")

    def list_orders(self, query):
        if query["status"] == "all":
            newest = reversed(self.orders.values())
            return [order for order in newest if order["symbol"] == query["symbols"]][: int(query["limit"])]
        orders = [order for order in self.orders.values() if order["status"] not in FINISHED]
        return _after(orders, "submitted_at", query)[: int(query["limit"])]

    def list_fills(self, query):
        fills = _after(sorted(self.activities, key=lambda each: each["id"]), "transaction_time", query)
        return [fill for fill in fills if fill["id"] > query.get("page_token", "")][: int(query["page_size"])]

    def list_activity_events(self, query):
        since, until = (datetime.fromisoformat(query[name]) for name in ("since", "until"))
        if until > self.now():
            raise Refusal(400, 40010001, "until must not be in the future")
        return [each for each in self.activity_events if since <= datetime.fromisoformat(each["at"]) <= until]


def _check_terms(body):
    if ("stop_price" in body) != (body["type"] in ("stop", "stop_limit")):
        raise Refusal(422, 40010001, "stop_price goes with the types stop and stop_limit")
    if "notional" not in body:
        return
    if "qty" in body:
        raise Refusal(400, 40010001, "only one of qty or notional is accepted")
    if body["time_in_force"] != "day":
        raise Refusal(422, 42210000, "fractional orders must be DAY orders")
    if Decimal(body["notional"]) % Decimal("0.01"):
        raise Refusal(422, 42210000, "notional value must be limited to 2 decimal places")
    if Decimal(body["notional"]) < 1:
        raise Refusal(422, 42210000, "notional amount must be >= 1.00")


def _after(documents, name, query):
    after = datetime.fromisoformat(query.get("after", "2000-01-01T00:00:00Z"))
    return [each for each in documents if datetime.fromisoformat(each[name]) > after]
