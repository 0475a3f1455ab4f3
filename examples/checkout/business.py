"""The shop's work, the same in both styles. Nothing here is idempotent, and nothing needs to be."""

from typing import Any

from earmark.worker import Connection

CARD_LIMIT = 1000
Cart = dict[str, Any]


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


def reserve_stock(shop: Connection, cart: Cart) -> bool:
    """Sagas are not isolated from each other, so the check and the write are one statement."""
    taken = shop.execute(
        "update shop.stock set units = units - %(units)s where sku = %(sku)s and units >= %(units)s", cart
    )
    return taken.rowcount == 1


def release_stock(shop: Connection, cart: Cart) -> None:
    shop.execute("update shop.stock set units = units + %(units)s where sku = %(sku)s", cart)


def request_shipping(shop: Connection, order_id: str, cart: Cart) -> bool:
    if not cart["address"]:
        return False
    shop.execute("insert into shop.shipments values (%s, %s)", (order_id, cart["address"]))
    return True
