"""The order as plain statements. Each function is one transaction's work, and is safe to repeat."""

from typing import Any

import psycopg
from psycopg.types.json import Jsonb

from bench.clients.loop import Order
from bench.workload import LIMIT, PRICE, QUANTITY

Connection = psycopg.Connection[tuple[Any, ...]]
_THIS_ORDER = "account_id = %s and order_id = %s"


def place(conn: Connection, order: Order) -> None:
    available = _lock(conn, order)
    budget = QUANTITY * LIMIT
    state, reserved = ("accepted", budget) if available >= budget else ("rejected", 0)
    stored = conn.execute(
        "insert into orders (account_id, order_id, symbol, quantity, limit_price, reserved, state)"
        " values (%s, %s, %s, %s, %s, %s, %s) on conflict do nothing",
        (*order, QUANTITY, LIMIT, reserved, state),
    )
    if not stored.rowcount:
        return
    _record(conn, order, 1, state, reserved, 0)
    if reserved:
        payload = Jsonb(order._asdict() | {"side": "buy", "quantity": QUANTITY, "limit_price": LIMIT})
        conn.execute("insert into outbox values (%s, %s, %s)", (*order[:2], payload))


def accept(conn: Connection, order: Order) -> None:
    _lock(conn, order)
    changed = conn.execute(
        "update orders set state = 'working', venue_order_id = %s, version = version + 1"
        f" where {_THIS_ORDER} and state = 'accepted' returning version",
        (order.order_id, *order[:2]),
    ).fetchone()
    if changed:
        conn.execute(f"delete from outbox where {_THIS_ORDER}", order[:2])
        _record(conn, order, changed[0], "working", 0, 0)


def fill(conn: Connection, order: Order) -> None:
    _lock(conn, order)
    stored = conn.execute(
        "insert into fills values (%s, %s, %s, %s, %s, now()) on conflict do nothing",
        (*order[:2], order.order_id, QUANTITY, PRICE),
    )
    if not stored.rowcount:
        return
    [(unfilled, held, version)] = conn.execute(
        f"select quantity - filled_quantity, reserved, version from orders where {_THIS_ORDER}", order[:2]
    )
    if unfilled < QUANTITY:
        raise ValueError(f"the fill is larger than what is left of order {order.order_id}")
    cost = QUANTITY * PRICE
    state, reserved = ("filled", 0) if unfilled == QUANTITY else ("partially_filled", held - cost)
    conn.execute(
        "update orders set filled_quantity = filled_quantity + %s, reserved = %s, state = %s,"
        f" version = version + 1 where {_THIS_ORDER}",
        (QUANTITY, reserved, state, *order[:2]),
    )
    conn.execute(
        "insert into positions as p values (%s, %s, %s, %s) on conflict (account_id, symbol)"
        " do update set quantity = p.quantity + excluded.quantity, cost = p.cost + excluded.cost",
        (order.account_id, order.symbol, QUANTITY, cost),
    )
    _record(conn, order, version + 1, "fill", reserved - held, cost)


STEPS = (place, accept, fill)


def _lock(conn: Connection, order: Order) -> Any:
    [(available,)] = conn.execute(
        "select funded - spent - reserved from accounts where account_id = %s for update", order[:1]
    )
    return available


def _record(conn: Connection, order: Order, version: int, event: str, reserved: int, spent: int) -> None:
    conn.execute(
        "insert into steps values (%s, %s, %s, %s, %s, %s)", (*order[:2], version, event, reserved, spent)
    )
    if reserved or spent:
        conn.execute(
            "update accounts set reserved = reserved + %s, spent = spent + %s where account_id = %s",
            (reserved, spent, order.account_id),
        )
