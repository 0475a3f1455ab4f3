"""The broker's client library that the adapter in docs/venues.md is written against."""

from datetime import UTC, datetime
from types import SimpleNamespace


class DuplicateId(Exception):
    pass


class Client:
    def __init__(self, timeout):
        self.answers, self.orders, self.trades = {}, {}, []
        self.loses_replies = False

    def place(self, ref, symbol, side, quantity, price):
        order = SimpleNamespace(order_id=f"acme-{ref}", client_id=ref, quantity=quantity, filled_quantity=0)
        self.orders.setdefault(order.order_id, order)
        self._answer(ref, order, "no such symbol" if symbol == "NONE" else None)

    def change(self, ref, order_id, quantity, price):
        order = self.orders[order_id]
        order.quantity = min(quantity, 150)
        self._answer(ref, order, None)

    def cancel(self, ref, order_id):
        self._answer(ref, self.orders[order_id], None)

    def answer_to(self, ref):
        return self.answers.get(ref)

    def executions(self, after):
        return self.trades[after:]

    def fill(self, order_id, quantity, price):
        order = self.orders[order_id]
        order.filled_quantity += quantity
        facts = {
            "client_id": order.client_id,
            "quantity": quantity,
            "price": price,
            "time": datetime.now(UTC),
        }
        self.trades.append(SimpleNamespace(number=len(self.trades) + 1, **facts))

    def _answer(self, ref, order, refusal):
        if ref in self.answers:
            raise DuplicateId
        self.answers[ref] = SimpleNamespace(**vars(order), refusal=refusal, time=datetime.now(UTC))
        if self.loses_replies:
            raise TimeoutError
