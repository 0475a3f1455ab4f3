"""The shop's work, the same in both styles. Only the call to the carrier has to be idempotent."""

import os
from typing import Any

import httpx

from earmark.services import loads, plain
from earmark.worker import Connection

CARD_LIMIT = 1000
Cart = dict[str, Any]
Line = dict[str, Any]

_http = httpx.AsyncClient(timeout=5, trust_env=False)


def create_order(shop: Connection, order_id: str) -> None:
    shop.execute("insert into shop.orders (order_id) values (%s)", (order_id,))


def end_order(shop: Connection, order_id: str, state: str) -> None:
    shop.execute("update shop.orders set state = %s where order_id = %s", (state, order_id))


def authorise_payment(bank: Connection, order_id: str, cart: Cart) -> bool:
    if cart["amount"] > CARD_LIMIT:
        return False
    bank.execute("insert into payments (order_id, amount) values (%s, %s)", (order_id, cart["amount"]))
    return True


def void_payment(bank: Connection, order_id: str) -> None:
    bank.execute("update payments set state = 'voided' where order_id = %s", (order_id,))


def reserve_stock(shop: Connection, line: Line) -> bool:
    """Sagas are not isolated from each other, so the check and the write are one statement."""
    taken = shop.execute(
        "update shop.stock set units = units - %(units)s where sku = %(sku)s and units >= %(units)s", line
    )
    return taken.rowcount == 1


def release_stock(shop: Connection, line: Line) -> None:
    shop.execute("update shop.stock set units = units + %(units)s where sku = %(sku)s", line)


async def request_shipping(parcel: dict[str, Any], idempotency_key: str) -> Any:
    """The carrier's receipt, or None if it refuses. Any other answer raises, and is tried again."""
    response = await _http.post(
        f"{os.environ['CARRIER_URL']}/shipments",
        json=plain(parcel),
        headers={"Idempotency-Key": idempotency_key},
    )
    if response.status_code == httpx.codes.UNPROCESSABLE_ENTITY:
        return None
    return loads(response.raise_for_status().content)
