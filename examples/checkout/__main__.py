"""`python -m examples.checkout`: checkouts in each style, on a private PostgreSQL."""

import json
import os
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from types import ModuleType

import psycopg

from earmark import Earmark
from earmark.schema import sources
from earmark.tools.cluster import Cluster
from earmark.worker import Connection, Worker

from . import carrier, choreographed, orchestrated

LAMP, BULBS = {"sku": "lamp", "units": 1}, {"sku": "bulb", "units": 2}
CART = {"lines": [LAMP, BULBS], "amount": Decimal("39.90"), "address": "1 High Street"}
CARTS = {
    "in stock": CART,
    "out of stock": CART | {"lines": [LAMP, BULBS | {"units": 99}]},
    "card declined": CART | {"amount": 5000},
    "no address": CART | {"address": ""},
}


def create_tables(shop: Connection, bank: Connection) -> None:
    here = Path(__file__).parent
    shop.execute((here / "shop.sql").read_bytes())
    bank.execute((here / "payments.sql").read_bytes())
    bank.execute(sources.read(sources.INBOX))  # What `earmark sql --inbox` prints.


def serve(style: ModuleType, shop: Connection) -> None:
    """Take turns until nothing is left to do. In production each service is an `earmark worker`."""
    handlers = {channel: service.handler() for channel, service in style.SERVICES.items()}
    workers = [Worker(channel, handler) for channel, handler in handlers.items()]
    while sum(worker.step(shop) for worker in workers):
        pass
    for handler in handlers.values():
        handler.close()


def pay_all_but_one(shop: Connection) -> None:
    """The bank calls the webhook for each order, but for one whose customer walks away."""
    earmark = Earmark(shop)
    orchestrated.check_out(earmark, "never paid", CART)
    for order_id in CARTS.keys() - {"card declined"}:
        post = {"id": f"payment of {order_id}", "order_id": order_id, "confirmed": True}
        orchestrated.payment_webhook(earmark, json.dumps(post).encode())
    serve(orchestrated, shop)

    earmark.configure("allow_set_clock", True)
    earmark.set_clock(earmark.clock() + timedelta(minutes=15))
    earmark.sweep()  # In production, pg_cron's job.
    serve(orchestrated, shop)


def show(style: ModuleType, shop: Connection, bank: Connection) -> None:
    create_tables(shop, bank)
    shop.execute("insert into shop.stock values ('lamp', 5), ('bulb', 10)")
    style.set_up(Earmark(shop))
    for order_id, cart in CARTS.items():
        style.check_out(Earmark(shop), order_id, cart)
    serve(style, shop)
    if style is orchestrated:
        pay_all_but_one(shop)

    orders: dict[str, str] = dict(shop.execute("select order_id, state from shop.orders").fetchall())
    payments: dict[str, str] = dict(bank.execute("select order_id, state from payments").fetchall())
    for order_id in sorted(orders):
        print(f"  {order_id}: order {orders[order_id]}, payment {payments.get(order_id, 'none')}")
    [(units,)] = shop.execute("select units from shop.stock where sku = 'lamp'")
    print(f"  {units} of 5 lamps are left")


def main() -> None:
    with Cluster() as cluster, carrier.serving() as server:
        os.environ["CARRIER_URL"] = server.url
        for name, style in {"orchestrated": orchestrated, "choreographed": choreographed}.items():
            print(name)
            style.payments.database = cluster.create_database(f"{name}_payments")
            with (
                psycopg.connect(cluster.create_database(name, install=True), autocommit=True) as shop,
                psycopg.connect(style.payments.database, autocommit=True) as bank,
            ):
                show(style, shop, bank)


if __name__ == "__main__":
    main()
