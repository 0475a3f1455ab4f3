"""Alpaca's orders, activities and events in memory, shaped like the captured ones."""

import threading
import uuid
from datetime import UTC, datetime
from decimal import Decimal

FINISHED = {"filled", "canceled", "expired", "rejected", "replaced"}


class Refusal(Exception):
    def __init__(self, status, code, message):
        self.status, self.body = status, {"code": code, "message": message}


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%f123Z")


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
        self.silent = False  # the stream stays connected and says nothing
        self.slow_cancels = False
        self.slow_replaces = False
        self.carries_fills = True  # a replacement starts at its predecessor's filled_qty
        self.buying_power = Decimal(10**9)

    @property
    def first_orders(self):
        """One for each order that was submitted, whatever replaced it."""
        return [order for order in self.orders.values() if order["replaces"] is None]

    @property
    def last(self):
        return list(self.orders.values())[-1]

    def event(self, name, order, **fields):
        event = {"event": name, "event_id": uuid.uuid4().hex, "at": now(), "timestamp": order["updated_at"]}
        event |= {"execution_id": str(uuid.uuid4()), "order": dict(order), **fields}
        if not self.silent:
            self.publish(event)
        return event

    @locked
    def move(self, order, status, event=None, **fields):
        order.update(status=status, updated_at=now(), **fields)
        if stamp := {"canceled": "canceled_at", "expired": "expired_at", "replaced": "replaced_at"}.get(
            status
        ):
            order[stamp] = order["updated_at"]
        self.event(event or status, order)

    @locked
    def submit(self, body):
        if Decimal(body["qty"]) * Decimal(body.get("limit_price") or 0) > self.buying_power:
            raise Refusal(403, 40310000, "insufficient buying power")
        order = self._create(body)
        self.buying_power -= Decimal(body["qty"]) * Decimal(body.get("limit_price") or 0)
        reply = dict(order)
        self.move(order, "new")
        return reply

    def _create(self, body):
        ref = body.get("client_order_id") or str(uuid.uuid4())
        if any(order["client_order_id"] == ref for order in self.orders.values()):
            raise Refusal(422, 40010001, "client_order_id must be unique")
        price = Decimal(body.get("limit_price") or 0)
        if price % Decimal("0.01" if price >= 1 else "0.0001"):
            raise Refusal(422, 42210000, f"invalid limit_price {price}. sub-penny increment")
        order = dict.fromkeys(("limit_price", "replaces", "replaced_by", "filled_at", "canceled_at"))
        order |= {"filled_qty": "0", **body, "id": str(uuid.uuid4()), "client_order_id": ref}
        order |= dict.fromkeys(("created_at", "submitted_at", "updated_at"), now()) | {
            "status": "pending_new"
        }
        self.orders[order["id"]] = order
        self.event("pending_new", order)
        return order

    @locked
    def cancel(self, order):
        if order["status"] not in ("new", "partially_filled"):
            raise Refusal(422, 42210000, f'order is already in "{order["status"]}" state')
        self.move(order, "pending_cancel" if self.slow_cancels else "canceled")

    @locked
    def replace(self, old, body):
        if old["status"] not in ("new", "partially_filled"):
            raise Refusal(422, 42210000, f"cannot replace order in {old['status']} status")
        if Decimal(body.get("qty", old["qty"])) <= Decimal(old["filled_qty"]):
            raise Refusal(422, 42210000, "qty must be > filled_qty")
        if Decimal(body.get("qty", 0)) % 1:
            raise Refusal(422, 40010001, "qty must be an integer")
        kept = {name: old[name] for name in ("symbol", "side", "type", "qty", "limit_price", "time_in_force")}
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
        self.move(old, "replaced", replaced_by=new["id"])
        return self.move(new, "new", filled_qty=old["filled_qty"] if self.carries_fills else "0")

    @locked
    def refuse_replace(self, new):
        old = self.orders[new["replaces"]]
        self.move(new, "rejected")
        self.move(old, "filled" if old["status"] == "filled" else "new", "order_replace_rejected")

    @locked
    def fill(self, order, quantity, price, listed=True):
        """The activity shares no id with the event, and spells its total differently."""
        total = Decimal(order["filled_qty"]) + Decimal(quantity)
        done, at = total == Decimal(order["qty"]), now()
        waiting = order["status"] in ("pending_cancel", "pending_replace")
        order.update(filled_qty=str(total), updated_at=at, filled_at=at)
        order["status"] = "filled" if done else order["status"] if waiting else "partially_filled"
        activity = {"id": f"{len(self.activities):017}::{uuid.uuid4()}", "order_id": order["id"]}
        activity |= {"qty": str(quantity), "price": str(price), "cum_qty": f"{total:.9f}"}
        activity["transaction_time"] = at[:-4] + "Z"
        if listed:
            self.activities.append(activity)
        event = self.event("fill" if done else "partial_fill", order, qty=str(quantity), price=str(price))
        return event | {"activity": activity}

    def find(self, **wanted):
        for order in self.orders.values():
            if wanted.items() <= order.items():
                return order
        raise Refusal(404, 40410000, "order not found")

    def list_open(self, query):
        orders = [order for order in self.orders.values() if order["status"] not in FINISHED]
        return _after(orders, "submitted_at", query)[: int(query["limit"])]

    def list_fills(self, query):
        fills = _after(sorted(self.activities, key=lambda each: each["id"]), "transaction_time", query)
        return [fill for fill in fills if fill["id"] > query.get("page_token", "")][: int(query["page_size"])]


def _after(documents, name, query):
    after = datetime.fromisoformat(query.get("after", "2000-01-01T00:00:00Z"))
    return [each for each in documents if datetime.fromisoformat(each[name]) > after]
